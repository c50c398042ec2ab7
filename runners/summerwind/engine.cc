#include "runners/summerwind/engine.h"

#include "runners/summerwind/controllers/pool_controller.h"
#include "runners/summerwind/controllers/runner_controller.h"

namespace autoscaler::runners {
namespace {

std::string_view state_of(const Member& member) {
  if (member.is_leaving || member.has_stopped) {
    return "leaving";
  }
  if (member.stage < Member::Stage::started) {
    return "pending";
  }
  return member.stage == Member::Stage::started ? "registering" : "registered";
}

}  // namespace

struct Engine::Impl {
  Impl(Loop& loop, k8s::Client& kubernetes, scaling::Engine& scaling, Settings given)
      : settings(std::move(given)),
        inventory(loop, kubernetes, scaling.settings()),
        writer(kubernetes, scaling.authority()),
        events(loop, kubernetes, inventory),
        access(scaling.accounts(), scaling.settings()),
        runner_lists(loop, access),
        tracker(loop, inventory, scaling.pools(), scaling.authority(), runner_lists, events),
        parts{loop, settings, inventory, tracker, writer, events, access, runner_lists},
        pools(parts),
        runners(parts, kubernetes) {
    tracker.observe(std::bind_front(&RunnerController::add, &runners),
                    std::bind_front(&PoolController::add, &pools));
  }

  Settings settings;
  Inventory inventory;
  Writer writer;
  EventRecorder events;
  Access access;
  RunnerLists runner_lists;
  Tracker tracker;
  Parts parts;
  PoolController pools;
  RunnerController runners;
};

Engine::Engine(Loop& loop, k8s::Client& kubernetes, scaling::Engine& scaling, Settings settings)
    : impl_(std::make_unique<Impl>(loop, kubernetes, scaling, std::move(settings))) {}

Engine::~Engine() = default;

Engine::Report Engine::report() const {
  Report report{.managing = impl_->tracker.ready(),
                .events = impl_->events.counts(),
                .writes = impl_->writer.writes()};
  if (!report.managing) {
    return report;
  }
  for (const PoolId& pool : impl_->inventory.all_pools()) {
    Tally& tally = report.runners[pool] = {
        {"pending", 0}, {"registering", 0}, {"registered", 0}, {"leaving", 0}};
    const auto snapshot = impl_->tracker.snapshot(pool);
    for (const Member& member : snapshot->members) {
      ++tally[state_of(member)];
    }
  }
  return report;
}

}  // namespace autoscaler::runners

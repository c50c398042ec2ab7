#include "scaling/hra/rules/routing/placement.h"

#include <algorithm>

namespace autoscaler::scaling::hra {
namespace {

using Kind = Placement::Kind;

Placement by_name_alone(const github::RunnerName& runner, const std::optional<k8s::ObjectKey>& home,
                        std::span<const PoolPtr> candidates) {
  std::vector<k8s::ObjectKey> fitting;
  for (const PoolPtr& pool : candidates) {
    if (fits_generated_name(pool->pod_name_pattern, runner)) {
      fitting.push_back(pool->key);
    }
  }
  if (home && fitting.size() != 1) {
    return {Kind::hold, *home, false,
            "pods cannot be read, and its runner's name points to no one pool"};
  }
  if (fitting.empty()) {
    return {.reason = "pods cannot be read, and its runner's name fits no pool"};
  }
  return {Kind::hold, std::ranges::min(fitting), false,
          "pods cannot be read, but its runner's name fits this pool"};
}

}  // namespace

Placement place_running_job(const github::RunnerName& runner, const Sighting& sighting,
                            const std::optional<k8s::ObjectKey>& home,
                            std::span<const PoolPtr> candidates) {
  const std::string name = printable(runner.str(), k8s::max_name_length);
  if (sighting.kind == Sighting::Kind::in_pool) {
    return {Kind::hold, sighting.pool, true, fmt::format("it runs on this pool's pod {}", name)};
  }
  const auto stay = [&](std::string reason) {
    return home ? Placement{Kind::hold, *home, false, std::move(reason)}
                : Placement{.kind = Kind::route, .reason = std::move(reason)};
  };
  if (runner.empty()) {
    return stay("the event names no runner");
  }
  if (sighting.kind == Sighting::Kind::unattributed) {
    return stay(fmt::format("the pod {} is not labelled as one of the job's pools'", name));
  }
  if (std::ranges::any_of(candidates,
                          [](const PoolPtr& pool) { return pool->names_its_runners; })) {
    return stay("a pool sets RUNNER_NAME, so the runner's name proves nothing");
  }
  if (sighting.kind == Sighting::Kind::none) {
    return {.kind = Kind::elsewhere,
            .reason = fmt::format("it runs on \"{}\", which is no pod of a pool here", name)};
  }
  Placement placement = by_name_alone(runner, home, candidates);
  placement.name_is_evidence = k8s::is_valid_name(runner.str());
  return placement;
}

bool fits_generated_name(std::string_view pattern, const github::RunnerName& runner) {
  return std::ranges::equal(runner.str(), pattern, [](char actual, char wanted) {
    return wanted == '?' ? actual != '-' : actual == wanted;
  });
}

}  // namespace autoscaler::scaling::hra

#include "runners/gitlab_runner/controllers/event_recorder.h"

#include "common/log.h"

namespace autoscaler::runners::gitlab_runner {

EventRecorder::EventRecorder(Loop& loop, k8s::Client& client,
                             const k8s::TerminatingNamespaces& terminating)
    : loop_(loop), terminating_(terminating), events_(loop, client) {
  // Prometheus sees no increase in a counter that first appears at 1.
  for (const std::string_view name : reason_names) {
    counts_[name] = 0;
  }
}

void EventRecorder::record(const Pool& pool, Reason reason, const std::string& message) {
  using Type = k8s::EventRecorder::Type;
  const bool is_warning = reason <= Reason::may_be_orphaned;
  ++counts_[name_of(reason)];
  log::write(is_warning ? log::Level::warn : log::Level::info, "gitlab",
             {{"pool", pool.id().str()}, {"event", name_of(reason)}, {"reason", message}});
  if (!terminating_.has(pool.key.ns)) {
    events_.record(pool.kind->resource, pool, is_warning ? Type::warning : Type::normal,
                   std::string(name_of(reason)), message);
  }
}

void EventRecorder::tell_problems(const Pool& pool, Note& note) {
  // Kubernetes keeps an Event for an hour.
  constexpr Duration interval = 30min;
  const MonoTime now = loop_.now();
  std::erase_if(note.told, [&](const auto& each) {
    return each.second + interval <= now || std::ranges::count(note.problems, each.first) == 0;
  });
  for (const Problem& problem : note.problems) {
    if (note.told.try_emplace(problem, now).second) {
      record(pool, problem.reason, problem.message);
    }
  }
}

}  // namespace autoscaler::runners::gitlab_runner

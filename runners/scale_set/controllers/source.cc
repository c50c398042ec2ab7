#include "runners/scale_set/controllers/source.h"

#include "common/log.h"
#include "runners/lifecycle/marks_codec.h"

namespace autoscaler::runners::scale_set {
namespace {

// A list brings the id back, and the job's number follows from the runner.
Marks worth_a_write(Marks marks) {
  marks.id.reset();
  marks.job.reset();
  return marks;
}

// What a new leader knows.
Marks stored_marks(const Runner& runner, const Pod& pod) {
  Marks marks = runner.marks.value_or(pod.marks);
  // This is how ARC notes a job.
  if (!marks.busy_since && !runner.status.job.id.empty()) {
    marks.busy_since = pod.created;
  }
  if (marks.busy_since) {
    marks.job = job_on(runner.key);
  }
  return marks;
}

std::string name_of(const RunnerStatus::Job& job) {
  return fmt::format("{} run {}: {}", job.repository, job.run.value(), job.display_name);
}

}  // namespace

github::JobId job_on(const k8s::ObjectKey& runner) {
  return github::JobId(static_cast<std::int64_t>(std::hash<std::string>()(runner.str())));
}

k8s::Writer::Written Source::store_marks(k8s::Writer* writer, std::shared_ptr<const RunnerPod> pod,
                                         Marks marks, Timestamp now) {
  if (worth_a_write(marks) != worth_a_write(pod->marks)) {
    if (auto written = co_await write_marks(writer, *pod, marks, now); !written) {
      co_return written;
    }
  }
  if (const auto note = notes_.runners.find(pod->key); note != notes_.runners.end()) {
    note->second.marks = marks;
    note->second.marked_pod = pod->uid;
  }
  co_return Ok{};
}

k8s::Writer::Written Source::write_marks(k8s::Writer* writer, RunnerPod pod, Marks marks,
                                         Timestamp now) {
  const RunnerPtr runner = inventory_.runners.find(pod.key);
  if (!runner) {
    co_return Ok{};
  }
  marks.job.reset();
  if (!runner->marks && !unpatchable_.contains(pod.key.ns)) {
    auto written = co_await writer->patch(&inventory_.pods, pod.key, marks_patch(pod, marks, now));
    if (written || !written.error().forbidden()) {
      co_return written;
    }
    if (unpatchable_.empty()) {
      log::warn("doing without a kind",
                {{"kind", "pods"},
                 {"cause", "they may not be patched, so a drain will not wait for jobs"}});
    }
    unpatchable_.insert(pod.key.ns);
  }
  pod.uid = runner->uid;
  co_return co_await writer->patch(&inventory_.runners, pod.key, marks_patch(pod, marks, now));
}

RunnerSource::StoredPool Source::find_pool(const PoolId& pool) {
  return {&inventory_.sets, inventory_.sets.find(pool.key)};
}

std::optional<Subject> Source::find_runner(const k8s::ObjectKey& key) const {
  const RunnerPtr runner = inventory_.runners.find(key);
  const PodPtr stored = runner ? inventory_.pod_of(*runner) : nullptr;
  const auto found = notes_.runners.find(key);
  if (!stored || found == notes_.runners.end() || !rivals_.obstacle(key.ns).empty()) {
    return std::nullopt;
  }
  const RunnerNote& note = found->second;
  const SetPtr set = note.set ? inventory_.sets.find(*note.set) : nullptr;

  RunnerPod pod = static_cast<const RunnerPod&>(*stored);
  pod.marks =
      note.marks && note.marked_pod == pod.uid ? *note.marks : stored_marks(*runner, *stored);
  if (!pod.issued_id && runner->status.id != github::RunnerId()) {
    pod.issued_id = runner->status.id;
  }
  if (runner->endpoint->fault.empty()) {
    pod.registration = runner->endpoint->registration();
  }
  pod.group = set ? set->identity.group : github::GroupName();

  Subject subject{.pool = note.set ? std::optional(pool_id(*note.set)) : std::nullopt,
                  .is_owned = true,
                  .leaving_since = runner->deleting ? runner->deleted : pod.deleted,
                  .is_deleted = !set || set->deleting};
  if (!note.known.job.id.empty() && !note.job_is_over && !note.may_miss_job_end) {
    subject.job = {job_on(key), name_of(note.known.job)};
  }
  subject.pod = std::make_shared<const RunnerPod>(std::move(pod));
  return subject;
}

}  // namespace autoscaler::runners::scale_set

#include "scaling/health/note_exchange.h"

#include <algorithm>

#include "common/digest.h"
#include "common/log.h"
#include "k8s/codec.h"
#include "k8s/resources.h"
#include "scaling/health/diagnosis.h"

namespace autoscaler::scaling {
namespace {

constexpr std::string_view note_prefix = "note.runner-autoscaler.dev/";
constexpr std::chrono::seconds note_lifetime = 2min;
constexpr Duration pause_after_refusal = 5min;
constexpr std::size_t max_jobs_shown = 50;

}  // namespace

NoteExchange::NoteExchange(Manager& manager, std::function<std::string()> refused_deliveries)
    : manager_(manager),
      refused_deliveries_(std::move(refused_deliveries)),
      // An identity can be too long for an annotation's name.
      own_annotation_(std::string(note_prefix) +
                      sha256_hex(manager.settings().identity.str()).substr(0, 16)) {
  if (const auto lease = manager.notes_lease()) {
    lease_ = *lease;
    store_.emplace(manager.loop(), manager.kubernetes(),
                   k8s::WatchOptions{.resource = k8s::lease_resource,
                                     .namespaces = lease_.ns,
                                     .name = lease_.name,
                                     .best_effort = true,
                                     .metadata_only = true},
                   decode);
    run_ = manager.loop().start(run());
  }
}

NoteExchange::Notes NoteExchange::decode(json::Value lease) {
  auto notes = k8s::with_metadata<Notes>(lease);
  for (const auto& [name, text] : k8s::decode_labels(lease["metadata"]["annotations"])) {
    if (name.starts_with(note_prefix)) {
      notes.by_annotation.emplace(name, decode_note(text));
    }
  }
  return notes;
}

NoteExchange::Notes NoteExchange::stored() const {
  const auto notes = store_ ? store_->find(lease_) : nullptr;
  return notes ? *notes : Notes();
}

std::vector<ReplicaNote> NoteExchange::others() const {
  std::vector<ReplicaNote> notes;
  for (auto& [name, note] : stored().by_annotation) {
    if (name != own_annotation_ && note.until > manager_.loop().timestamp()) {
      notes.push_back(std::move(note));
    }
  }
  return notes;
}

std::string NoteExchange::refused_deliveries() const {
  std::string cause = refused_deliveries_();
  for (const ReplicaNote& note : others()) {
    cause = cause.empty() ? note.refused_deliveries : cause;
  }
  return cause;
}

std::vector<UnmatchedJob> NoteExchange::unmatched_jobs() const {
  std::vector<UnmatchedJob> jobs = manager_.unmatched_jobs();
  std::set<github::JobId> left_out = own_note().started;
  for (const ReplicaNote& note : others()) {
    std::ranges::copy(note.unmatched, std::back_inserter(jobs));
    left_out.insert(note.started.begin(), note.started.end());
  }
  std::ranges::sort(jobs, {}, [](const auto& each) { return std::pair(each.since, each.job.id); });
  std::vector<UnmatchedJob> shown;
  for (UnmatchedJob& each : jobs) {
    // Each replica may have recovered the same job.
    if (left_out.insert(each.job.id).second && shown.size() < max_jobs_shown) {
      shown.push_back(std::move(each));
    }
  }
  return shown;
}

ReplicaNote NoteExchange::own_note() const {
  ReplicaNote own{.until = manager_.loop().timestamp() + note_lifetime,
                  .refused_deliveries = refused_deliveries_(),
                  .unmatched = manager_.unmatched_jobs()};
  for (const ReplicaNote& note : others()) {
    for (const UnmatchedJob& each : note.unmatched) {
      if (manager_.job_sink()->has_started_elsewhere(each.job.id)) {
        own.started.insert(each.job.id);
      }
    }
  }
  return own;
}

json::Object NoteExchange::changes() const {
  const Timestamp now = manager_.loop().timestamp();
  ReplicaNote wanted = own_note();
  json::Object annotations;
  bool is_stored = false;
  for (auto& [name, note] : stored().by_annotation) {
    const bool is_own = name == own_annotation_;
    if (note.until <= now || (is_own && wanted.empty())) {
      annotations[name] = json::Text();
    } else if (is_own && note.until > now + note_lifetime / 2) {
      note.until = wanted.until;
      is_stored = encode_note(note) == encode_note(wanted);
    }
  }
  if (!wanted.empty() && !is_stored) {
    annotations[own_annotation_] = encode_note(wanted);
  }
  return annotations;
}

Task<> NoteExchange::run() {
  Loop& loop = manager_.loop();
  co_await manager_.ready().wait();
  store_->start();
  co_await store_->synced().wait();
  while (true) {
    co_await loop.sleep(examination_interval(manager_.settings().sync_period));
    for (const ReplicaNote& note : others()) {
      for (const github::JobId job : note.started) {
        manager_.job_sink()->forget_unmatched(job);
      }
    }
    if (json::Object annotations = changes(); !annotations.empty() && !store_->unavailable()) {
      const auto written = co_await write(std::move(annotations));
      if (!written && written.error().is_refusal()) {
        log::warn("cannot tell the other replicas of this one's deliveries",
                  {{"lease", lease_.str()}, {"cause", written.error().message}});
        co_await loop.sleep(pause_after_refusal);
      }
    }
  }
}

Task<> NoteExchange::withdraw() {
  run_.cancel();
  if (stored().by_annotation.contains(own_annotation_)) {
    std::ignore = co_await write({{own_annotation_, json::Text()}});
  }
}

// A merge patch of one's own annotation conflicts with nobody.
Task<k8s::ApiResult<>> NoteExchange::write(json::Object annotations) {
  using json::Object;
  const k8s::Resource& kind = k8s::lease_resource;
  const json::Text lease =
      Object{{"apiVersion", kind.api_version()},
             {"kind", kind.kind.str()},
             {"metadata", Object{{"name", lease_.name.str()}, {"annotations", annotations}}}};
  k8s::Client& client = manager_.kubernetes();
  auto written = co_await client.merge_patch(kind.object_path(lease_), lease.str());
  if (!written && written.error().not_found()) {
    written = co_await client.create(kind.collection_path(lease_.ns), lease.str(), MonoTime::max());
  }
  if (!written) {
    co_return written.error();
  }
  ++writes_;
  co_return Ok{};
}

}  // namespace autoscaler::scaling

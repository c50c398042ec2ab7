// What the leader remembers beside the objects. Each term begins without it.
#pragma once

#include "common/async/backoff.h"
#include "runners/lifecycle/rules/sizing.h"
#include "runners/scale_set/manifests.h"
#include "scaling/rules/history.h"
#include "scaling/rules/shortfall.h"

namespace autoscaler::runners::scale_set {

inline constexpr const char* stalled_note =
    "it gets no pods, so it asks GitHub for no more jobs, while one pod keeps trying";

// How far a new runner has come.
struct Start {
  RevisionPtr parent;
  MonoTime ordered;
  bool has_object = false;
  std::optional<Manifests::Admission> admission;
  bool has_secret = false;
};

struct RunnerNote {
  std::optional<k8s::ObjectKey> set;
  std::optional<k8s::ObjectKey> revision;
  EndpointPtr endpoint;
  Version made_from;
  Member member;

  std::shared_ptr<Start> start;  // Null once it has a pod.
  std::string dismissal;         // Why it is to go, or "".
  bool lacks_room = false;
  bool is_unregistered = false;

  RunnerStatus known;  // What its status should say, and no other object does.
  bool job_is_over = false;
  bool may_miss_job_end = false;  // The session that told of its job has ended.

  // Its pod's marks as the lifecycle last gave them. Not all of them are worth a write.
  std::optional<Marks> marks;
  k8s::Uid marked_pod;
};

struct SetNote {
  std::set<k8s::ObjectKey> members;
  std::map<k8s::ObjectName, MonoTime> just_stopped;  // Until when each counts.
  bool has_made_room = false;
  std::optional<int> wanted;
  MonoTime next_sizing = MonoTime::min();
  MonoTime last_pod_made = MonoTime::min();
  scaling::History history;
  scaling::Shortfall shortfall;
  bool is_stalled = false;  // It gets no pods, so it asks GitHub for no more jobs.

  // A quota or a policy refuses all of a set's runners alike, so the whole set pauses.
  std::string refusal;
  MonoTime refused_until = MonoTime::min();
  Backoff refusals{1s, 30s};

  // As its runners were last told.
  SetPtr observed;
  bool was_in_charge = false;
  k8s::ObjectKey proven_endpoint;

  // Those that it has named, and that we have not released.
  std::vector<ChartObject> chart_objects;

  std::map<std::string, MonoTime> told;  // The warnings that stand, and when each was last given.
};

struct Notes {
  std::map<k8s::ObjectKey, RunnerNote> runners;
  std::map<k8s::ObjectKey, SetNote> sets;
  std::set<github::JobId> finished;  // As job_on() gives them.
};

}  // namespace autoscaler::runners::scale_set

// What we read of scale sets' objects. The rules include this, so it includes no I/O.
#pragma once

#include <map>
#include <memory>

#include "github/scale_sets/types.h"
#include "runners/lifecycle/pod.h"
#include "runners/scale_set/names.h"
#include "scaling/rules/schedule.h"
#include "scaling/rules/tuning.h"

namespace autoscaler::runners::scale_set {

// Which GitHub an object names, and how that is reached.
struct Endpoint {
  struct Proxy {
    Secret url;  // It may hold a password.
    k8s::ObjectName credentials;
  };

  // To the lifecycle, the credentials are all of this, by its digest.
  RegistrationScope registration() const { return {id.ns, address.scope, id}; }

  k8s::ObjectKey id;
  github::ScaleSetAddress address;
  k8s::ObjectName secret;
  Proxy http_proxy;
  Proxy https_proxy;
  std::string no_proxy;
  k8s::ObjectName authority_map;  // A ConfigMap.
  std::string authority_key;
  std::string fault;  // Why it cannot be used, or "".
};
using EndpointPtr = std::shared_ptr<const Endpoint>;

// What a set is to be at GitHub.
struct Identity {
  github::ScaleSetName name;
  github::GroupName group;
  std::vector<github::Label> labels;  // Its name is the first.

  bool operator==(const Identity&) const = default;
};

struct RunnerCounts {
  int pending = 0;
  int running = 0;
  int failed = 0;

  int total() const { return pending + running + failed; }
  bool operator==(const RunnerCounts&) const = default;
};

struct SetStatus {
  std::string phase;
  RunnerCounts counts;

  bool operator==(const SetStatus&) const = default;
};

// One entry of listenerMetrics.
struct MetricChoice {
  std::vector<std::string> labels;
  std::vector<double> buckets;
};
using MetricChoices = std::map<std::string, MetricChoice, std::less<>>;

using ChartObject = std::pair<k8s::Resource, k8s::ObjectName>;

// An AutoscalingRunnerSet.
struct Set : PoolObject {
  // What a controller has noted on it of GitHub's side.
  struct Record {
    github::ScaleSetId id;  // 0 for none.
    github::ScaleSetName name;
    github::GroupName group;
    github::SessionId session;

    bool operator==(const Record&) const = default;
  };

  EndpointPtr endpoint;
  Identity identity;
  int min_runners = 0;
  std::optional<int> max_runners;
  std::vector<scaling::ScheduledOverride> schedule;
  std::optional<TimeZone> zone;
  scaling::Tuning tuning;
  std::string experience;

  std::string spec;  // JSON.
  Hash hash;         // Of all that goes into a runner.
  k8s::Labels labels;
  std::optional<MetricChoices> metrics;
  std::vector<std::string> listener_fields;  // Those that are given, and have no effect.
  std::vector<ChartObject> chart_objects;

  std::string fault;                  // Why it can have no runners, or "".
  std::vector<std::string> problems;  // What is ignored, and why.
  Record record;
  SetStatus status;
};
using SetPtr = std::shared_ptr<const Set>;

// What runners are made from, and for.
struct Version {
  Hash hash;
  github::ScaleSetId set_id;

  bool operator==(const Version&) const = default;
};

// An EphemeralRunnerSet.
struct Revision : k8s::Owned {
  Version version_of_runners;
  int replicas = 0;
  SetStatus status;
};
using RevisionPtr = std::shared_ptr<const Revision>;

struct RunnerStatus {
  struct Job {
    github::JobUuid id;
    github::RequestId request;
    github::RunId run;
    std::string repository;
    std::string workflow_ref;
    std::string display_name;

    bool operator==(const Job&) const = default;
  };

  std::string phase;
  bool ready = false;
  std::string message;
  github::RunnerId id;  // 0 for none.
  Job job;

  bool operator==(const RunnerStatus&) const = default;
};

// An EphemeralRunner.
struct Runner : k8s::Owned {
  EndpointPtr endpoint;
  Version made_from;
  bool has_hooks = false;      // Its jobs run in pods of their own.
  std::optional<Marks> marks;  // Its pod's, where pods may not be patched.
  RunnerStatus status;
};
using RunnerPtr = std::shared_ptr<const Runner>;

struct Pod : RunnerPod {
  std::string phase;
};
using PodPtr = std::shared_ptr<const Pod>;

// A pod of ARC's controller chart. It may be one of ours.
struct ManagerPod : k8s::Object {
  bool has_ended = false;
  std::string host;  // As its process sees it.
  std::string image;
  k8s::Namespace watches;  // Empty for all.
};

// An AutoscalingListener, which only ARC makes.
struct ArcListener : k8s::Owned {
  k8s::ObjectKey set;
  k8s::ObjectName revision;
};

}  // namespace autoscaler::runners::scale_set

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "k8s/cache/store.h"
#include "k8s/leadership/gate.h"
#include "scaling/rules/target.h"

namespace autoscaler::scaling {

// How to read and scale one kind of target.
struct TargetKind {
  k8s::Resource resource;
  bool optional = false;       // Its CRD need not be installed.
  bool scales_itself = false;  // It needs no autoscaler.
  std::string_view pod_label;  // Its runners' pods have this label, with its name as the value.
  std::optional<k8s::Resource> runner_resource;  // Other objects of its runners, labelled alike.
  Target (*decode)(json::Value object);
  RunnerState (*decode_runner)(json::Value pod_or_runner);
  // A merge patch that applies only to this version of the target.
  std::string (*replicas_patch)(const Target& target, int replicas,
                                std::optional<Timestamp> effective_time);
};

// What drives targets, as the modules that make their runners see it.
class TargetDriver {
 public:
  virtual ~TargetDriver() = default;

  // Nothing if it does not set the target's count.
  virtual std::optional<Load> load_on(const TargetRef& target) const = 0;

  virtual bool drives(const TargetRef& target) const = 0;

  // These answer for a target whose count it may not set, too. The first gives the labels of the
  // object that names the target, or null if none does. That pointer does not last across a wait.
  virtual const k8s::Labels* labels_over(const TargetRef& target) const = 0;
  virtual std::optional<RunningJob> job_on(const TargetRef& target,
                                           const github::RunnerName& runner) const = 0;
  // Only if GitHub has said so: a job that has merely lost its reservation may still be running.
  // Only the pools of `ns` are believed, since a wrong yes would kill a job there.
  virtual bool has_finished(const k8s::Namespace& ns, github::JobId job) const = 0;
};

// Where the modules that have targets meet the one that drives them, so that neither knows the
// other's kinds. `client` must outlive it.
class Targets final : public TargetDriver {
 public:
  Targets(Loop& loop, k8s::Client& client, k8s::NamespaceSet namespaces)
      : loop_(loop), client_(client), namespaces_(std::move(namespaces)) {}

  // For the modules that have targets. The first kind is that of a reference that names none.
  void add_kind(const TargetKind& kind);
  std::optional<Load> load_on(const TargetRef& target) const override;
  bool drives(const TargetRef& target) const override;
  const k8s::Labels* labels_over(const TargetRef& target) const override;
  bool names(const TargetRef& target) const { return labels_over(target) != nullptr; }
  std::optional<RunningJob> job_on(const TargetRef& target,
                                   const github::RunnerName& runner) const override;
  bool has_finished(const k8s::Namespace& ns, github::JobId job) const override;
  Signal<TargetRef> load_changed;

  // For the budgets of a target that is not driven. Whatever makes its pods tells how many are
  // busy, and makes none while the target may yet get a ceiling.
  Signal<TargetRef, int> busy_counted;
  std::function<bool(const TargetRef&)> awaits_ceiling = [](const TargetRef&) { return false; };

  // The rest is for the driver, which must outlive the loop's work, and which starts the stores.
  void set_driver(const TargetDriver& driver) { driver_ = &driver; }
  const std::vector<TargetKind>& kinds() const { return kinds_; }
  // Nothing if no module here has that kind.
  std::optional<k8s::Kind> kind_named(std::string_view name) const;
  k8s::Store<Target>& store(k8s::Kind kind) { return stores_.at(kind); }
  const k8s::Store<Target>& store(k8s::Kind kind) const { return stores_.at(kind); }
  Signal<TargetRef> changed;

  // Null if there is no such target.
  std::shared_ptr<const Target> find(const TargetRef& target) const {
    return store(target.kind).find(target.key);
  }

  // The target that a pod's labels name.
  std::optional<TargetRef> target_of_pod(json::Value pod) const;

  // It applies only to the version of `target` that is given.
  Task<k8s::ApiResult<>> scale(k8s::Gate& gate, k8s::Kind kind, const Target& target, int replicas,
                               std::optional<Timestamp> effective_time);

  // These read the API server, and go by labels: a pool in another cluster may share a name. The
  // second adds the runners' other objects, so it may give a runner twice.
  Task<k8s::ApiResult<std::vector<RunnerState>>> list_pods(TargetRef target);
  Task<Result<std::vector<RunnerState>>> list_runners(TargetRef target);

 private:
  const TargetKind& kind_of(k8s::Kind kind) const;
  Task<k8s::ApiResult<std::vector<RunnerState>>> list(k8s::Resource resource, TargetRef target);

  Loop& loop_;
  k8s::Client& client_;
  k8s::NamespaceSet namespaces_;
  std::vector<TargetKind> kinds_;
  std::map<k8s::Kind, k8s::Store<Target>> stores_;
  const TargetDriver* driver_ = nullptr;
};

}  // namespace autoscaler::scaling

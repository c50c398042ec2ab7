#pragma once

#include "k8s/patches.h"
#include "runners/summerwind/render/pod.h"

// The objects around a pod, and the merge patches for them all.
namespace autoscaler::runners::summerwind {

inline constexpr const char* token_key = "token";

json::Object metadata_of(const k8s::ObjectName& name, const Owner& owner,
                         const k8s::Labels& labels = {}, const k8s::Labels& annotations = {});
std::vector<std::string> pod_finalizers(bool has_hooks);

// Short enough for a host name, a label's value and GitHub. Each `seed` gives another.
k8s::ObjectName child_name(const Workload& parent, std::string_view seed);

json::Text replica_set_manifest(const k8s::ObjectName& name, const Workload& deployment,
                                int replicas);
json::Text runner_manifest(const k8s::ObjectName& name, const Workload& replica_set, Timestamp now);
json::Text claim_manifest(const k8s::ObjectName& name, json::Value claim_template,
                          const PodOrder& order, Retention retention);
// `retained_for` is empty for a claim that goes with its runner.
json::Text claim_patch(const VolumeClaim& claim, const k8s::ObjectName& retained_for,
                       Retention retention);
// It also serves as the patch that renews the token.
json::Text secret_manifest(const PodOrder& order, const Secret& token, Timestamp renew_at);

struct Rights {
  bool runs_job_pods = false;
  bool reports_status = false;
};
std::vector<Manifest> account_manifests(const PodOrder& order, Rights rights);

json::Text status_patch(const RunnerStatus& status);
json::Text status_patch(Kind kind, const Counts& counts);
json::Text size_patch(int replicas, std::optional<Timestamp> effective_time);

}  // namespace autoscaler::runners::summerwind

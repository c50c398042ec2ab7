#pragma once

#include "k8s/patches.h"
#include "runners/summerwind/render/pod.h"

// The objects around a pod, and the merge patches for them all.
namespace autoscaler::runners::summerwind {

inline constexpr const char* token_key = "token";
inline constexpr const char* config_key = "jitconfig";

json::Object metadata_of(const k8s::ObjectName& name, const Owner& owner,
                         const k8s::Labels& labels = {}, const k8s::Labels& annotations = {});
std::vector<std::string> pod_finalizers(bool has_hooks);

// Short enough for a host name, a label's value and GitHub. Each `seed` gives another.
k8s::ObjectName child_name(const Workload& parent, std::string_view seed);

json::Text replica_set_manifest(const k8s::ObjectName& name, const Workload& deployment,
                                int replicas);
json::Text runner_manifest(const k8s::ObjectName& name, const Workload& replica_set, Timestamp now,
                           bool is_retired = false);
json::Text claim_manifest(const k8s::ObjectName& name, json::Value claim_template,
                          const PodOrder& order, Retention retention);
// `retained_for` is empty for a claim that goes with its runner.
json::Text claim_patch(const VolumeClaim& claim, const k8s::ObjectName& retained_for,
                       Retention retention);
// It also serves as the patch that renews the token.
json::Text secret_manifest(const PodOrder& order, const Secret& token, Timestamp renew_at);
// The same for a just-in-time config. The patch also takes out what an earlier pod was given.
json::Text config_manifest(const PodOrder& order, const Issued& issued, const Secret& config);
json::Text config_patch(const PodOrder& order, const Issued& issued, const Secret& config);

// These apply only to the version given. With `retired`, the object is also asked to leave.
json::Text adoption_patch(const k8s::Object& orphan, const Owner& owner,
                          std::optional<Timestamp> retired);
// One that has not started was restored, and its token, its claims and its name may be out of date.
// So it leaves.
json::Text pod_adoption_patch(const Pod& orphan, const Owner& owner, Timestamp now);

struct Rights {
  bool runs_job_pods = false;
  bool reports_status = false;
};
std::vector<Manifest> account_manifests(const PodOrder& order, Rights rights);

json::Text status_patch(const RunnerStatus& status);
json::Text status_patch(Kind kind, const Counts& counts);
json::Text size_patch(int replicas, std::optional<Timestamp> effective_time);

}  // namespace autoscaler::runners::summerwind

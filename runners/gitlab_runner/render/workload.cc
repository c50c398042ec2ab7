#include "runners/gitlab_runner/render/workload.h"

#include "common/digest.h"
#include "k8s/codec.h"
#include "k8s/patches.h"
#include "k8s/resources.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/pod_codec.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using json::Array;
using json::Object;

constexpr int metrics_port = 9090;
constexpr const char* grace_field = "terminationGracePeriodSeconds";
// What a pool decides of its manager's pod. The rest is the same for all, or is someone else's.
constexpr std::array pod_fields{"nodeSelector", "tolerations", "affinity", "priorityClassName"};
constexpr std::array container_fields{"image", "imagePullPolicy", "resources", "securityContext",
                                      "envFrom"};
constexpr std::array pod_annotations{annotation::restart, annotation::env_version};

Object metadata_of(const Pool& pool) {
  return {{"name", pool.child().name.str()},
          {"ownerReferences", k8s::owner_references(pool.kind->resource, pool)}};
}

Object probe(int delay, int period) {
  return {{"tcpSocket", Object{{"port", metrics_port}}},
          {"initialDelaySeconds", delay},
          {"periodSeconds", period}};
}

Object container_of(json::Value given, const Pool& pool) {
  Object container = json::object_of(given);
  container.insert(
      {{"name", manager_container},
       {"ports", Array{Object{{"name", "metrics"}, {"containerPort", metrics_port}}}},
       {"readinessProbe", probe(10, 20)},
       {"livenessProbe", probe(30, 30)},
       {"volumeMounts", Array{Object{{"name", "config"}, {"mountPath", config_folder}}}}});
  if (!pool.env_from.empty()) {
    container["envFrom"] = Array{Object{{"secretRef", Object{{"name", pool.env_from.str()}}}}};
  }
  return container;
}

Object config_volume(const Pool& pool) {
  const Object system_id{
      {"path", ".runner_system_id"},
      {"fieldRef",
       Object{{"fieldPath", fmt::format("metadata.annotations['{}']", annotation::system_id)}}}};
  const Array sources{Object{{"secret", Object{{"name", pool.child().name.str()}}}},
                      Object{{"downwardAPI", Object{{"items", Array{system_id}}}}}};
  return {{"name", "config"}, {"projected", Object{{"sources", sources}}}};
}

// Without labels, since a Deployment keeps its selector for life.
json::Text template_of(const Pool& pool, const Inputs& inputs) {
  const auto given = json::Document::parse(pool.pod_spec);
  Object spec = json::object_of(given->root());
  spec["containers"] = Array{container_of(given->root()["containers"].items().front(), pool)};
  spec.insert({{"serviceAccountName", pool.child().name.str()},
               {"volumes", Array{config_volume(pool)}},
               {grace_field, grace_period_of(pool).count()}});
  Object annotations{{annotation::system_id, system_id_of(pool).str()}};
  for (const auto& [name, value] : {std::pair{annotation::restart, pool.restart},
                                    {annotation::env_version, inputs.environment_version}}) {
    if (!value.empty()) {
      annotations[name] = value;
    }
  }
  return Object{{"metadata", Object{{"annotations", annotations}}}, {"spec", spec}};
}

Hash hash_of_template(json::Value pod, bool with_grace) {
  Object ours;
  for (const char* name : pod_fields) {
    ours[name] = pod["spec"][name];
  }
  for (const char* name : container_fields) {
    ours[name] = named(pod["spec"]["containers"], manager_container)[name];
  }
  for (const char* name : pod_annotations) {
    ours[name] = pod["metadata"]["annotations"][name];
  }
  if (with_grace) {
    ours[grace_field] = pod["spec"][grace_field];
  }
  return hash_of(content_of(json::Text(ours).parsed().root(), Lists::by_position));
}

// A merge patch that leaves nothing of `before`.
json::Text replacing(json::Value before, json::Value after) {
  if (!before.is_object() || !after.is_object()) {
    return after;
  }
  Object patch = json::object_of(after);
  for (const auto& [key, value] : before.members()) {
    patch[std::string(key)] = replacing(value, after[key]);
  }
  return patch;
}

Object strategy(int unavailable) {
  return {{"type", "RollingUpdate"},
          {"rollingUpdate", Object{{"maxSurge", 1}, {"maxUnavailable", unavailable}}}};
}

Object rule(const char* group, const Array& resources, const Array& verbs) {
  return {{"apiGroups", Array{group}}, {"resources", resources}, {"verbs", verbs}};
}

}  // namespace

gitlab::SystemId system_id_of(const Pool& pool) {
  return gitlab::SystemId("r_" + sha256_hex(pool.uid.str()).substr(0, 12));
}

std::chrono::seconds grace_period_of(const Pool& pool) {
  return pool.grace_period.value_or(1h);
}

json::Text account_manifest(const Pool& pool) {
  return Object{{"metadata", metadata_of(pool)}};
}

json::Text role_manifest(std::string_view role) {
  const Array for_budgets{rule("policy", {"poddisruptionbudgets"}, {"get", "create"})};
  const Array for_jobs{rule("", {"pods"}, {"get", "list", "watch", "create", "delete"}),
                       rule("", {"pods/exec", "pods/attach"}, {"get", "create", "patch", "delete"}),
                       rule("", {"pods/log"}, {"get", "list"}),
                       rule("", {"secrets"}, {"get", "create", "update", "delete"}),
                       rule("", {"configmaps"}, {"get", "create", "delete"}),
                       rule("", {"services"}, {"get", "create"}),
                       rule("", {"serviceaccounts"}, {"get"}),
                       rule("", {"events"}, {"list", "watch"})};
  return Object{{"metadata", Object{{"name", role},
                                    {"labels", Object{{label::managed_by, label::operator_name}}}}},
                {"rules", role == budget_role ? for_budgets : for_jobs}};
}

json::Text binding_manifest(const Pool& pool, const k8s::ObjectKey& key, std::string_view role) {
  // An owner must be in its dependent's namespace.
  Object metadata = key.ns == pool.key.ns ? metadata_of(pool) : Object();
  metadata["name"] = key.name.str();
  metadata["labels"] = Object{{label::managed_by, label::operator_name},
                              {label::owner_namespace, pool.key.ns.str()},
                              {label::owner_uid, pool.uid.str()}};
  const Object account{{"kind", k8s::account_resource.kind.str()},
                       {"name", pool.child().name.str()},
                       {"namespace", pool.key.ns.str()}};
  const k8s::Resource& roles = k8s::cluster_role_resource;
  return Object{
      {"metadata", metadata},
      {"subjects", Array{account}},
      {"roleRef", Object{{"apiGroup", roles.group()}, {"kind", roles.kind.str()}, {"name", role}}}};
}

json::Text deployment_manifest(const Pool& pool, const Inputs& inputs,
                               const std::string& config_version) {
  const std::string& name = pool.key.name.str();
  // By its name alone, a Runner would select a MultiRunner's pods.
  const Object labels{
      {label::manager,
       name.size() <= k8s::max_label_length ? name : generated_name(name, name).str()},
      {label::kind, pool.kind->resource.kind.str()}};
  const json::Text pod = template_of(pool, inputs);
  const auto labelled = json::Document::parse(
      json::merge(pod.str(), json::Text(Object{{"metadata", Object{{"labels", labels}}}}).str()));
  Object metadata = metadata_of(pool);
  metadata["annotations"] =
      Object{{annotation::config_version, config_version},
             {annotation::system_id, system_id_of(pool).str()},
             {annotation::template_hash, hash_of_template(pod.parsed().root(), true).str()}};
  return Object{{"metadata", metadata},
                {"spec", Object{{"replicas", 1},
                                {"selector", Object{{"matchLabels", labels}}},
                                {"strategy", strategy(0)},
                                {"template", labelled->root()}}}};
}

bool is_manager_of(json::Value deployment, const Pool& pool) {
  const json::Value pod = deployment["spec"]["template"];
  return pod["spec"]["serviceAccountName"].string() == pool.child().name.str() &&
         pod["metadata"]["annotations"][annotation::system_id].present();
}

bool is_current(json::Value deployment, const Pool& pool, const Inputs& inputs) {
  const json::Document wanted = template_of(pool, inputs).parsed();
  // An admission webhook may change what we write, so our own goes by what we asked for.
  if (const json::Value hash = deployment["metadata"]["annotations"][annotation::template_hash];
      hash.present()) {
    return hash.text() == hash_of_template(wanted.root(), true).str();
  }
  // A take-over restarts no manager only to give it a longer grace period.
  const bool with_grace = pool.grace_period.has_value();
  return hash_of_template(deployment["spec"]["template"], with_grace) ==
         hash_of_template(wanted.root(), with_grace);
}

json::Text template_patch(json::Value deployment, const Pool& pool, const Inputs& inputs,
                          bool at_once) {
  const json::Document document = template_of(pool, inputs).parsed();
  const json::Value wanted = document.root();
  Object spec = json::object_of(wanted["spec"]);
  for (const char* name : pod_fields) {
    spec[name] = replacing(deployment["spec"]["template"]["spec"][name], wanted["spec"][name]);
  }
  Object annotations = json::object_of(wanted["metadata"]["annotations"]);
  for (const char* name : pod_annotations) {
    annotations.try_emplace(name);
  }
  const Object pod{{"metadata", Object{{"annotations", annotations}}}, {"spec", spec}};
  const Object marks{{annotation::template_hash, hash_of_template(wanted, true).str()},
                     {annotation::system_id, system_id_of(pool).str()}};
  return Object{
      {"metadata", Object{{"uid", deployment["metadata"]["uid"]}, {"annotations", marks}}},
      {"spec", Object{{"strategy", strategy(at_once ? 1 : 0)}, {"template", pod}}}};
}

bool replaces_at_once(json::Value deployment) {
  return deployment["metadata"]["annotations"][annotation::template_hash].present() &&
         deployment["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"].integer() == 1 &&
         deployment["status"]["observedGeneration"].integer() ==
             deployment["metadata"]["generation"].integer();
}

json::Text usual_strategy_patch() {
  return Object{{"spec", Object{{"strategy", strategy(0)}}}};
}

}  // namespace autoscaler::runners::gitlab_runner

#include "runners/evryfs/manifests.h"

#include "common/formats/base64.h"
#include "k8s/patches.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/lifecycle/names.h"

namespace autoscaler::runners::evryfs {
namespace {

using json::Object;

// A pod's spec does not say where it registers, and its pool's scope may change.
std::string origin_of(const Pool& pool, int restarts) {
  Object origin = encode_registration(pool.registration.value());
  origin.insert({{"hash", pool.hash.str()}, {"restarts", restarts}});
  return json::Text(origin).str();
}

// Some images would choose a name of their own, and then nothing would tell which pods are busy.
json::Text with_runner_name(json::Value container) {
  json::Array variables;
  for (const json::Value variable : container["env"].items()) {
    if (variable["name"].string() != "RUNNER_NAME") {
      variables.emplace_back(variable);
    }
  }
  variables.emplace_back(
      Object{{"name", "RUNNER_NAME"},
             {"valueFrom", Object{{"fieldRef", Object{{"fieldPath", "metadata.name"}}}}}});
  Object fields = json::object_of(container);
  fields["env"] = variables;
  return fields;
}

}  // namespace

json::Text pod_manifest(const Pool& pool, const k8s::ObjectName& name) {
  const auto document = json::Document::parse(pool.pod_template);
  const json::Value given = document->root();
  Object labels = json::object_of(given["metadata"]["labels"]);
  labels[pool_label] = pool.key.name.str();
  Object annotations = json::object_of(given["metadata"]["annotations"]);
  annotations[annotation::origin] = origin_of(pool, 0);
  Object spec = json::object_of(given["spec"]);
  json::Array containers;
  for (const json::Value each : given["spec"]["containers"].items()) {
    const bool needs_name =
        each["name"].text() == pool.runner.name && !pool.runner.is_named_after_pod;
    containers.push_back(needs_name ? with_runner_name(each) : json::Text(each));
  }
  spec["containers"] = containers;
  // Otherwise its next job would find what the last has left.
  if (pool.runner.is_ephemeral) {
    spec["restartPolicy"] = "Never";
  }
  return Object{
      {"metadata", Object{{"name", name.str()},
                          {"generateName", pool.key.name.str() + pod_infix},
                          {"labels", labels},
                          {"annotations", annotations},
                          {"finalizers", json::Array{pod_finalizer}},
                          {"ownerReferences", k8s::owner_references(pool_resource, pool)}}},
      {"spec", spec}};
}

json::Text adoption_patch(const Pool& pool, const Pod& pod) {
  Object metadata{{"resourceVersion", pod.version.str()}};
  Object annotations;
  if (!pod.owner) {
    metadata["ownerReferences"] = k8s::owner_references(pool_resource, pool);
    annotations = without_stale_marks(pod);
  }
  if (!pod.hash) {
    annotations[annotation::origin] = origin_of(pool, pod.restarts);
  }
  metadata["annotations"] = annotations;
  return Object{{"metadata", metadata}};
}

json::Text pod_marks_patch(const Pod& pod, const Marks& marks, Timestamp now) {
  json::Text patch = marks_patch(pod, marks, now);
  if (!pod.has_stale_marks) {
    return patch;
  }
  const Object annotations{{annotation::marked_restarts, std::to_string(pod.restarts)},
                           {mark::unregistered, json::Text()}};
  return json::Document::parse(
             json::merge(
                 json::Text(Object{{"metadata", Object{{"annotations", annotations}}}}).str(),
                 patch.str()))
      ->root();
}

json::Text secret_manifest(const Pool& pool, const Tokens::Grant& grant) {
  const Object annotations{
      {annotation::expiry, std::to_string(grant.expires.time_since_epoch().count())},
      {annotation::renew_at, format_timestamp(grant.renew_at)},
      {annotation::scope, scaling::format_scope(pool.registration.value().scope)}};
  return Object{
      {"metadata", Object{{"name", pool.secret().name.str()},
                          {"labels", Object{{pool_label, pool.key.name.str()}}},
                          {"annotations", annotations},
                          {"ownerReferences", k8s::owner_references(pool_resource, pool)}}},
      {"data", Object{{token_key, encode_base64(grant.token.reveal())}}}};
}

json::Text status_patch(const Pool& pool, const Status& status) {
  return Object{{"metadata", Object{{"uid", pool.uid.str()}}},
                {"status", Object{{"currentSize", status.size.value_or(0)},
                                  {"conditions", k8s::encode_conditions(status.conditions)}}}};
}

}  // namespace autoscaler::runners::evryfs

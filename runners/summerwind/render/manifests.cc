#include "runners/summerwind/render/manifests.h"

#include "common/formats/base64.h"
#include "k8s/codec.h"
#include "k8s/patches.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/lifecycle/names.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Array;
using json::Object;

Object strings(const k8s::Labels& map) {
  return {map.begin(), map.end()};
}

json::Text time_or_null(std::optional<Timestamp> time) {
  return time ? format_timestamp(*time) : json::Text();
}

json::Text custom_resource(Kind kind, const Object& metadata, const json::Text& spec) {
  return Object{
      {"apiVersion", api_version}, {"kind", kind.str()}, {"metadata", metadata}, {"spec", spec}};
}

json::Text spec_of(const Template& source) {
  return json::Document::parse(*source.spec)->root();
}

Object rule(const char* group, const char* resource, const Array& verbs) {
  return {{"apiGroups", Array{group}}, {"resources", Array{resource}}, {"verbs", verbs}};
}

json::Text adoption(const k8s::Object& orphan, const Owner& owner, Object annotations,
                    std::optional<Timestamp> retired) {
  if (retired) {
    annotations[mark::retired] = format_timestamp(*retired);
  }
  return Object{{"metadata", Object{{"resourceVersion", orphan.version.str()},
                                    {"ownerReferences", k8s::owner_references(api_version, owner)},
                                    {"annotations", annotations}}}};
}

// It says whose config it is, so that a later leader can remove a runner that never got its pod.
json::Text config_secret(const PodOrder& order, const Issued& issued, const Object& data) {
  const RegistrationScope& registration = issued.registration;
  const k8s::Labels annotations{
      {mark::issued_id, std::to_string(issued.id.value())},
      {annotation::scope, scaling::format_scope(registration.scope)},
      {annotation::credentials,
       registration.credentials ? registration.credentials->name.str() : ""},
      {annotation::renew_at, ""}};
  return Object{{"metadata", metadata_of(suffixed(order.key, secret_suffix).name, order.owner,
                                         {{label::token, ""}}, annotations)},
                {"data", data}};
}

}  // namespace

Object metadata_of(const k8s::ObjectName& name, const Owner& owner, const k8s::Labels& labels,
                   const k8s::Labels& annotations) {
  return {{"name", name.str()},
          {"labels", strings(labels)},
          {"annotations", strings(annotations)},
          {"ownerReferences", k8s::owner_references(api_version, owner)}};
}

std::vector<std::string> pod_finalizers(bool has_hooks) {
  std::vector<std::string> names{finalizer::pod};
  if (has_hooks) {
    names.emplace_back(finalizer::linked);
  }
  return names;
}

k8s::ObjectName child_name(const Workload& parent, std::string_view seed) {
  constexpr std::size_t max_length = 63;
  // Two clusters may have pools of one name, and GitHub lets a runner replace its namesake. So each
  // name ends in ten characters that differ, which a RunnerDeployment's runners get in two steps.
  const std::string unique =
      name_from(parent.uid.str() + std::string(seed), parent.kind == kinds::runner_set ? 10 : 5);
  const std::string end =
      parent.kind == kinds::runner_set ? unique + std::string(ordinal_suffix) : unique;
  const std::size_t room = parent.kind == kinds::deployment ? max_length - 6 : max_length;
  std::string stem = parent.key.name.str().substr(0, room - end.size() - 1);
  if (stem.ends_with('.')) {
    stem.pop_back();
  }
  return k8s::ObjectName(stem + '-' + end);
}

json::Text replica_set_manifest(const k8s::ObjectName& name, const Workload& deployment,
                                int replicas) {
  const Template& source = deployment.source;
  k8s::Labels labels = source.labels;
  labels[label::deployment] = deployment.key.name.str();
  labels[label::template_hash] = source.hash.str();

  const auto given = json::Document::parse(deployment.selector);
  Object selector = json::object_of(given->root());
  Object matching = selector.empty() ? Object{{label::deployment, deployment.key.name.str()}}
                                     : json::object_of(given->root()["matchLabels"]);
  matching[label::template_hash] = source.hash.str();
  selector["matchLabels"] = matching;

  Object metadata = metadata_of(name, deployment.as_owner(kinds::deployment), labels);
  metadata["finalizers"] = Array{finalizer::pool};
  const Object runner{{"metadata", Object{{"labels", strings(labels)},
                                          {"annotations", strings(source.annotations())}}},
                      {"spec", spec_of(source)}};
  return custom_resource(kinds::replica_set, metadata,
                         Object{{"replicas", replicas},
                                {"effectiveTime", time_or_null(deployment.effective_time)},
                                {"selector", selector},
                                {"template", runner}});
}

json::Text runner_manifest(const k8s::ObjectName& name, const Workload& replica_set, Timestamp now,
                           bool is_retired) {
  const Template& source = replica_set.source;
  k8s::Labels labels = source.labels;
  labels.try_emplace(label::template_hash, source.hash.str());
  k8s::Labels annotations = source.annotations();
  annotations[annotation::sync_time] = format_timestamp(now);
  if (is_retired) {
    annotations[mark::retired] = format_timestamp(now);
  }
  Object metadata =
      metadata_of(name, replica_set.as_owner(kinds::replica_set), labels, annotations);
  metadata["finalizers"] = Array{finalizer::runner};
  return custom_resource(kinds::runner, metadata, spec_of(source));
}

json::Text claim_manifest(const k8s::ObjectName& name, json::Value claim_template,
                          const PodOrder& order, Retention retention) {
  k8s::Labels labels = k8s::decode_labels(claim_template["metadata"]["labels"]);
  labels[label::claim_holder] = without_suffix(order.key, ordinal_suffix).name.str();
  k8s::Labels annotations = k8s::decode_labels(claim_template["metadata"]["annotations"]);
  if (retention.when_scaled) {
    annotations[annotation::retained_for] = order.owner.name.str();
  }
  Object metadata = metadata_of(name, order.owner, labels, annotations);
  if (retention.when_deleted) {
    metadata.erase("ownerReferences");
  }
  return Object{{"metadata", metadata}, {"spec", claim_template["spec"]}};
}

json::Text claim_patch(const VolumeClaim& claim, const k8s::ObjectName& retained_for,
                       Retention retention) {
  const json::Text mark = retained_for.empty() ? json::Text() : json::Text(retained_for.str());
  Object metadata{{"uid", claim.uid.str()},
                  {"annotations", Object{{annotation::retained_for, mark}}}};
  if (retention.when_deleted) {
    metadata["ownerReferences"] = json::Text();
  }
  return Object{{"metadata", metadata}};
}

json::Text secret_manifest(const PodOrder& order, const Secret& token, Timestamp renew_at) {
  return Object{{"metadata", metadata_of(suffixed(order.key, secret_suffix).name, order.owner,
                                         {{label::token, ""}},
                                         {{annotation::renew_at, format_timestamp(renew_at)}})},
                {"data", Object{{token_key, encode_base64(token.reveal())}}}};
}

json::Text config_manifest(const PodOrder& order, const Issued& issued, const Secret& config) {
  return config_secret(order, issued, {{config_key, encode_base64(config.reveal())}});
}

json::Text config_patch(const PodOrder& order, const Issued& issued, const Secret& config) {
  return config_secret(order, issued,
                       {{config_key, encode_base64(config.reveal())}, {token_key, json::Text()}});
}

json::Text adoption_patch(const k8s::Object& orphan, const Owner& owner,
                          std::optional<Timestamp> retired) {
  return adoption(orphan, owner, {}, retired);
}

json::Text pod_adoption_patch(const Pod& orphan, const Owner& owner, Timestamp now) {
  return adoption(orphan, owner, without_stale_marks(orphan),
                  orphan.started ? std::nullopt : std::optional(now));
}

std::vector<Manifest> account_manifests(const PodOrder& order, Rights rights) {
  const std::string& name = order.key.name.str();
  Array rules;
  if (rights.reports_status) {
    Object own = rule("actions.summerwind.dev", "runners/status", {"get", "update", "patch"});
    own["resourceNames"] = Array{name};
    rules.emplace_back(own);
  }
  if (rights.runs_job_pods) {
    const Array manage{"get", "list", "create", "delete"};
    rules.insert(rules.end(), {rule("", "pods", manage), rule("", "pods/exec", {"get", "create"}),
                               rule("", "pods/log", {"get", "list", "watch"}),
                               rule("batch", "jobs", manage), rule("", "secrets", manage)});
  }
  const Object metadata = metadata_of(order.key.name, order.owner);
  const Object role{{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", "Role"}, {"name", name}};
  const Object account{
      {"kind", "ServiceAccount"}, {"name", name}, {"namespace", order.key.ns.str()}};
  return {{k8s::account_resource, Object{{"metadata", metadata}}},
          {k8s::role_resource, Object{{"metadata", metadata}, {"rules", rules}}},
          {k8s::binding_resource,
           Object{{"metadata", metadata}, {"roleRef", role}, {"subjects", Array{account}}}}};
}

json::Text status_patch(const RunnerStatus& status) {
  return Object{{"status", Object{{"phase", status.phase},
                                  {"ready", status.ready},
                                  {"reason", status.reason},
                                  {"message", status.message}}}};
}

json::Text status_patch(Kind kind, const Counts& counts) {
  Object status{{"replicas", counts.replicas},
                {"readyReplicas", counts.ready},
                {"availableReplicas", counts.ready}};
  if (kind != kinds::replica_set) {
    status.insert({{"updatedReplicas", counts.updated}, {"desiredReplicas", counts.desired}});
  }
  return Object{{"status", status}};
}

json::Text size_patch(int replicas, std::optional<Timestamp> effective_time) {
  return Object{
      {"spec", Object{{"replicas", replicas}, {"effectiveTime", time_or_null(effective_time)}}}};
}

}  // namespace autoscaler::runners::summerwind

#include "runners/scale_set/manifests.h"

#include <ranges>

#include "k8s/patches.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/names.h"
#include "runners/lifecycle/pod_codec.h"

namespace autoscaler::runners::scale_set {
namespace {

using json::Array;
using json::Object;

// A repository's name may begin or end with a character that a label's value may not.
std::string label_value(std::string text) {
  constexpr std::string_view mark = "-trim";
  if (text.size() > k8s::max_label_length) {
    text.replace(k8s::max_label_length - mark.size(), std::string::npos, mark);
  }
  text.erase(0, text.find_first_not_of("-_."));
  return text.erase(text.find_last_not_of("-_.") + 1);
}

Object scope_labels(const github::Scope& scope) {
  const std::string owner = label_value(github::owner_of(scope).str());
  if (std::holds_alternative<github::EnterpriseSlug>(scope)) {
    return {{"actions.github.com/enterprise", owner}};
  }
  Object labels{{"actions.github.com/organization", owner}};
  if (const auto* repository = std::get_if<github::Repository>(&scope)) {
    labels["actions.github.com/repository"] = label_value(repository->name.str());
  }
  return labels;
}

// By the names of their variables, which are their keys in the runner's Secret too.
std::map<std::string, std::string> proxy_variables(const http::Route::Proxies& proxies) {
  std::map<std::string, std::string> variables{{"http_proxy", proxies.http.reveal()},
                                               {"https_proxy", proxies.https.reveal()},
                                               {"no_proxy", proxies.exempt}};
  std::erase_if(variables, [](const auto& each) { return each.second.empty(); });
  return variables;
}

json::Text with_variables(json::Value container, const k8s::ObjectName& secret,
                          const http::Route::Proxies& proxies) {
  Array variables = json::array_of(container["env"]);
  const auto from_secret = [&](const std::string& name, const std::string& key) {
    const Object source{{"secretKeyRef", Object{{"name", secret.str()}, {"key", key}}}};
    variables.emplace_back(Object{{"name", name}, {"valueFrom", source}});
  };
  from_secret("ACTIONS_RUNNER_INPUT_JITCONFIG", "jitToken");
  for (const auto& [name, value] : proxy_variables(proxies)) {
    if (!named(container["env"], name).present()) {
      from_secret(name, name);
    }
  }
  variables.emplace_back(
      Object{{"name", "GITHUB_ACTIONS_RUNNER_EXTRA_USER_AGENT"}, {"value", http::user_agent()}});
  // Without this, a runner that is too old exits with 0.
  variables.emplace_back(
      Object{{"name", "ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE"}, {"value", "1"}});
  Object fields = json::object_of(container);
  fields["env"] = variables;
  return fields;
}

Object manifest(const k8s::Resource& resource, const Object& metadata, const Object& spec) {
  return {{"apiVersion", resource.api_version()},
          {"kind", resource.kind.str()},
          {"metadata", metadata},
          {"spec", spec}};
}

// It applies to any version of the object, but not to a later object of its name.
json::Text patch_of(const k8s::Object& object, const char* part, const Object& fields) {
  return Object{{"metadata", Object{{"uid", object.uid.str()}}}, {part, fields}};
}

Object status_fields(const SetStatus& status, const char* total) {
  return {{"phase", status.phase},
          {total, status.counts.total()},
          {"pendingEphemeralRunners", status.counts.pending},
          {"runningEphemeralRunners", status.counts.running},
          {"failedEphemeralRunners", status.counts.failed}};
}

// Null removes the field.
json::Text unless_empty(const std::string& text) {
  return text.empty() ? json::Text() : json::Text(text);
}

json::Text unless_zero(std::int64_t number) {
  return number == 0 ? json::Text() : json::Text(number);
}

}  // namespace

k8s::ObjectName revision_name(const Set& set, std::string_view seed) {
  return generated_name(set.key.name.str() + '-', set.uid.str() + std::string(seed));
}

k8s::ObjectName runner_name(const Revision& revision, std::string_view seed) {
  return generated_name(revision.key.name.str() + "-runner-", seed);
}

Manifests::Manifests(const Set& set, const Settings& settings)
    : set_(set),
      settings_(settings),
      document_(std::move(*json::Document::parse(set.spec))),
      spec_(document_.root()) {}

// Later ones win: the set's labels, then each of `additions`, then the given ones.
Object Manifests::metadata(const k8s::ObjectName& name, const k8s::Owner& owner,
                           std::initializer_list<json::Value> additions, Object labels,
                           Object annotations) const {
  for (const json::Value each : additions | std::views::reverse) {
    labels.merge(json::object_of(each["labels"]));
    annotations.merge(json::object_of(each["annotations"]));
  }
  labels.merge(scope_labels(set_.endpoint->address.scope));
  labels.merge(Object{{label::part_of, "gha-runner-scale-set"},
                      {label::component, owner.kind == set_resource.kind ? "runner-set" : "runner"},
                      {label::set_name, label_value(set_.key.name.str())},
                      {"actions.github.com/scale-set-namespace", set_.key.ns.str()}});
  for (const auto& [key, value] : set_.labels) {
    if (std::ranges::none_of(settings_.private_label_prefixes,
                             [&](const std::string& prefix) { return key.starts_with(prefix); })) {
      labels.try_emplace(key, value);
    }
  }
  annotations.merge(Object{{annotation::set_name, set_.identity.name.str()},
                           {annotation::group_name, set_.record.group.str()}});
  return {{"name", name.str()},
          {"labels", labels},
          {"annotations", annotations},
          {"ownerReferences", k8s::owner_references(set_resource.api_version(), owner)}};
}

Object Manifests::runner_spec(github::ScaleSetId id) const {
  Object spec = json::object_of(spec_["template"]);
  for (const char* name : {"githubConfigUrl", "githubConfigSecret", "proxy", "githubServerTLS",
                           "ephemeralRunnerConfigSecretMetadata"}) {
    if (spec_[name].present()) {
      spec[name] = spec_[name];
    }
  }
  spec["runnerScaleSetId"] = id.value();
  return spec;
}

json::Text Manifests::revision(const k8s::ObjectName& name, github::ScaleSetId id,
                               int replicas) const {
  Object own =
      metadata(name, set_.as_owner(set_resource.kind), {spec_["ephemeralRunnerSetMetadata"]}, {},
               {{annotation::hash, set_.hash.str()}});
  own["finalizers"] = Array{finalizer::runner};
  return manifest(
      revision_resource, own,
      {{"replicas", replicas}, {"patchID", 0}, {"ephemeralRunnerSpec", runner_spec(id)}});
}

json::Text Manifests::runner(const k8s::ObjectName& name, const Revision& owner) const {
  Object own =
      metadata(name, owner.as_owner(revision_resource.kind),
               {spec_["ephemeralRunnerSetMetadata"], spec_["ephemeralRunnerMetadata"]}, {},
               {{annotation::hash, set_.hash.str()}, {"actions.github.com/patch-id", "0"}});
  own["finalizers"] = Array{finalizer::runner, finalizer::registration};
  return manifest(runner_resource, own, runner_spec(owner.version_of_runners.set_id));
}

json::Text Manifests::secret(const Runner& owner, const Admission& admission) const {
  Object data{{"jitToken", admission.config.reveal()},
              {"runnerName", owner.key.name.str()},
              {"runnerId", std::to_string(admission.id.value())},
              {"scaleSetId", std::to_string(owner.made_from.set_id.value())}};
  for (const auto& [name, value] : proxy_variables(admission.proxies)) {
    data[name] = value;
  }
  return Object{{"metadata", metadata(owner.key.name, owner.as_owner(runner_resource.kind),
                                      {spec_["ephemeralRunnerConfigSecretMetadata"]}, {})},
                {"stringData", data}};
}

json::Text Manifests::pod(const Runner& owner, const Admission& admission) const {
  const json::Value given = spec_["template"]["spec"];
  Array containers;
  for (const json::Value container : given["containers"].items()) {
    containers.push_back(container["name"].string() == runner_container
                             ? with_variables(container, owner.key.name, admission.proxies)
                             : json::Text(container));
  }
  Object spec = json::object_of(given);
  spec["containers"] = containers;
  spec.try_emplace("restartPolicy", "Never");  // Its config serves once.
  return manifest(k8s::pod_resource,
                  metadata(owner.key.name, owner.as_owner(runner_resource.kind),
                           {spec_["ephemeralRunnerSetMetadata"], spec_["ephemeralRunnerMetadata"],
                            spec_["template"]["metadata"]},
                           {{label::runner, "True"}, {"pod-template-hash", set_.hash.str()}},
                           {{mark::issued_id, std::to_string(admission.id.value())}}),
                  spec);
}

std::string Manifests::work_folder() const {
  return named(spec_["template"]["spec"]["containers"], runner_container)["workingDir"].text();
}

json::Text record_patch(const Set& set, const Set::Record& record) {
  const Object annotations{{annotation::set_id, std::to_string(record.id.value())},
                           {annotation::set_name, record.name.str()},
                           {annotation::group_name, record.group.str()},
                           {annotation::session, unless_empty(record.session.str())}};
  return Object{{"metadata", Object{{"uid", set.uid.str()},
                                    {"annotations", annotations},
                                    {"labels", scope_labels(set.endpoint->address.scope)}}}};
}

json::Text set_status_patch(const Set& set, const SetStatus& status) {
  return patch_of(set, "status", status_fields(status, "currentRunners"));
}

json::Text revision_status_patch(const Revision& revision, const SetStatus& status) {
  return patch_of(revision, "status", status_fields(status, "currentReplicas"));
}

json::Text replicas_patch(const Revision& revision, int replicas) {
  return patch_of(revision, "spec", {{"replicas", replicas}});
}

json::Text runner_status_patch(const Runner& runner, const RunnerStatus& status) {
  const RunnerStatus::Job& job = status.job;
  return patch_of(runner, "status",
                  {{"phase", status.phase},
                   {"ready", status.ready},
                   {"message", unless_empty(status.message)},
                   {"runnerId", unless_zero(status.id.value())},
                   {"runnerName", runner.key.name.str()},
                   {"jobId", unless_empty(job.id.str())},
                   {"jobRequestId", unless_zero(job.request.value())},
                   {"workflowRunId", unless_zero(job.run.value())},
                   {"jobRepositoryName", unless_empty(job.repository)},
                   {"jobWorkflowRef", unless_empty(job.workflow_ref)},
                   {"jobDisplayName", unless_empty(job.display_name)}});
}

}  // namespace autoscaler::runners::scale_set

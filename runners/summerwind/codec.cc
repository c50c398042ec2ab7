#include "runners/summerwind/codec.h"

#include "common/formats/json_text.h"
#include "common/interner.h"
#include "k8s/codec.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/lifecycle/pod_codec.h"
#include "runners/summerwind/render/pod.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::runners::summerwind {
namespace {

// Ten times what a runner group may have. It bounds what a slip of the hand can cost.
constexpr std::int64_t max_replicas = 100'000;
// Comparing a template takes far more memory than its text.
constexpr std::size_t max_template_bytes = 256UL * 1024;

int count_of(json::Value value) {
  return static_cast<int>(std::clamp<std::int64_t>(value.integer().value_or(0), 0, max_replicas));
}

template <typename View>
View with_metadata(json::Value object) {
  View view;
  k8s::decode_metadata(object, view, owner_resources);
  if constexpr (std::derived_from<View, Retirable>) {
    read_retirement(object, view);
  }
  if constexpr (std::derived_from<View, PoolObject>) {
    read_pool(object, view);
  }
  return view;
}

bool has_no_owner(json::Value object) {
  return object["metadata"]["ownerReferences"].items().empty();
}

// The pool of that kind which `labels` name, if the object has lost its owner.
std::optional<PoolId> lost_pool_in(json::Value object, json::Value labels, Kind kind) {
  const std::string name =
      labels[kind == kinds::deployment ? label::deployment : label::runner_set].text();
  if (name.empty() || !has_no_owner(object) ||
      !object["metadata"]["labels"][label::template_hash].present()) {
    return std::nullopt;
  }
  return PoolId{kind, {k8s::key_of(object).ns, k8s::ObjectName(name)}};
}

Storage storage_in(json::Value spec, json::Value amounts) {
  const auto modes = k8s::decode_texts(spec["accessModes"]);
  const auto storage_class = spec["storageClassName"].string();
  return {
      .storage_class = storage_class ? std::optional(std::string(*storage_class)) : std::nullopt,
      .volume_mode = std::string(spec["volumeMode"].string().value_or("Filesystem")),
      .access_modes = {modes.begin(), modes.end()},
      .bytes = quantity_of(amounts["storage"]).value_or(0)};
}

Hash hash_label_of(json::Value object) {
  return Hash(object["metadata"]["labels"][label::template_hash].text());
}

// Kubernetes retains by default, but ARC does not, so it takes one explicit Retain.
Retention retention_of(json::Value policy) {
  const auto scaled = policy["whenScaled"].string();
  const auto deleted = policy["whenDeleted"].string();
  const bool is_asked_for = scaled == "Retain" || deleted == "Retain";
  return {is_asked_for && scaled != "Delete", is_asked_for && deleted != "Delete"};
}

SharedText shared(std::string text) {
  static Interner<std::string> texts;
  return texts.intern(std::move(text));
}

// With this variable, ARC's images register a persistent runner whatever RUNNER_EPHEMERAL says.
bool forces_persistence(json::Value env) {
  return named(env, "RUNNER_FEATURE_FLAG_ONCE")["value"].string() == "true";
}

bool is_ephemeral(json::Value spec, bool is_runner_set) {
  const json::Value pod = is_runner_set ? spec["template"]["spec"] : spec;
  const json::Value own = named(pod["containers"], runner_container)["env"];
  return spec["ephemeral"].boolean().value_or(true) &&
         !forces_persistence(own.items().empty() ? pod["env"] : own);
}

std::vector<std::string> stray_fields_of(json::Value spec) {
  std::vector<std::string> paths;
  const auto allow = [&](json::Value holder, std::string_view path,
                         std::initializer_list<std::string_view> known) {
    for (const auto& [name, value] : holder.members()) {
      if (std::ranges::count(known, name) == 0) {
        paths.push_back(fmt::format("{}.{}", path, printable(name, 60)));
      }
    }
  };
  allow(spec, "spec", {"effectiveTime", "replicas", "selector", "template"});
  allow(spec["template"], "spec.template", {"metadata", "spec"});
  allow(spec["template"]["metadata"], "spec.template.metadata",
        {"annotations", "creationTimestamp", "finalizers", "labels", "name", "namespace"});
  return paths;
}

Hash template_hash(const Template& source, json::Value spec) {
  Content content = content_of(spec, Lists::by_position);
  for (const auto& [key, value] : source.labels) {
    if (key != label::template_hash && key != label::deployment) {
      content.insert(fmt::format("label {}={}", key, value));
    }
  }
  for (const auto& [key, value] : source.annotations()) {
    content.insert(fmt::format("annotation {}={}", key, value));
  }
  return hash_of(content);
}

// It becomes one of the template's, and so passes to what is made from that, and changes its hash.
// Returns why it is of no use, or "".
std::string read_registration(json::Value own_metadata, json::Value metadata, Template& source) {
  const json::Value own = own_metadata["annotations"][annotation::registration];
  const json::Value given = own.present() ? own : metadata["annotations"][annotation::registration];
  if (!given.present()) {
    return "";
  }
  const std::string value = to_lower(trim(given.text()));
  source.shared_annotations[annotation::registration] = shared(value);
  if (value != annotation::jit) {
    return fmt::format("its annotation {} is '{}', and can only be {}", annotation::registration,
                       printable(given.text(), 60), annotation::jit);
  }
  source.registers = Registers::just_in_time;
  return source.ephemeral
             ? ""
             : "it asks for a persistent runner, but a just-in-time one is always ephemeral";
}

// `metadata` is the template's, which for a Runner is the object's own.
Template make_template(json::Value object, json::Value metadata, const json::Text& spec_text,
                       bool is_runner_set) {
  const json::Document document = spec_text.parsed();
  const json::Value spec = document.root();
  Template source{.is_runner_set = is_runner_set,
                  .labels = k8s::decode_labels(metadata["labels"]),
                  .spec = shared(spec_text.str()),
                  .ephemeral = is_ephemeral(spec, is_runner_set),
                  .retention = retention_of(spec["persistentVolumeClaimRetentionPolicy"])};
  if (source.spec->size() > max_template_bytes) {
    return {.spec = shared("{}"), .fault = "it is larger than 256 KiB"};
  }
  for (const auto& [name, value] : metadata["annotations"].members()) {
    // These tell of one object, and must not pass to what is made from it.
    if (!name.starts_with(annotation::state_prefix) && !name.starts_with(mark::leftover_prefix) &&
        name != "kubectl.kubernetes.io/last-applied-configuration") {
      source.shared_annotations.emplace(name, shared(value.text()));
    }
  }
  source.fault = read_registration(object["metadata"], metadata, source);
  source.hash = template_hash(source, spec);
  source.group = github::GroupName(std::string(trim(spec["group"].text())));
  const auto scope = scaling::scope_named(spec["repository"].text(), spec["organization"].text(),
                                          spec["enterprise"].text());
  if (scope) {
    source.registration =
        registration_of(k8s::key_of(object).ns, *scope,
                        spec["githubAPICredentialsFrom"]["secretRef"]["name"].text());
  }
  if (source.fault.empty()) {
    source.fault =
        scope ? fault_in(spec, is_runner_set, source.registers) : "it " + scope.error().message;
  }
  return source;
}

// A variable's value as the container gets it, where the pod's own fields settle that.
std::optional<std::string> resolve(json::Value pod, json::Value env, std::string_view name) {
  std::map<std::string, std::optional<std::string>, std::less<>> known;
  for (const json::Value variable : env.items()) {
    std::optional<std::string> value = variable["value"].text();
    if (variable["valueFrom"].present()) {
      const auto path = split(variable["valueFrom"]["fieldRef"]["fieldPath"].text(), '.');
      const auto field = path.size() == 2 ? pod[path[0]][path[1]].string() : std::nullopt;
      value = field ? std::optional(std::string(*field)) : std::nullopt;
    }
    for (std::size_t at = 0; value && (at = value->find("$(", at)) != std::string::npos;) {
      const std::size_t end = value->find(')', at);
      const auto other = known.find(value->substr(at + 2, end - at - 2));
      if (end == std::string::npos || other == known.end() || !other->second ||
          value->size() + other->second->size() > 2 * k8s::max_name_length) {
        value.reset();
      } else {
        value->replace(at, end - at + 1, *other->second);
        at += other->second->size();
      }
    }
    known[variable["name"].text()] = std::move(value);
  }
  const auto found = known.find(name);
  return found != known.end() ? found->second : std::nullopt;
}

void read_environment(json::Value object, Pod& pod) {
  const json::Value env = named(object["spec"]["containers"], runner_container)["env"];
  const auto value = [&](std::string_view name) { return named(env, name)["value"].text(); };
  if (const auto scope = scaling::scope_named(value("RUNNER_REPO"), value("RUNNER_ORG"),
                                              value("RUNNER_ENTERPRISE"))) {
    pod.registration = registration_of(
        pod.key.ns, *scope, object["metadata"]["annotations"][annotation::credentials].text());
  }
  pod.group = github::GroupName(std::string(trim(value("RUNNER_GROUP"))));
  pod.runner_name = github::RunnerName(resolve(object, env, "RUNNER_NAME").value_or(""));
  pod.ephemeral = value("RUNNER_EPHEMERAL") == "true" && !forces_persistence(env);
  pod.reads_our_secret = named(env, "RUNNER_TOKEN")["valueFrom"]["secretKeyRef"]["name"].string() ==
                         suffixed(pod.key, secret_suffix).name.str();
  pod.has_hooks = named(env, "ACTIONS_RUNNER_CONTAINER_HOOKS").present();
  pod.start_delay = std::chrono::seconds(std::clamp<std::int64_t>(
      parse_integer(value("STARTUP_DELAY_IN_SECONDS")).value_or(0), 0, 24h / 1s));
}

}  // namespace

FieldWriter other_writer_of_replicas(json::Value object) {
  FieldWriter writer;
  for (const json::Value entry : object["metadata"]["managedFields"].items()) {
    if (entry["fieldsV1"]["f:spec"]["f:replicas"].present()) {
      if (entry["manager"].string() == k8s::field_manager) {
        return {};
      }
      writer = {entry["manager"].text(), k8s::decode_time(entry["time"])};
    }
  }
  return writer;
}

Workload decode_workload(json::Value object, Kind kind,
                         std::span<const github::Label> common_labels) {
  auto workload = with_metadata<Workload>(object);
  const json::Value spec = object["spec"];
  workload.kind = kind;
  workload.hash_label = hash_label_of(object);
  if (kind == kinds::replica_set) {
    workload.lost_pool = lost_pool_in(object, object["metadata"]["labels"], kinds::deployment);
  }
  if (spec["replicas"].integer()) {
    workload.replicas = count_of(spec["replicas"]);
  }
  workload.replicas_set_by_another = other_writer_of_replicas(object).time;
  workload.effective_time = k8s::decode_time(spec["effectiveTime"]);
  workload.selector = json::Text(spec["selector"]).str();

  const json::Value settings = kind == kinds::runner_set ? spec : spec["template"]["spec"];
  json::Object runner = json::object_of(settings);
  runner.erase("replicas");
  runner.erase("effectiveTime");
  if (kind != kinds::replica_set && !common_labels.empty()) {
    json::Array labels = json::array_of(settings["labels"]);
    std::ranges::transform(common_labels, std::back_inserter(labels), &github::Label::str);
    runner["labels"] = labels;
  }
  workload.source =
      make_template(object, spec["template"]["metadata"], runner, kind == kinds::runner_set);
  if (kind != kinds::runner_set) {
    workload.stray_fields = stray_fields_of(spec);
  }

  if (const json::Value status = object["status"]; status["replicas"].present()) {
    workload.status = {count_of(status["replicas"]), count_of(status["readyReplicas"]),
                       count_of(status["updatedReplicas"]), count_of(status["desiredReplicas"])};
  }
  return workload;
}

Runner decode_runner(json::Value object) {
  auto runner = with_metadata<Runner>(object);
  runner.hash_label = hash_label_of(object);
  // Someone's own Runner may have copied a pool's labels, but has no cause to have this.
  if (object["metadata"]["annotations"][annotation::sync_time].present() && has_no_owner(object) &&
      !runner.hash_label.empty()) {
    runner.lost_pool =
        lost_pool_in(object, object["metadata"]["labels"], kinds::deployment)
            .value_or(PoolId{kinds::replica_set,
                             {runner.key.ns, k8s::ObjectName(stem_of(runner.key.name))}});
  }
  runner.source = make_template(object, object["metadata"], object["spec"], false);
  const json::Value status = object["status"];
  runner.status = {status["phase"].text(), status["ready"].boolean().value_or(false),
                   status["reason"].text(), status["message"].text()};
  return runner;
}

StatefulSet decode_stateful_set(json::Value object) {
  auto set = with_metadata<StatefulSet>(object);
  set.lost_pool =
      lost_pool_in(object, object["spec"]["selector"]["matchLabels"], kinds::runner_set);
  set.adopted_as = Hash(object["metadata"]["annotations"][annotation::adopted_as].text());
  set.spec = set.adopted_as.empty() ? json::Text(object["spec"]).str() : "";
  return set;
}

Pod decode_pod(json::Value object) {
  auto pod = with_metadata<Pod>(object);
  read_environment(object, pod);
  read_pod(object, {.runner = runner_container, .needed = docker_container}, pod);
  pod.hash_label = hash_label_of(object);
  // Kubernetes has a StatefulSet adopt its own.
  if (const json::Value labels = object["metadata"]["labels"];
      has_no_owner(object) && !labels[label::of_stateful_set].present()) {
    pod.lost_its_runner = labels[label::pod_hash].present() && !labels[label::runner_set].present();
    pod.lost_pool =
        lost_pool_in(object, labels, pod.lost_its_runner ? kinds::deployment : kinds::runner_set);
  }
  const json::Value status = object["status"];
  pod.status = {.phase = status["phase"].text(),
                .ready = named(status["conditions"], "Ready", "type")["status"].string() == "True",
                .reason = status["reason"].text(),
                .message = status["message"].text()};
  return pod;
}

scaling::RunnerState decode_runner_state(json::Value pod_or_runner) {
  const json::Value status = pod_or_runner["status"];
  const json::Value annotations = pod_or_runner["metadata"]["annotations"];
  return {.name = k8s::key_of(pod_or_runner).name,
          .stopped = has_exited(status, runner_container),
          .refused_removal = !annotations[mark::refused].text().empty(),
          .trouble = trouble_of(status)};
}

TokenSecret decode_token_secret(json::Value object) {
  auto secret = with_metadata<TokenSecret>(object);
  const json::Value annotations = object["metadata"]["annotations"];
  secret.renew_at = k8s::decode_time(annotations[annotation::renew_at]).value_or(Timestamp());
  if (const auto id = parse_integer(annotations[mark::issued_id].text())) {
    // It is written as --allow-scope takes it.
    const auto grant = scaling::ScopeGrant::parse("*=" + annotations[annotation::scope].text());
    if (grant && grant->scope) {
      secret.issued = {registration_of(secret.key.ns, *grant->scope,
                                       annotations[annotation::credentials].text()),
                       github::RunnerId(*id)};
    }
  }
  return secret;
}

VolumeClaim decode_volume_claim(json::Value object) {
  auto claim = with_metadata<VolumeClaim>(object);
  claim.holder = k8s::ObjectName(object["metadata"]["labels"][label::claim_holder].text());
  claim.retained_for =
      k8s::ObjectName(object["metadata"]["annotations"][annotation::retained_for].text());
  const json::Value spec = object["spec"];
  claim.storage = storage_in(spec, spec["resources"]["requests"]);
  claim.awaits_a_volume =
      spec["volumeName"].text().empty() &&
      !object["metadata"]["annotations"]["volume.kubernetes.io/storage-provisioner"].present();
  // A claim can name any volume, but is bound only to its own.
  if (object["status"]["phase"].string() == "Bound") {
    claim.volume = k8s::ObjectName(object["spec"]["volumeName"].text());
  }
  return claim;
}

Volume decode_volume(json::Value object) {
  Volume volume;
  k8s::decode_metadata(object, volume);
  const json::Value spec = object["spec"];
  const json::Value claim = spec["claimRef"];
  // The phase follows a moment after the reference has lost its uid, or gained one.
  if (claim["uid"].text().empty()) {
    volume.phase = Volume::Phase::available;
  } else if (object["status"]["phase"].string() == "Released") {
    volume.phase = Volume::Phase::released;
  }
  volume.retained = spec["persistentVolumeReclaimPolicy"].string() == "Retain";
  volume.storage = storage_in(spec, spec["capacity"]);
  volume.claim = {k8s::Namespace(claim["namespace"].text()), k8s::ObjectName(claim["name"].text())};
  volume.holder = k8s::ObjectName(object["metadata"]["labels"][label::volume_to_reuse].text());
  return volume;
}

}  // namespace autoscaler::runners::summerwind

#include "runners/gitlab_runner/codec.h"

#include <set>

#include "common/http/url.h"
#include "gitlab/options.h"
#include "k8s/codec.h"
#include "k8s/patches.h"
#include "runners/gitlab_runner/rules/jobs.h"
#include "runners/lifecycle/pod_codec.h"
#include "scaling/reports/pool_report.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using json::Object;

constexpr std::size_t max_entries = 100;
constexpr std::size_t max_depth = 32;
constexpr std::array pool_resources{single_kind.resource, multi_kind.resource};

json::Text text_or(json::Value value, const char* usual) {
  return value.text().empty() ? json::Text(usual) : json::Text(value);
}

// Zero and "" count as absent, as in Go.
void copy_given(json::Value from, std::string_view name, Object& into, const char* as) {
  if (const json::Value value = from[name];
      value.present() && value.integer() != 0 && value.string() != "") {
    into[as] = value;
  }
}

Source decode_source(json::Value value, json::Value reference, const char* usual_key) {
  const std::string key = reference["key"].text();
  return {Secret(value.text()), k8s::ObjectName(reference["name"].text()),
          key.empty() ? usual_key : key};
}

std::string fault_of(json::Value authentication, const Entry& entry) {
  const auto& options = entry.options;
  if (!entry.token.is_given() || authentication[options ? "token" : "access_token"].present()) {
    return "its authentication must have either token, or access_token with create_options";
  }
  if (options && ((options->runner_type == "group_type" && !options->group_id) ||
                  (options->runner_type == "project_type" && !options->project_id))) {
    return "a group_type runner needs a group_id, and a project_type runner a project_id";
  }
  return "";
}

Entry decode_entry(EntryName name, json::Value fields, const k8s::Namespace& home) {
  const json::Value authentication = fields["authentication"];
  const json::Value executor = fields["executor_config"];
  Entry entry{.name = std::move(name),
              .makes_budgets = executor["pod_disruption_budget"].boolean() == true};
  if (const json::Value options = authentication["create_options"]; options.present()) {
    entry.options = gitlab::decode_options(options);
    entry.hash = gitlab::hash_of(*entry.options);
  }
  const json::Value token = authentication[entry.options ? "access_token" : "token"];
  entry.token = decode_source(token["value"], token["secret_key_ref"], "token");
  entry.fault = fault_of(authentication, entry);

  const std::string ns = executor["namespace"].text();
  entry.job_namespace = ns.empty() ? home : k8s::Namespace(ns);
  Object kubernetes = json::object_of(executor);
  kubernetes["namespace"] = entry.job_namespace.str();
  Object table{{"name", entry.name.str()}, {"executor", "kubernetes"}, {"kubernetes", kubernetes}};
  for (const char* key : {"environment", "limit", "request_concurrency"}) {
    copy_given(fields, key, table, key);
  }
  entry.table = json::Text(table).str();
  return entry;
}

void decode_entries(json::Value spec, Pool& pool) {
  if (pool.kind == &single_kind) {
    pool.entries.push_back(decode_entry(EntryName(pool.key.name.str()), spec, pool.key.ns));
    return;
  }
  const std::vector<json::Value> items = spec["entries"].items();
  if (items.empty() || items.size() > max_entries) {
    pool.fault = fmt::format("it must have 1 to {} entries", max_entries);
    return;
  }
  for (const json::Value item : items) {
    EntryName name(item["name"].text());
    if (name.empty() || pool.find(name) != nullptr) {
      pool.fault = "each entry needs a name of its own";
      return;
    }
    pool.entries.push_back(decode_entry(std::move(name), item, pool.key.ns));
  }
}

json::Text globals_of(json::Value spec, int concurrent) {
  constexpr int least_interval = 3;
  Object globals{{"listen_address", ":9090"},
                 {"concurrent", concurrent},
                 {"check_interval",
                  std::max(k8s::decode_count(spec["check_interval"]).value_or(0), least_interval)},
                 {"log_level", text_or(spec["log_level"], "info")}};
  copy_given(spec, "log_format", globals, "log_format");
  copy_given(spec, "sentry_dsn", globals, "sentry_dsn");
  return globals;
}

json::Text pod_spec_of(json::Value spec) {
  Object container{
      {"image", text_or(spec["runner_image"], "gitlab/gitlab-runner:alpine-v19.3.0")},
      {"imagePullPolicy", text_or(spec["runner_image_pull_policy"], "IfNotPresent")},
      {"resources", Object{{"requests", Object{{"cpu", "100m"}, {"memory", "128Mi"}}},
                           {"limits", Object{{"memory", "256Mi"}}}}},
      {"securityContext", Object{{"allowPrivilegeEscalation", false},
                                 {"capabilities", Object{{"drop", json::Array{"ALL"}}}},
                                 {"seccompProfile", Object{{"type", "RuntimeDefault"}}}}}};
  copy_given(spec, "runner_resources", container, "resources");
  copy_given(spec, "runner_security_context", container, "securityContext");
  Object pod{{"containers", json::Array{container}}};
  copy_given(spec, "runner_node_selector", pod, "nodeSelector");
  copy_given(spec, "runner_tolerations", pod, "tolerations");
  copy_given(spec, "runner_affinity", pod, "affinity");
  copy_given(spec, "runner_priority_class_name", pod, "priorityClassName");
  return pod;
}

void decode_spec(json::Value spec, Pool& pool) {
  const std::string address(trim(spec["gitlab_instance_url"].text()));
  if (auto url = Url::parse(address.empty() ? "https://gitlab.com" : address);
      url && url->query.empty()) {
    // One spelling, since a runner is replaced when its address changes.
    pool.url = url->origin() + url->path.erase(url->path.find_last_not_of('/') + 1) + '/';
  } else {
    pool.fault = "its gitlab_instance_url must be like https://gitlab.example.com/";
  }
  // At 0, gitlab-runner exits and abandons its jobs.
  pool.concurrent = std::max(k8s::decode_count(spec["concurrent"]).value_or(0), 1);
  pool.globals = globals_of(spec, pool.concurrent).str();
  pool.pod_spec = pod_spec_of(spec).str();
  if (const auto seconds = k8s::decode_count(spec["runner_termination_grace_period_seconds"])) {
    pool.grace_period = std::chrono::seconds(std::max(*seconds, 0));
  }
  const json::Value authorities = spec["caCertificate"];
  const bool is_config_map = authorities["configMapKeyRef"].present();
  pool.authorities = decode_source(authorities["value"],
                                   authorities[is_config_map ? "configMapKeyRef" : "secretKeyRef"],
                                   data_key::authorities);
  pool.authorities.is_config_map = is_config_map;
  decode_entries(spec, pool);
}

Status decode_status(json::Value stored, const Pool& pool) {
  Status status{.ready = stored["ready"].boolean(),
                .error = stored["error"].text(),
                .observed_generation = stored["observed_generation"].integer().value_or(0),
                .config_version = stored["config_map_version"].text(),
                .conditions = k8s::decode_conditions(stored["conditions"])};
  const auto add = [&](std::string_view entry, json::Value id, json::Value hash,
                       json::Value expires) {
    if (id.integer() > 0) {
      status.runners[EntryName(std::string(entry))] = {gitlab::RunnerId(id.integer().value_or(0)),
                                                       gitlab::OptionsHash(hash.text()),
                                                       k8s::decode_time(expires)};
    }
  };
  add(pool.key.name.str(), stored["runner_id"], stored["registration_hash"],
      stored["token_expires_at"]);
  for (const auto& [entry, id] : stored["runner_ids"].members()) {
    add(entry, id, stored["registration_hashes"][entry], stored["token_expires_at"][entry]);
  }
  return status;
}

template <typename View>
View decode_pod(json::Value object) {
  View pod;
  k8s::decode_metadata(object, pod, {});
  const json::Value status = object["status"];
  pod.has_ended = has_exited(status, "");
  pod.trouble = printable(trouble_of(status), 400);
  pod.is_running = status["phase"].string() == "Running" && pod.trouble.empty();
  return pod;
}

std::optional<PoolId> pool_with_account(const k8s::Namespace& ns, const std::string& account) {
  for (const PoolKind* kind : pool_kinds) {
    if (account.starts_with(kind->child_prefix)) {
      return PoolId{kind->resource.kind,
                    {ns, k8s::ObjectName(account.substr(kind->child_prefix.size()))}};
    }
  }
  return std::nullopt;
}

// Null removes the field.
json::Text text_or_null(const std::string& text) {
  return text.empty() ? json::Text() : json::Text(text);
}

}  // namespace

Pool decode_pool(const PoolKind* kind, json::Value object) {
  Pool pool;
  pool.kind = kind;
  k8s::decode_metadata(object, pool, {});
  pool.status = decode_status(object["status"], pool);
  const json::Value annotations = object["metadata"]["annotations"];
  pool.extra_config =
      k8s::ObjectName(std::string(trim(annotations[annotation::extra_config].text())));
  pool.env_from = k8s::ObjectName(std::string(trim(annotations[annotation::env_from].text())));
  pool.labels = k8s::decode_labels(object["metadata"]["labels"]);
  pool.verdict = annotations[scaling::health_annotation].text();
  pool.restart = annotations[annotation::restart].text();
  if (!json::Document::parse(json::Text(object["spec"]).str(), max_depth)) {
    pool.fault = fmt::format("its spec is nested more than {} deep", max_depth);
  } else if (!k8s::is_valid_name(pool.child().name.str())) {
    pool.fault = "its name leaves no room for the prefix " + std::string(kind->child_prefix);
  } else {
    decode_spec(object["spec"], pool);
  }
  return pool;
}

ManagerPod decode_manager_pod(json::Value object) {
  constexpr int usual_grace = 30;
  auto pod = decode_pod<ManagerPod>(object);
  pod.grace_period = std::chrono::seconds(
      k8s::decode_count(object["spec"]["terminationGracePeriodSeconds"]).value_or(usual_grace));
  if (object["metadata"]["annotations"][annotation::system_id].present()) {
    pod.pool = pool_with_account(pod.key.ns, object["spec"]["serviceAccountName"].text());
  }
  return pod;
}

JobPod decode_job_pod(json::Value object) {
  auto pod = decode_pod<JobPod>(object);
  const json::Value metadata = object["metadata"];
  pod.entry = metadata["labels"][label::entry].text();
  pod.is_job = !pod.entry.empty() || metadata["annotations"][annotation::job_id].present();
  pod.mark = mark_in(pod.key.name);
  return pod;
}

Binding decode_binding(json::Value object) {
  Binding binding;
  k8s::decode_metadata(object, binding, pool_resources);
  binding.pool_uid = k8s::Uid(object["metadata"]["labels"][label::owner_uid].text());
  if (object["roleRef"]["kind"].string() == "ClusterRole") {
    binding.role = object["roleRef"]["name"].text();
  }
  for (const json::Value subject : object["subjects"].items()) {
    binding.pool =
        pool_with_account(k8s::Namespace(subject["namespace"].text()), subject["name"].text());
  }
  return binding;
}

json::Text status_patch(const Pool& pool, const Status& status) {
  Object ids;
  Object hashes;
  Object expiries;
  for (const auto& [entry, runner] : pool.status.runners) {
    ids[entry.str()] = hashes[entry.str()] = expiries[entry.str()] = json::Text();
  }
  for (const auto& [entry, runner] : status.runners) {
    ids[entry.str()] = runner.id.value();
    hashes[entry.str()] = text_or_null(runner.hash.str());
    expiries[entry.str()] = text_or_null(runner.expires ? format_timestamp(*runner.expires) : "");
  }
  Object fields{{"ready", status.ready.value_or(false)},
                {"error", text_or_null(status.error)},
                {"observed_generation", status.observed_generation},
                {"config_map_version", text_or_null(status.config_version)},
                {"conditions", k8s::encode_conditions(status.conditions)}};
  if (pool.kind == &single_kind) {
    const std::string& entry = pool.key.name.str();
    fields.insert({{"runner_id", ids[entry]},
                   {"registration_hash", hashes[entry]},
                   {"token_expires_at", expiries[entry]}});
  } else {
    fields.insert(
        {{"runner_ids", ids}, {"registration_hashes", hashes}, {"token_expires_at", expiries}});
  }
  return Object{{"metadata", Object{{"uid", pool.uid.str()}}}, {"status", fields}};
}

}  // namespace autoscaler::runners::gitlab_runner

#include "runners/evryfs/codec.h"

#include "k8s/codec.h"
#include "k8s/node_labels.h"
#include "runners/evryfs/runner_container.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/lifecycle/pod_codec.h"
#include "scaling/accounts.h"

namespace autoscaler::runners::evryfs {
namespace {

constexpr std::array owner_kinds{pool_resource};
constexpr std::size_t max_depth = 32;
constexpr int max_runners = 10'000;
constexpr Duration longest_duration = 365 * 24h;

std::optional<int> count_in(json::Value text) {
  const auto number = parse_integer(trim(text.text()));
  return number >= 0 && number <= std::numeric_limits<int>::max()
             ? std::optional(static_cast<int>(*number))
             : std::nullopt;
}

// The schema takes any string.
void read_duration(json::Value spec, std::string_view field, Duration& into, Pool& pool) {
  const std::string text(trim(spec[field].text()));
  const auto duration = parse_duration(text);
  if (duration && *duration > Duration::zero()) {
    into = std::min(*duration, longest_duration);
  } else if (!duration && !text.empty()) {
    pool.problems.push_back(fmt::format("its {} counts as {}: {}", field,
                                        format_age(std::chrono::floor<std::chrono::seconds>(into)),
                                        duration.error().message));
  }
}

Result<RegistrationScope> registration_in(json::Value spec, const k8s::Namespace& ns) {
  const std::string owner(trim(spec["organization"].text()));
  const std::string repository(trim(spec["repository"].text()));
  const auto scope = repository.empty() ? scaling::scope_named("", owner, "")
                                        : scaling::scope_named(owner + '/' + repository, "", "");
  if (!scope) {
    return Error{
        "its organization must be a name at GitHub, and its repository a bare name, without the "
        "owner"};
  }
  RegistrationScope registration{ns, *scope};
  if (const std::string secret = spec["tokenRef"]["name"].text(); !secret.empty()) {
    registration.credentials =
        scaling::token_in({ns, k8s::ObjectName(secret)}, spec["tokenRef"]["key"].text());
  }
  return registration;
}

std::string fault_of(const Pool& pool) {
  if (pool.key.name.str().size() > k8s::max_label_length) {
    return fmt::format("its name is a label's value, so it may have at most {} characters",
                       k8s::max_label_length);
  }
  if (pool.max_runners < std::max(pool.min_runners, 1) || pool.min_runners > max_runners) {
    return fmt::format(
        "its maxRunners must be at least 1 and at least its minRunners, which may be up to {}",
        max_runners);
  }
  if (pool.runner.name.empty()) {
    return "its podTemplateSpec has no container";
  }
  if (!pool.runner.misnamed_by.empty()) {
    return fmt::format(
        "with {} set, its runners would not have their pods' names, and nothing would tell which "
        "are busy; remove that, or set RUNNER_NAME from the field metadata.name",
        pool.runner.misnamed_by);
  }
  return "";
}

void decode_template(json::Value pod, Pool& pool) {
  pool.pod_template = json::Text(pod).str();
  if (!json::Document::parse(pool.pod_template, max_depth)) {
    pool.fault = fmt::format("its podTemplateSpec is nested more than {} deep", max_depth);
    return;
  }
  Content content = content_of(pod, Lists::by_position);
  content.insert(pool.registration ? to_lower(scaling::format_scope(pool.registration->scope))
                                   : "");
  pool.hash = hash_of(content);
  pool.runner = find_runner(pod["spec"], pool.key.name);
  pool.node_systems = k8s::node_systems_of(pod["spec"]);
  pool.node_architectures = k8s::node_architectures_of(pod["spec"]);
}

// The kubelet starts such a runner again, and it may have a job by the time that we hear of its
// exit. So it leaves as one that runs does.
void read_restarts(json::Value object, const std::string& container, int at_origin, Pod& pod) {
  constexpr std::chrono::seconds shortest_service = 10s;
  const json::Value status = named(object["status"]["containerStatuses"], container);
  const json::Value ended = status["state"]["terminated"];
  const auto policy = object["spec"]["restartPolicy"].string();
  pod.may_restart = policy != "Never";
  const bool comes_back =
      policy != "Never" && (policy != "OnFailure" || ended["exitCode"].integer() != 0);
  if (pod.stopped && comes_back && !pod.deleting && !has_exited(object["status"], "")) {
    pod.stopped = false;
    pod.exited.reset();
    pod.ending.clear();
  }
  const json::Value exit = ended.present() ? ended : status["lastState"]["terminated"];
  const bool is_down = !pod.stopped && exit.present() && !status["state"]["running"].present();
  pod.exits = pod.restarts + (is_down ? 1 : 0);
  pod.has_run_before = is_down || (!pod.stopped && pod.restarts > at_origin);
  if (exit["exitCode"].integer().value_or(0) != 0) {
    pod.crash = describe_exit("container " + container, exit);
  }
  const auto began = k8s::decode_time(exit["startedAt"]);
  const bool has_served = exit["exitCode"].integer() == 0 && began &&
                          k8s::decode_time(exit["finishedAt"]) >= *began + shortest_service;
  if (pod.has_run_before && exit.present() && !has_served) {
    pod.dead_sidecar = describe_exit("container " + container, exit);
  }
}

}  // namespace

Pool decode_pool(json::Value object) {
  const json::Value spec = object["spec"];
  const json::Value annotations = object["metadata"]["annotations"];
  Pool pool;
  k8s::decode_metadata(object, pool, {});
  read_pool(object, pool);
  pool.labels = k8s::decode_labels(object["metadata"]["labels"]);
  pool.status = {k8s::decode_count(object["status"]["currentSize"]),
                 k8s::decode_conditions(object["status"]["conditions"])};
  pool.min_runners = std::max(k8s::decode_count(spec["minRunners"]).value_or(1), 0);
  pool.max_runners = k8s::decode_count(spec["maxRunners"]).value_or(0);
  pool.newest_leave_first = spec["deletionOrder"].string() == "MostRecent";
  pool.replicas = count_in(annotations[annotation::replicas]);
  read_duration(spec, "reconciliationPeriod", pool.period, pool);
  read_duration(spec, "minTtl", pool.min_ttl, pool);
  if (const auto registration = registration_in(spec, pool.key.ns)) {
    pool.registration = *registration;
  } else {
    pool.fault = registration.error().message;
  }
  decode_template(spec["podTemplateSpec"], pool);
  if (const json::Value labels = annotations[annotation::labels]; labels.present()) {
    pool.runner.labels = split(labels.text(), ',');
  }
  pool.fault = pool.fault.empty() ? fault_of(pool) : pool.fault;
  return pool;
}

Pod decode_pod(json::Value object) {
  const json::Value annotations = object["metadata"]["annotations"];
  Pod pod;
  k8s::decode_metadata(object, pod, owner_kinds);
  read_retirement(object, pod);
  pod.pool = {pod.key.ns, k8s::ObjectName(object["metadata"]["labels"][pool_label].text())};
  const RunnerContainer runner = find_runner(object["spec"], pod.pool.name);
  read_pod(object, {runner.name}, pod);
  pod.group = runner.group;
  pod.runner_name = github::RunnerName(runner.misnamed_by.empty() ? pod.key.name.str() : "");
  pod.ephemeral = runner.is_ephemeral;
  pod.is_evicted = object["status"]["reason"].string() == "Evicted";
  pod.restarts =
      k8s::decode_count(named(object["status"]["containerStatuses"], runner.name)["restartCount"])
          .value_or(0);
  pod.name_is_unsure = !runner.is_named_after_pod;

  const auto document = json::Document::parse(annotations[annotation::origin].text(), max_depth);
  const json::Value origin = document ? document->root() : json::Value();
  if (origin.is_object()) {
    pod.hash = Hash(origin["hash"].text());
    pod.registration = decode_registration(pod.key.ns, origin);
  }
  read_restarts(object, runner.name, k8s::decode_count(origin["restarts"]).value_or(pod.restarts),
                pod);
  pod.has_stale_marks =
      count_in(annotations[annotation::marked_restarts]).value_or(0) != pod.restarts;
  if (pod.has_stale_marks) {
    pod.marks = {.is_protected = pod.marks.is_protected, .job_name = pod.marks.job_name};
  }
  return pod;
}

TokenSecret decode_token_secret(json::Value object) {
  const json::Value annotations = object["metadata"]["annotations"];
  TokenSecret secret{
      .has_token = !object["data"][token_key].text().empty(),
      .scope = annotations[annotation::scope].text(),
      .renew_at = k8s::decode_time(annotations[annotation::renew_at]).value_or(Timestamp()),
      .expires = Timestamp(
          std::chrono::seconds(parse_integer(annotations[annotation::expiry].text()).value_or(0)))};
  k8s::decode_metadata(object, secret, owner_kinds);
  return secret;
}

}  // namespace autoscaler::runners::evryfs

#include "scaling/hra/rules/routing/pool.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "github/actions/platform_labels.h"

namespace autoscaler::scaling::hra {
namespace {

using github::Label;

constexpr std::chrono::seconds default_duration = 10min;

void sort_unique(std::vector<Label>& labels) {
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
}

void add_labels(Pool& pool, const Hra& hra, const Target& target,
                std::span<const Label> common_labels) {
  // Runners get their labels as one comma-separated list, so an entry may hold several.
  for (std::string& name : split(join(target.labels, ","), ',')) {
    pool.declared.emplace_back(std::move(name));
  }
  sort_unique(pool.declared);
  pool.labels = pool.declared;
  pool.labels.insert(pool.labels.end(), common_labels.begin(), common_labels.end());

  if (const auto replacement = hra.annotation("default-labels")) {
    for (std::string& name : split(*replacement, ',')) {
      pool.labels.emplace_back(std::move(name));
    }
  } else {
    pool.assumed =
        github::add_platform_labels(pool.labels, target.node_systems, target.node_architectures);
  }
  sort_unique(pool.labels);
}

Result<std::chrono::seconds> parse_trigger_duration(const Hra& hra) {
  if (!hra.job_trigger || hra.job_trigger->duration.empty()) {
    return default_duration;
  }
  const auto duration = parse_duration(hra.job_trigger->duration);
  if (!duration) {
    return duration.error();
  }
  return *duration > 0s ? std::chrono::ceil<std::chrono::seconds>(*duration) : default_duration;
}

// Why the HRA can neither take jobs nor scale, or "".
std::string fault_of(const Hra& hra, const Target* target, const k8s::ObjectKey& owner) {
  if (!hra.unserved_kind.empty()) {
    return fmt::format("its target is a {}, whose controller is not among --controllers",
                       printable(hra.unserved_kind, 100));
  }
  if (hra.target.key.name.empty()) {
    return "it has no scaleTargetRef.name";
  }
  if (target == nullptr) {
    return fmt::format("its target, {}, does not exist", hra.target.str());
  }
  if (owner != hra.key) {
    return fmt::format("{} already scales its target, {}", owner.str(), hra.target.str());
  }
  if (!hra.min_replicas || !hra.max_replicas) {
    return fmt::format("it has no {}", hra.min_replicas ? "maxReplicas" : "minReplicas");
  }
  return "";
}

bool read_switch(const Hra& hra, std::string_view name, std::vector<std::string>& problems) {
  const std::string_view value = trim(hra.annotation(name).value_or("false"));
  if (!equal_caseless(value, "true") && !equal_caseless(value, "false")) {
    problems.push_back(fmt::format(R"({}{} must be "true" or "false"; it counts as "false")",
                                   k8s::annotation_prefix, name));
  }
  return equal_caseless(value, "true");
}

std::int64_t read_priority(const Hra& hra, std::vector<std::string>& problems) {
  const auto priority = parse_integer(trim(hra.annotation("priority").value_or("0")));
  if (!priority) {
    problems.push_back(
        fmt::format("{}priority must be a whole number; it counts as 0", k8s::annotation_prefix));
  }
  return priority.value_or(0);
}

// Why a sound HRA takes no new jobs, or "".
std::string closure_of(const Hra& hra, bool cordoned) {
  if (!hra.job_trigger) {
    return "it has no workflowJob trigger";
  }
  if (hra.deleting) {
    return "it is being deleted";
  }
  return cordoned ? "it is cordoned" : "";
}

void note_ignored_settings(const Hra& hra, std::vector<std::string>& problems) {
  if (const auto duration = parse_trigger_duration(hra); !duration) {
    problems.push_back(fmt::format("its trigger's duration counts as {}m: {}",
                                   default_duration / 1min, duration.error().message));
  }
  if (hra.min_replicas && hra.max_replicas && *hra.min_replicas > *hra.max_replicas) {
    problems.emplace_back("its minReplicas is above its maxReplicas, which wins");
  }
}

}  // namespace

bool Pool::has(const Label& label) const {
  return std::ranges::binary_search(labels, label);
}

bool Pool::has_all(std::span<const Label> wanted) const {
  return std::ranges::all_of(wanted, [this](const Label& label) { return has(label); });
}

bool Pool::is_in_scope(const github::Job& job) const {
  if (const auto* repository = std::get_if<github::Repository>(&scope)) {
    return *repository == job.repository;
  }
  if (const auto* organization = std::get_if<github::Owner>(&scope)) {
    return *organization == job.organization;
  }
  return job.organization && std::get<github::EnterpriseSlug>(scope) == job.enterprise;
}

Assessment assess(const Hra& hra, const Target* target, const k8s::ObjectKey& owner,
                  std::span<const Label> common_labels, const Tenancy& tenancy) {
  const std::string fault = fault_of(hra, target, owner);
  Assessment assessment{.drives_target = fault.empty()};
  auto& problems = assessment.problems;
  if (!fault.empty()) {
    problems.push_back(fault + ", so it takes no jobs and scales nothing");
  }
  note_ignored_settings(hra, problems);
  if (target == nullptr) {
    return assessment;
  }
  auto scope = scope_named(target->repository, target->organization, target->enterprise);
  if (!scope) {
    problems.push_back("its target " + scope.error().message + ", so it takes no jobs");
    return assessment;
  }

  Pool& pool = assessment.pool.emplace(
      Pool{.key = hra.key, .target = hra.target, .scope = std::move(*scope)});
  pool.group = github::GroupName(std::string(trim(target->group)));
  pool.max_replicas = hra.max_replicas.value_or(0);
  pool.names_its_runners = target->names_its_runners;
  pool.pod_name_pattern = target->pod_name_pattern;
  pool.priority = read_priority(hra, problems);
  pool.accepts_unlabelled = read_switch(hra, "accept-unlabelled", problems);
  pool.accepts_overflow = read_switch(hra, "accept-overflow", problems);
  pool.is_stalled = hra.is_stalled();
  pool.awaits_target = target->deleting;
  pool.credentials = hra.credentials;
  const bool cordoned = read_switch(hra, "cordon", problems);
  pool.closed_because = fault.empty() ? closure_of(hra, cordoned) : fault;
  pool.is_bound_to_group = !tenancy.allows_any_group(hra.key.ns, pool.scope);
  if (std::string refusal = tenancy.refusal(hra.key.ns, pool.scope, pool.group); !refusal.empty()) {
    problems.push_back(refusal + ", so it takes no jobs");
    pool.scope_forbidden = true;
    pool.closed_because = std::move(refusal);
  }
  add_labels(pool, hra, *target, common_labels);
  return assessment;
}

Assessment assess_without_target(const Hra& hra, Target last, const k8s::ObjectKey& owner,
                                 std::span<const Label> common_labels, const Tenancy& tenancy) {
  last.deleting = true;
  Assessment assessment = assess(hra, &last, owner, common_labels, tenancy);
  assessment.drives_target = false;
  return assessment;
}

bool has_prior_claim(const Hra& a, const Hra& b) {
  return std::tie(a.created, a.key) < std::tie(b.created, b.key);
}

std::chrono::seconds trigger_duration(const Hra& hra) {
  const auto duration = parse_trigger_duration(hra);
  return duration ? *duration : default_duration;
}

std::optional<int> budget_share(const Hra& hra) {
  const auto ceiling = stored_ceiling(hra.annotations);
  return ceiling ? std::optional(ceiling->replicas) : std::nullopt;
}

}  // namespace autoscaler::scaling::hra

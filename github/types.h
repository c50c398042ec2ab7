#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/strong_types.h"

// GitHub's things as plain values. The scaling rules include this, so it includes no I/O.
namespace autoscaler::github {

using JobId = Id<struct JobIdTag>;
using InstallationId = Id<struct InstallationIdTag>;
using RunId = Id<struct RunIdTag>;
using RunnerId = Id<struct RunnerIdTag>;
using DeliveryId = Name<struct DeliveryIdTag>;
using RunnerName = Name<struct RunnerNameTag>;

using Label = CaselessName<struct LabelTag>;
using Owner = CaselessName<struct OwnerTag>;
using EnterpriseSlug = CaselessName<struct EnterpriseSlugTag>;
using GroupName = CaselessName<struct GroupNameTag>;
using RepositoryName = CaselessName<struct RepositoryNameTag>;  // Without the owner.

// Names go into URLs and stored reservations, so only what GitHub itself allows gets through.
inline bool is_valid_name(std::string_view name) {
  constexpr std::size_t max_length = 100;
  return !name.empty() && name.size() <= max_length && name != "." && name != ".." &&
         std::ranges::all_of(name, [](char c) {
           return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                  c == '-' || c == '_' || c == '.';
         });
}

// Of a runner or a runner group, in bytes. GitHub's own limits are far lower.
inline constexpr std::size_t max_display_name = 256;

// Such as "[self-hosted, gpu]".
inline std::string format_labels(std::span<const Label> labels, std::size_t max_bytes = 400) {
  std::string list;
  for (const Label& label : labels) {
    list.append(list.empty() ? "" : ", ").append(label.str());
  }
  return '[' + printable(list, max_bytes) + ']';
}

struct Repository {
  Owner owner;
  RepositoryName name;

  std::string full_name() const { return owner.str() + '/' + name.str(); }
  auto operator<=>(const Repository&) const = default;
};

// Where runners register: a repository, an organization or an enterprise.
using Scope = std::variant<Repository, Owner, EnterpriseSlug>;

// The name under which an App's installation is looked up.
inline Owner owner_of(const Scope& scope) {
  if (const auto* repository = std::get_if<Repository>(&scope)) {
    return repository->owner;
  }
  const auto* organization = std::get_if<Owner>(&scope);
  return organization != nullptr ? *organization : Owner(std::get<EnterpriseSlug>(scope).str());
}

struct Job {
  JobId id;
  Repository repository;
  std::optional<Owner> organization;  // Absent when a user owns the repository.
  std::optional<EnterpriseSlug> enterprise;
  bool is_public = false;
  std::vector<Label> labels;

  // "owner/repo#id", which is also the name of its reservation.
  std::string display_name() const {
    return repository.full_name() + '#' + std::to_string(id.value());
  }
};

struct RunnerGroup {
  GroupName name;
  bool is_default = false;
  bool inherited = false;  // It belongs to the enterprise.
  bool allows_public_repositories = false;
  bool restricted_to_workflows = false;

  auto operator<=>(const RunnerGroup&) const = default;
};
using RunnerGroups = std::vector<RunnerGroup>;

struct Runner {
  RunnerName name;
  bool busy = false;
  RunnerId id;
  bool offline = false;
};

// GitHub sometimes goes on calling a job queued that will never run.
inline constexpr std::chrono::seconds longest_queueing = std::chrono::hours(48);

// A job that has not finished.
struct ActiveJob {
  enum class Status : std::uint8_t { queued, in_progress, not_yet_queued };

  JobId id;
  std::vector<Label> labels;
  Status status = Status::queued;
};

}  // namespace autoscaler::github

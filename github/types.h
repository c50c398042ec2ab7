#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/strong_types.h"

// GitHub's things as plain values. The scaling rules include this, so it includes no I/O.
namespace autoscaler::github {

using JobId = Id<struct JobIdTag>;
using InstallationId = Id<struct InstallationIdTag>;
using DeliveryId = Name<struct DeliveryIdTag>;
using RunnerName = Name<struct RunnerNameTag>;

using Label = CaselessName<struct LabelTag>;
using Owner = CaselessName<struct OwnerTag>;
using EnterpriseSlug = CaselessName<struct EnterpriseSlugTag>;
using GroupName = CaselessName<struct GroupNameTag>;
using RepositoryName = CaselessName<struct RepositoryNameTag>;  // Without the owner.

struct Repository {
  Owner owner;
  RepositoryName name;

  std::string full_name() const { return owner.str() + '/' + name.str(); }
  auto operator<=>(const Repository&) const = default;
};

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
};
using RunnerGroups = std::vector<RunnerGroup>;

}  // namespace autoscaler::github

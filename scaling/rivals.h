#pragma once

// The programs that modules stand in for, and would fight.

#include <array>
#include <optional>
#include <set>

#include "common/flags.h"
#include "k8s/leadership/rival_lease.h"
#include "k8s/permission.h"
#include "scaling/reports/checkup.h"

namespace autoscaler::scaling {

class Manager;
struct Settings;

struct Presence {
  std::string sign;                  // Why it counts as being at work, or "".
  bool forbidden = false;            // Its Lease may not be read, so nothing is known.
  std::set<k8s::ObjectKey> ignored;  // Leases of its name, where a tenant could have made them.
};

// Reads a rival's Lease once. It blocks on the loop.
Presence look_for(Manager& manager, const std::optional<k8s::Rival>& rival);

// From NAMESPACE/NAME; or from "none", which gives none; or from "", which gives `usual_name` to be
// looked for.
Result<std::optional<k8s::ObjectKey>> read_lease_flag(const Setting& setting,
                                                      std::string_view usual_name);

// What a gate needs to read that Lease.
std::vector<k8s::Permission> lease_permissions(const Settings& settings, std::string_view rival,
                                               const k8s::ObjectKey& lease);

// A rival that shows where it is installed by its ClusterRoleBindings alone.
struct Operator {
  std::string_view name;  // For people.
  std::string_view lease_flag;
  std::string_view lease;
  std::string_view usual_namespace;
  std::array<std::string_view, 2>
      role_names;  // The role that it runs under has one of these in its name.
};

// In these, `lease` is what read_lease_flag() gave.
Flag lease_flag_for(const Operator& rival, std::string_view group);
std::optional<k8s::Rival> rival_for(const Settings& settings, const Operator& rival,
                                    const std::optional<k8s::ObjectKey>& lease);
std::vector<k8s::Permission> operator_permissions(const Settings& settings, const Operator& rival,
                                                  const std::optional<k8s::ObjectKey>& lease);
void check_operator(Manager& manager, const Operator& rival,
                    const std::optional<k8s::ObjectKey>& lease, Checkup& checkup);

}  // namespace autoscaler::scaling

#pragma once

#include <string>
#include <vector>

#include "github/types.h"
#include "k8s/resources.h"
#include "tests/support/kinds.h"

// Plain values for tests of the rules.
namespace autoscaler::test {

inline constexpr Timestamp t0 = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

inline k8s::ObjectKey key_named(const std::string& name) {
  return {k8s::Namespace("ns"), k8s::ObjectName(name)};
}

inline hra::Hra make_hra(const std::string& name = "ci") {
  return {{.key = key_named(name), .created = t0},
          {.target = {kinds::deployment, key_named(name)},
           .min_replicas = 0,
           .max_replicas = 10,
           .scale_down_delay = 0s,
           .job_trigger = hra::Hra::JobTrigger()}};
}

inline std::vector<github::Label> labels_of(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

inline github::Job make_job(const std::vector<std::string>& labels = {"ci"}) {
  return {.id = github::JobId(1),
          .repository = {github::Owner("acme"), github::RepositoryName("app")},
          .organization = github::Owner("acme"),
          .enterprise = github::EnterpriseSlug("corp"),
          .labels = labels_of(labels)};
}

}  // namespace autoscaler::test

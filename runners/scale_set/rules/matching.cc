#include "runners/scale_set/rules/matching.h"

#include <algorithm>

#include "scaling/rules/tenancy.h"

namespace autoscaler::runners::scale_set {
namespace {

// A job that names no enterprise may be in any.
bool is_in_scope(const github::Job& job, const github::Scope& scope) {
  if (const auto* enterprise = std::get_if<github::EnterpriseSlug>(&scope)) {
    return job.enterprise.value_or(*enterprise) == *enterprise;
  }
  return scope == github::Scope(job.repository) || scope == github::Scope(job.repository.owner);
}

}  // namespace

scaling::Explanation::Candidate match(const Set& set, const github::Job& job) {
  const github::Scope& scope = set.endpoint->address.scope;
  scaling::Explanation::Candidate candidate{pool_id(set.key)};
  // A set's runners have no label that it does not name, not even "self-hosted".
  std::ranges::copy_if(job.labels, std::back_inserter(candidate.missing_labels),
                       [&](const github::Label& label) {
                         return std::ranges::count(set.identity.labels, label) == 0;
                       });
  if (!set.fault.empty()) {
    candidate.reason = set.fault;
  } else if (set.deleting) {
    candidate.reason = "it is being deleted";
  } else if (!is_in_scope(job, scope)) {
    candidate.reason = "it serves " + scaling::format_scope(scope);
  } else if (!candidate.missing_labels.empty()) {
    candidate.reason = "it lacks " + github::format_labels(candidate.missing_labels);
  } else {
    candidate.can_take = true;
    candidate.reason = "it is a scale set with every label";
  }
  return candidate;
}

}  // namespace autoscaler::runners::scale_set

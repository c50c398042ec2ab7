#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "github/types.h"
#include "scaling/hra/rules/hra.h"
#include "scaling/rules/shares.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::scaling::hra {

using github::Scope;

// An HRA and its target, as routing sees them.
struct Pool {
  bool has(const github::Label& label) const;
  bool has_all(std::span<const github::Label> wanted) const;
  bool has_group() const { return !std::holds_alternative<github::Repository>(scope); }
  bool is_in_scope(const github::Job& job) const;
  // Whether it could ever have had the job, going by scopes alone. Its tenant can write its ledger.
  bool may_serve(const github::Job& job) const { return !scope_forbidden && is_in_scope(job); }
  bool operator==(const Pool&) const = default;

  k8s::ObjectKey key;
  TargetRef target;
  Scope scope;
  github::GroupName group;              // Empty for the default group.
  std::vector<github::Label> labels;    // All that its runners have, sorted.
  std::vector<github::Label> declared;  // Those that the target lists.
  std::vector<github::Label> assumed;   // Those that nothing confirms.
  int max_replicas = 0;
  std::int64_t priority = 0;
  bool accepts_unlabelled = false;
  bool accepts_overflow = false;
  bool is_stalled = false;  // It gets no pods, so it counts as full.
  bool names_its_runners = false;
  std::string pod_name_pattern;
  // Its target is being deleted, and may come back. It takes only jobs that no other pool can.
  bool awaits_target = false;
  std::string closed_because;  // Why it takes no new jobs; empty if it does.
  // Its namespace may not serve its scope. It then matches no job, not even one that it runs.
  bool scope_forbidden = false;
  bool is_bound_to_group = false;             // Its namespace may not choose another.
  std::optional<k8s::ObjectKey> credentials;  // The Secret with which GitHub is asked about it.
};
using PoolPtr = std::shared_ptr<const Pool>;

struct Assessment {
  // Absent when no scope is known, so that no job could be for it.
  std::optional<Pool> pool;
  // Whether this HRA may set its target's replicas.
  bool drives_target = false;
  // What its owner should fix, each with the consequence.
  std::vector<std::string> problems;
};

// `target` is null if it does not exist. `owner` is the HRA that owns it, which may be this one.
Assessment assess(const Hra& hra, const Target* target, const k8s::ObjectKey& owner,
                  std::span<const github::Label> common_labels, const Tenancy& tenancy = {});

// The same for an HRA whose target has only just gone, and was `last`.
Assessment assess_without_target(const Hra& hra, Target last, const k8s::ObjectKey& owner,
                                 std::span<const github::Label> common_labels,
                                 const Tenancy& tenancy);

// Of two HRAs that name one target, whether `a` has the better claim.
bool has_prior_claim(const Hra& a, const Hra& b);

// How long a job that has a place may wait for a runner.
std::chrono::seconds trigger_duration(const Hra& hra);

// What its budgets give it, as the leader has stored that.
std::optional<int> budget_share(const Hra& hra);

}  // namespace autoscaler::scaling::hra

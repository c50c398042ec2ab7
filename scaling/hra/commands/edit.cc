#include "scaling/hra/commands/edit.h"

#include "common/async/blocking.h"
#include "k8s/patches.h"
#include "scaling/hra/ledger_format.h"
#include "scaling/hra/rules/handback.h"

namespace autoscaler::scaling::hra {
namespace {

std::string handback_patch(const PoolState& state, Timestamp now) {
  const Hra& hra = *state.hra;
  const Ledger ledger = hand_back(state.ledger, trigger_duration(hra), now);
  const bool is_as_it_was =
      std::ranges::equal(ledger.entries, hra.reservations, {}, &Ledger::Entry::reservation);
  if (is_as_it_was && !hra.annotation(ledger_annotation) && !hra.annotation(places_annotation)) {
    return "";
  }
  return json::merge(ledger_patch(hra, ledger),
                     k8s::annotation_patch(hra.version, {places_annotation}));
}

// The jobs are withdrawn rather than remembered as finished. If one was not stuck after all, its
// next event then counts it again.
std::string release_patch(const PoolState& state, const LedgerPolicy& policy,
                          std::optional<github::JobId> job, Timestamp now,
                          std::vector<std::string>& released) {
  released.clear();
  Ledger ledger = state.ledger;
  std::vector<Change> changes;
  for (Ledger::Entry& entry : ledger.entries) {
    if (entry.job && (!job || entry.job->id == job)) {
      changes.push_back({.kind = Change::Kind::withdraw, .job = entry.job->id});
      released.push_back(entry.reservation.name);
    } else if (!job && entry.is_unnamed_job()) {
      entry.reservation.expiration_time.reset();
      released.emplace_back("unnamed");
    }
  }
  if (released.empty()) {
    return "";
  }
  ledger = update_ledger(std::move(ledger), changes, policy, now).ledger;
  std::string patch = ledger_patch(*state.hra, ledger);
  // With the annotation gone, the service would take this for a GitOps tool's doing.
  if (!ledger.list_only && encode_annotation(ledger).empty()) {
    return json::merge(
        patch, k8s::annotation_patch(state.hra->version, {ledger_annotation, empty_annotation()}));
  }
  return patch;
}

}  // namespace

void LedgerEditor::hand_back(Handback& handback) {
  for (const k8s::ObjectKey& pool : pools_.keys()) {
    bool changed = false;
    // One HRA that cannot be written must not keep the others from ARC.
    const auto edited = edit(pool, [&](const PoolState& state) {
      std::string patch = handback_patch(state, loop_.timestamp());
      changed = !patch.empty();
      return patch;
    });
    const PoolState* state = pools_.find(pool);
    handback.pools.push_back(
        {.id = id_of(pool),
         .reservations = state != nullptr ? std::ssize(state->hra->reservations) : 0,
         .changed = changed && edited,
         .error = edited ? "" : edited.error().message});
  }
}

Result<std::vector<std::string>> LedgerEditor::release(const k8s::ObjectKey& pool,
                                                       std::optional<github::JobId> job,
                                                       Duration max_job_duration) {
  std::vector<std::string> released;
  const auto edited = edit(pool, [&](const PoolState& state) {
    return release_patch(state, state.policy(max_job_duration), job, loop_.timestamp(), released);
  });
  if (!edited) {
    return edited.error();
  }
  return released;
}

Result<> LedgerEditor::edit(const k8s::ObjectKey& key,
                            const std::function<std::string(const PoolState&)>& plan) {
  // A busy service writes an HRA 20 times a second.
  constexpr int max_attempts = 50;
  for (int attempt = 1;; ++attempt) {
    const PoolState* state = pools_.find(key);
    std::string patch = state != nullptr ? plan(*state) : "";
    if (patch.empty()) {
      return Ok{};
    }
    const auto written = block_on(loop_, cluster_.hras().patch(key, std::move(patch)));
    if (written || written.error().not_found()) {
      return Ok{};
    }
    if (!written.error().conflict() || attempt == max_attempts) {
      return failure("cannot write {}: {}", key.str(), written.error().message);
    }
  }
}

}  // namespace autoscaler::scaling::hra

#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "github/types.h"
#include "scaling/hra/rules/hra.h"
#include "scaling/rules/job_counts.h"

// One HRA's jobs, and how events and time change them.
namespace autoscaler::scaling::hra {

// What is known of a held job beyond its reservation.
struct JobRecord {
  github::JobId id;
  Timestamp queued_at;
  JobState state = JobState::placed;
  int moves = 0;         // How often it has changed pools.
  bool guessed = false;  // It was routed without an answer from GitHub.
  github::RunnerName runner;

  bool operator==(const JobRecord&) const = default;
};

inline constexpr int max_moves = std::numeric_limits<int>::max() - 1;

struct FinishedJob {
  github::JobId id;
  Timestamp at;  // Rounded up to the minute, which stores compactly.

  bool operator==(const FinishedJob&) const = default;
};

struct Ledger {
  struct Entry {
    // ARC's webhook server leaves one of these for each job.
    bool is_unnamed_job() const { return reservation.name.empty() && reservation.replicas == 1; }
    bool is_job() const { return job || is_unnamed_job(); }

    Reservation reservation;
    std::optional<JobRecord> job;  // Absent for entries that are not ours.

    bool operator==(const Entry&) const = default;
  };

  const Entry* find(github::JobId job) const;

  std::vector<Entry> entries;
  std::vector<FinishedJob> finished;  // Oldest first.
  // A newer version wrote the annotation, so we can neither read the records nor store any.
  bool list_only = false;

  bool operator==(const Ledger&) const = default;
};

// Of a job, ours or unnamed. An unnamed one never counts as running.
JobState state_of(const Ledger::Entry& entry);

// The live jobs that have not started, in the order in which they get places.
std::vector<const Ledger::Entry*> line_of(const Ledger& ledger, Timestamp now);

struct LedgerPolicy {
  std::optional<int> places;  // Absent when the HRA has no maxReplicas; jobs then stay as they are.
  std::chrono::seconds duration{};
  std::chrono::seconds max_job_duration{};
  std::optional<int> share;  // Of a budget. It applies where it is below `places`.
  k8s::ObjectName budget;    // The one that holds it to that, if it is known.

  bool is_rationed() const { return share && share < places; }

  // How long a running job is held after the last news of it.
  std::chrono::seconds running_hold() const { return std::max(duration, max_job_duration); }
};

struct Change {
  enum class Kind : std::uint8_t {
    reserve,
    start,
    finish,
    withdraw,       // Another pool's copy of the job prevails.
    give_up,        // It applies only while the job is still queued.
    confirm_guess,  // These two apply only while the job is still queued on a guess.
    drop_guess,
    upkeep,  // No change of its own, for whoever waits for the upkeep.
  };

  Kind kind = Kind::reserve;
  github::JobId job;
  // The rest is for `reserve` and `start`.
  std::string name;
  bool guessed = false;
  int moves = 0;
  std::optional<Timestamp> queued_at;  // Kept across a move.
  github::RunnerName runner;
  bool takes_over = false;   // The job is unknown to us, so an unnamed entry may be its own.
  bool needs_room = false;   // If the pool already holds maxReplicas jobs, the job is not added.
  bool may_give_up = false;  // If a write of it fails, it is not tried again, and counts as `full`.
};

// The change that brings a held job to another pool. Its copy there will prevail over this one.
Change move_of(const Ledger::Entry& held, Change::Kind kind);

enum class Effect : std::uint8_t {
  reserved,
  backlogged,
  rationed,  // In the backlog of a pool that a budget holds below its maxReplicas.
  full,      // The change needed room, and there is none.
  started,
  took_over,
  already_held,
  already_running,
  already_finished,
  released,
  remembered,
  none,
  no_room,
};

inline bool adds_job(Effect effect) {
  return effect == Effect::reserved || effect == Effect::backlogged || effect == Effect::rationed;
}

struct LedgerUpdate {
  Ledger ledger;
  std::vector<Effect> effects;  // One for each change.
  // What time and the places did to jobs that were already held.
  std::vector<Ledger::Entry> expired;
  std::vector<Ledger::Entry> promoted;
};

inline constexpr std::chrono::seconds backlog_lifetime = 24h;  // GitHub then ends a queued job.
using github::longest_queueing;
inline constexpr std::chrono::seconds finished_lifetime = 1h;
inline constexpr std::size_t max_finished = 2'000;
// With these an HRA stays under etcd's 1.5 MiB, and its annotations under Kubernetes' 256 KiB.
inline constexpr std::size_t max_entries = 6'500;
inline constexpr std::size_t max_list_bytes = 1'200'000;
// Queued jobs stop short of them, since a running job that is not held costs another its runner.
inline constexpr std::size_t max_entries_to_queue = 6'000;
inline constexpr std::size_t max_list_bytes_to_queue = 1'100'000;

// Whether it would refuse a queued job.
bool is_full(const Ledger& ledger);

// Drops what has expired, makes the changes in order, and gives out the places. With no changes
// this is the upkeep; if nothing is due, it returns an equal ledger.
LedgerUpdate update_ledger(Ledger ledger, std::span<const Change> changes,
                           const LedgerPolicy& policy, Timestamp now);

// When the upkeep will next change the ledger.
std::optional<Timestamp> next_upkeep(const Ledger& ledger);

}  // namespace autoscaler::scaling::hra

#include "scaling/rules/ledger.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace autoscaler::scaling {
namespace {

using Entry = Ledger::Entry;

// How long a placed job may go without effectiveTime asking for a runner again. Its runner may have
// been used by a job that we never heard of.
constexpr std::chrono::seconds reminder_interval = 1min;

bool is_in(const Entry& entry, JobState state) {
  return entry.job && entry.job->state == state;
}

// ARC's webhook server leaves one of these for each job.
bool is_unnamed(const Entry& entry) {
  return entry.reservation.name.empty();
}

std::size_t stored_size(const std::string& name) {
  constexpr std::size_t other_fields = 104;
  return other_fields + name.size();
}

std::optional<Timestamp> latest_effective_time(const std::vector<Entry>& entries) {
  std::optional<Timestamp> latest;
  for (const Entry& entry : entries) {
    latest = std::max(latest, entry.reservation.effective_time);
  }
  return latest;
}

std::optional<Timestamp> next_reminder(const std::vector<Entry>& entries) {
  std::optional<Timestamp> due;
  for (const Entry& entry : entries) {
    if (is_in(entry, JobState::placed)) {
      const Timestamp last = entry.reservation.effective_time.value_or(Timestamp());
      due = std::max(due, std::optional(last + reminder_interval));
    }
  }
  return due;
}

// Applies one batch. Entries stay where they are until the end, so each change costs one lookup.
class Editor {
 public:
  Editor(Ledger ledger, const LedgerPolicy& policy, Timestamp now)
      : ledger_(std::move(ledger)),
        policy_(policy),
        now_(now),
        backlog_effective_time_(
            std::min(now, latest_effective_time(ledger_.entries).value_or(now))) {
    for (std::size_t i = 0; i < ledger_.entries.size(); ++i) {
      Entry& entry = ledger_.entries[i];
      // A second entry for one job can only come from an edit by hand.
      if (entry.reservation.live_at(now) &&
          (!entry.job || held_.emplace(entry.job->id, i).second)) {
        ++live_entries_;
        list_bytes_ += stored_size(entry.reservation.name);
      } else {
        entry.reservation.expiration_time.reset();
      }
    }
  }

  Effect apply(const Change& change) {
    const auto found = held_.find(change.job);
    Entry* const held = found != held_.end() ? &ledger_.entries[found->second] : nullptr;
    if (change.kind == Change::Kind::reserve && held != nullptr) {
      return renew(*held);
    }
    if (held != nullptr) {
      return release(*held, change);
    }
    if (std::ranges::count(ledger_.finished, change.job, &FinishedJob::id) > 0) {
      return Effect::already_finished;
    }
    if (change.kind == Change::Kind::reserve) {
      return reserve(change);
    }
    return change.kind == Change::Kind::finish && remember(change.job) ? Effect::remembered
                                                                       : Effect::not_held;
  }

  void assign_places() {
    if (!policy_.places || ledger_.list_only) {
      return;
    }
    std::int64_t free = *policy_.places;
    std::vector<Entry*> line;
    for (Entry& entry : ledger_.entries) {
      if (!entry.reservation.live_at(now_)) {
        continue;
      }
      if (is_in(entry, JobState::running)) {
        --free;
      } else if (entry.job || is_unnamed(entry)) {
        line.push_back(&entry);
      }
    }
    // A job keeps its place against one that only seems older, by another replica's clock.
    std::ranges::sort(line, {}, [](const Entry* entry) {
      return std::tuple(is_in(*entry, JobState::backlog),
                        entry->job ? entry->job->queued_at : entry->reservation.effective_time,
                        entry);
    });
    for (Entry* entry : line) {
      set_state(*entry, free > 0 ? JobState::placed : JobState::backlog);
      free -= entry->job ? 1 : std::max(entry->reservation.replicas, 0);
    }
  }

  bool in_backlog(github::JobId job) const {
    const auto found = held_.find(job);
    return found != held_.end() && is_in(ledger_.entries[found->second], JobState::backlog);
  }

  Ledger finish() && {
    std::erase_if(ledger_.entries,
                  [this](const Entry& entry) { return !entry.reservation.live_at(now_); });
    if (released_ || next_reminder(ledger_.entries).value_or(Timestamp::max()) <= now_) {
      for (Entry& entry : ledger_.entries) {
        if (is_in(entry, JobState::placed)) {
          ask_for_runner(entry);
        }
      }
    }
    forget_finished();
    return std::move(ledger_);
  }

 private:
  Effect reserve(const Change& change) {
    if (live_entries_ >= max_entries || list_bytes_ + stored_size(change.name) > max_list_bytes) {
      return Effect::no_room;
    }
    ++live_entries_;
    list_bytes_ += stored_size(change.name);
    held_.emplace(change.job, ledger_.entries.size());
    Entry& entry = ledger_.entries.emplace_back(
        Entry{{change.name, 1, backlog_effective_time_, now_ + backlog_lifetime},
              JobRecord{.id = change.job,
                        .queued_at = now_,
                        .state = JobState::backlog,
                        .guessed = change.guessed}});
    if (ledger_.list_only) {
      set_state(entry, JobState::placed);
    }
    return Effect::reserved;
  }

  Effect renew(Entry& entry) const {
    if (is_in(entry, JobState::placed)) {
      auto& expiry = entry.reservation.expiration_time;
      expiry = std::max(expiry, std::optional(now_ + policy_.duration));
    }
    return is_in(entry, JobState::running) ? Effect::already_running : Effect::already_held;
  }

  Effect release(Entry& entry, const Change& change) {
    --live_entries_;
    list_bytes_ -= stored_size(entry.reservation.name);
    entry.reservation.expiration_time.reset();
    held_.erase(change.job);
    released_ = true;
    if (change.kind == Change::Kind::finish) {
      remember(change.job);
    }
    return Effect::released;
  }

  bool remember(github::JobId job) {
    if (ledger_.list_only) {
      return false;
    }
    // Times never fall along the list, whichever replica's clock added the last one.
    const Timestamp at = std::chrono::ceil<std::chrono::minutes>(now_);
    auto& finished = ledger_.finished;
    finished.push_back({job, finished.empty() ? at : std::max(at, finished.back().at)});
    remembered_ = true;
    return true;
  }

  void set_state(Entry& entry, JobState state) const {
    if (!entry.job || std::exchange(entry.job->state, state) == state) {
      return;
    }
    if (state == JobState::placed) {
      entry.reservation.expiration_time = now_ + policy_.duration;
      ask_for_runner(entry);
    } else {
      entry.reservation.expiration_time = entry.job->queued_at + backlog_lifetime;
    }
  }

  void ask_for_runner(Entry& entry) const {
    auto& time = entry.reservation.effective_time;
    time = std::max(time, std::optional(now_));
  }

  // Forgetting is never urgent, so it costs a write of its own only to remove the whole list.
  void forget_finished() {
    auto& finished = ledger_.finished;
    const auto is_old = [this](const FinishedJob& job) {
      return job.at + finished_lifetime <= now_;
    };
    if (remembered_ || (!finished.empty() && is_old(finished.back()))) {
      std::erase_if(finished, is_old);
    }
    if (finished.size() > max_finished) {
      finished.erase(finished.begin(), finished.end() - max_finished);
    }
  }

  Ledger ledger_;
  LedgerPolicy policy_;
  Timestamp now_;
  // A time that the target already has, so that joining the backlog asks for no runner.
  Timestamp backlog_effective_time_;
  std::map<github::JobId, std::size_t> held_;  // Positions in the entries.
  std::size_t live_entries_ = 0;
  std::size_t list_bytes_ = 0;
  bool released_ = false;
  bool remembered_ = false;
};

}  // namespace

LedgerUpdate update_ledger(Ledger ledger, std::span<const Change> changes,
                           const LedgerPolicy& policy, Timestamp now) {
  Editor editor(std::move(ledger), policy, now);
  std::vector<Effect> effects;
  effects.reserve(changes.size());
  for (const Change& change : changes) {
    effects.push_back(editor.apply(change));
  }
  editor.assign_places();
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (effects[i] == Effect::reserved && editor.in_backlog(changes[i].job)) {
      effects[i] = Effect::backlogged;
    }
  }
  return {std::move(editor).finish(), std::move(effects)};
}

std::optional<Timestamp> next_upkeep(const Ledger& ledger) {
  std::optional<Timestamp> next = next_reminder(ledger.entries);
  for (const Entry& entry : ledger.entries) {
    keep_earliest(next, entry.reservation.expiration_time.value_or(Timestamp()));
  }
  if (!ledger.finished.empty()) {
    keep_earliest(next, ledger.finished.back().at + finished_lifetime);
  }
  return next;
}

}  // namespace autoscaler::scaling

#include "scaling/hra/rules/ledger.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace autoscaler::scaling::hra {
namespace {

using Entry = Ledger::Entry;

// How long a placed job may go without effectiveTime asking for a runner again. Its runner may have
// been used by a job that we never heard of.
constexpr std::chrono::seconds reminder_interval = 1min;

bool is_in(const Entry& entry, JobState state) {
  return entry.job && entry.job->state == state;
}

// An unnamed entry has no record, so this span between its two times marks it as backlog.
bool is_in_backlog(const Entry& entry) {
  const Reservation& times = entry.reservation;
  return entry.job ? entry.job->state == JobState::backlog
                   : times.effective_time &&
                         times.expiration_time == *times.effective_time + backlog_lifetime;
}

// Those with a place come first: a job keeps its own against one that only seems older, by another
// replica's clock.
auto turn_of(const Entry* entry) {
  return std::tuple(is_in_backlog(*entry),
                    entry->job ? entry->job->queued_at : entry->reservation.effective_time, entry);
}

std::size_t stored_size(const std::string& name) {
  constexpr std::size_t other_fields = 104;
  return other_fields + name.size();
}

bool fills_list(std::size_t entries, std::size_t list_bytes) {
  return entries >= max_entries_to_queue || list_bytes >= max_list_bytes_to_queue;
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
  Editor(Ledger ledger, LedgerPolicy policy, Timestamp now)
      : ledger_(std::move(ledger)),
        policy_(std::move(policy)),
        now_(now),
        backlog_effective_time_(
            std::min(now, latest_effective_time(ledger_.entries).value_or(now))) {
    for (std::size_t i = 0; i < ledger_.entries.size(); ++i) {
      Entry& entry = ledger_.entries[i];
      // A second entry for one job can only come from an edit by hand.
      if (entry.reservation.live_at(now) &&
          (!entry.job || held_.emplace(entry.job->id, i).second)) {
        count(entry);
      } else {
        if (entry.job && !entry.reservation.live_at(now)) {
          expired_.push_back(entry);
        }
        entry.reservation.expiration_time.reset();
      }
    }
  }

  Effect apply(const Change& change) {
    const auto found = held_.find(change.job);
    return found != held_.end() ? apply_to_held(change, ledger_.entries[found->second])
                                : apply_to_absent(change);
  }

  void assign_places() {
    if (!policy_.places || ledger_.list_only) {
      return;
    }
    std::int64_t free = policy_.is_rationed() ? *policy_.share : *policy_.places;
    std::vector<Entry*> line;
    for (Entry& entry : ledger_.entries) {
      if (!entry.reservation.live_at(now_)) {
        continue;
      }
      if (is_in(entry, JobState::running)) {
        --free;
      } else if (entry.is_job()) {
        line.push_back(&entry);
      }
    }
    std::ranges::sort(line, {}, turn_of);
    for (Entry* entry : line) {
      const bool has_place = free-- > 0;
      if (has_place && is_in_backlog(*entry)) {
        give_place(*entry);
        if (entry->job && entry < ledger_.entries.data() + stored_entries_) {
          promoted_.push_back(*entry);
        }
      } else if (!has_place && !is_in_backlog(*entry)) {
        send_to_backlog(*entry);
      }
    }
  }

  bool in_backlog(github::JobId job) const {
    const auto found = held_.find(job);
    return found != held_.end() && is_in(ledger_.entries[found->second], JobState::backlog);
  }

  LedgerUpdate finish(std::vector<Effect> effects) && {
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
    return {std::move(ledger_), std::move(effects), std::move(expired_), std::move(promoted_)};
  }

 private:
  Effect apply_to_held(const Change& change, Entry& entry) {
    JobRecord& job = entry.job.value();
    switch (change.kind) {
      case Change::Kind::reserve:
        return renew(entry, job, change);
      case Change::Kind::start:
        return start(entry, job, change);
      case Change::Kind::finish:
        remember(job.id);
        return release(entry, job.id);
      case Change::Kind::withdraw:
        return release(entry, job.id);
      case Change::Kind::give_up:
        return job.state != JobState::running ? release(entry, job.id) : Effect::none;
      case Change::Kind::drop_guess:
        return job.guessed ? release(entry, job.id) : Effect::none;
      case Change::Kind::confirm_guess:
        job.guessed = false;
        break;
      case Change::Kind::upkeep:
        break;
    }
    return Effect::none;
  }

  Effect apply_to_absent(const Change& change) {
    if (std::ranges::count(ledger_.finished, change.job, &FinishedJob::id) > 0) {
      return Effect::already_finished;
    }
    if (change.kind == Change::Kind::reserve || change.kind == Change::Kind::start) {
      return add(change);
    }
    return change.kind == Change::Kind::finish && remember(change.job) ? Effect::remembered
                                                                       : Effect::none;
  }

  Effect add(const Change& change) {
    if (change.needs_room && live_jobs_ >= policy_.places.value_or(0)) {
      return Effect::full;
    }
    Entry* const unnamed = change.takes_over ? oldest_unnamed() : nullptr;
    if (unnamed != nullptr) {
      remove(*unnamed);
    } else if (change.kind == Change::Kind::reserve
                   ? fills_list(live_entries_, list_bytes_)
                   : live_entries_ >= max_entries ||
                         list_bytes_ + stored_size(change.name) > max_list_bytes) {
      return Effect::no_room;
    }
    const bool took_over = unnamed != nullptr;
    JobRecord job{.id = change.job,
                  .queued_at = change.queued_at.value_or(now_),
                  .state = JobState::backlog,
                  .moves = change.moves,
                  .guessed = change.guessed};
    Entry entry{{change.name, 1, backlog_effective_time_}};
    if (change.kind == Change::Kind::start) {
      start(entry, job, change);
    }
    entry.job = std::move(job);
    if (change.kind == Change::Kind::start && !took_over) {
      ask_for_runner(entry);  // It has used up a runner that was there for another reason.
    } else if (change.kind == Change::Kind::reserve) {
      ledger_.list_only ? give_place(entry) : send_to_backlog(entry);
    }
    count(entry);
    held_.emplace(change.job, ledger_.entries.size());
    ledger_.entries.push_back(std::move(entry));
    return took_over ? Effect::took_over : Effect::reserved;
  }

  Entry* oldest_unnamed() {
    Entry* oldest = nullptr;
    for (Entry& entry : ledger_.entries) {
      if (entry.reservation.live_at(now_) && entry.is_unnamed_job() &&
          (oldest == nullptr || turn_of(&entry) < turn_of(oldest))) {
        oldest = &entry;
      }
    }
    return oldest;
  }

  Effect renew(Entry& entry, JobRecord& job, const Change& change) const {
    if (job.state == JobState::running) {
      return Effect::already_running;
    }
    if (change.moves > job.moves) {  // It is moving back before its old copy here was withdrawn.
      job.moves = change.moves;
      job.guessed = change.guessed;
    }
    if (job.state == JobState::placed) {
      auto& expiry = entry.reservation.expiration_time;
      expiry = std::max(expiry, std::optional(place_expiry(entry)));
    }
    return Effect::already_held;
  }

  Effect start(Entry& entry, JobRecord& job, const Change& change) const {
    const bool was_running = std::exchange(job.state, JobState::running) == JobState::running;
    auto& expiry = entry.reservation.expiration_time;
    expiry =
        std::max(was_running ? expiry : std::nullopt, std::optional(now_ + policy_.running_hold()));
    job.moves = std::max(job.moves, change.moves);
    job.guessed = false;
    if (!change.runner.empty()) {
      job.runner = change.runner;
    }
    return was_running ? Effect::already_running : Effect::started;
  }

  Effect release(Entry& entry, github::JobId job) {
    remove(entry);
    held_.erase(job);
    released_ = true;
    return Effect::released;
  }

  void count(const Entry& entry) {
    ++live_entries_;
    live_jobs_ += entry.is_job() ? 1 : 0;
    list_bytes_ += stored_size(entry.reservation.name);
  }

  void remove(Entry& entry) {
    --live_entries_;
    live_jobs_ -= entry.is_job() ? 1 : 0;
    list_bytes_ -= stored_size(entry.reservation.name);
    entry.reservation.expiration_time.reset();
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

  // However long the duration is, a job that never starts lets its runner go in the end.
  Timestamp place_expiry(const Entry& entry) const {
    const Timestamp limit = entry.job ? entry.job->queued_at + longest_queueing : now_;
    return limit > now_ ? std::min(now_ + policy_.duration, limit) : now_ + policy_.duration;
  }

  void give_place(Entry& entry) const {
    entry.reservation.expiration_time = place_expiry(entry);
    ask_for_runner(entry);
    if (entry.job) {
      entry.job->state = JobState::placed;
    } else if (is_in_backlog(entry)) {
      entry.reservation.expiration_time = now_ + policy_.duration - 1s;  // Not the backlog's span.
    }
  }

  void send_to_backlog(Entry& entry) const {
    Reservation& times = entry.reservation;
    if (entry.job) {
      entry.job->state = JobState::backlog;
      // Waiting must not cost a job its reservation, however old its record says that it is.
      const Timestamp queued_at = entry.job->queued_at;
      const Timestamp limit =
          queued_at + (now_ < queued_at + backlog_lifetime ? backlog_lifetime : longest_queueing);
      times.expiration_time = limit > now_ ? limit : now_ + policy_.duration;
      return;
    }
    // One that someone gave a longer life keeps it.
    const Timestamp queued_at = times.effective_time.value_or(backlog_effective_time_);
    if (times.expiration_time < queued_at + backlog_lifetime) {
      times.effective_time = queued_at;
      times.expiration_time = queued_at + backlog_lifetime;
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
  std::map<github::JobId, std::size_t> held_;            // Positions in the entries.
  std::size_t stored_entries_ = ledger_.entries.size();  // New ones come after these.
  std::vector<Entry> expired_;
  std::vector<Entry> promoted_;
  std::size_t live_entries_ = 0;
  int live_jobs_ = 0;
  std::size_t list_bytes_ = 0;
  bool released_ = false;
  bool remembered_ = false;
};

}  // namespace

const Entry* Ledger::find(github::JobId job) const {
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return entry.job && entry.job->id == job; });
  return found != entries.end() ? &*found : nullptr;
}

bool is_full(const Ledger& ledger) {
  std::size_t bytes = 0;
  for (const Entry& entry : ledger.entries) {
    bytes += stored_size(entry.reservation.name);
  }
  return fills_list(ledger.entries.size(), bytes);
}

JobState state_of(const Entry& entry) {
  if (entry.job) {
    return entry.job->state;
  }
  return is_in_backlog(entry) ? JobState::backlog : JobState::placed;
}

std::vector<const Entry*> line_of(const Ledger& ledger, Timestamp now) {
  std::vector<const Entry*> line;
  for (const Entry& entry : ledger.entries) {
    if (entry.is_job() && entry.reservation.live_at(now) && !is_in(entry, JobState::running)) {
      line.push_back(&entry);
    }
  }
  std::ranges::sort(line, {}, turn_of);
  return line;
}

Change move_of(const Entry& held, Change::Kind kind) {
  const JobRecord job = held.job.value_or(JobRecord());
  return {.kind = kind,
          .job = job.id,
          .name = held.reservation.name,
          .moves = std::min(job.moves + 1, max_moves),
          .queued_at = job.queued_at,
          .runner = job.runner};
}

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
      effects[i] = policy.is_rationed() ? Effect::rationed : Effect::backlogged;
    }
  }
  return std::move(editor).finish(std::move(effects));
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

}  // namespace autoscaler::scaling::hra

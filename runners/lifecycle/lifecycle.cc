#include "runners/lifecycle/lifecycle.h"

#include <algorithm>

#include "runners/lifecycle/census.h"
#include "runners/lifecycle/marks_codec.h"

namespace autoscaler::runners {
namespace {

using github::Removal;
using Step = Departure::Step;

constexpr std::size_t max_concurrent_writes = 16;
constexpr Duration paced_interval = 2s;

bool is_same_runner(const RunnerPod& one, const RunnerPod& other) {
  return one.uid == other.uid && one.restarts == other.restarts;
}

// For a runner that has just been seen registered. A list may be a sync period late with that.
Duration start_time_of(const RunnerPod& pod, Timestamp now) {
  constexpr std::chrono::seconds longest_registration = 10s;
  return std::min(now, pod.started.value_or(now) + pod.start_delay + longest_registration) -
         pod.created;
}

}  // namespace

Lifecycle::Lifecycle(Parts parts, k8s::Gate& gate)
    : loop_(parts.manager.loop()),
      parts_(parts),
      judge_(loop_, parts.settings, parts.events),
      leftovers_({loop_, parts.settings, parts.source, parts.writer, parts.lists},
                 std::bind_front(&Lifecycle::is_in_use, this),
                 [this](const Leftover& leftover, github::RunnerId id) {
                   return remove(leftover.registration, leftover.name, id, std::nullopt);
                 }),
      nodes_(loop_, parts.manager.kubernetes()),
      budgets_({loop_, parts.manager.kubernetes(), parts.writer, parts.manager.terminating()}, gate,
               parts.manager.settings().namespaces, parts.source.name(),
               parts.settings.protects_busy_runners),
      controller_(loop_, {"mark a runner's pod", max_concurrent_writes, "runner"},
                  std::bind_front(&Lifecycle::step, this)),
      removals_(loop_, std::bind_front(&Lifecycle::unregister, this)) {
  controller_.gated_by(gate);
  gate.changed.subscribe([this, &gate] {
    if (!gate.is_open()) {
      end_term();
    }
  });
  parts.manager.runner_claimed.subscribe(std::bind_front(&Lifecycle::contest, this));
  nodes_.began.subscribe(std::bind_front(&Lifecycle::on_draining, this));
}

void Lifecycle::begin_term() {
  end_term();
  is_acting_ = true;
  budgets_.begin_term();
  if (!std::exchange(is_watching_, true)) {
    nodes_.start();
    budgets_.start();
    parts_.manager.terminating().start();
  }
}

void Lifecycle::end_term() {
  is_acting_ = false;
  notes_.clear();
  judge_.clear();
  leftovers_.clear();
  budgets_.end_term();
}

void Lifecycle::on_pool_change(const PoolId& pool) {
  const auto object = parts_.source.find_pool(pool).object;
  budgets_.set(pool, object && object->protects && parts_.settings.protects_busy_runners);
  leftovers_.adopt(pool);
  if (!object) {
    judge_.forgive(pool);
    parts_.events.forget(pool);
  }
}

void Lifecycle::on_draining(const k8s::ObjectName& node) {
  for (const auto& [key, note] : notes_) {
    if (note.life.pod->node == node) {
      controller_.add(key);
    }
  }
}

const Standing& Lifecycle::standing(const k8s::ObjectKey& pod) const {
  static const Standing none;
  const auto note = notes_.find(pod);
  return note != notes_.end() ? note->second.standing : none;
}

void Lifecycle::count(scaling::Census& census) const {
  for (const auto& [key, note] : notes_) {
    const Life& life = note.life;
    const bool is_missing =
        note.phase == Note::Phase::in_service && !note.standing.is_registered &&
        (note.health.awaits_registration || life.readings.state >= Listed::absent) &&
        !life.readings.failed && !note.standing.is_unlisted;
    if (life.pool) {
      count_pod(census.pools[*life.pool], *life.pod, note.standing.is_busy, is_missing);
    }
  }
  judge_.count(census);
  parts_.events.count(census);
}

Standing Lifecycle::observe(const k8s::ObjectKey& pod) {
  auto subject = is_acting_ ? parts_.source.find_runner(pod) : std::nullopt;
  if (const auto old = notes_.find(pod); old != notes_.end()) {
    Note& known = old->second;
    if (!subject || subject->pod->uid != known.life.pod->uid) {
      judge_.on_vanished(known.verdicts, known.life);
    } else if (subject->pod->exits > known.life.pod->exits) {
      judge_.on_restart(known.verdicts, known.life, subject->pod->crash);
    }
    if (!subject || !is_same_runner(*subject->pod, *known.life.pod)) {
      notes_.erase(old);
    }
  }
  if (!subject) {
    return {};
  }
  Note& note = notes_[pod];
  const bool was_starting = note.life.pod && !note.standing.is_registered;
  const auto before = std::tuple(note.health.changes_at, note.departure.changes_at, note.phase);
  gather(note, std::move(*subject));

  const Life& life = note.life;
  const Timestamp now = loop_.timestamp();
  if (note.phase == Note::Phase::in_service) {
    note.health = health_of(life, parts_.settings, now);
  } else {
    note.health = {};
    note.departure = departure_of(life, parts_.settings, now);
  }
  judge_.review(note.verdicts, life, note.health.ailment);

  const Step step = note.departure.step;
  if (note.health.awaits_registration || step == Step::list) {
    parts_.lists.hurry(*life.pod->registration);
  } else if (step == Step::remove) {
    removals_.add(*life.pod->registration, pod);
  }
  if ((note.phase != Note::Phase::stopped && life.marks != life.pod->marks) ||
      (step == Step::hand_over && !note.is_handed_over) ||
      before != std::tuple(note.health.changes_at, note.departure.changes_at, note.phase)) {
    controller_.add(pod);
  }
  Standing standing = standing_of(note);
  if (was_starting && standing.is_registered && life.pool && life.pod->restarts == 0) {
    parts_.manager.spares().on_runner_ready(*life.pool, start_time_of(*life.pod, now));
  }
  if (std::exchange(note.standing, standing) != standing) {
    changed.emit(pod);
  }
  return standing;
}

void Lifecycle::gather(Note& note, Subject subject) {
  Life& life = note.life;
  const Timestamp now = loop_.timestamp();
  const RunnerPod& pod = *subject.pod;
  const bool is_new = !life.pod;
  if (is_new) {
    life.marks = pod.marks;
  } else if (!subject.pool) {
    subject.pool = life.pool;
  }
  // What was listed before it had a node, or before its job began or ended, is not of it now.
  if (is_new || life.pod->is_bound() != pod.is_bound() || life.job != subject.job) {
    life.readings = {.not_before = loop_.now()};
  }
  const bool was_leaving =
      is_new ? subject.leaving_since.has_value() : life.leaving_since || pod.deleting;
  static_cast<Subject&>(life) = std::move(subject);

  const auto pool = life.pool ? parts_.source.find_pool(*life.pool).object : nullptr;
  life.protects = parts_.settings.protects_busy_runners && (!pool || pool->protects);
  life.is_refused = !parts_.access.refusal(pod).empty();
  life.node_is_draining = nodes_.is_draining_under(pod);
  life.job_is_finished =
      life.marks.job && !life.job && parts_.source.has_finished(pod.key.ns, *life.marks.job);
  if (has_stopped(pod, now) && note.phase != Note::Phase::stopped) {
    enter(note, Note::Phase::stopped);
    life.marks = marks_for(life, parts_.settings, now);
    judge_.on_stopped(note.verdicts, life, was_leaving);
    // It may have registered once more since it was removed, so it is looked for by its name.
    if (pod.exits > 0 || pod.may_restart) {
      life.marks.id.reset();
      life.marks.unregistered = life.removal_met_nothing = false;
    }
  } else if (life.leaving_since && note.phase == Note::Phase::in_service) {
    enter(note, Note::Phase::leaving);
  }
  if (life.can_ask() && life.may_be_registered()) {
    take_reading(note);
  }
  const bool was_waiting = life.marks.waits_for_job;
  life.marks = marks_for(life, parts_.settings, now);
  if (life.marks.waits_for_job && !was_waiting) {
    parts_.events.normal(life.pool, Reason::waiting_for_job,
                         pod.key.name.str() + " is busy, and is left to finish");
  }
}

void Lifecycle::enter(Note& note, Note::Phase phase) {
  note.phase = phase;
  // Its pool may just have listed its runners, to choose among them.
  const Duration leeway = phase == Note::Phase::leaving ? parts_.settings.list_gap() : 0s;
  note.life.fresh = {.not_before = std::max(note.life.readings.latest, loop_.now() - leeway)};
  note.life.removal_failed = false;
  note.next_removal = MonoTime::min();
}

void Lifecycle::take_reading(Note& note) {
  Life& life = note.life;
  const RunnerPod& pod = *life.pod;
  const RegistrationScope& registration = *pod.registration;
  if (!note.follower) {
    note.follower = parts_.lists.follow(registration, [this, key = pod.key] { observe(key); });
  }
  const bool has_stopped = note.phase == Note::Phase::stopped;
  if (const auto sighting = parts_.lists.sight(registration, pod.runner_name)) {
    const MonoTime known = life.fresh.not_before;
    life.readings = has_stopped ? life.readings : after(life.readings, *sighting, life.marks.id);
    life.fresh = after(life.fresh, *sighting, life.marks.id);
    const bool is_held_up =
        life.fresh.failed || (life.fresh.state == Listed::no_such_scope && !life.is_deleted);
    if (note.phase == Note::Phase::leaving && life.fresh.not_before != known && is_held_up) {
      judge_.on_removal_failed(life, parts_.lists.problem(registration));
    }
  }
  life.has_namesake = has_stopped
                          ? life.fresh.is_registered() && is_in_use(registration, pod.runner_name)
                          : leftovers_.may_be_listed_as(pod, life.readings.id);
}

Standing Lifecycle::standing_of(const Note& note) const {
  const Life& life = note.life;
  const Ailment ailment = note.health.ailment;
  return {.is_registered = life.marks.id || life.marks.busy_since,
          .is_busy = note.phase != Note::Phase::stopped && is_busy(life),
          .is_read = life.readings.state != Listed::unknown,
          .job = life.job ? std::optional(life.job->id) : std::nullopt,
          .is_spent = life.marks.job_ended.has_value(),
          .looks_offline = life.marks.id && (life.readings.state == Listed::offline ||
                                             life.readings.state == Listed::absent),
          .is_stuck = ailment == Ailment::stuck,
          .is_unlisted = ailment == Ailment::unlisted,
          .useless = is_useless(ailment) ? std::string(name_of(ailment)) : "",
          .awaits_verdict = judge_.holds_replacement(note.verdicts, life),
          .may_delete = note.departure.may_delete,
          .may_release = note.departure.step == Step::done || note.is_handed_over};
}

bool Lifecycle::is_in_use(const RegistrationScope& registration,
                          const github::RunnerName& name) const {
  return std::ranges::any_of(notes_, [&](const auto& item) {
    const RunnerPod& pod = *item.second.life.pod;
    return pod.runner_name == name && item.second.phase != Note::Phase::stopped &&
           pod.registration && pod.registration->scope == registration.scope;
  });
}

Lifecycle::Note* Lifecycle::note_of(const RunnerPod& pod) {
  const auto note = notes_.find(pod.key);
  return note != notes_.end() && is_same_runner(*note->second.life.pod, pod) ? &note->second
                                                                             : nullptr;
}

Task<k8s::StepResult> Lifecycle::step(k8s::ObjectKey key) {
  observe(key);
  const auto found = notes_.find(key);
  if (found == notes_.end()) {
    co_return k8s::Done{};
  }
  const Note& note = found->second;
  const auto pod = note.life.pod;
  const auto changes_at =
      note.health.changes_at ? note.health.changes_at : note.departure.changes_at;
  k8s::ApiResult<> written = Ok{};
  if (note.departure.step == Step::hand_over && !note.is_handed_over) {
    written = co_await leftovers_.add(
        note.life.pool,
        {pod->uid, *pod->registration, pod->runner_name, note.life.known_id(), loop_.timestamp()});
    if (Note* still = note_of(*pod); still != nullptr && written) {
      still->is_handed_over = true;
      observe(key);
    }
  } else if (note.phase != Note::Phase::stopped && note.life.marks != pod->marks) {
    const Marks marks = note.life.marks;
    written = co_await parts_.source.store_marks(&parts_.writer, pod, marks, loop_.timestamp());
    observe(key);
    // Otherwise a policy that strips them would have us write without a pause.
    if (const Note* still = note_of(*pod);
        written && still != nullptr && still->life.pod->marks != marks) {
      written = k8s::ApiError{.message = "its annotations do not stay as they are written"};
    }
  }
  co_return written ? k8s::requeue_at(loop_, changes_at) : written.error();
}

Task<k8s::StepResult> Lifecycle::unregister(k8s::ObjectKey key) {
  const auto found = notes_.find(key);
  if (found == notes_.end() || found->second.departure.step != Step::remove) {
    co_return k8s::Done{};
  }
  if (const MonoTime next = found->second.next_removal; loop_.now() < next) {
    co_return k8s::requeue_at(loop_, next);
  }
  // The kind may not yet have told us of a job that has just begun.
  const auto pod = found->second.life.pod;
  observe(key);
  const Note* note = note_of(*pod);
  if (note == nullptr || note->departure.step != Step::remove) {
    co_return k8s::Done{};
  }
  const github::RunnerId id = *note->departure.id;
  const auto removal =
      co_await remove(*pod->registration, pod->runner_name, id,
                      note->life.is_refused ? std::nullopt : std::optional(pod->created));
  if (Note* still = note_of(*pod)) {
    take_answer(*still, id, removal);
    observe(key);
  }
  co_return k8s::Done{};
}

void Lifecycle::contest(scaling::RunnerClaim* claim) const {
  claim->is_contested |= std::ranges::any_of(notes_, [&](const auto& item) {
    const Life& life = item.second.life;
    const RunnerPod& pod = *life.pod;
    const bool is_namesake = pod.runner_name == claim->name;
    return (is_namesake || life.readings.id == claim->id) && pod.key.ns != claim->ns &&
           !life.is_refused && pod.registration && pod.registration->scope == claim->scope &&
           (!is_namesake || !claim->created || pod.created <= *claim->created);
  });
}

// Any namespace may have its runners removed, and a tenant can give a pod any name and id.
Task<Result<Removal>> Lifecycle::remove(RegistrationScope registration, github::RunnerName name,
                                        github::RunnerId id, std::optional<Timestamp> created) {
  // With credentials of its own, it could ask GitHub the same.
  if (!registration.credentials && !parts_.access.has_whole_scope(registration)) {
    const auto list = parts_.lists.sight(registration, name);
    if (!list || list->outcome == Sighting::Outcome::failed) {
      parts_.lists.hurry(registration);
      co_return Error{"no list shows yet whose it is: " + parts_.lists.problem(registration)};
    }
    const auto listed_as = parts_.lists.name_of(registration, id);
    scaling::RunnerClaim claim{registration.ns, registration.scope, name, id, created};
    parts_.manager.runner_claimed.emit(&claim);
    if (listed_as.value_or(name) != name || claim.is_contested) {
      co_return Error{"its name or its id is another runner's"};
    }
    // The id may be that of a runner that has registered since the list.
    if (!listed_as) {
      parts_.lists.hurry(registration);
      co_return created && *created >= list->at ? Removal::postponed : Removal::absent;
    }
  }
  co_return co_await parts_.access.remove(std::move(registration), id);
}

void Lifecycle::take_answer(Note& note, github::RunnerId id, const Result<Removal>& removal) {
  Life& life = note.life;
  const MonoTime now = loop_.now();
  note.next_removal = now + std::min(parts_.settings.sync_period, note.removal_backoff.next());
  if (!removal) {
    life.removal_failed = true;
    if (note.phase == Note::Phase::leaving) {
      judge_.on_removal_failed(life, removal.error().message);
    }
    return;
  }
  switch (*removal) {
    case Removal::removed:
      life.marks.id = id;
      life.marks.unregistered = true;
      break;
    case Removal::absent:
      life.removal_met_nothing = true;
      life.fresh = {.not_before = now};
      break;
    case Removal::busy:
      life.marks.busy_since = life.marks.busy_since.value_or(loop_.timestamp());
      life.marks.job_ended.reset();
      life.readings = {.not_before = now};
      life.removal_failed = true;
      note.next_removal = now + parts_.settings.sync_period;
      break;
    case Removal::postponed:
      note.next_removal = now + paced_interval;
      break;
  }
}

}  // namespace autoscaler::runners

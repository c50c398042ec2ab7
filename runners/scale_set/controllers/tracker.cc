#include "runners/scale_set/controllers/tracker.h"

#include "common/log.h"
#include "runners/scale_set/controllers/source.h"

namespace autoscaler::runners::scale_set {
namespace {

using github::JobMessage;
using k8s::ObjectKey;
using Stage = Member::Stage;

// GitHub tells of a job's end within this, unless its runner was killed.
constexpr Duration news_delay = 30s;

Stage stage_of(const Runner* runner, const Pod* pod, const Standing& standing) {
  if (standing.is_registered) {
    return Stage::registered;
  }
  if (pod != nullptr && pod->started) {
    return Stage::started;
  }
  return runner != nullptr ? Stage::pending : Stage::ordered;
}

ObjectKey runner_of(const Set& set, const JobMessage& job) {
  return {set.key.ns, k8s::ObjectName(job.runner.str())};
}

}  // namespace

Tracker::Tracker(Parts parts, k8s::Gate& gate)
    : parts_(parts), loop_(parts.manager.loop()), gate_(gate) {
  Inventory& inventory = parts.inventory;
  inventory.sets.changed.subscribe(std::bind_front(&Tracker::on_set_change, this));
  inventory.revisions.changed.subscribe(std::bind_front(&Tracker::on_revision_change, this));
  inventory.runners.changed.subscribe(std::bind_front(&Tracker::review, this));
  inventory.pods.changed.subscribe(std::bind_front(&Tracker::review, this));
  parts.lifecycle.changed.subscribe(std::bind_front(&Tracker::describe, this));
  parts.rivals.changed.subscribe([this] { review_all(); });
  parts.listeners.hearing_changed.subscribe(std::bind_front(&Tracker::on_set_change, this));
  parts.listeners.job_heard.subscribe(std::bind_front(&Tracker::on_job, this));
  parts.listeners.session_ended.subscribe(std::bind_front(&Tracker::on_session_end, this));
  parts.listeners.has_stored = std::bind_front(&Tracker::has_stored, this);
  gate.changed.subscribe([this] {
    ready_ = ready();
    if (!ready_) {
      parts_.listeners.rest_all();
    }
  });
  gate.run_while_open([this] { return begin_term(); });
}

// A watch may not have brought what the last leader made, so every term starts from new lists.
Task<> Tracker::begin_term() {
  Inventory& inventory = parts_.inventory;
  co_await parts_.manager.ready().wait();
  if (parts_.manager.leadership().lease()) {
    inventory.sets.start();
  }
  co_await inventory.read_runners();
  co_await parts_.rivals.read();
  co_await inventory.sets.synced().wait();
  parts_.notes = {};
  revisions_seen_.clear();
  ready_ = true;
  parts_.lifecycle.begin_term();
  review_all();
  log::info("managing scale sets", {{"sets", std::to_string(inventory.sets.keys().size())}});
}

void Tracker::review_all() {
  Inventory& inventory = parts_.inventory;
  std::ranges::for_each(inventory.runners.keys(), std::bind_front(&Tracker::review, this));
  std::ranges::for_each(inventory.revisions.keys(),
                        std::bind_front(&Tracker::on_revision_change, this));
  std::ranges::for_each(inventory.sets.keys(), std::bind_front(&Tracker::on_set_change, this));
}

bool Tracker::may_act_in(const k8s::Namespace& ns) const {
  return ready() && parts_.rivals.obstacle(ns).empty();
}

bool Tracker::is_in_charge_of(const Set& set) const {
  const Hearing* hearing = parts_.listeners.hearing(set.key);
  const bool has_answer = hearing != nullptr && !hearing->is_contested &&
                          (hearing->jobs.statistics() || !hearing->problem.empty());
  return may_act_in(set.key.ns) && (set.deleting || has_answer);
}

void Tracker::on_set_change(const ObjectKey& key) {
  if (!ready_) {
    return;
  }
  if (may_act_in(key.ns)) {
    parts_.lifecycle.on_pool_change(pool_id(key));
  }
  if (const SetPtr set = parts_.inventory.sets.find(key)) {
    parts_.connections.add(set->endpoint);
    SetNote& note = parts_.notes.sets[key];
    const SetPtr before = std::exchange(note.observed, set);
    const bool is_in_charge = is_in_charge_of(*set);
    pass_credentials_on(*set, note);
    if (before && before->hash != set->hash) {
      parts_.lifecycle.judge().forgive(pool_id(key));
      note.has_made_room = false;
      on_room_freed(note);
    }
    if (std::exchange(note.was_in_charge, is_in_charge) != is_in_charge || !before ||
        std::tie(before->uid, before->deleting, before->protects) !=
            std::tie(set->uid, set->deleting, set->protects)) {
      // Its runners may have been seen before it.
      std::set<ObjectKey> runners = note.members;
      for (const RevisionPtr& revision : parts_.inventory.revisions_of(*set)) {
        runners.merge(std::set(parts_.inventory.runners_of(*revision)));
      }
      std::ranges::for_each(runners, std::bind_front(&Tracker::review, this));
    }
  }
  set_changed.emit(key);
}

// The Secret that an older runner names may have been revoked.
void Tracker::pass_credentials_on(const Set& set, SetNote& note) {
  const Hearing* hearing = parts_.listeners.hearing(set.key);
  if (hearing == nullptr || !hearing->is_about(set)) {
    return;
  }
  parts_.connections.supersede(*set.endpoint, set.endpoint);
  if (std::exchange(note.proven_endpoint, set.endpoint->id) != set.endpoint->id) {
    for (const ObjectKey& runner : note.members) {
      parts_.connections.supersede(*find(runner)->endpoint, set.endpoint);
    }
  }
}

// Their marks still protect them, and GitHub's lists will tell when their jobs are over.
void Tracker::on_session_end(const ObjectKey& set) {
  if (const auto note = parts_.notes.sets.find(set); note != parts_.notes.sets.end()) {
    for (const ObjectKey& runner : note->second.members) {
      find(runner)->may_miss_job_end = true;
      review(runner);
    }
  }
}

void Tracker::on_revision_change(const ObjectKey& key) {
  if (!ready_) {
    return;
  }
  revision_changed.emit(key);
  const RevisionPtr revision = parts_.inventory.revisions.find(key);
  if (!revision) {
    revisions_seen_.erase(key);
    return;
  }
  const std::pair state(revision->uid, revision->deleting);
  if (std::exchange(revisions_seen_[key], state) != state) {
    std::ranges::for_each(parts_.inventory.runners_of(*revision),
                          std::bind_front(&Tracker::review, this));
  }
}

void Tracker::review(const ObjectKey& runner) {
  const RunnerPtr object = parts_.inventory.runners.find(runner);
  if (!ready_ || (!object && find(runner) == nullptr)) {
    return;
  }
  RunnerNote& note = parts_.notes.runners[runner];
  if (object) {
    place(*object, note);
  }
  if (note.start &&
      (object ? parts_.inventory.pod_of(*object) != nullptr : note.start->has_object)) {
    note.start = nullptr;
  }
  if (!may_act_in(runner.ns)) {
    parts_.lifecycle.let_go(runner);
    note.marks.reset();
  }
  parts_.lifecycle.observe(runner);
  describe(runner);
}

void Tracker::place(const Runner& runner, RunnerNote& note) {
  parts_.connections.add(runner.endpoint);
  note.endpoint = runner.endpoint;
  note.made_from = runner.made_from;
  if (note.start) {
    note.start->has_object = true;
  }
  const RevisionPtr revision = parts_.inventory.revision_of(runner);
  if (const SetPtr set = revision ? parts_.inventory.set_of(*revision) : nullptr;
      set && !note.set) {
    note.set = set->key;
    parts_.notes.sets[set->key].members.insert(runner.key);
  }
  if (revision) {
    note.revision = revision->key;
  }
}

void Tracker::describe(const ObjectKey& key) {
  RunnerNote* note = find(key);
  if (note == nullptr) {
    return;
  }
  const RunnerPtr runner = parts_.inventory.runners.find(key);
  const PodPtr pod = runner ? parts_.inventory.pod_of(*runner) : nullptr;
  const Standing& standing = parts_.lifecycle.standing(key);
  note->is_unregistered = note->is_unregistered || standing.may_release;
  if (note->dismissal.empty()) {
    note->dismissal = standing.useless;
  }
  const bool is_leaving =
      !note->dismissal.empty() || (runner && runner->deleting) || (pod && pod->deleting);
  const Member before =
      std::exchange(note->member, {.key = key,
                                   .created = runner ? runner->created : loop_.timestamp(),
                                   .stage = stage_of(runner.get(), pod.get(), standing),
                                   .runner_name = github::RunnerName(key.name.str()),
                                   .is_leaving = is_leaving,
                                   .has_stopped = pod ? pod->stopped : !note->start,
                                   .lacks_room = pod ? pod->lacks_room : note->lacks_room,
                                   .standing = standing});
  runner_changed.emit(key);
  if (note->revision) {
    revision_changed.emit(*note->revision);
  }
  if (!note->set) {
    return;
  }
  SetNote& set = parts_.notes.sets[*note->set];
  if (note->member.has_stopped && !before.has_stopped && before.stage >= Stage::started) {
    if (!note->job_is_over) {
      set.just_stopped[key.name] = loop_.now() + news_delay;
    }
    on_room_freed(set);
  }
  if (standing.is_registered && !before.standing.is_registered) {
    set.has_made_room = false;
  }
  set_changed.emit(*note->set);
}

// Those that were refused need not sit out their pause.
void Tracker::on_room_freed(SetNote& set) {
  if (std::exchange(set.refused_until, MonoTime::min()) > loop_.now()) {
    set.refusals.reset();
    for (const ObjectKey& runner : set.members) {
      runner_changed.emit(runner);
    }
  }
}

void Tracker::on_job(const Set& set, const JobMessage& job) {
  const ObjectKey key = runner_of(set, job);
  const bool is_over = job.type == JobMessage::Type::completed;
  if (!ready_ || job.runner.empty() || (!is_over && job.type != JobMessage::Type::started)) {
    return;
  }
  if (is_over) {
    parts_.notes.sets[set.key].just_stopped.erase(key.name);
  }
  RunnerNote* note = find(key);
  if (note == nullptr || note->set != set.key || note->job_is_over) {
    return;
  }
  note->known.job = {job.job,          job.request,     job.run, job.owner + '/' + job.repository,
                     job.workflow_ref, job.display_name};
  note->may_miss_job_end = false;
  // The lifecycle must see that it has had a job, even if only the end was heard of.
  review(key);
  if (is_over) {
    note->job_is_over = true;
    parts_.notes.finished.insert(job_on(key));
    review(key);
  }
}

bool Tracker::has_stored(const Set& set, const JobMessage& job) const {
  const RunnerNote* note = find(runner_of(set, job));
  return note == nullptr || !note->member.standing.is_busy ||
         (note->marks && note->marks->busy_since);
}

RunnerSnapshot Tracker::snapshot(const ObjectKey& runner) {
  RunnerSnapshot snapshot{.runner = parts_.inventory.runners.find(runner),
                          .standing = parts_.lifecycle.observe(runner)};
  if (snapshot.runner) {
    snapshot.pod = parts_.inventory.pod_of(*snapshot.runner);
    const RevisionPtr revision = parts_.inventory.revision_of(*snapshot.runner);
    snapshot.owner_is_deleted = revision && revision->deleting;
  }
  if (const RunnerNote* note = find(runner)) {
    const SetPtr set = note->set ? parts_.inventory.sets.find(*note->set) : nullptr;
    snapshot.is_starting = note->start != nullptr;
    snapshot.is_dismissed = !note->dismissal.empty();
    snapshot.owner_is_deleted |= set ? set->deleting : snapshot.is_starting;
    snapshot.is_unregistered = note->is_unregistered;
  }
  return snapshot;
}

std::vector<Member> Tracker::members_of(const Set& set) const {
  std::vector<Member> members;
  const Version version = version_of(set);
  if (const auto found = parts_.notes.sets.find(set.key); found != parts_.notes.sets.end()) {
    members.reserve(found->second.members.size());
    for (const ObjectKey& key : found->second.members) {
      const RunnerNote& note = parts_.notes.runners.at(key);
      members.push_back(note.member);
      members.back().is_current = note.made_from == version;
    }
  }
  return members;
}

Version Tracker::version_of(const Set& set) const {
  const Hearing* hearing = parts_.listeners.hearing(set.key);
  return {set.hash, hearing != nullptr && hearing->is_about(set) ? hearing->id : set.record.id};
}

void Tracker::order(const ObjectKey& runner, const Set& set, RevisionPtr parent) {
  parts_.notes.sets[set.key].members.insert(runner);
  parts_.notes.runners[runner] = {
      .set = set.key,
      .endpoint = set.endpoint,
      .made_from = parent->version_of_runners,
      .start = std::make_shared<Start>(Start{std::move(parent), loop_.now()}),
      .is_unregistered = true};
  describe(runner);
}

void Tracker::dismiss(const ObjectKey& runner, std::string reason) {
  if (RunnerNote* note = find(runner)) {
    note->dismissal = std::move(reason);
    describe(runner);
  }
}

void Tracker::forget(const ObjectKey& runner) {
  const auto note = parts_.notes.runners.extract(runner);
  parts_.notes.finished.erase(job_on(runner));
  if (const auto set = note ? note.mapped().set : std::nullopt) {
    parts_.notes.sets[*set].members.erase(runner);
    set_changed.emit(*set);
  }
}

RunnerNote* Tracker::find(const ObjectKey& runner) const {
  const auto note = parts_.notes.runners.find(runner);
  return note != parts_.notes.runners.end() ? &note->second : nullptr;
}

}  // namespace autoscaler::runners::scale_set

#include "runners/gitlab_runner/controllers/pool_controller.h"

#include "common/log.h"
#include "k8s/patches.h"
#include "runners/gitlab_runner/codec.h"
#include "runners/gitlab_runner/controllers/bindings.h"
#include "runners/gitlab_runner/controllers/secret_writer.h"
#include "runners/gitlab_runner/controllers/workloads.h"
#include "runners/gitlab_runner/render/workload.h"
#include "runners/gitlab_runner/reports.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// A step may wait long for a pool's own GitLab, and must not make another pool wait.
constexpr std::size_t max_concurrent_steps = 1'000;
constexpr Duration refusal_interval = 10s;

// Says what failed, and leaves only those errors that a retry may mend.
k8s::ApiResult<> report(Turn& turn, Reason reason, std::string_view action, k8s::ApiResult<> done) {
  if (done || (done.error().conflict() && !done.error().already_exists)) {
    return done;
  }
  turn.report(reason, fmt::format("cannot {}: {}", action, done.error().message));
  return done.error().is_refusal() || done.error().already_exists ? Ok{} : std::move(done);
}

}  // namespace

PoolController::PoolController(Parts parts, Notes& notes)
    : parts_(parts), notes_(notes), registrar_(parts) {
  for (const PoolKind* each : pool_kinds) {
    const k8s::Kind kind = each->resource.kind;
    controllers_
        .try_emplace(kind, parts.loop,
                     k8s::Controller::Options{"look after a GitLab pool", max_concurrent_steps},
                     std::bind_front(&PoolController::step, this, kind))
        .first->second
        .gated_by(parts.gate, [this, kind](const k8s::ObjectKey& key) { forget({kind, key}); })
        .requeues_each_term([this, kind] { return parts_.inventory.store(kind).keys(); });
  }
  parts.inventory.changed.subscribe(std::bind_front(&PoolController::add, this));
  parts.inventory.jobs_changed.subscribe([this](const k8s::Namespace& ns) {
    for (const auto& [pool, note] : notes_) {
      if (note.awaited_jobs.contains(ns)) {
        add(pool);
      }
    }
  });
  parts.gate.changed.subscribe([this] { ready_ = ready(); });
  parts.gate.run_while_open([this] { return begin_term(); });
}

// A watch may not have brought what the last controller made, so every term starts from new lists.
Task<> PoolController::begin_term() {
  Inventory& inventory = parts_.inventory;
  co_await parts_.manager.ready().wait();
  co_await k8s::list_anew(inventory.other_stores());
  co_await k8s::list_anew(inventory.pool_stores());
  ready_ = true;
  const std::vector<PoolPtr> pools = inventory.pools();
  for (const PoolPtr& pool : pools) {
    add(pool->id());
  }
  log::info("managing GitLab's pools", {{"pools", std::to_string(pools.size())}});
}

bool PoolController::idle() const {
  return registrar_.idle() && std::ranges::none_of(notes_, [this](const auto& each) {
           const PoolPtr pool = parts_.inventory.find(each.first);
           return each.second.is_ahead_of_secret && pool && !pool->deleting;
         });
}

Task<> PoolController::wind_down() {
  std::vector<TaskHandle> undoing;
  for (auto& [pool, note] : notes_) {
    if (!note.unstored.empty()) {
      undoing.push_back(
          parts_.loop.start(registrar_.undo(std::exchange(note.unstored, {}), note.route)));
    }
  }
  for (const TaskHandle& each : undoing) {
    co_await each.join();
  }
}

void PoolController::forget(const PoolId& pool) {
  if (auto note = notes_.extract(pool); note && !note.mapped().unstored.empty()) {
    parts_.loop.spawn(registrar_.undo(std::move(note.mapped().unstored), note.mapped().route));
  }
  parts_.inventory.forget(pool);
}

Task<k8s::StepResult> PoolController::step(k8s::Kind kind, k8s::ObjectKey key) {
  const PoolId id{kind, key};
  const PoolPtr pool = parts_.inventory.find(id);
  if (const auto old = notes_.find(id);
      old != notes_.end() &&
      (!pool || old->second.uid != pool->uid || old->second.term != parts_.gate.term())) {
    forget(id);
  }
  if (!pool || !ready()) {
    co_return k8s::Done{};
  }
  auto* store = &parts_.inventory.store(kind);
  if (!pool->has_finalizer(pool->kind->finalizer)) {
    if (pool->deleting) {
      co_return k8s::Done{};
    }
    co_return k8s::result_of(
        co_await parts_.writer.patch(store, key, add_finalizers(*pool, {pool->kind->finalizer})));
  }

  Note& note = notes_.try_emplace(id, Note{pool->uid, parts_.gate.term()}).first->second;
  auto draft = co_await read_draft(&parts_.manager.kubernetes(), &parts_.settings, pool,
                                   parts_.loop.timestamp());
  if (!draft) {
    note.problems = {{Reason::config_secret_failed, draft.error().message}};
    parts_.events.tell_problems(*pool, note);
    co_return draft.error();
  }
  Turn turn = begin_turn(std::move(*draft), note);
  k8s::ApiResult<> done = Ok{};
  if (!pool->deleting) {
    done = co_await serve(&turn);
  } else if (const auto is_apart = co_await take_apart(&turn); !is_apart) {
    done = report(turn, Reason::deletion_waits, "take it apart", is_apart.error());
  } else if (*is_apart) {
    const PoolPtr latest = store->find(key);
    co_return latest && latest->uid == pool->uid
        ? k8s::result_of(co_await parts_.writer.patch(
              store, key, remove_finalizers(*latest, {pool->kind->finalizer})))
        : k8s::Done{};
  }
  // A conflict is retried at once, so it is no news.
  if (done || !done.error().conflict()) {
    auto written = co_await finish(&turn);
    done = done ? std::move(written) : done;
  }
  co_return done ? k8s::requeue_at(parts_.loop, turn.next) : done.error();
}

Turn PoolController::begin_turn(Draft draft, Note& note) const {
  if (note.records && (note.is_ahead_of_secret || !draft.stored)) {
    draft.records = retire_strays(*note.records, draft.records, parts_.loop.timestamp());
  }
  draft.records.authorities = draft.inputs.authorities.value_or(draft.records.authorities);
  note.route = draft.route() ? draft.route() : note.route;
  note.awaited_jobs.clear();
  note.waits.clear();
  return {std::move(draft), &note, parts_.loop.now() + parts_.period()};
}

k8s::Writer::Written PoolController::serve(Turn* turn) {
  const Pool& pool = turn->pool();
  Draft& draft = turn->draft;
  if (!pool.fault.empty() || !draft.damage.empty()) {
    draft.inputs.problems = {pool.fault.empty()
                                 ? Problem{Reason::config_secret_failed, draft.damage}
                                 : Problem{Reason::config_render_failed, pool.fault}};
    co_return Ok{};
  }
  // Nothing can be made there, and Kubernetes is about to delete the pool.
  if (parts_.manager.terminating().has(pool.key.ns)) {
    turn->note->records = draft.records;
    co_return Ok{};
  }
  draft.records = settle(std::move(draft.records), pool, draft.inputs, parts_.loop.timestamp());
  const auto granted = report(*turn, Reason::rbac_failed, "give its manager its rights",
                              co_await grant_rights(parts_, turn));
  if (!granted && granted.error().conflict()) {
    co_return granted;
  }
  // First, so that a slow GitLab does not hold up a changed config.
  auto stored = co_await store_records(parts_, turn);
  if (stored) {
    stored = co_await registrar_.serve(turn);
  }
  if (!stored) {
    co_return report(*turn, Reason::config_secret_failed,
                     "write the Secret " + pool.child().name.str(), stored);
  }
  const auto pruned = report(*turn, Reason::rbac_failed, "take a right from its manager",
                             co_await prune_rights(parts_, turn));
  const auto running =
      report(*turn, Reason::deployment_failed, "write the Deployment " + pool.child().name.str(),
             co_await run_manager(parts_, turn));
  if (!granted) {
    co_return granted;
  }
  co_return pruned ? running : pruned;
}

// In the order in which each part needs the next: the manager finishes its jobs under its runners'
// tokens and its rights.
Task<k8s::ApiResult<bool>> PoolController::take_apart(Turn* turn) {
  const PoolPtr pool = turn->draft.pool;
  Draft& draft = turn->draft;
  Note& note = *turn->note;
  draft.inputs.problems.clear();
  // With --cascade=orphan, all of it is to go on running.
  if (pool->has_finalizer(k8s::orphan_finalizer) ||
      (draft.stored && draft.damage.empty() && !draft.stored->owner)) {
    co_return true;
  }
  registrar_.warn_of_intents(*turn);
  // Its Secret may be deleted first, and then cannot be made again.
  draft.records = retire_all(std::move(draft.records), parts_.loop.timestamp());
  note.records = draft.records;
  note.is_ahead_of_secret = true;
  if (const auto stopped = co_await stop_manager(parts_, pool); !stopped) {
    co_return stopped.error();
  }
  if (const auto managers = parts_.inventory.managers_of(*pool); !managers.empty()) {
    constexpr std::chrono::seconds usual_time = 3s;
    if (const Timestamp due = pool->deleted.value_or(pool->created) + usual_time;
        parts_.loop.timestamp() < due) {
      turn->wake_by(parts_.loop, due);
    } else {
      turn->report(
          Reason::deletion_waits,
          fmt::format("its deletion waits for the manager {} to finish its jobs, for at most {}",
                      managers.front().key.name.str(), format_age(grace_period_of(*pool))));
    }
    co_return false;
  }
  if (const auto withdrawn = co_await withdraw_rights(parts_, pool); !withdrawn) {
    co_return withdrawn.error();
  }
  co_await registrar_.remove_retired(turn);
  note.records = draft.records;
  if (!draft.records.retired.empty()) {
    co_return false;
  }
  note.unstored.clear();
  co_return true;
}

k8s::Writer::Written PoolController::finish(Turn* turn) {
  const Pool& pool = turn->pool();
  Note& note = *turn->note;
  const Loop& loop = parts_.loop;
  note.problems = turn->draft.inputs.problems;
  if (std::ranges::any_of(note.problems, &Problem::bars_readiness)) {
    turn->wake_by(loop.now() + refusal_interval);
  } else if (std::string trouble = manager_trouble(parts_.inventory, pool, loop.timestamp());
             !trouble.empty()) {
    note.problems.push_back({Reason::manager_not_running, std::move(trouble)});
  }
  parts_.events.tell_problems(pool, note);
  const int jobs = static_cast<int>(parts_.inventory.jobs_of(pool).size());
  note.history.record({jobs, jobs}, loop.now());

  const Status status = status_for(turn->draft, note.problems, loop.timestamp());
  if (pool.deleting || status == pool.status) {
    co_return Ok{};
  }
  auto written = co_await parts_.writer.patch(&parts_.inventory.store(pool.id().kind), pool.key,
                                              status_patch(pool, status), k8s::Part::status);
  co_return !written && written.error().not_found() ? Ok{} : written;
}

}  // namespace autoscaler::runners::gitlab_runner

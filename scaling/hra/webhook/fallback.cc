#include "scaling/hra/webhook/fallback.h"

#include "common/log.h"
#include "github/actions/jobs.h"
#include "k8s/patches.h"
#include "scaling/hra/rules/waiting.h"

namespace autoscaler::scaling::hra {
namespace {

using github::Urgency;

constexpr Duration longest_interval = 5s;
// Each costs a call to GitHub, and one large pool must not hold up the others.
constexpr int max_new_jobs_in_a_pass = 100;

// A running job's own pod may be in trouble, so jobs are matched to pods by name.
bool has_free_pod(const PoolState& pool, const std::vector<RunnerState>& pods, Timestamp now) {
  std::set<std::string> busy;
  int unnamed = 0;
  for (const Ledger::Entry& entry : pool.ledger.entries) {
    if (!entry.job || entry.job->state != JobState::running || !entry.reservation.live_at(now)) {
      continue;
    }
    if (entry.job->runner.empty() || pool.target->names_its_runners) {
      ++unnamed;
    } else {
      busy.insert(entry.job->runner.str());
    }
  }
  return unnamed < std::ranges::count_if(
                       pods,
                       [&](const RunnerState& pod) {
                         return !pod.stopped && pod.trouble.empty() &&
                                !busy.contains(pod.name.str());
                       });
}

}  // namespace

Fallback::Fallback(Manager& manager, Parts parts) : manager_(manager), parts_(parts) {
  parts.pools.changed.subscribe(std::bind_front(&Fallback::on_pool_change, this));
  manager.leader_gate().run_while_open([this] { return run(); });
}

void Fallback::on_pool_change(const k8s::ObjectKey& key) {
  const PoolState* state = parts_.pools.find(key);
  const Timestamp now = manager_.loop().timestamp();
  const int waiting = state != nullptr ? count_jobs(state->ledger, now).waiting : 0;
  if (waiting > 0 || (state != nullptr && state->hra->is_stalled())) {
    shortfalls_[key].take(waiting, now);
  } else {
    shortfalls_.erase(key);
  }
}

Task<> Fallback::run() {
  while (true) {
    co_await manager_.loop().sleep(std::min(longest_interval, manager_.settings().sync_period));
    std::erase_if(jobs_, [this](const auto& each) {
      return !parts_.pools.held_in(each.first.first, each.first.second);
    });
    for (auto next = shortfalls_.begin(); next != shortfalls_.end();) {
      const k8s::ObjectKey key = next->first;
      co_await review(key);
      next = shortfalls_.upper_bound(key);
    }
  }
}

Task<> Fallback::review(k8s::ObjectKey key) {
  const PoolState* state = parts_.pools.find(key);
  const Timestamp now = manager_.loop().timestamp();
  const Duration patience =
      state->tuning.fallback_after.value_or(manager_.settings().fallback_after);
  const bool is_stalled = state->hra->is_stalled();
  if (!is_stalled && shortfalls_.at(key).due(patience).value_or(Timestamp::max()) > now) {
    co_return;
  }
  if (patience <= 0s || parts_.webhook == nullptr || parts_.scaling_gate.rival_is_running() ||
      !state->drives_target || !state->pool || state->pool->scope_forbidden ||
      !has_taker(key, false)) {
    co_return co_await mark(key, false);
  }
  const auto pods = co_await parts_.cluster.targets().list_pods(state->hra->target);
  if (state = parts_.pools.find(key);
      state == nullptr || !state->target || (!pods && !pods.error().forbidden())) {
    co_return;
  }
  if (!pods) {
    co_return co_await mark(key, false);
  }
  // Where a pod is free, the jobs wait for something that another pool's would not cure.
  if (has_free_pod(*state, *pods, now)) {
    shortfalls_[key] = {};
    on_pool_change(key);
    co_return co_await mark(key, false);
  }
  co_await move_jobs(key);
}

// Whether any other pool accepts overflow, whatever its labels.
bool Fallback::has_taker(const k8s::ObjectKey& key, bool with_room) const {
  return std::ranges::any_of(parts_.pools.all(), [&](const auto& each) {
    const PoolPtr& pool = each.second.pool;
    return pool && pool->accepts_overflow && pool->key != key &&
           (!with_room || has_room_for(each.second, key));
  });
}

// A budget that holds the taker back is no bar if the giver frees places in it.
bool Fallback::has_room_for(const PoolState& taker, const k8s::ObjectKey& giver) const {
  const k8s::ObjectName bar = stored_ceiling(taker.hra->annotations).value_or(Ceiling()).budget;
  const auto shared = manager_.budgets().budgets_of(id_of(giver)).budgets;
  return taker.pool &&
         count_jobs(taker.ledger, manager_.loop().timestamp()).total() < taker.pool->max_replicas &&
         (bar.empty() || std::ranges::count(shared, bar, &k8s::ObjectKey::name) > 0);
}

Task<> Fallback::move_jobs(k8s::ObjectKey key) {
  std::vector<github::JobId> line;
  for (const Ledger::Entry* entry :
       line_of(parts_.pools.find(key)->ledger, manager_.loop().timestamp())) {
    if (entry->job) {
      line.push_back(entry->job->id);
    }
  }
  int asked = 0;
  bool has_room = has_taker(key, true);
  for (const github::JobId id : line) {
    if (!has_room) {
      co_return;
    }
    if (!jobs_.contains({key, id})) {
      const auto known = ++asked <= max_new_jobs_in_a_pass ? co_await learn(key, id) : std::nullopt;
      if (!known) {
        co_return;
      }
      jobs_.emplace(std::pair(key, id), *known);
    }
    if (const KnownJob known = jobs_.at({key, id}); known.is_queued && co_await move(key, known)) {
      co_await mark(key, true);
      has_room = has_taker(key, true);
    }
  }
}

// No ledger has a job's labels. Nothing means that GitHub may yet tell them.
Task<std::optional<Fallback::KnownJob>> Fallback::learn(k8s::ObjectKey key, github::JobId id) {
  const auto held = parts_.pools.held_in(key, id);
  const PoolPtr pool = held ? held->state->pool : nullptr;
  if (!pool) {
    co_return KnownJob{.is_queued = false};
  }
  KnownJob guess{held->state->job_of(*held->entry, manager_.settings().enterprise), true};
  guess.job.labels = pool->labels;
  guess.is_queued = pool->may_serve(guess.job) &&
                    github::is_valid_name(guess.job.repository.owner.str()) &&
                    github::is_valid_name(guess.job.repository.name.str());
  const auto account = co_await manager_.accounts().await(pool->credentials);
  if (!guess.is_queued || !account || *account == nullptr) {
    co_return guess;
  }
  github::Client* client = &(*account)->client;
  const auto job = co_await github::with_visibility(client, guess.job);
  const auto event = job ? co_await fetch_job(client, *job, Urgency::replay) : job.error();
  if (event) {
    co_return KnownJob{event->job, false, event->action == github::JobAction::queued};
  }
  const bool is_refused = event.error().status / 100 == 4 && !event.error().rate_limited;
  co_return is_refused ? std::optional(guess) : std::nullopt;
}

Task<bool> Fallback::move(k8s::ObjectKey key, KnownJob known) {
  const github::Job& job = known.job;
  const PoolState* state = parts_.pools.find(key);
  if (state == nullptr || !state->pool) {
    co_return false;
  }
  for (const Routing& next :
       co_await parts_.webhook->router.find_overflow(job, state->pool, Urgency::replay)) {
    const k8s::ObjectKey& taker = next.route.winner->key;
    const auto held = parts_.pools.find_held(job);
    if (!held || held->state->hra->key != key || held->record->state == JobState::running) {
      co_return false;
    }
    // A tenant could forge jobs, and stall its pool to have them fill another's.
    const bool is_trusted =
        !known.is_hearsay || taker.ns == key.ns || !manager_.settings().tenancy.is_enforced();
    const PoolState* there = parts_.pools.find(taker);
    if (next.guessed || !is_trusted || there == nullptr ||
        !parts_.webhook->ledger.problem(taker).empty() || !has_room_for(*there, key)) {
      continue;
    }
    Change change = move_of(*held->entry, Change::Kind::reserve);
    change.needs_room = change.may_give_up = true;
    if (const auto effect = co_await parts_.webhook->ledger.submit(taker, change).get();
        effect && adds_job(*effect)) {
      ++parts_.webhook->stats.overflows;
      parts_.webhook->ledger.journal().corrected(
          "moved", job.display_name(), taker,
          fmt::format("{} could give it no pod in time", key.str()));
      co_return true;
    }
  }
  co_return false;
}

Task<> Fallback::mark(k8s::ObjectKey key, bool is_stalled) {
  auto& hras = parts_.cluster.hras();
  // The write that withdraws a moved job is often under way.
  for (int tries = 0; tries < 3; ++tries) {
    co_await hras.wait_for_turn(key);
    const auto hra = hras.find(key);
    if (!hra || hra->is_stalled() == is_stalled) {
      co_return;
    }
    const std::string since = is_stalled ? format_timestamp(manager_.loop().timestamp()) : "";
    const auto written = co_await manager_.leader_gate().patch(
        &hras, key, k8s::annotation_patch(hra->version, {stalled_annotation, since}));
    if (written) {
      log::info(is_stalled ? "falling back" : "no longer falling back", {{"pool", key.str()}});
    } else if (!written.error().conflict()) {
      log::warn("cannot mark a pool as stalled, or unmark it",
                {{"pool", key.str()}, {"cause", written.error().message}});
      co_return;
    }
  }
}

}  // namespace autoscaler::scaling::hra

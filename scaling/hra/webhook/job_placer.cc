#include "scaling/hra/webhook/job_placer.h"

#include "github/actions/jobs.h"

namespace autoscaler::scaling::hra {
namespace {

using github::Urgency;

// The objects of one `kubectl apply` come within this, and share a pass.
constexpr Duration gathering = 250ms;
// No event tells that a runner group has become visible to a repository.
constexpr Duration quiet_interval = 1min;

}  // namespace

JobPlacer::JobPlacer(Loop& loop, Parts parts) : loop_(loop), parts_(parts), woken_(loop) {
  parts.pools.abandons_jobs.subscribe(std::bind_front(&JobPlacer::take_in, this));
  parts.pools.changed.subscribe([this](const k8s::ObjectKey&) {
    const std::uint64_t generation = parts_.pools.index().generation();
    if (std::exchange(generation_, generation) != generation) {
      woken_.set();
    }
  });
  loop.spawn(run());
}

// A job that runs is left to its runner.
void JobPlacer::take_in(const PoolState& state) {
  for (const Ledger::Entry* entry : line_of(state.ledger, loop_.timestamp())) {
    if (!entry->job) {
      continue;
    }
    github::Job job = state.job_of(*entry, parts_.settings.enterprise);
    if (!github::is_valid_name(job.repository.owner.str()) ||
        !github::is_valid_name(job.repository.name.str()) ||
        (state.pool ? !state.pool->may_serve(job) : parts_.settings.tenancy.is_enforced())) {
      continue;
    }
    if (state.pool) {
      job.labels = state.pool->labels;
    }
    parts_.ledger.journal().corrected("unplaced", job.display_name(), state.hra->key,
                                      "this pool can serve it no longer, so it waits for another");
    parts_.unplaced.add_abandoned(
        {.job = std::move(job),
         .queued_at = std::min(entry->job->queued_at, loop_.timestamp()),
         .origin = UnplacedJob::Origin{state.hra->key, state.hra->credentials},
         .is_hearsay = true});
    woken_.set();
  }
}

Task<> JobPlacer::run() {
  co_await parts_.pools.ready().wait();
  while (true) {
    co_await woken_.wait_until(loop_.now() + quiet_interval);
    co_await loop_.sleep(gathering);
    woken_ = Latch(loop_);
    parts_.unplaced.expire(loop_.timestamp());
    Failures failures;
    for (const github::JobId job : parts_.unplaced.oldest_first()) {
      co_await consider(job, &failures);
    }
    co_await confirm_the_overdue(&failures);
  }
}

// They are about to be counted, and another replica may have heard that another cluster took them.
Task<> JobPlacer::confirm_the_overdue(Failures* failures) {
  constexpr std::size_t max_in_a_pass = 10;
  const Timestamp now = loop_.timestamp();
  std::vector<github::JobId> due;
  for (const UnplacedJob* job : parts_.unplaced.self_hosted()) {
    if (due.size() < max_in_a_pass &&
        now + 2 * quiet_interval >=
            job->confirmed.value_or(job->queued_at) + UnmatchedJob::patience) {
      due.push_back(job->job.id);
    }
  }
  for (const github::JobId id : due) {
    if (UnplacedJob* job = parts_.unplaced.find(id)) {
      job->confirmed = now;
      co_await ask_github(id, std::nullopt, failures);
    }
  }
}

// The job may start or finish during any of these waits.
Task<> JobPlacer::consider(github::JobId id, Failures* failures) {
  UnplacedJobs& unplaced = parts_.unplaced;
  const UnplacedJob* job = unplaced.find(id);
  const bool needs_labels = job != nullptr && job->is_hearsay && job->origin;
  if (needs_labels) {
    co_await ask_github(id, job->origin->credentials, failures);
    job = unplaced.find(id);
  }
  if (job == nullptr || !parts_.pools.index().has_match(job->job)) {
    co_return;
  }
  const PoolPtr winner = (co_await parts_.router.find(job->job, Urgency::replay)).route.winner;
  // Another replica may have heard that it has started. And the old pool's Secret may be gone.
  if (job = unplaced.find(id); winner && job != nullptr && (!needs_labels || job->is_hearsay)) {
    co_await ask_github(id, winner->credentials, failures);
  }
  if (job = unplaced.find(id); job != nullptr && may_go_to(*job, winner)) {
    // Not awaited, so that the jobs for one pool share their writes.
    loop_.spawn(place(*job, winner));
  }
}

Task<> JobPlacer::ask_github(github::JobId id, std::optional<k8s::ObjectKey> credentials,
                             Failures* failures) {
  const auto account = co_await parts_.accounts.await(credentials);
  FailureLimit& limit = (*failures)[credentials];
  UnplacedJob* known = parts_.unplaced.find(id);
  if (known == nullptr || known->hidden_from.contains(credentials) || limit.reached() || !account ||
      *account == nullptr) {
    co_return;
  }
  github::Client* client = &(*account)->client;
  github::ApiResult<github::Job> job = known->job;
  if (known->is_hearsay) {
    job = co_await github::with_visibility(client, known->job);
  }
  const auto event = job ? co_await fetch_job(client, *job, Urgency::replay) : job.error();
  if (known = parts_.unplaced.find(id); known == nullptr) {
    co_return;
  }
  if (!event) {
    limit.count(event.error());
    if (event.error().out_of_reach()) {
      known->hidden_from.insert(credentials);
    }
  } else if (event->action == github::JobAction::queued) {
    known->job = event->job;
    known->is_hearsay = false;
  } else {
    parts_.unplaced.remove(id);
  }
}

// A tenant could forge jobs, and delete its pool to have them fill another's.
bool JobPlacer::stays_in_its_namespace(const UnplacedJob& job) const {
  return job.is_hearsay && parts_.settings.tenancy.is_enforced();
}

bool JobPlacer::may_go_to(const UnplacedJob& job, const PoolPtr& pool) const {
  return pool && (!job.is_hearsay || !job.job.labels.empty()) &&
         (!stays_in_its_namespace(job) || (job.origin && pool->key.ns == job.origin->pool.ns));
}

Task<> JobPlacer::place(UnplacedJob job, PoolPtr winner) {
  std::optional<k8s::ObjectKey> holder;
  if (stays_in_its_namespace(job)) {
    // The dispatcher might let it overflow.
    const Change change{
        .job = job.job.id, .name = job.job.display_name(), .queued_at = job.queued_at};
    co_await parts_.ledger.submit(winner->key, change).get();
    if (parts_.pools.knows(winner->key, job.job.id)) {
      holder = winner->key;
      parts_.unplaced.remove(job.job.id);
      parts_.ledger.journal().corrected("moved", change.name, winner->key,
                                        "it has the labels of the pool that held the job");
    }
  } else if (const Decision decision = co_await parts_.dispatcher.dispatch(
                 github::DeliveryId("unplaced"), {.action = github::JobAction::queued,
                                                  .action_name = "queued",
                                                  .job = job.job,
                                                  .queued_at = job.queued_at});
             decision.outcome != Outcome::unavailable) {
    holder = decision.pool;
  }
  if (job.origin && holder && holder != job.origin->pool &&
      parts_.pools.held_in(job.origin->pool, job.job.id)) {
    parts_.ledger.submit(job.origin->pool, {.kind = Change::Kind::give_up, .job = job.job.id});
  }
}

}  // namespace autoscaler::scaling::hra

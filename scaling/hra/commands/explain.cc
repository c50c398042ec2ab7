#include "scaling/hra/commands/explain.h"

#include "common/async/blocking.h"
#include "scaling/hra/rules/waiting.h"

namespace autoscaler::scaling::hra {
namespace {

class Explainer {
 public:
  Explainer(Loop& loop, const Settings& settings, const Cluster& cluster, const Pools& pools,
            JobRouter& router, Explanation& explanation)
      : loop_(loop),
        settings_(settings),
        cluster_(cluster),
        pools_(pools),
        router_(router),
        out_(explanation),
        job_(explanation.job) {}

  void explain() {
    if (out_.has_labels) {
      route();
    }
    list_the_rest();
    if (job_.id.value() > 0) {
      trace();
    }
  }

 private:
  void route() {
    Routing routing = block_on(loop_, router_.find(job_));
    std::vector<PoolPtr> all;
    for (const auto& [key, state] : pools_.all()) {
      if (state.pool) {
        all.push_back(state.pool);
      }
    }
    const auto matches = pools_.index().matching(job_);
    const auto answers = block_on(loop_, router_.survey(matches, job_.repository));
    for (const Verdict& verdict : judge_pools(job_, all, answers.visibility)) {
      out_.candidates.push_back({id_of(verdict.pool->key), verdict.is_candidate, verdict.reason,
                                 missing_labels(*verdict.pool, job_)});
    }
    if (std::ranges::any_of(matches, [&](const PoolPtr& pool) {
          return pool->has_group() && pool->closed_because.empty() &&
                 !answers.visibility.answers.contains(pool->credentials);
        })) {
      out_.notes.emplace_back(
          "there are no GitHub credentials, so every runner group counts as visible");
    }
    out_.reason = routing.route.reason;
    if (const PoolPtr winner = routing.route.winner; winner && !find_held()) {
      place(winner);
    }
    for (const PoolPtr& pool : all) {
      consider_without_webhooks(pool);
    }
  }

  // GitHub gives a job to any runner that fits, whether or not its pool heard of the job.
  void consider_without_webhooks(const PoolPtr& pool) {
    const PoolState* state = pools_.find(pool->key);
    if (state == nullptr || !state->drives_target || !pool->may_serve(job_) ||
        !pool->has_all(job_.labels)) {
      return;
    }
    const auto hra = state->hra;
    if (hra->job_trigger || hra->deleting || hra->is_cordoned() ||
        (hra->metrics.empty() && hra->minimum_at(state->zone, loop_.timestamp()) == 0)) {
      return;
    }
    auto open = std::make_shared<Pool>(*pool);
    open->closed_because.clear();
    if (!group_admits(*open, job_,
                      block_on(loop_, router_.survey({open}, job_.repository)).visibility)) {
      return;
    }
    Explanation::Candidate& taker = candidate(pool->key);
    taker.can_take = true;
    taker.reason = hra->metrics.empty() ? "it has every label, and keeps a fixed number of runners"
                                        : "it has every label, and grows by polling GitHub";
    if (!out_.chosen) {
      out_.chosen = taker.pool;
      out_.reason = taker.reason;
      takes_no_deliveries_ = true;
    }
  }

  // What the pool's ledger would make of one more job. No job has the id 0.
  Effect effect_in(const k8s::ObjectKey& pool, bool needs_room) const {
    const PoolState* state = pools_.find(pool);
    if (state == nullptr) {
      return Effect::full;
    }
    const Change change{.name = job_.display_name(), .needs_room = needs_room};
    return update_ledger(state->ledger, {&change, 1}, policy_of(*state), loop_.timestamp())
        .effects.front();
  }

  void place(const PoolPtr& winner) {
    out_.chosen = id_of(winner->key);
    if (winner->is_stalled || effect_in(winner->key, true) == Effect::full) {
      for (const Routing& next :
           block_on(loop_, router_.find_overflow(job_, winner, github::Urgency::routing))) {
        if (adds_job(effect_in(next.route.winner->key, true))) {
          out_.chosen = id_of(next.route.winner->key);
          out_.reason = next.route.reason;
          candidate(winner->key).reason +=
              winner->is_stalled ? "; but it gets no pods" : "; but it is full";
          candidate(out_.chosen->key).reason = out_.reason;
          break;
        }
      }
    }
    if (const PoolState* state = pools_.find(out_.chosen->key);
        state != nullptr && effect_in(out_.chosen->key, false) != Effect::reserved) {
      out_.notes.push_back("a new job would wait in the pool's backlog: " +
                           backlog_cause(policy_of(*state)));
    }
  }

  // The pools that routing did not judge.
  void list_the_rest() {
    for (const auto& [key, state] : pools_.all()) {
      if (!state.pool) {
        out_.candidates.push_back(
            {.pool = id_of(key), .reason = join(state.reported_problems, "; ")});
      } else if (!out_.has_labels) {
        out_.candidates.push_back({.pool = id_of(key), .reason = "the job's labels are not known"});
      }
    }
    const auto is_unusable = [this](const auto& item) {
      const PoolPtr& pool = item.second.pool;
      return !pool ||
             (pool->scope_forbidden && pool->is_in_scope(job_) && pool->has_all(job_.labels));
    };
    if (const auto unusable = std::ranges::find_if(pools_.all(), is_unusable);
        !out_.chosen && unusable != pools_.all().end()) {
      out_.reason += fmt::format("; but {} might, if it were usable", unusable->first.str());
    }
    if (pools_.all().empty()) {
      out_.notes.emplace_back("there is no HorizontalRunnerAutoscaler at all");
    }
    for (const k8s::ObjectStore* store : cluster_.stores()) {
      if (store->unavailable()) {
        out_.notes.push_back(store->problem());
      }
    }
  }

  // A pool that is broken or refused still shows what it holds, but one of another scope does not.
  std::optional<Pools::Held> find_held() const {
    if (!pools_.copies(job_).empty()) {
      return pools_.find_held(job_);
    }
    const auto held = pools_.find_held(job_.id);
    return held && (!held->state->pool || held->state->pool->is_in_scope(job_)) ? held
                                                                                : std::nullopt;
  }

  // What the ledgers know of this very job.
  void trace() {
    const auto held = find_held();
    if (!held) {
      if (const auto copies = pools_.copies(job_); !copies.empty()) {
        out_.notes.push_back(copies.front().pool.str() + " remembers that the job has finished");
      } else if (settings_.dry_run) {
        out_.notes.emplace_back(
            "a dry run keeps its jobs in memory, so look for this one on its /status");
      } else if (takes_no_deliveries_ && !out_.from_manifests) {
        if (const PoolState* state = pools_.find(out_.chosen->key)) {
          look_at_pods(TargetRef(state->hra->target), 1);
        }
      } else if (out_.chosen && !out_.from_manifests) {
        out_.notes.emplace_back(
            "no pool holds this job. If it is queued, its delivery was lost, came before the pool, "
            "or its reservation "
            "has expired; redeliver it in GitHub");
      }
      return;
    }
    const auto hra = held->state->hra;
    const auto target = cluster_.target_of(*hra);
    const Wait wait = wait_of(held->state->ledger, *held->entry, policy_of(*held->state),
                              target ? target->replicas.value_or(1) : 0, loop_.timestamp());
    out_.held = {.pool = id_of(hra->key),
                 .state = held->record->state,
                 .runner = held->record->runner,
                 .queued_at = held->record->queued_at,
                 .expires = held->entry->reservation.expiration_time.value_or(Timestamp()),
                 .position = wait.position,
                 .line = wait.line,
                 .waits_for = wait.reason};
    out_.chosen = id_of(hra->key);
    out_.reason = "it holds the job's reservation";
    Explanation::Candidate& holder = candidate(hra->key);
    holder.reason =
        out_.has_labels ? fmt::format("{}; {}", out_.reason, holder.reason) : out_.reason;
    for (const std::string& problem : held->state->reported_problems) {
      out_.hints.push_back("the pool needs attention: " + problem);
    }
    if (wait.for_runner) {
      look_at_pods(hra->target, count_jobs(held->state->ledger, loop_.timestamp()).running +
                                    static_cast<int>(wait.position));
    } else if (held->record->state == JobState::placed) {
      out_.notes.emplace_back(
          "if this lasts, nothing is turning reservations into replicas; see `kubectl describe "
          "hra` and `doctor`");
    }
  }

  // With `needed` pods, the job would have one.
  void look_at_pods(const TargetRef& target, int needed) {
    const auto pods = block_on(loop_, cluster_.targets().list_pods(target));
    if (!pods) {
      out_.notes.push_back("its pods cannot be read: " + pods.error().message);
      return;
    }
    std::map<std::string, std::vector<k8s::ObjectName>> by_trouble;
    for (const RunnerState& pod : *pods) {
      by_trouble[pod.stopped ? "its runner has exited" : pod.trouble].push_back(pod.name);
    }
    if (pods->empty()) {
      out_.hints.push_back(
          settings_.runs(arc::runners_controller)
              ? fmt::format("the pool has no pods; `kubectl describe {} {}` says why",
                            to_lower(target.kind.str()), target.key.name.str())
              : "the pool has no pods; check that ARC's manager runs, or that the service has the "
                "runners controller");
    } else if (std::ssize(*pods) < needed) {
      out_.hints.push_back(fmt::format(
          "the pool has only {} of the {} pods that it needs; `kubectl describe {} {}` says why",
          pods->size(), needed, to_lower(target.kind.str()), target.key.name.str()));
    } else if (by_trouble.size() == 1 && by_trouble.contains("")) {
      out_.hints.push_back(fmt::format(
          "all {} of the pool's pods have started; check that their runners register with GitHub",
          pods->size()));
    }
    by_trouble.erase("");
    for (const auto& [trouble, names] : by_trouble) {
      out_.hints.push_back(fmt::format(
          "the pod {}{}: {}", names.front().str(),
          names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "", trouble));
    }
  }

  Explanation::Candidate& candidate(const k8s::ObjectKey& pool) {
    const auto found =
        std::ranges::find(out_.candidates, id_of(pool), &Explanation::Candidate::pool);
    return found != out_.candidates.end() ? *found : out_.candidates.emplace_back(id_of(pool));
  }

  LedgerPolicy policy_of(const PoolState& state) const {
    return state.policy(settings_.max_job_duration);
  }

  Loop& loop_;
  const Settings& settings_;
  const Cluster& cluster_;
  const Pools& pools_;
  JobRouter& router_;
  Explanation& out_;
  const github::Job& job_;
  bool takes_no_deliveries_ = false;  // The chosen pool.
};

}  // namespace

void explain_job(Loop& loop, const Settings& settings, const Cluster& cluster, const Pools& pools,
                 JobRouter& router, Explanation& explanation) {
  Explainer(loop, settings, cluster, pools, router, explanation).explain();
}

}  // namespace autoscaler::scaling::hra

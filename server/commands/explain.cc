#include <algorithm>
#include <map>

#include "github/actions/jobs.h"
#include "k8s/runner_states.h"
#include "scaling/hra/webhook/job_router.h"
#include "server/commands/commands.h"
#include "server/commands/explanation.h"
#include "server/commands/invocation.h"
#include "server/commands/job_input.h"

namespace autoscaler::server {
namespace {

using scaling::PoolPtr;
using scaling::PoolState;

Result<NamedJob> job_in_payload(const std::string& path, std::vector<std::string>& notes) {
  auto payloads = read_payloads(path);
  if (!payloads) {
    return payloads.error();
  }
  const auto is_job = [](const Payload& payload) { return payload.event == "workflow_job"; };
  const auto first = std::ranges::find_if(*payloads, is_job);
  if (first == payloads->end()) {
    return failure("{}: this is a ping, not a workflow_job payload",
                   payloads->front().document.where());
  }
  const auto event = job_event_in(*first);
  if (!event) {
    return event.error();
  }
  if (const auto count = std::ranges::count_if(*payloads, is_job); count > 1) {
    notes.push_back(
        fmt::format("this is the first of {} payloads, at {}", count, first->document.where()));
  }
  return NamedJob{event->job, true, true};
}

Result<NamedJob> job_named_by(const Flags& flags, std::vector<std::string>& notes) {
  auto named = job_in_flags(flags);
  if (!named) {
    return named;
  }
  const bool has_id = named->job.id.value() > 0;
  const bool has_repository = !named->job.repository.owner.empty();
  if (flags["payload"].given.empty()) {
    return has_id || (has_repository && named->has_labels)
               ? named
               : Error{
                     "name a job: give --repo OWNER/NAME and --labels A,B, or its URL, or --job "
                     "ID, or --payload FILE"};
  }
  if (has_id || has_repository || named->has_labels || named->knows_if_public) {
    return Error{
        "--payload names the whole job; give it without --repo, --labels, --public, --job or a "
        "URL"};
  }
  return job_in_payload(flags["payload"].value, notes);
}

class Explainer {
 public:
  Explainer(Invocation& invocation, Explanation& explanation)
      : run_(invocation),
        pools_(invocation.pools()),
        router_(invocation.make<scaling::JobRouter>(invocation.loop(), pools_,
                                                    invocation.accounts(),
                                                    invocation.settings().group_cache_ttl)),
        out_(explanation),
        job_(explanation.job) {}

  Result<> explain(const NamedJob& named) {
    job_ = named.job;
    out_.has_labels = named.has_labels;
    if (auto completed = complete(named.knows_if_public); !completed) {
      return completed;
    }
    if (out_.has_labels) {
      route();
    }
    list_the_rest();
    if (job_.id.value() > 0) {
      trace();
    }
    return Ok{};
  }

 private:
  // Learns what the person did not say, from the ledger and from GitHub.
  Result<> complete(bool knows_if_public) {
    bool held = false;
    std::optional<k8s::ObjectKey> credentials;
    if (const auto found = pools_.find_held(job_.id)) {
      held = true;
      credentials = found->state->hra->credentials;
      const github::Job stored = found->state->job_of(*found->entry, run_.settings().enterprise);
      job_.enterprise = job_.enterprise ? job_.enterprise : stored.enterprise;
      if (job_.repository.owner.empty()) {
        job_.repository = stored.repository;
        job_.organization = stored.organization;
      }
    }
    job_.enterprise = job_.enterprise ? job_.enterprise : run_.settings().enterprise;
    if (job_.repository.owner.empty()) {
      return failure("no pool holds the job {}; give its URL, or --repo too", job_.id.value());
    }
    const auto account = run_.wait(run_.accounts().await(credentials));
    github::Client* github = account && *account ? &(*account)->client : nullptr;
    if (!out_.has_labels) {
      const auto learned = learn_labels(github);
      if (!learned && !held) {
        return failure("no pool holds the job, and {}; give its --labels", learned.error().message);
      }
      if (!learned) {
        out_.notes.push_back(learned.error().message +
                             "; give its --labels to see the other pools' verdicts");
      }
    }
    if (!knows_if_public && github != nullptr) {
      const auto is_public = run_.wait(github::fetch_is_public(github, job_.repository));
      job_.is_public = is_public && *is_public;
      if (!is_public) {
        out_.notes.push_back("the repository counts as private, unless you give --public: " +
                             is_public.error().message);
      }
    }
    return Ok{};
  }

  Result<> learn_labels(github::Client* github) {
    if (github == nullptr) {
      return Error{"there are no GitHub credentials to ask about it"};
    }
    const auto event = run_.wait(github::fetch_job(github, job_, github::Urgency::routing));
    if (!event) {
      return Error{event.error().message};
    }
    job_ = event->job;
    out_.has_labels = true;
    out_.notes.push_back(fmt::format(
        "GitHub shows the job as {}{}", event->action_name,
        event->action == github::JobAction::waiting ? ": it needs an approval, not a runner" : ""));
    return Ok{};
  }

  void route() {
    scaling::Routing routing = run_.wait(router_.find(job_));
    std::vector<PoolPtr> all;
    for (const auto& [key, state] : pools_.all()) {
      if (state.pool) {
        all.push_back(state.pool);
      }
    }
    const auto matches = pools_.index().matching(job_);
    const auto answers = run_.wait(router_.survey(matches, job_.repository));
    for (const scaling::Verdict& verdict : judge_pools(job_, all, answers.visibility)) {
      out_.candidates.push_back({verdict.pool->key, verdict.is_candidate, verdict.reason,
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
    if (const PoolPtr winner = routing.route.winner; winner && !pools_.find_held(job_.id)) {
      place(winner);
    }
  }

  // What the pool's ledger would make of one more job. No job has the id 0.
  scaling::Effect effect_in(const k8s::ObjectKey& pool, bool needs_room) const {
    const PoolState* state = pools_.find(pool);
    if (state == nullptr) {
      return scaling::Effect::full;
    }
    const scaling::Change change{.name = job_.display_name(), .needs_room = needs_room};
    return update_ledger(state->ledger, {&change, 1}, policy_of(*state), run_.now())
        .effects.front();
  }

  void place(const PoolPtr& winner) {
    out_.chosen = winner->key;
    if (effect_in(winner->key, true) == scaling::Effect::full) {
      for (const scaling::Routing& next :
           run_.wait(router_.find_overflow(job_, winner, github::Urgency::routing))) {
        if (adds_job(effect_in(next.route.winner->key, true))) {
          out_.chosen = next.route.winner->key;
          out_.reason = next.route.reason;
          candidate(winner->key).reason += "; but it is full";
          candidate(*out_.chosen).reason = out_.reason;
          break;
        }
      }
    }
    if (const PoolState* state = pools_.find(*out_.chosen);
        state != nullptr && effect_in(*out_.chosen, false) != scaling::Effect::reserved) {
      out_.notes.push_back("a new job would wait in the pool's backlog: " +
                           backlog_cause(policy_of(*state)));
    }
  }

  // The pools that routing did not judge.
  void list_the_rest() {
    for (const auto& [key, state] : pools_.all()) {
      if (!state.pool) {
        out_.candidates.push_back({.pool = key, .reason = join(state.reported_problems, "; ")});
      } else if (!out_.has_labels) {
        out_.candidates.push_back({.pool = key, .reason = "the job's labels are not known"});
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
    for (const k8s::ObjectStore* store : run_.cluster().stores()) {
      if (store->unavailable()) {
        out_.notes.push_back(store->problem());
      }
    }
  }

  // What the ledgers know of this very job.
  void trace() {
    const auto held = pools_.find_held(job_.id);
    if (!held) {
      if (const auto copies = pools_.jobs().copies(job_.id); !copies.empty()) {
        out_.notes.push_back(copies.front().pool.str() + " remembers that the job has finished");
      } else if (run_.settings().dry_run) {
        out_.notes.emplace_back(
            "a dry run keeps its jobs in memory, so look for this one on its /status");
      } else if (out_.chosen && run_.flags()["filename"].given.empty()) {
        out_.notes.emplace_back(
            "no pool holds this job. If it is queued, its delivery was lost, came before the pool, "
            "or its reservation "
            "has expired; redeliver it in GitHub");
      }
      return;
    }
    const auto hra = held->state->hra;
    const auto target = run_.cluster().target_of(*hra);
    out_.held = {hra->key, *held->record,
                 held->entry->reservation.expiration_time.value_or(Timestamp()),
                 wait_of(held->state->ledger, *held->entry, policy_of(*held->state),
                         target ? target->replicas.value_or(1) : 0, run_.now())};
    out_.chosen = hra->key;
    out_.reason = "it holds the job's reservation";
    Explanation::Candidate& holder = candidate(hra->key);
    holder.reason =
        out_.has_labels ? fmt::format("{}; {}", out_.reason, holder.reason) : out_.reason;
    for (const std::string& problem : held->state->reported_problems) {
      out_.notes.push_back("the pool needs attention: " + problem);
    }
    if (out_.held->wait.for_runner) {
      look_at_pods(hra->target);
    } else if (held->record->state == scaling::JobState::placed) {
      out_.notes.emplace_back(
          "if this lasts, nothing is turning reservations into replicas; see `kubectl describe "
          "hra` and `doctor`");
    }
  }

  void look_at_pods(const k8s::TargetRef& target) {
    const auto pods =
        run_.wait(k8s::list_runner_states(&run_.kubernetes(), k8s::pod_resource, target));
    if (!pods) {
      out_.notes.push_back("its pods cannot be read: " + pods.error().message);
      return;
    }
    std::map<std::string, std::vector<k8s::ObjectName>> by_trouble;
    for (const k8s::RunnerState& pod : *pods) {
      by_trouble[pod.stopped ? "its runner has exited" : pod.trouble].push_back(pod.name);
    }
    if (pods->empty()) {
      out_.notes.push_back(
          run_.settings().makes_runners
              ? fmt::format("the pool has no pods; `kubectl describe {} {}` says why",
                            to_lower(name_of(target.kind)), target.key.name.str())
              : "the pool has no pods; check that ARC's manager runs, or that the service has the "
                "runners controller");
    } else if (by_trouble.size() == 1 && by_trouble.contains("")) {
      out_.notes.push_back(fmt::format(
          "all {} of the pool's pods have started; check that their runners register with GitHub",
          pods->size()));
    }
    by_trouble.erase("");
    for (const auto& [trouble, names] : by_trouble) {
      out_.notes.push_back(fmt::format(
          "the pod {}{}: {}", names.front().str(),
          names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "", trouble));
    }
  }

  Explanation::Candidate& candidate(const k8s::ObjectKey& pool) {
    const auto found = std::ranges::find(out_.candidates, pool, &Explanation::Candidate::pool);
    return found != out_.candidates.end() ? *found : out_.candidates.emplace_back(pool);
  }

  scaling::LedgerPolicy policy_of(const PoolState& state) const {
    return state.policy(run_.settings().max_job_duration);
  }

  Invocation& run_;
  const scaling::Pools& pools_;
  scaling::JobRouter& router_;
  Explanation& out_;
  github::Job& job_;
};

}  // namespace

Result<Report> explain(Invocation& invocation) {
  Explanation explanation;
  const auto named = job_named_by(invocation.flags(), explanation.notes);
  if (!named) {
    return named.error();
  }
  const auto& files = invocation.flags()["filename"].given;
  auto done = files.empty() ? invocation.connect() : invocation.open_saved(files);
  done = done ? invocation.read_pools() : done;
  done = done ? Explainer(invocation, explanation).explain(*named) : done;
  if (!done) {
    return done.error();
  }
  return Report{
      invocation.wants_json() ? as_json(explanation) : as_text(explanation, invocation.now()),
      explanation.chosen ? 0 : 1};
}

}  // namespace autoscaler::server

#include "scaling/health/diagnosis.h"

#include <algorithm>
#include <functional>
#include <span>

#include "common/text.h"

namespace autoscaler::scaling {
namespace {

using Troubles = std::vector<Trouble>;

constexpr std::size_t max_message_bytes = 600;

bool has_any(std::string_view text, std::initializer_list<std::string_view> signs) {
  return std::ranges::any_of(
      signs, [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; });
}

std::string kubectl(std::string_view verb, std::string_view kind, const k8s::ObjectKey& key) {
  return fmt::format("`kubectl -n {} {} {} {}`", key.ns.str(), verb, kind, key.name.str());
}

std::string usual_fix(Cause cause, const PoolReport& pool) {
  // With its group, since two projects have a kind named Runner.
  const std::string kind = fmt::format("{}.{}", pool.resource.plural, pool.resource.group());
  switch (cause) {
    case Cause::configuration:
      return "mend what this names; " + kubectl("describe", kind, pool.id.key) + " shows the pool";
    case Cause::webhook_secret:
      return "give the webhook at GitHub the same secret as the service";
    case Cause::github:
      return "check its credentials, and that GitHub can be reached; `runner-autoscaler doctor` "
             "tries both";
    case Cause::quota:
      return fmt::format(
          "raise the quota, or have its pods ask for less; `kubectl -n {} describe quota` shows "
          "the use",
          pool.id.key.ns.str());
    case Cause::policy:
      return "change its pod template, or exempt its namespace from that policy";
    case Cause::not_created:
      return "mend what this names; the service keeps trying";
    case Cause::unschedulable:
      return "add nodes, or correct its pods' requests, node selector and tolerations";
    case Cause::image_pull:
      return "correct the image's name, or give its pods a pull Secret";
    case Cause::init_container:
      return "read that init container's log, and correct it in the pod template";
    case Cause::not_starting:
      return "look for a missing Secret or volume, a slow pull, or a faulty node";
    case Cause::runner_failing:
      return "follow the next pod's log with `kubectl logs -f`";
    case Cause::not_registering:
      return "look in a runner's log for a wrong URL, scope or group, a blocked network, or no "
             "Docker";
    case Cause::no_pods:
      return "see the Events and the log of whatever makes its pods, where a quota or a policy "
             "would show";
    case Cause::not_taken:
      return "check at GitHub that its runners are online, have the jobs' labels, and are in a "
             "group that admits the repository";
    case Cause::budget:
      return "raise the budget's concurrent, or wait for the jobs of its other pools";
    case Cause::full:
      return "raise its maximum with " + kubectl("edit", kind, pool.id.key);
  }
  return "";
}

// A runner waits for Docker before it registers.
int patience_factor(Cause cause, const PoolCensus::Holdup& holdup) {
  if (cause == Cause::not_starting && holdup.is_only_slow()) {
    return 15;
  }
  return cause == Cause::not_registering ? 3 : 1;
}

void add_holdups(Troubles& troubles, const PoolReport& pool, const Signs& signs, Timestamp now) {
  for (const auto& [key, holdup] : signs.census->holdups) {
    const Cause cause = key.first;
    if (now >= holdup.since + signs.patience * patience_factor(cause, holdup)) {
      const bool has_log = cause == Cause::not_registering;
      troubles.push_back({cause, message_for(cause, holdup.words),
                          fmt::format("{}; see {}", usual_fix(cause, pool),
                                      has_log ? kubectl("logs", "--all-containers", holdup.pod)
                                              : kubectl("describe", "pod", holdup.pod))});
    }
  }
}

// A refusal is old news once the pool wants no more pods.
void add_setbacks(Troubles& troubles, const PoolReport& pool, const PoolCensus& census) {
  const bool wants_pods = pool.jobs.waiting > 0 || pool.replicas > census.runners.total();
  for (const Trouble& setback : census.setbacks) {
    if (wants_pods || setback.cause == Cause::configuration || setback.cause > Cause::not_created) {
      troubles.push_back(setback);
    }
  }
}

// For a pool that lacks runners, though nothing is seen to be wrong.
void add_mystery(Troubles& troubles, const PoolReport& pool, const Signs& signs) {
  // A job that has just left the backlog has waited long, but not for a runner.
  const std::chrono::seconds lacking_for = signs.lacking_for.value_or(pool.longest_wait);
  if (!lacks_runners(pool) || lacking_for < 3 * signs.patience) {
    return;
  }
  if (pool.jobs.waiting == 0) {
    troubles.push_back({Cause::no_pods, "it asks for runners, and no pod is being made"});
  } else if (pool.runners && pool.runners->total() == pool.runners->busy) {
    if (pool.longest_wait >= 3 * signs.patience) {
      troubles.push_back({Cause::no_pods, "its jobs wait, and no pod is being made for them"});
    }
  } else if (pool.longest_wait < 15 * signs.patience) {
    return;
  } else if (!pool.runners) {
    troubles.push_back({Cause::not_taken, "its jobs wait, and its pods cannot be read to say why",
                        fmt::format("look at `kubectl -n {} get pods`, and let the service list "
                                    "pods, as deploy/arc/optional-role.yaml does",
                                    pool.id.key.ns.str())});
  } else if (pool.runners->starting == 0) {
    troubles.push_back({Cause::not_taken, "its jobs wait, though it has idle runners"});
  } else if (signs.lacking_for >= 15 * signs.patience) {
    troubles.push_back({Cause::not_taken, "its jobs wait, though new runners keep starting"});
  }
}

// Of those that are alike, the first stays.
Troubles in_order(const Troubles& found, const PoolReport& pool) {
  Troubles kept;
  for (Trouble each : found) {
    each.message = printable(each.message, max_message_bytes);
    each.fix = each.fix.empty() ? usual_fix(each.cause, pool) : each.fix;
    if (!each.message.empty() &&
        std::ranges::none_of(kept, std::bind_front(&Trouble::is_like, &each))) {
      const auto place = std::ranges::upper_bound(kept, each.cause, {}, &Trouble::cause);
      kept.insert(place, std::move(each));
    }
  }
  return kept;
}

}  // namespace

bool lacks_runners(const PoolReport& pool) {
  const bool has_none = pool.runners && pool.runners->total() == 0;
  if (pool.jobs.waiting > 0) {
    return pool.jobs.backlog == 0 || has_none;
  }
  // With webhooks, a used runner is replaced only when a job needs one.
  return has_none && pool.stored_replicas > 0 && !pool.takes_deliveries;
}

std::string message_for(Cause cause, const std::string& words) {
  switch (cause) {
    case Cause::unschedulable:
      return "no node can take its pods: " + words;
    case Cause::image_pull:
      return "its image cannot be pulled: " + words;
    case Cause::not_registering:
      return "its runners have started, but have not registered with GitHub";
    case Cause::runner_failing:
      return "its pods keep failing: " + words;
    default:
      return "its pods do not start: " + words;
  }
}

Cause cause_of_holdup(std::string_view words) {
  if (words.starts_with("Unschedulable") || words.starts_with("SchedulingGated")) {
    return Cause::unschedulable;
  }
  if (has_any(words.substr(0, words.find(':')), {"Image"})) {
    return Cause::image_pull;
  }
  return words.starts_with("the init container ") ? Cause::init_container : Cause::not_starting;
}

Cause cause_of_refusal(std::string_view words) {
  if (has_any(words, {"exceeded quota", "failed quota"})) {
    return Cause::quota;
  }
  return has_any(words,
                 {"violates PodSecurity", "denied the request", "denied request", "usage per "})
             ? Cause::policy
             : Cause::not_created;
}

std::vector<Trouble> diagnose(const PoolReport& pool, const Signs& signs, Timestamp now) {
  Troubles troubles = pool.troubles;
  if (!signs.refused_credentials.empty()) {
    troubles.push_back(
        {Cause::github, "GitHub refuses its credentials: " + signs.refused_credentials});
  }
  if (pool.takes_deliveries && !signs.refused_deliveries.empty()) {
    troubles.push_back(
        {Cause::webhook_secret,
         "it hears of no jobs, since deliveries are refused: " + signs.refused_deliveries});
  }
  if (signs.census != nullptr) {
    add_holdups(troubles, pool, signs, now);
    add_setbacks(troubles, pool, *signs.census);
  }
  // A module's own words may be about one of those.
  const std::size_t named = troubles.size();
  for (const std::string& fault : pool.faults) {
    if (std::ranges::none_of(std::span(troubles).first(named), [&](const Trouble& each) {
          return has_any(fault, {each.message}) || (!signs.refused_credentials.empty() &&
                                                    has_any(fault, {signs.refused_credentials}));
        })) {
      troubles.push_back({Cause::configuration, fault});
    }
  }
  if (troubles.empty()) {
    add_mystery(troubles, pool, signs);
  }
  // A poll does not tell how long its jobs have waited.
  if (pool.cap && (pool.jobs.backlog == 0 || pool.longest_wait >= signs.patience)) {
    troubles.push_back(*pool.cap);
  }

  return in_order(troubles, pool);
}

}  // namespace autoscaler::scaling

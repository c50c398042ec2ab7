#include "scaling/hra/rules/replicas.h"

#include <algorithm>

#include "scaling/rules/schedule.h"

namespace autoscaler::scaling::hra {
namespace {

// The replicas that are reserved. It also notes the plan's times.
std::int64_t add_up_reservations(ReplicaPlan& plan, const Hra& hra, const Target& target,
                                 Timestamp now) {
  std::int64_t reserved = 0;
  std::optional<Timestamp> effective_time;
  for (const Reservation& reservation : hra.reservations) {
    effective_time = std::max(effective_time, reservation.effective_time);
    if (reservation.live_at(now) && (!hra.is_cordoned() || reservation.is_for_a_job())) {
      reserved += reservation.replicas;
      keep_earliest(plan.changes_at, reservation.expiration_time.value_or(now));
    }
  }
  if (target.ephemeral && effective_time > target.effective_time) {
    plan.effective_time = effective_time;
  }
  return reserved;
}

// A stalled pool keeps one pod, to learn when it can have pods again.
int spares_of(const Hra& hra, int spares) {
  if (hra.is_cordoned()) {
    return 0;
  }
  return hra.is_stalled() ? 1 : spares;
}

bool hears_of_every_job(const Hra& hra) {
  return hra.job_trigger && hra.metrics.empty();
}

ReplicaPlan under_ceiling(ReplicaPlan plan, const std::optional<Ceiling>& ceiling) {
  if (ceiling && ceiling->replicas < plan.replicas) {
    plan.replicas = ceiling->replicas;
    plan.reason +=
        fmt::format(", cut to {} by the budget {}", plan.replicas, ceiling->budget.str());
  }
  plan.status.desired_replicas = plan.replicas;
  return plan;
}

}  // namespace

ReplicaPlan plan_replicas(const Hra& hra, const HraStatus& status, const Target& target,
                          Duration default_scale_down_delay, Timestamp now,
                          const Influences& influences) {
  ScheduleState schedule = hra.schedule_at(influences.zone, now);
  ReplicaPlan plan{.status = status, .changes_at = schedule.changes_at};
  plan.status.schedule_summary = std::move(schedule.summary);
  const std::int64_t reserved = add_up_reservations(plan, hra, target, now);

  const int maximum = std::max(hra.max_replicas.value_or(0), 0);
  if (hra.is_cordoned()) {
    plan.replicas = plan.demand = static_cast<int>(std::clamp<std::int64_t>(reserved, 0, maximum));
    plan.reason = fmt::format("cordoned, with {} reserved", reserved);
    return under_ceiling(std::move(plan), influences.ceiling);
  }
  const int minimum =
      std::clamp(schedule.minimum.value_or(hra.min_replicas.value_or(0)), 0, maximum);
  std::int64_t wanted = minimum + reserved;
  plan.reason = fmt::format("{}minimum {} + {} reserved", schedule.minimum ? "scheduled " : "",
                            minimum, reserved);
  if (const int spares = spares_of(hra, influences.spares); spares > minimum) {
    wanted = spares + reserved;
    plan.reason = fmt::format("{} {} + {} reserved", spares,
                              hra.is_stalled() ? "to keep trying" : "spare", reserved);
  }
  // Webhooks and a poll see the same jobs. Without webhooks, reservations are someone's extra.
  const PullDemand& pull = influences.pull;
  if (pull.replicas > 0 && !hra.job_trigger) {
    wanted = pull.replicas + reserved;
    plan.reason =
        fmt::format("metrics ask for {} ({}) + {} reserved", pull.replicas, pull.reason, reserved);
  } else if (pull.replicas > 0 && pull.replicas > wanted) {
    wanted = pull.replicas;
    plan.reason = fmt::format("metrics ask for {} ({}), more than {}", pull.replicas, pull.reason,
                              plan.reason);
  }
  plan.replicas = plan.demand =
      static_cast<int>(std::clamp<std::int64_t>(wanted, minimum, maximum));
  if (wanted > maximum) {
    plan.reason += fmt::format(", capped at the maximum of {}", maximum);
  } else if (wanted < minimum) {
    plan.reason += fmt::format(", raised to the minimum of {}", minimum);
  }

  // A clock that ran fast wrote it. Believed, it would hold the count until that time.
  constexpr std::chrono::seconds clock_allowance = 30s;
  auto& last_scale_out = plan.status.last_scale_out;
  if (last_scale_out > now + clock_allowance) {
    last_scale_out = now;
  }

  const int previous = status.desired_replicas.value_or(minimum);
  const auto delay = hra.scale_down_delay.value_or(
      std::chrono::ceil<std::chrono::seconds>(default_scale_down_delay));
  // A lowered maximum applies at once, delay or no delay.
  const int held = std::min(previous, maximum);
  if (plan.replicas < held && delay > 0s && !hra.is_stalled() && last_scale_out &&
      now < *last_scale_out + delay) {
    const Timestamp until = *last_scale_out + delay;
    plan.replicas = held;
    plan.reason +=
        fmt::format(", held at {} by the scale-down delay until {}", held, format_timestamp(until));
    keep_earliest(plan.changes_at, until);
  }
  plan = under_ceiling(std::move(plan), influences.ceiling);
  if (plan.replicas > previous) {
    plan.status.last_scale_out = now;
  }
  return plan;
}

bool can_wait(const ReplicaPlan& plan, const Hra& hra, const Target& target) {
  // Otherwise a runner controller fills the old count with new runners.
  const bool makes_no_runner = hears_of_every_job(hra) && !plan.effective_time;
  const bool is_an_order =
      hra.is_cordoned() || hra.is_stalled() || target.replicas > hra.max_replicas;
  return plan.replicas < target.replicas && makes_no_runner && !is_an_order;
}

Claim claim_of(const k8s::ObjectKey& pool, const Ledger& ledger, int demand, int held,
               Timestamp now) {
  Claim claim{.pool = pool, .demand = demand, .held = held};
  for (const Ledger::Entry& entry : ledger.entries) {
    if (!entry.reservation.live_at(now) || !entry.is_job()) {
      continue;
    }
    if (!entry.job) {
      claim.waiting.emplace_back(entry.reservation.effective_time.value_or(Timestamp()),
                                 github::JobId());
    } else if (entry.job->state == JobState::running) {
      ++claim.running;
    } else {
      claim.waiting.emplace_back(entry.job->queued_at, entry.job->id);
    }
  }
  std::ranges::sort(claim.waiting);
  claim.running = std::min(claim.running, demand);
  claim.jobs = std::min(claim.running + static_cast<int>(claim.waiting.size()), demand);
  return claim;
}

Load load_of(const Hra& hra, const Ledger& ledger, const TimeZone& zone, int spares,
             Timestamp now) {
  Load load{.is_budgeted = hra.annotation(places_annotation).has_value(),
            .last_replicas = hra.status.desired_replicas};
  for (const Ledger::Entry& entry : ledger.entries) {
    if (entry.job && entry.job->state == JobState::placed) {
      load.waiting.push_back(entry.job->id);
    } else if (entry.job && !entry.job->runner.empty()) {
      load.running.emplace(entry.job->runner, entry.job->id);
    }
  }
  if (hears_of_every_job(hra)) {
    load.demand = {std::max(hra.minimum_at(zone, now), spares_of(hra, spares)),
                   plan_replicas(hra, {}, {}, {}, now, {zone, {}, spares}).demand};
  }
  return load;
}

int implied_pull_demand(const Hra& hra, const Target& target, const TimeZone& zone, Timestamp now) {
  ReplicaPlan plan = plan_replicas(hra, {}, target, {}, now, {zone});
  const int found = target.replicas.value_or(0);
  if (found <= plan.demand) {
    return 0;
  }
  const std::int64_t extra = hra.job_trigger ? 0 : add_up_reservations(plan, hra, target, now);
  return found - static_cast<int>(std::clamp<std::int64_t>(extra, 0, found));
}

}  // namespace autoscaler::scaling::hra

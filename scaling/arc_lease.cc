#include "scaling/arc_lease.h"

#include <algorithm>

#include "common/log.h"
#include "k8s/leadership/leader_election.h"

namespace autoscaler::scaling {
namespace {

// As often as ARC renews. While the bell works, a poll only guards against a watch that has
// stalled.
constexpr Duration poll_interval = 2s;
constexpr Duration quiet_interval = 30s;
constexpr Duration refused_list_interval = 1min;
constexpr Duration read_timeout = 5s;

// How far ARC's clock may be behind ours before its live Lease, at first sight, looks abandoned.
constexpr Duration clock_allowance = 30s;

constexpr std::string_view our_holders = "runner-autoscaler:";

}  // namespace

ArcLease::ArcLease(Loop& loop, k8s::Client& client, k8s::ObjectKey key,
                   k8s::Namespace own_namespace, std::optional<k8s::ObjectKey> elected_by,
                   std::function<void()> on_change, const Latch& begin)
    : loop_(loop),
      client_(client),
      key_(std::move(key)),
      own_namespace_(std::move(own_namespace)),
      elected_by_(std::move(elected_by)),
      on_change_(std::move(on_change)),
      bell_(loop, client) {
  loop.spawn(run(begin));
}

void ArcLease::take_when_free(const k8s::HolderIdentity& identity, std::function<bool()> leads) {
  identity_ = k8s::HolderIdentity(std::string(our_holders) + identity.str());
  leads_ = std::move(leads);
}

Task<> ArcLease::run(Latch begin) {
  co_await begin.wait();
  loop_.spawn(bell_.listen(key_));
  for (std::optional<int> failing;;) {
    const auto leases = co_await read();

    forbidden_ = !leases && leases.error().forbidden();
    if (leases) {
      failing.reset();
      take_note(*leases);
    } else if (std::exchange(failing, leases.error().status) != leases.error().status) {
      log::warn(forbidden_ ? "may not read ARC's Lease, so nothing stops a fight with its manager"
                           : "cannot read ARC's Lease; retrying",
                {{"lease", key_.str()}, {"cause", leases.error().message}});
    }
    // After any other failure, what we knew stands.
    const MonoTime expiry = leases || forbidden_ ? judge() : MonoTime::max();
    if (leases && obstacle_.empty() && leads_ && leads_() && loop_.now() >= next_renewal_) {
      co_await take(*leases);
    }
    const Duration interval =
        leases && bell_.listening() && !leads_ ? quiet_interval : poll_interval;
    co_await bell_.pause_until(std::min(expiry, loop_.now() + interval));
  }
}

Task<k8s::ApiResult<std::vector<k8s::Lease>>> ArcLease::read() {
  if (key_.ns.empty() &&
      (!list_refused_ || loop_.now() >= *list_refused_ + refused_list_interval)) {
    auto listed = co_await k8s::list_leases_named(&client_, key_.name, read_timeout);
    if (listed) {
      list_refused_.reset();
      co_return listed;
    }
    if (!listed.error().forbidden()) {
      co_return listed.error();
    }
    if (!std::exchange(list_refused_, loop_.now())) {
      log::info("may not list Leases, so ARC's is looked for in one namespace",
                {{"namespace", own_namespace_.str()}});
    }
  }
  const auto lease = co_await read_lease(
      &client_, {key_.ns.empty() ? own_namespace_ : key_.ns, key_.name}, read_timeout);
  if (!lease) {
    co_return lease.error();
  }
  std::vector<k8s::Lease> leases;
  if (const std::optional<k8s::Lease>& found = *lease) {
    leases.push_back(*found);
  }
  co_return leases;
}

void ArcLease::take_note(const std::vector<k8s::Lease>& leases) {
  const auto before = std::exchange(holdings_, {});
  for (const k8s::Lease& lease : leases) {
    if (lease.holder.empty() || lease.key == elected_by_ ||
        lease.holder.str().starts_with(our_holders)) {
      continue;
    }
    const auto known = before.find(lease.key);
    MonoTime expires = loop_.now() + lease.duration;
    if (known != before.end() && known->second.renew_time == lease.renew_time) {
      expires = std::min(expires, known->second.expires);
    } else if (known == before.end() || lease.renew_time < known->second.renew_time) {
      // ARC leaves its Lease behind, and that must not hold up every later start of ours.
      if (const auto renewed = parse_timestamp(lease.renew_time)) {
        expires -=
            std::clamp<Duration>(loop_.wall_now() - *renewed - clock_allowance, 0s, lease.duration);
      }
    }
    holdings_[lease.key] = {lease.holder, lease.renew_time, expires};
  }
}

// Each write is of the version that was judged free, so it loses to an ARC that has just returned.
Task<> ArcLease::take(std::vector<k8s::Lease> leases) {
  next_renewal_ = loop_.now() + poll_interval / 2;  // Our own write rings the bell.
  if (leases.empty()) {
    leases.push_back({.key = {key_.ns.empty() ? own_namespace_ : key_.ns, key_.name}});
  }
  for (const k8s::Lease& lease : leases) {
    if (lease.key == elected_by_) {
      continue;
    }
    const auto written = co_await k8s::write_lease(
        &client_, k8s::LeaderElection::claimed(lease, identity_, loop_.wall_now()),
        loop_.now() + read_timeout);
    const bool failed = !written && !written.error().conflict();
    if (!std::exchange(taking_fails_, failed) && failed) {
      log::warn("cannot take ARC's Lease, so its manager would not wait if it returned",
                {{"lease", lease.key.str()}, {"cause", written.error().message}});
    }
  }
}

MonoTime ArcLease::judge() {
  for (const auto& [key, holding] : holdings_) {
    if (loop_.now() < holding.expires) {
      set_obstacle(fmt::format("ARC's manager is running: {} holds the Lease {}",
                               printable(holding.holder.str(), 200), key.str()));
      return holding.expires;
    }
  }
  set_obstacle("");
  return MonoTime::max();
}

void ArcLease::set_obstacle(std::string obstacle) {
  if (obstacle == obstacle_) {
    return;
  }
  if (!obstacle.empty()) {
    log::warn("not scaling", {{"reason", obstacle}});
  } else if (held_) {
    log::info("ARC's Lease is free, so scaling is ours");
  }
  held_ = !obstacle.empty();
  obstacle_ = std::move(obstacle);
  on_change_();
}

}  // namespace autoscaler::scaling

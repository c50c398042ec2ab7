#include "k8s/leadership/rival_lease.h"

#include <algorithm>

#include "common/log.h"

namespace autoscaler::k8s {
namespace {

// As often as client-go renews. While the watch works, a poll only guards against its stalling.
constexpr Duration poll_interval = 2s;
constexpr Duration quiet_interval = 30s;
constexpr Duration refused_list_interval = 1min;
constexpr Duration read_timeout = 5s;

// How far the rival's clock may be behind ours before its live Lease, at first sight, looks
// abandoned.
constexpr Duration clock_allowance = 30s;

constexpr std::string_view our_holders = "runner-autoscaler:";

}  // namespace

RivalLease::RivalLease(Loop& loop, Client& client, Rival rival, std::optional<ObjectKey> elected_by)
    : loop_(loop),
      client_(client),
      rival_(std::move(rival)),
      elected_by_(std::move(elected_by)),
      watch_(watch_leases(loop, client, rival_.lease)),
      credible_{rival_.own_namespace, rival_.usual_namespace},
      obstacle_(fmt::format("{}'s Lease has not been read yet", rival_.name)),
      controller_(loop, {"read a rival's Lease"}, [this](const ObjectKey&) { return step(); }) {}

void RivalLease::start() {
  controller_.watches(watch_.changed, [this](const ObjectKey& key) {
    return ignored_.contains(key) ? std::nullopt : std::optional(rival_.lease);
  });
  controller_.add(rival_.lease);
  watch_.start();
}

// The watch only says when to look. Were it believed, one that stalled would make a live Lease seem
// to expire.
Task<StepResult> RivalLease::step() {
  const auto leases = co_await check();
  if (leases && obstacle_.empty() && taker_ != nullptr && taker_->leads() &&
      loop_.now() >= next_renewal_) {
    co_await take(*leases);
  }
  const bool can_rest = leases && taker_ == nullptr && watch_has_caught_up_with(*leases);
  const MonoTime next = loop_.now() + (can_rest ? quiet_interval : poll_interval);
  co_return requeue_at(loop_, leases ? std::min(next, obstacle_ends_) : next);
}

Task<ApiResult<std::vector<Lease>>> RivalLease::check() {
  auto leases = co_await read();
  const bool forbidden = !leases && leases.error().forbidden();
  if (leases) {
    failing_status_.reset();
    take_note(*leases);
  } else if (std::exchange(failing_status_, leases.error().status) != leases.error().status) {
    log::warn(forbidden ? fmt::format(
                              "may not read {}'s Lease, so nothing stops a fight with its manager",
                              rival_.name)
                        : fmt::format("cannot read {}'s Lease; retrying", rival_.name),
              {{"lease", rival_.lease.str()}, {"cause", leases.error().message}});
  }
  // After any other failure, what we knew stands.
  if (leases || forbidden) {
    judge();
  }
  co_return leases;
}

ObjectKey RivalLease::local_key() const {
  return {rival_.lease.ns.empty() ? rival_.own_namespace : rival_.lease.ns, rival_.lease.name};
}

// Only then is the next change sure to be heard: a watch that never saw a Lease does not see it go.
bool RivalLease::watch_has_caught_up_with(const std::vector<Lease>& leases) const {
  return watch_.listed().is_set() && watch_.following().is_set() &&
         std::ranges::all_of(leases, [this](const Lease& lease) {
           const auto watched = watch_.find(lease.key);
           return watched && watched->version == lease.version;
         });
}

Task<ApiResult<std::vector<Lease>>> RivalLease::read() {
  if (rival_.lease.ns.empty() &&
      (!list_refused_ || loop_.now() >= *list_refused_ + refused_list_interval)) {
    auto listed = co_await list_leases_named(&client_, rival_.lease.name, read_timeout);
    if (listed) {
      list_refused_.reset();
      co_return co_await keep_credible(std::move(*listed));
    }
    if (!listed.error().forbidden()) {
      co_return listed.error();
    }
    if (!std::exchange(list_refused_, loop_.now())) {
      log::info(
          fmt::format("may not list Leases, so {}'s is looked for in one namespace", rival_.name),
          {{"namespace", rival_.own_namespace.str()}});
    }
  }
  const auto lease = co_await read_lease(&client_, local_key(), read_timeout);
  if (!lease) {
    co_return lease.error();
  }
  std::vector<Lease> leases;
  if (const std::optional<Lease>& found = *lease) {
    leases.push_back(*found);
  }
  co_return leases;
}

// A namespace stays credible, since a take-over removes the rival's objects before its manager.
Task<ApiResult<std::vector<Lease>>> RivalLease::keep_credible(std::vector<Lease> leases) {
  const auto is_doubtful = [this](const Lease& lease) { return !credible_.contains(lease.key.ns); };
  if (std::ranges::any_of(leases, [&](const Lease& lease) {
        return is_doubtful(lease) && (loop_.now() >= next_search_ || !ignored_.contains(lease.key));
      })) {
    auto found = co_await rival_.find_namespaces(&client_);
    if (!found) {
      co_return found.error();
    }
    credible_.merge(*found);
    next_search_ = loop_.now() + quiet_interval;
  }
  const auto before = std::exchange(ignored_, {});
  for (const Lease& lease : leases) {
    if (is_doubtful(lease) && ignored_.insert(lease.key).second && !before.contains(lease.key) &&
        is_held(lease)) {
      log::warn(fmt::format("ignoring a Lease, since nothing shows that {} is installed there",
                            rival_.name),
                {{"lease", lease.key.str()}});
    }
  }
  std::erase_if(leases, is_doubtful);
  co_return leases;
}

bool RivalLease::is_held(const Lease& lease) const {
  return !lease.holder.empty() && !is_ours(lease) && lease.key != elected_by_;
}

bool RivalLease::is_ours(const Lease& lease) {
  return lease.holder.str().starts_with(our_holders);
}

void RivalLease::take_note(const std::vector<Lease>& leases) {
  const auto before = std::exchange(holdings_, {});
  for (const Lease& lease : leases) {
    if (!is_held(lease)) {
      continue;
    }
    const auto known = before.find(lease.key);
    MonoTime expires = loop_.now() + lease.duration;
    if (known != before.end() && known->second.renew_time == lease.renew_time) {
      expires = std::min(expires, known->second.expires);
    } else if (known == before.end() || lease.renew_time < known->second.renew_time) {
      // A manager may leave its Lease behind, and that must not hold up every later start of ours.
      if (const auto renewed = parse_timestamp(lease.renew_time)) {
        expires -=
            std::clamp<Duration>(loop_.wall_now() - *renewed - clock_allowance, 0s, lease.duration);
      }
    }
    holdings_[lease.key] = {lease.holder, lease.renew_time, expires};
  }
}

// Each write is of the version that was judged free, so it loses to a rival that has just returned.
Task<> RivalLease::take(std::vector<Lease> leases) {
  next_renewal_ = loop_.now() + poll_interval / 2;  // Our own write brings a step.
  if (leases.empty()) {
    leases.push_back({.key = local_key()});
  }
  const HolderIdentity identity(std::string(our_holders) + taker_->identity().str());
  for (const Lease& lease : leases) {
    if (lease.key == elected_by_ || !rival_.watched.contains(lease.key.ns)) {
      continue;
    }
    const auto written =
        co_await write_lease(&client_, LeaderElection::claimed(lease, identity, loop_.wall_now()),
                             loop_.now() + read_timeout);
    const bool failed = !written && !written.error().conflict();
    if (!std::exchange(taking_fails_, failed) && failed) {
      log::warn(fmt::format("cannot take {}'s Lease, so its manager would not wait if it returned",
                            rival_.name),
                {{"lease", lease.key.str()}, {"cause", written.error().message}});
    }
  }
}

void RivalLease::judge() {
  for (const auto& [key, holding] : holdings_) {
    if (loop_.now() < holding.expires) {
      set_obstacle(fmt::format("{}'s manager is running: {} holds the Lease {}", rival_.name,
                               printable(holding.holder.str(), 200), key.str()));
      obstacle_ends_ = holding.expires;
      return;
    }
  }
  set_obstacle("");
  obstacle_ends_ = MonoTime::max();
}

void RivalLease::set_obstacle(std::string obstacle) {
  if (obstacle == obstacle_) {
    return;
  }
  if (!obstacle.empty()) {
    log::warn("not scaling", {{"reason", obstacle}});
  } else if (held_) {
    log::info(fmt::format("{}'s Lease is free, so scaling is ours", rival_.name));
  }
  held_ = !obstacle.empty();
  obstacle_ = std::move(obstacle);
  changed.emit();
}

}  // namespace autoscaler::k8s

#include "k8s/leadership/leader_election.h"

#include "common/log.h"

namespace autoscaler::k8s {
namespace {

// So that one call that hangs leaves time for another before the renew deadline.
constexpr Duration call_timeout = 4s;

}  // namespace

LeaderElection::LeaderElection(Loop& loop, Client& client, ObjectKey lease, HolderIdentity identity)
    : loop_(loop),
      client_(client),
      identity_(std::move(identity)),
      watch_(watch_leases(loop, client, lease)),
      lease_{.key = std::move(lease)},
      controller_(loop, {"compete for a Lease"}, [this](const ObjectKey&) { return step(); }) {
  // What a leader hears of is its own renewals.
  controller_.watches(watch_.changed, [this](const ObjectKey& key) {
    return leads() ? std::nullopt : std::optional(key);
  });
  controller_.add(lease_.key);
  watch_.start();
}

Task<StepResult> LeaderElection::step() {
  if (withdrawn_) {
    co_return Done{};
  }
  const MonoTime next = loop_.now() + retry_period;
  const auto tried = co_await acquire_or_renew();
  const bool failed = !tried && !tried.error().conflict();  // A conflict is a race that we lost.
  if (!std::exchange(failing_, failed) && failed) {
    log::warn("cannot take or renew the leader's Lease; retrying",
              {{"lease", lease_.key.str()}, {"cause", tried.error().message}});
  }
  announce();
  co_return requeue_at(loop_, is_taken() ? std::min(next, seen_ + lease_.duration) : next);
}

Lease LeaderElection::claimed(Lease lease, const HolderIdentity& holder, WallTime now) {
  lease.renew_time = format_micro_time(now);
  lease.duration = lease_duration;
  if (std::exchange(lease.holder, holder) != holder || lease.acquire_time.empty()) {
    lease.acquire_time = lease.renew_time;
    lease.transitions += lease.version.empty() ? 0 : 1;
  }
  return lease;
}

Task<ApiResult<>> LeaderElection::acquire_or_renew() {
  const auto claim = [this] { return claimed(lease_, identity_, loop_.wall_now()); };
  // The leader almost always has the newest version, and spares the read.
  if (leads()) {
    if (const auto renewed = co_await write(claim()); renewed) {
      co_return renewed;
    }
  }
  if (auto done = co_await read(); !done || is_taken() || withdrawn_) {
    co_return done;
  }
  co_return co_await write(claim());
}

Task<ApiResult<>> LeaderElection::read() {
  const auto found = co_await read_lease(&client_, lease_.key, call_timeout);
  if (!found) {
    co_return found.error();
  }
  const std::optional<Lease>& lease = *found;
  if (!lease) {
    lease_.version = {};  // Its holder does not know that it was deleted, so it keeps its time.
  } else if (lease->version != lease_.version) {
    if (lease->holder != lease_.holder && lease->holder != identity_ && !lease->holder.empty()) {
      log::info("another replica leads",
                {{"lease", lease_.key.str()}, {"holder", lease->holder.str()}});
    }
    lease_ = *lease;
    seen_ = loop_.now();
  }
  if (lease_.holder != identity_) {
    set_renewed(MonoTime::min());
  }
  co_return Ok{};
}

Task<ApiResult<>> LeaderElection::write(Lease lease) {
  const MonoTime began = loop_.now();
  const Latch done = writing_.emplace(loop_);
  auto written = co_await write_lease(&client_, std::move(lease), began + call_timeout);
  done.set();
  if (!written) {
    co_return written.error();
  }
  lease_ = std::move(*written);
  set_renewed(withdrawn_ ? MonoTime::min() : began);
  co_return Ok{};
}

bool LeaderElection::is_taken() const {
  return !lease_.holder.empty() && lease_.holder != identity_ &&
         loop_.now() < seen_ + lease_.duration;
}

void LeaderElection::withdraw() {
  withdrawn_ = true;
  set_renewed(MonoTime::min());
}

Task<> LeaderElection::release() {
  if (const auto writing = writing_) {
    co_await writing->wait();
  }
  // The last write may have taken effect although its reply was lost.
  if (!writing_ || !co_await read() || lease_.holder != identity_ || lease_.version.empty()) {
    co_return;
  }
  Lease released = lease_;
  released.holder = {};
  released.duration = 1s;
  released.acquire_time = released.renew_time = format_micro_time(loop_.wall_now());
  if (co_await write(std::move(released))) {
    log::info("released the leader's Lease", {{"lease", lease_.key.str()}});
  }
}

void LeaderElection::set_renewed(MonoTime renewed) {
  announce();  // The lead may have lapsed since the last look, and work been left undone.
  renewed_ = renewed;
  announce();
}

void LeaderElection::announce() {
  if (announced_ == leads()) {
    return;
  }
  announced_ = !announced_;
  log::write(announced_ || withdrawn_ ? log::Level::info : log::Level::warn,
             announced_ ? "leading" : "no longer leading",
             {{"lease", lease_.key.str()}, {"identity", identity_.str()}});
  changed.emit();
}

}  // namespace autoscaler::k8s

#include "scaling/authority.h"

namespace autoscaler::scaling {

Authority::Authority(Loop& loop, k8s::Client& client, const Settings& settings,
                     const Latch& pools_ready)
    : loop_(loop), changed_(loop) {
  if (settings.dry_run) {
    return;
  }
  auto lease = settings.leader_lease;
  if (lease) {
    lease->ns = lease->ns.empty() ? settings.own_namespace : lease->ns;
    election_.emplace(loop, client, *lease, settings.identity, [this] { on_change(); });
  }
  if (settings.arc_lease && (settings.sets_replicas || settings.makes_runners)) {
    arc_.emplace(
        loop, client, *settings.arc_lease, settings.own_namespace, lease, [this] { on_change(); },
        pools_ready);
    if (settings.makes_runners) {
      arc_->take_when_free(settings.identity, [this] { return leads(); });
    }
  }
}

Task<> Authority::await_lead() {
  while (!leads()) {
    co_await changed_.wait();
  }
}

Task<k8s::ApiResult<>> Authority::patch(k8s::ObjectStore* store, k8s::ObjectKey key,
                                        std::string patch, k8s::Part part) {
  co_return co_await write(
      [&](MonoTime deadline) { return store->patch(key, std::move(patch), part, deadline); });
}

Task<k8s::ApiResult<>> Authority::write(
    std::function<Task<k8s::ApiResult<>>(MonoTime deadline)> send) {
  if (!may_scale()) {
    co_return k8s::ApiError{.message = leads() ? arc_->obstacle() : "this replica no longer leads"};
  }
  ++writes_;
  auto written = co_await send(election_ ? election_->write_deadline() : MonoTime::max());
  if (--writes_ == 0 && writes_ended_) {
    writes_ended_->set();
  }
  co_return written;
}

Task<> Authority::resign() {
  if (!election_) {
    co_return;
  }
  election_->withdraw();
  if (writes_ > 0) {
    co_await writes_ended_.emplace(loop_).wait();
  }
  co_await election_->release();
}

void Authority::on_change() {
  std::exchange(changed_, Latch(loop_)).set();
  for (const auto& observer : observers_) {
    observer();
  }
}

}  // namespace autoscaler::scaling

#include "k8s/leadership/leadership.h"

namespace autoscaler::k8s {

Leadership::Leadership(Loop& loop, Client& client, std::optional<ObjectKey> lease,
                       HolderIdentity identity)
    : loop_(loop), client_(client), lease_(std::move(lease)), identity_(std::move(identity)) {}

void Leadership::start() {
  if (lease_) {
    election_.emplace(loop_, client_, *lease_, identity_).changed.subscribe([this] {
      changed.emit();
    });
  }
}

Task<ApiResult<>> Leadership::write(Write send) {
  if (!leads()) {
    co_return ApiError{.message = "this replica no longer leads"};
  }
  ++writes_;
  const auto end_write = [this] {
    if (--writes_ == 0 && writes_ended_) {
      writes_ended_->set();
    }
  };
  const OnCancel cancelled(end_write);
  auto written = co_await send(election_ ? election_->write_deadline() : MonoTime::max());
  end_write();
  co_return written;
}

Task<> Leadership::resign() {
  if (!election_) {
    co_return;
  }
  election_->withdraw();
  if (writes_ > 0) {
    co_await writes_ended_.emplace(loop_).wait();
  }
  co_await election_->release();
}

}  // namespace autoscaler::k8s

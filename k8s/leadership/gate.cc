#include "k8s/leadership/gate.h"

namespace autoscaler::k8s {

Gate::Gate(Loop& loop, Leadership& leadership, RivalLease* rival)
    : loop_(loop), leadership_(leadership), rival_(rival) {
  const auto begin_term = [this] {
    ++term_;
    changed.emit();
  };
  leadership.changed.subscribe(begin_term);
  if (rival != nullptr) {
    rival->changed.subscribe(begin_term);
  }
}

void Gate::keep_rival_out() {
  if (rival_ != nullptr) {
    rival_->take_when_free(leadership_);
  }
}

void Gate::run_while_open(std::function<Task<>()> make_task) {
  auto follow = [this, make_task = std::move(make_task),
                 running = std::optional<TaskHandle>()]() mutable {
    if (is_open() && !running) {
      running = loop_.start(make_task());
    } else if (!is_open() && running) {
      std::exchange(running, std::nullopt)->cancel();
    }
  };
  follow();
  changed.subscribe(std::move(follow));
}

Task<ApiResult<>> Gate::write(Leadership::Write send) {
  if (leadership_.leads() && !is_open()) {
    co_return ApiError{.message = std::string(rival_obstacle())};
  }
  co_return co_await leadership_.write(std::move(send));
}

Task<ApiResult<>> Gate::patch(ObjectStore* store, ObjectKey key, std::string patch, Part part) {
  co_return co_await write(
      [&](MonoTime deadline) { return store->patch(key, std::move(patch), part, deadline); });
}

}  // namespace autoscaler::k8s

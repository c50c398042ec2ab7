#include "runners/scale_set/controllers/listeners.h"

namespace autoscaler::runners::scale_set {

void Listeners::direct(Listener::Goal goal, const SetPtr& set) {
  // All at once, a new leader's would each need a connection of their own to the API server.
  constexpr Duration spacing = 15ms;
  if (has_wound_down_) {
    return;
  }
  next_start_ = std::max(next_start_, parts_.manager.loop().now());
  const auto [listener, is_new] = listeners_.try_emplace(set->key, parts_, set, next_start_);
  next_start_ += is_new ? spacing : 0s;
  listener->second.direct(goal, set);
}

void Listeners::rest(const k8s::ObjectKey& set) {
  const auto listener = listeners_.find(set);
  if (listener != listeners_.end() && listener->second.is_at_rest()) {
    listeners_.erase(listener);
  } else if (listener != listeners_.end()) {
    listener->second.rest();
  }
}

void Listeners::rest_all() {
  std::erase_if(listeners_, [](const auto& each) { return each.second.is_at_rest(); });
  for (auto& [key, listener] : listeners_) {
    listener.rest();
  }
}

// Those that are left open, the next leader closes.
Task<> Listeners::wind_down() {
  constexpr Duration patience = 600ms;
  Loop& loop = parts_.manager.loop();
  const MonoTime limit = loop.now() + patience;
  has_wound_down_ = true;
  for (rest_all(); !listeners_.empty() && loop.now() < limit; rest_all()) {
    co_await loop.sleep(10ms);
  }
}

const Hearing* Listeners::hearing(const k8s::ObjectKey& set) const {
  const auto listener = listeners_.find(set);
  return listener != listeners_.end() ? &listener->second.hearing() : nullptr;
}

}  // namespace autoscaler::runners::scale_set

#include "server/http/connection_table.h"

#include <algorithm>

namespace autoscaler::server {

ConnectionTable::Seat::Seat(ConnectionTable& table, std::function<void()> evict)
    : table_(table),
      evict_(std::move(evict)),
      position_(table.seats_.insert(table.seats_.end(), this)) {
  if (table.seats_.size() > table.limits_.max_connections) {
    ConnectionTable::evict(**std::ranges::find_if(
        table.seats_, [](const Seat* seat) { return seat->phase_ != Phase::handling; }));
  }
}

ConnectionTable::Seat::~Seat() {
  if (!evicted_) {
    leave();
  }
}

void ConnectionTable::Seat::enter(Phase phase) {
  if (evicted_) {
    return;
  }
  table_.handling_ += phase == Phase::handling ? 1 : 0;
  table_.handling_ -= phase_ == Phase::handling ? 1 : 0;
  if (phase_ == Phase::handling) {
    table_.seats_.splice(table_.seats_.end(), table_.seats_, position_);
  }
  phase_ = phase;
}

void ConnectionTable::Seat::set_buffered(std::size_t bytes) {
  if (evicted_) {
    return;
  }
  table_.buffered_ = table_.buffered_ - buffered_ + bytes;
  buffered_ = bytes;
  while (table_.buffered_ > table_.limits_.max_buffered_bytes) {
    ConnectionTable::evict(**std::ranges::max_element(table_.seats_, {}, &Seat::buffered_));
  }
}

void ConnectionTable::Seat::leave() {
  table_.handling_ -= phase_ == Phase::handling ? 1 : 0;
  table_.buffered_ -= buffered_;
  table_.seats_.erase(position_);
}

bool ConnectionTable::busy() const {
  return std::ranges::any_of(seats_, [](const Seat* seat) { return seat->phase_ != Phase::idle; });
}

void ConnectionTable::evict(Seat& seat) {
  seat.leave();
  seat.evicted_ = true;
  seat.evict_();
}

}  // namespace autoscaler::server

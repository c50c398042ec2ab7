#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>

#include "common/time.h"

namespace autoscaler::server {

struct Limits {
  std::size_t max_connections = 1024;
  // Of those, how many deliveries may never occupy, so that probes always get in.
  std::size_t probe_connections = 32;
  std::size_t max_header_bytes = 32U << 10U;
  std::ptrdiff_t max_header_fields = 100;
  std::size_t max_body_bytes = 2U << 20U;
  std::size_t max_buffered_bytes = 32U << 20U;
  // For each of the handshake, the header, the body and the reply. GitHub allows 10 s for all.
  Duration step_timeout = 10s;
  // Above the 600 s of Google's load balancer: if we closed first, we could cut off a delivery.
  Duration idle_timeout = 620s;
};

// A listener's connections, and which must go when a cap is reached. The one that has kept us
// waiting longest, or wants the most memory, gives way, so slow clients cannot shut out good ones.
class ConnectionTable {
 public:
  enum class Phase : std::uint8_t {
    idle,      // Between requests.
    reading,   // Waiting for the rest of a request.
    handling,  // The request is with us. It is never evicted.
    writing,
  };

  // A connection's row, for as long as this exists. The table must outlive it.
  class Seat {
   public:
    // `evict` must make the connection end soon, but not from inside the call.
    Seat(ConnectionTable& table, std::function<void()> evict);
    ~Seat();
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    void enter(Phase phase);
    void set_buffered(std::size_t bytes);
    bool evicted() const { return evicted_; }

   private:
    friend class ConnectionTable;
    void leave();

    ConnectionTable& table_;
    std::function<void()> evict_;
    std::list<Seat*>::iterator position_;
    Phase phase_ = Phase::idle;
    std::size_t buffered_ = 0;
    bool evicted_ = false;
  };

  explicit ConnectionTable(const Limits& limits) : limits_(limits) {}

  bool has_room_for_delivery() const {
    return handling_ + limits_.probe_connections < limits_.max_connections;
  }

  // Whether any request has begun and is not yet answered.
  bool busy() const;

 private:
  static void evict(Seat& seat);

  Limits limits_;
  std::list<Seat*> seats_;  // Least recently answered first; evicted ones are gone.
  std::size_t handling_ = 0;
  std::size_t buffered_ = 0;
};

}  // namespace autoscaler::server

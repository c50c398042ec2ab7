#include "github/throttle.h"

#include <numeric>

namespace autoscaler::github {
namespace {

// How far a lane's calls may take each count. Three replicas stay under 100 calls at once.
struct Ceiling {
  int in_flight;
  int points;  // Of all lanes.
  int own_points;
};
constexpr auto ceilings = std::to_array<Ceiling>({{33, 900, 900},
                                                  {31, 875, 875},
                                                  {27, 850, 600},
                                                  {24, 850, 700},
                                                  {24, 850, 750},
                                                  {20, 800, 600}});

std::size_t index_of(Throttle::Lane lane) {
  return static_cast<std::size_t>(lane);
}

}  // namespace

bool Throttle::has_points_for(Ticket ticket) {
  while (!last_minute_.empty() && last_minute_.front().at + 1min <= loop_.now()) {
    const Ticket old = last_minute_.front().ticket;
    points_.at(index_of(old.lane)) -= old.points;
    last_minute_.pop_front();
  }
  const Ceiling& ceiling = ceilings.at(index_of(ticket.lane));
  return ticket.points == 0 ||
         (std::reduce(points_.begin(), points_.end()) + ticket.points <= ceiling.points &&
          points_.at(index_of(ticket.lane)) + ticket.points <= ceiling.own_points);
}

Task<> Throttle::enter(Ticket ticket) {
  auto& line = waiters_.at(index_of(ticket.lane));
  const Latch admitted(loop_);
  const auto place = line.insert(line.end(), {ticket, admitted});
  admit_waiters();
  const OnCancel cancelled([&] {
    if (admitted.is_set()) {
      leave();
    } else {
      line.erase(place);
    }
  });
  co_await admitted.wait();
}

void Throttle::leave() {
  --in_flight_;
  admit_waiters();
}

void Throttle::admit_waiters() {
  bool some_wait = false;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    auto& line = waiters_.at(lane);
    while (!line.empty() && has_points_for(line.front().ticket) &&
           in_flight_ < ceilings.at(lane).in_flight) {
      const Ticket ticket = line.front().ticket;
      ++in_flight_;
      if (ticket.points > 0) {
        points_.at(lane) += ticket.points;
        last_minute_.push_back({loop_.now(), ticket});
      }
      line.front().admitted.set();
      line.pop_front();
    }
    some_wait = some_wait || !line.empty();
  }
  next_refill_ =
      some_wait && !last_minute_.empty()
          ? loop_.clock().call_at(last_minute_.front().at + 1min, [this] { admit_waiters(); })
          : nullptr;
}

}  // namespace autoscaler::github

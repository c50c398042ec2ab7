#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "common/http/message.h"
#include "tests/support/deliveries.h"

namespace autoscaler::bench {

// Requests to a port on loopback, from a client that costs far less than the server.
struct Load {
  // Requests as bytes, sent one after another. Its latency ends with the first reply.
  using Item = std::vector<std::string>;

  std::uint16_t port = 0;
  bool tls = false;
  std::vector<Item> items;
  int connections = 1;
  bool reconnects = false;  // For each item, with a full handshake.
  // If set, the load is open-loop: an item is due this long after the last, and its latency counts
  // from then. Its connections are made beforehand. Otherwise each connection sends its next item
  // as soon as it can.
  std::chrono::microseconds interval{};
  Duration repeat_for{};  // If set, the items are sent again and again for this long.
  std::stop_token stop;
};

struct LoadResult {
  double per_second() const { return static_cast<double>(milliseconds.size()) / seconds; }

  std::vector<double> milliseconds;
  std::size_t failed = 0;  // Items with any reply but a 200, or with none.
  double seconds = 0;
};

// It blocks, for at most three minutes.
LoadResult run_load(const Load& load);

std::string to_bytes(const http::Request& request);

// Signed, and with the headers that GitHub sends.
Load::Item delivery_of(const test::JobPayload& job, bool keep_alive = true);

}  // namespace autoscaler::bench

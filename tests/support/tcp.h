#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/async/loop.h"

// Raw TCP on loopback, for what an HTTP client will not do.
namespace autoscaler::test {

// The port in a URL.
std::uint16_t port_of(const std::string& url);

// A connection whose calls never block, so that the server may be on the test's own loop.
class RawClient {
 public:
  explicit RawClient(std::uint16_t port);
  ~RawClient();
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;

  void send(const std::string& bytes);

  // Each of these first sends and receives what it can.
  const std::string& received();
  bool closed();

 private:
  int fd_;
  std::string unsent_;
  std::string received_;
  bool closed_ = false;
};

// Relays connections, either to one port or, as an HTTPS proxy, to the loopback port that each
// CONNECT names. Make it with TestLoop::make().
class Relay {
 public:
  // A `target` of 0 makes it a proxy.
  Relay(Loop& loop, std::uint16_t target);
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  std::uint16_t port() const;

  // The port of each connection so far.
  const std::vector<std::uint16_t>& destinations() const;

  // Closing cuts every connection, and cuts new ones at once.
  void set_open(bool open);
  // The connections that are open now stay so, and carry nothing more. New ones work.
  void stall();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace autoscaler::test

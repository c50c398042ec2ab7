#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/result.h"

namespace autoscaler::server {

struct ListenAddress {
  // Reads "HOST:PORT", "[IPV6]:PORT" or ":PORT".
  static Result<ListenAddress> parse(std::string_view text);

  std::string str() const;

  std::string host;  // Empty for every interface.
  std::uint16_t port = 0;
};

}  // namespace autoscaler::server

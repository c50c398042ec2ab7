#include "server/http/listen_address.h"

#include <utility>

#include "common/text.h"

namespace autoscaler::server {

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port =
      colon != std::string_view::npos ? parse_integer(text.substr(colon + 1)) : std::nullopt;
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (!port || !std::in_range<std::uint16_t>(*port) ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    return failure("\"{}\" is not an address; write HOST:PORT or :PORT, as in :8000",
                   printable(text, 100));
  }
  return ListenAddress{std::string(bracketed ? host.substr(1, host.size() - 2) : host),
                       static_cast<std::uint16_t>(*port)};
}

std::string ListenAddress::str() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace autoscaler::server

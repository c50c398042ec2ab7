#include "common/http/no_proxy.h"

#include <algorithm>

#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include "common/text.h"

namespace autoscaler::http {
namespace {

namespace ip = boost::asio::ip;

std::string without_brackets(const std::string& host) {
  return boost::trim_copy_if(host, [](char c) { return c == '[' || c == ']'; });
}

bool covers_address(const std::string& pattern, const ip::address& address) {
  boost::system::error_code invalid;
  if (pattern.find('/') == std::string::npos) {
    return ip::make_address(pattern, invalid) == address && !invalid;
  }
  if (address.is_v4()) {
    const auto range = ip::make_network_v4(pattern, invalid);
    return !invalid &&
           ip::network_v4(address.to_v4(), range.prefix_length()).network() == range.network();
  }
  const auto range = ip::make_network_v6(pattern, invalid);
  return !invalid &&
         ip::network_v6(address.to_v6(), range.prefix_length()).network() == range.network();
}

// "corp.example" is that name and all below it. After "." or "*." it is only those below.
bool covers_name(const std::string& pattern, const std::string& name) {
  if (pattern.starts_with('.') || pattern.starts_with("*.")) {
    return name.ends_with(pattern.substr(pattern.find('.')));
  }
  return name == pattern || name.ends_with('.' + pattern);
}

}  // namespace

NoProxy::NoProxy(std::string_view list) {
  for (const std::string& text : split(to_lower(list), ',')) {
    // An IPv6 address has colons of its own, and takes brackets before a port.
    const bool has_port =
        std::ranges::count(text, ':') == 1 || text.find("]:") != std::string::npos;
    const std::size_t colon = has_port ? text.rfind(':') : text.size();
    entries_.push_back(
        {without_brackets(text.substr(0, colon)), has_port ? text.substr(colon + 1) : ""});
  }
}

bool NoProxy::covers(const Url& url) const {
  boost::system::error_code is_a_name;
  const ip::address address = ip::make_address(without_brackets(url.host), is_a_name);
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return (entry.port.empty() || entry.port == url.effective_port()) &&
           (entry.host == "*" ||
            (is_a_name ? covers_name(entry.host, url.host) : covers_address(entry.host, address)));
  });
}

}  // namespace autoscaler::http

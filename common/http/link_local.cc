#include "common/http/link_local.h"

#include <array>
#include <cstring>

#include <netdb.h>
#include <netinet/in.h>

namespace autoscaler::http {

bool is_link_local(const sockaddr& address) {
  std::array<unsigned char, 4> v4{};
  if (address.sa_family == AF_INET) {
    std::memcpy(v4.data(), &reinterpret_cast<const sockaddr_in&>(address).sin_addr, v4.size());
  } else if (address.sa_family == AF_INET6) {
    const in6_addr& v6 = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
    if (!IN6_IS_ADDR_V4MAPPED(&v6)) {
      return IN6_IS_ADDR_LINKLOCAL(&v6);
    }
    std::memcpy(v4.data(), &v6.s6_addr[12], v4.size());
  }
  return v4[0] == 169 && v4[1] == 254;
}

bool is_link_local(std::string host) {
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  const addrinfo hints{.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.substr(0, host.find('%')).c_str(), nullptr, &hints, &found) != 0) {
    return false;
  }
  const bool result = is_link_local(*found->ai_addr);
  freeaddrinfo(found);
  return result;
}

}  // namespace autoscaler::http

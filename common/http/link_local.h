#pragma once

// Link-local addresses, at which clouds serve a machine's own credentials.

#include <string>

struct sockaddr;

namespace autoscaler::http {

bool is_link_local(const sockaddr& address);
// For an address in any of its spellings. A name is not looked up.
bool is_link_local(std::string host);

}  // namespace autoscaler::http

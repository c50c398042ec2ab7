#pragma once

#include <memory>

#include "common/async/loop.h"
#include "common/http/transport.h"

namespace autoscaler::http {

// libcurl's multi interface, driven by the loop. It keeps connections alive, and honours
// HTTPS_PROXY and NO_PROXY.
std::unique_ptr<Transport> make_curl_transport(Loop& loop);

}  // namespace autoscaler::http

#pragma once

#include <memory>

#include "common/async/loop.h"
#include "common/environment.h"
#include "common/http/transport.h"

namespace autoscaler::http {

// libcurl's multi interface, driven by the loop. It keeps connections alive, and honours
// HTTPS_PROXY. `environment` gives NO_PROXY, SSL_CERT_FILE and SSL_CERT_DIR.
std::unique_ptr<Transport> make_curl_transport(
    Loop& loop, const Environment& environment = process_environment());

}  // namespace autoscaler::http

#pragma once

#include <memory>
#include <string_view>

#include "common/result.h"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}

namespace autoscaler::server {

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

// TLS 1.2 or later, with this PEM chain and its key.
Result<TlsContext> make_tls_context(std::string_view certificate_chain, std::string_view key);

}  // namespace autoscaler::server

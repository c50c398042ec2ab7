#include "server/http/tls_context.h"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/impl/src.hpp>  // Asio's TLS implementation is compiled here, once.

#include "common/formats/pem.h"

namespace autoscaler::server {

namespace asio = boost::asio;

Result<TlsContext> make_tls_context(std::string_view certificate_chain, std::string_view key) {
  const auto chain = pem::certificates(certificate_chain);
  if (!chain) {
    return failure("the certificate file: {}", chain.error().message);
  }
  const auto private_key = pem::private_key(key);
  if (!private_key) {
    return failure("the key file: {}", private_key.error().message);
  }

  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_options(context->native_handle(), SSL_OP_NO_RENEGOTIATION);
  // Tickets resume sessions without a cache that grows with every client.
  SSL_CTX_set_session_cache_mode(context->native_handle(), SSL_SESS_CACHE_OFF);

  boost::system::error_code error;
  if (context->use_certificate_chain(asio::buffer(*chain), error)) {
    ERR_clear_error();
    return failure("the certificate cannot be used: {}", error.message());
  }
  if (context->use_private_key(asio::buffer(private_key->reveal()), asio::ssl::context::pem,
                               error) ||
      SSL_CTX_check_private_key(context->native_handle()) != 1) {
    ERR_clear_error();
    return Error{"the key does not belong to the first certificate in the certificate file"};
  }
  return context;
}

}  // namespace autoscaler::server

#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/environment.h"

struct x509_store_st;  // NOLINT(readability-identifier-naming)

namespace autoscaler::http {

// The system's certificate authorities, found where a Go program finds them: in SSL_CERT_FILE or
// the usual bundle, and in every file of SSL_CERT_DIR or /etc/ssl/certs. OpenSSL by itself would
// look only for hashed names there.
class TrustStores {
 public:
  using Store = std::shared_ptr<x509_store_st>;

  // `usual_bundle` is the one that the distribution has.
  TrustStores(const Environment& environment, std::string usual_bundle);

  // Those and `more`, which is PEM. The first call for each blocks to read them, since doing that
  // for each connection would cost more than its handshake.
  Store with(const std::string& more);

 private:
  std::string bundle_;
  std::string folders_;
  std::map<std::string, Store> stores_;
};

}  // namespace autoscaler::http

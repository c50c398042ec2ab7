#include "common/http/trust_stores.h"

#include <filesystem>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509_vfy.h>

#include "common/files.h"
#include "common/text.h"

namespace autoscaler::http {
namespace {

// A new one comes only when a file of authorities is replaced.
constexpr std::size_t max_stores = 8;

void add_certificates(X509_STORE* store, std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  while (X509* certificate = PEM_read_bio_X509_AUX(in.get(), nullptr, nullptr, nullptr)) {
    X509_STORE_add_cert(store, certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
}

// As in Go, what cannot be read is passed over.
std::string content_of(const std::filesystem::path& file) {
  auto content = read_file(file);
  return content ? std::move(*content) : "";
}

}  // namespace

TrustStores::TrustStores(const Environment& environment, std::string usual_bundle)
    : bundle_(value_of(environment, "SSL_CERT_FILE")),
      folders_(value_of(environment, "SSL_CERT_DIR")) {
  bundle_ = bundle_.empty() ? std::move(usual_bundle) : bundle_;
  folders_ = folders_.empty() ? "/etc/ssl/certs" : folders_;
}

TrustStores::Store TrustStores::with(const std::string& more) {
  if (const auto known = stores_.find(more); known != stores_.end()) {
    return known->second;
  }
  if (stores_.size() == max_stores) {
    stores_.clear();
  }
  const Store store(X509_STORE_new(), X509_STORE_free);
  // An intermediate authority may be the only one that is given.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  add_certificates(store.get(), more);
  const std::string bundle = content_of(bundle_);
  add_certificates(store.get(), bundle);
  for (const std::string& folder : split(folders_, ':')) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      // The folder usually repeats the bundle twice over, and parsing is the slow part.
      if (const std::string pem = entry.is_regular_file(unreadable) ? content_of(entry) : "";
          bundle.find(pem) == std::string::npos) {
        add_certificates(store.get(), pem);
      }
    }
  }
  return stores_[more] = store;
}

}  // namespace autoscaler::http

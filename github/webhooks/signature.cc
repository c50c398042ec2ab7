#include "github/webhooks/signature.h"

#include <array>
#include <memory>

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

namespace autoscaler::github {
namespace {

// It keeps its context, since finding an algorithm by name costs more than hashing a delivery.
class Scheme {
 public:
  Scheme(std::string_view header, std::string digest)
      : header_(header), digest_(std::move(digest)) {
    const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac(
        EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr), EVP_MAC_free);
    context_.reset(hmac ? EVP_MAC_CTX_new(hmac.get()) : nullptr);
    const std::array parameters{
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest_.data(), 0),
        OSSL_PARAM_construct_end()};
    if (context_ && EVP_MAC_CTX_set_params(context_.get(), parameters.data()) != 1) {
      context_.reset();
    }
  }

  std::string_view header() const { return header_; }

  // Nothing if OpenSSL refuses the digest, as it may SHA-1.
  std::optional<std::string> sign(std::string_view body, const Secret& secret) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<const unsigned char*>(text.data());
    };
    std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
    std::size_t length = 0;
    const std::string& key = secret.reveal();
    if (!context_ || EVP_MAC_init(context_.get(), bytes(key), key.size(), nullptr) != 1 ||
        EVP_MAC_update(context_.get(), bytes(body), body.size()) != 1 ||
        EVP_MAC_final(context_.get(), mac.data(), &length, mac.size()) != 1) {
      return std::nullopt;
    }
    std::string signature = digest_ + '=';
    boost::algorithm::hex_lower(mac.begin(), mac.begin() + length, std::back_inserter(signature));
    return signature;
  }

 private:
  std::string_view header_;
  std::string digest_;
  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{nullptr, EVP_MAC_CTX_free};
};

// The best comes first.
std::array<Scheme, 2>& schemes() {
  thread_local std::array<Scheme, 2> all{
      {{"X-Hub-Signature-256", "sha256"}, {"X-Hub-Signature", "sha1"}}};
  return all;
}

}  // namespace

Result<> verify_signature(const http::Request& delivery, std::span<const Secret> secrets) {
  for (Scheme& scheme : schemes()) {
    const auto header = http::find_header(delivery.headers, scheme.header());
    if (!header) {
      continue;
    }
    const std::string claimed = to_lower(*header);
    bool matched = false;
    for (const Secret& secret : secrets) {
      const auto expected = scheme.sign(delivery.body, secret);
      matched |= expected && expected->size() == claimed.size() &&
                 CRYPTO_memcmp(expected->data(), claimed.data(), claimed.size()) == 0;
    }
    if (!matched) {
      return failure("{} does not match the body: GitHub and this service have different secrets",
                     scheme.header());
    }
    return Ok{};
  }
  return failure("no {} header: set a secret on the webhook in GitHub", schemes().front().header());
}

std::string sign(std::string_view body, const Secret& secret) {
  return schemes().front().sign(body, secret).value_or("");
}

}  // namespace autoscaler::github

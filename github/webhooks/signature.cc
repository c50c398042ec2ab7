#include "github/webhooks/signature.h"

#include <array>

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

namespace autoscaler::github {
namespace {

struct Scheme {
  std::string_view header;
  std::string_view prefix;
  const EVP_MD* (*digest)();
};

constexpr Scheme sha256{"X-Hub-Signature-256", "sha256=", EVP_sha256};
constexpr Scheme sha1{"X-Hub-Signature", "sha1=", EVP_sha1};

// Nothing if OpenSSL refuses the digest, as it may SHA-1.
std::optional<std::string> signature_of(const Scheme& scheme, std::string_view body,
                                        const Secret& secret) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
  unsigned length = 0;
  const std::string& key = secret.reveal();
  if (HMAC(scheme.digest(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(body.data()), body.size(), mac.data(),
           &length) == nullptr) {
    return std::nullopt;
  }
  std::string signature(scheme.prefix);
  boost::algorithm::hex_lower(mac.begin(), mac.begin() + length, std::back_inserter(signature));
  return signature;
}

}  // namespace

Result<> verify_signature(const http::Request& delivery, std::span<const Secret> secrets) {
  for (const Scheme& scheme : {sha256, sha1}) {
    const auto header = http::find_header(delivery.headers, scheme.header);
    if (!header) {
      continue;
    }
    const std::string claimed = to_lower(*header);
    bool matched = false;
    for (const Secret& secret : secrets) {
      const auto expected = signature_of(scheme, delivery.body, secret);
      matched |= expected && expected->size() == claimed.size() &&
                 CRYPTO_memcmp(expected->data(), claimed.data(), claimed.size()) == 0;
    }
    if (!matched) {
      return failure("{} does not match the body: GitHub and this service have different secrets",
                     scheme.header);
    }
    return Ok{};
  }
  return failure("no {} header: set a secret on the webhook in GitHub", sha256.header);
}

std::string sign(std::string_view body, const Secret& secret) {
  return signature_of(sha256, body, secret).value_or("");
}

}  // namespace autoscaler::github

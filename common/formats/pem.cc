#include "common/formats/pem.h"

#include <memory>
#include <vector>

#include <boost/algorithm/string/replace.hpp>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "common/formats/base64.h"

namespace autoscaler::pem {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

// The decoded blocks whose label ends in `kind`. OpenSSL's own reader insists on exact line breaks.
Result<std::vector<std::string>> blocks_of(std::string_view kind, std::string_view text) {
  const std::string unescaped =
      boost::replace_all_copy(boost::replace_all_copy(std::string(text), "\\n", "\n"), "\\r", "\n");
  constexpr std::string_view dashes = "-----";
  const std::string label_end = std::string(kind).append(dashes);
  std::vector<std::string> blocks;
  for (auto at = unescaped.find("-----BEGIN "); at != std::string::npos;
       at = unescaped.find("-----BEGIN ", at + 1)) {
    const auto label_stop = unescaped.find(dashes, at + dashes.size());
    const auto end = unescaped.find("-----END ", label_stop);
    if (end == std::string::npos || end < label_stop + dashes.size()) {
      return Error{"a PEM block is cut short: it has no END line"};
    }
    const auto body = label_stop + dashes.size();
    if (std::string_view(unescaped).substr(at, body - at).ends_with(label_end)) {
      blocks.push_back(decode_base64(unescaped.substr(body, end - body)).value_or(""));
    }
  }
  if (blocks.empty()) {
    return failure("it holds no PEM block of type {}", kind);
  }
  return blocks;
}

Bio reader_of(const std::string& bytes) {
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_free};
}

std::string content_of(const Bio& bio) {
  std::string content(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), content.data(), static_cast<int>(content.size()));
  return content;
}

}  // namespace

Result<Secret> private_key(std::string_view text, KeyType type) {
  if (text.find("ENCRYPTED PRIVATE KEY") != std::string_view::npos ||
      text.find("4,ENCRYPTED") != std::string_view::npos) {
    return Error{"the key has a passphrase; remove it with: openssl pkey -in KEY -out PLAIN_KEY"};
  }
  const auto blocks = blocks_of("PRIVATE KEY", text);
  if (!blocks) {
    return blocks.error();
  }
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      d2i_PrivateKey_bio(reader_of(blocks->front()).get(), nullptr), EVP_PKEY_free);
  // Errors left in the queue would be blamed on the next TLS operation.
  ERR_clear_error();
  if (!key) {
    return Error{"the private key is damaged, or not PKCS#1 or PKCS#8"};
  }
  if (type == KeyType::rsa && EVP_PKEY_is_a(key.get(), "RSA") == 0) {
    return Error{"the private key is not an RSA key"};
  }
  const Bio out(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return Secret(content_of(out));
}

Result<std::string> certificates(std::string_view text) {
  const auto blocks = blocks_of("CERTIFICATE", text);
  if (!blocks) {
    return blocks.error();
  }
  const Bio out(BIO_new(BIO_s_mem()), BIO_free);
  for (const std::string& block : *blocks) {
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(
        d2i_X509_bio(reader_of(block).get(), nullptr), X509_free);
    ERR_clear_error();
    if (!certificate) {
      return Error{"a certificate is damaged"};
    }
    PEM_write_bio_X509(out.get(), certificate.get());
  }
  return content_of(out);
}

}  // namespace autoscaler::pem

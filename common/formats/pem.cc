#include "common/formats/pem.h"

#include <memory>
#include <vector>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <openssl/err.h>
#include <openssl/pem.h>

namespace autoscaler::pem {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

Bio reader_of(const std::string& bytes) {
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_free};
}

std::string content_of(const Bio& bio) {
  std::string content(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), content.data(), static_cast<int>(content.size()));
  return content;
}

// OpenSSL insists on exact line breaks, which pasting and templating lose. So all white space goes,
// and the markers of this kind get lines of their own. It then passes over other kinds as text.
std::string with_exact_line_breaks(std::string text, const std::string& kind) {
  for (const char* space : {"\\r", "\\n", "\r", "\n", "\t", " "}) {
    boost::erase_all(text, space);
  }
  boost::replace_all(text, "-----BEGIN", "\n-----BEGIN ");
  boost::replace_all(text, "-----END", "\n-----END ");
  boost::replace_all(text, boost::erase_all_copy(kind, " ") + "-----", kind + "-----\n");
  return text;
}

// The decoded blocks whose label ends in `kind`.
Result<std::vector<std::string>> blocks_of(const std::string& kind, std::string_view text) {
  const std::string exact = with_exact_line_breaks(std::string(text), kind);
  const Bio in = reader_of(exact);
  std::vector<std::string> blocks;
  char* label = nullptr;
  char* headers = nullptr;
  unsigned char* bytes = nullptr;
  long length = 0;
  while (PEM_read_bio(in.get(), &label, &headers, &bytes, &length) == 1) {
    blocks.emplace_back(bytes, bytes + length);
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_free(bytes);
  }
  const int reason = ERR_GET_REASON(ERR_peek_last_error());
  ERR_clear_error();
  if (reason != PEM_R_NO_START_LINE) {
    return Error{reason == PEM_R_BAD_END_LINE ? "a PEM block is cut short: it has no END line"
                                              : "a PEM block is damaged"};
  }
  if (blocks.empty()) {
    return failure("it holds no PEM block of type {}", kind);
  }
  return blocks;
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

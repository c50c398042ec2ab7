#include "common/digest.h"

#include <array>
#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

namespace autoscaler {

std::string sha1_hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string random_hex(std::size_t bytes) {
  std::random_device system;
  std::string text;
  while (text.size() < 2 * bytes) {
    text += fmt::format("{:02x}", system() & 0xFFU);
  }
  return text;
}

}  // namespace autoscaler

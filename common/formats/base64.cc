#include "common/formats/base64.h"

#include <algorithm>
#include <vector>

#include <openssl/evp.h>

namespace autoscaler {

std::string encode_base64(std::string_view bytes) {
  const std::vector<unsigned char> in(bytes.begin(), bytes.end());
  std::vector<unsigned char> out(((in.size() + 2) / 3 * 4) + 1);
  const int length = EVP_EncodeBlock(out.data(), in.data(), static_cast<int>(in.size()));
  return {out.begin(), out.begin() + length};
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::vector<unsigned char> in(text.begin(), text.end());
  std::erase_if(in, [](unsigned char c) { return c <= ' '; });
  if (in.empty()) {
    return "";
  }
  std::vector<unsigned char> out(in.size());
  const int length = EVP_DecodeBlock(out.data(), in.data(), static_cast<int>(in.size()));
  // OpenSSL decodes padding as zero bytes.
  const auto padding = std::ranges::count(in, '=');
  if (length < padding) {
    return std::nullopt;
  }
  return std::string(out.begin(), out.begin() + length - padding);
}

}  // namespace autoscaler

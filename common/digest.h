#pragma once

#include <string>
#include <string_view>

namespace autoscaler {

// In lower-case hexadecimal. The first is only for names that another program has chosen.
std::string sha1_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);

// So many bytes from the system's generator, for a secret.
std::string random_hex(std::size_t bytes);

}  // namespace autoscaler

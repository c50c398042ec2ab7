#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/result.h"
#include "common/strong_types.h"

// Checks keys and certificates when they are loaded, so that a bad one fails with its cause rather
// than at first use. Errors never quote the input.
namespace autoscaler::pem {

enum class KeyType : std::uint8_t { any, rsa };

// Returns the first private key in `text` as PKCS#8. It accepts PKCS#1, CRLF, indentation, and line
// breaks that were written as "\n" or turned into spaces. It never prompts for a passphrase.
Result<Secret> private_key(std::string_view text, KeyType type = KeyType::any);

// Returns every certificate in `text`, of which there must be at least one.
Result<std::string> certificates(std::string_view text);

}  // namespace autoscaler::pem

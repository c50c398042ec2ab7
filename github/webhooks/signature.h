#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/http/message.h"
#include "common/result.h"

namespace autoscaler::github {

// Checks, in constant time, that one of `secrets` signed the raw body. The SHA-1 header counts only
// when the SHA-256 one is absent.
Result<> verify_signature(const http::Request& delivery, std::span<const Secret> secrets);

// The value of X-Hub-Signature-256 for this body.
std::string sign(std::string_view body, const Secret& secret);

}  // namespace autoscaler::github

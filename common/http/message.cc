#include "common/http/message.h"

#include <algorithm>

#include <curl/curl.h>

#include "common/formats/base64.h"
#include "common/formats/json.h"

namespace autoscaler::http {

std::optional<std::string_view> find_header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (equal_caseless(key, name)) {
      return value;
    }
  }
  return std::nullopt;
}

Secret bearer_authorization(const Secret& token) {
  return Secret("Bearer " + token.reveal());
}

Secret basic_authorization(std::string_view user, const Secret& password) {
  return Secret("Basic " + encode_base64(fmt::format("{}:{}", user, password.reveal())));
}

bool is_valid_token(std::string_view token) {
  return !token.empty() && std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
}

std::optional<std::int64_t> integer_header(const Response& response, std::string_view name) {
  return parse_integer(find_header(response.headers, name).value_or(""));
}

std::optional<Duration> retry_after(const Response& response) {
  const auto seconds = integer_header(response, "Retry-After");
  if (!seconds) {
    return std::nullopt;
  }
  // No limit that we meet lasts over an hour, and a wild value must not stop calls for good.
  return std::clamp<std::chrono::seconds>(std::chrono::seconds(*seconds), 0s, 1h);
}

std::optional<Timestamp> date_of(const Response& response) {
  const std::string date(find_header(response.headers, "Date").value_or(""));
  const auto seconds = curl_getdate(date.c_str(), nullptr);
  if (seconds < 0) {
    return std::nullopt;
  }
  return Timestamp(std::chrono::seconds(seconds));
}

std::string error_message(const Response& response) {
  const auto document = json::Document::parse(response.body);
  const auto message = document ? document->root()["message"].string() : std::nullopt;
  return printable(trim(message.value_or(response.body)), 400);
}

std::string_view user_agent() {
  return "runner-autoscaler/" RUNNER_AUTOSCALER_VERSION;
}

}  // namespace autoscaler::http

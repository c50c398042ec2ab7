#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/http/message.h"
#include "common/time.h"

namespace autoscaler::test {

inline constexpr std::string_view webhook_secret = "correct horse battery staple";

struct JobPayload {
  std::string action = "queued";
  std::int64_t id = 1;
  std::vector<std::string> labels{"ci"};
  std::string repository = "acme/app";
  bool is_private = true;
  std::string conclusion = "success";
  std::string runner;
  std::string enterprise;

  int padding = 80;  // Unread fields. This many make it about as large as GitHub's.
  // Each is left out if it is absent.
  std::optional<Timestamp> created;
  std::optional<Timestamp> started;
  std::optional<Timestamp> completed;

  std::string json() const;
};

// Signed with webhook_secret, under a new delivery id.
http::Request signed_delivery(const std::string& url, std::string body,
                              const std::string& event = "workflow_job");

void set_header(http::Request& request, const std::string& name, const std::string& value);
void remove_header(http::Request& request, const std::string& name);

}  // namespace autoscaler::test

#pragma once

#include <optional>
#include <vector>

#include "github/client.h"
#include "github/webhooks/hook.h"
#include "github/webhooks/workflow_job.h"

// A webhook's log of what GitHub tried to deliver. Reading it needs no write permission.
namespace autoscaler::github {

using AttemptId = Id<struct AttemptIdTag>;

struct Attempt {
  AttemptId id;
  DeliveryId delivery;  // Shared with its redeliveries.
  Timestamp at;
  bool succeeded = false;
  bool redelivery = false;
  std::string event;
  std::string action;
};

struct AttemptPage {
  std::vector<Attempt> attempts;  // Newest first.
  std::optional<Url> next;
  std::string etag;
};

// Reads the newest page. If it is still `previous`, that costs no rate limit.
Task<ApiResult<AttemptPage>> list_newest_attempts(Client* client, Hook hook, AttemptPage previous);

Task<ApiResult<AttemptPage>> list_older_attempts(Client* client, Hook hook, Url page,
                                                 Urgency urgency);

// The event that an attempt carried. A payload that cannot be read gives the status 422.
Task<ApiResult<JobEvent>> fetch_attempt(Client* client, Hook hook, AttemptId id, Urgency urgency);

}  // namespace autoscaler::github

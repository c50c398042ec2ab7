#pragma once

#include "common/formats/json.h"
#include "common/http/url.h"
#include "github/scale_sets/types.h"

namespace autoscaler::github {

struct Session {
  SessionId id;
  Url queue;
  Secret token;
  std::optional<Statistics> statistics;
};

// A reply of the Actions service, which may begin with a byte-order mark.
Result<json::Document> parse_service_reply(std::string_view body);

Result<ScaleSet> decode_scale_set(json::Value set);
Result<Session> decode_session(json::Value session);
// It fails only without an id. What else cannot be read is left out, or it would block the queue.
Result<QueueMessage> decode_queue_message(json::Value message);
// When a JSON web token says that it expires.
std::optional<Timestamp> expiry_of(const Secret& token);

}  // namespace autoscaler::github

#include "github/webhooks/delivery_log.h"

#include "github/listing.h"

namespace autoscaler::github {

namespace {

Task<ApiResult<AttemptPage>> list(Client* client, Hook hook, Call call, AttemptPage previous) {
  const auto reply = co_await client->call(hook.owner, std::move(call));
  if (!reply) {
    co_return reply.error();
  }
  if (reply->not_modified) {
    co_return previous;
  }
  const auto document = json::Document::parse(reply->body);
  if (!document || !document->root().is_array()) {
    co_return ApiError{.message = "GitHub's reply is not a list of deliveries"};
  }
  AttemptPage result{.next = reply->next_page, .etag = reply->etag};
  for (const json::Value attempt : document->root().items()) {
    const auto id = attempt["id"].integer();
    const auto at = parse_timestamp(attempt["delivered_at"].text());
    if (id && at && result.attempts.size() < max_page_items) {
      result.attempts.push_back(
          {.id = AttemptId(*id),
           .delivery = DeliveryId(printable(attempt["guid"].text(), 80)),
           .at = *at,
           .succeeded = attempt["status_code"].integer().value_or(0) / 100 == 2,
           .redelivery = attempt["redelivery"].boolean().value_or(false),
           .event = printable(attempt["event"].text(), 80),
           .action = printable(attempt["action"].text(), 80)});
    }
  }
  co_return result;
}

}  // namespace

Task<ApiResult<AttemptPage>> list_newest_attempts(Client* client, Hook hook, AttemptPage previous) {
  // Not status=failure: GitHub does not say that it covers timeouts and refused connections.
  Call call{.url = client->url(hook.path + "/deliveries", "per_page=100"),
            .etag = previous.etag,
            .urgency = Urgency::replay};
  return list(client, std::move(hook), std::move(call), std::move(previous));
}

Task<ApiResult<AttemptPage>> list_older_attempts(Client* client, Hook hook, Url page,
                                                 Urgency urgency) {
  return list(client, std::move(hook), {.url = std::move(page), .urgency = urgency}, {});
}

Task<ApiResult<JobEvent>> fetch_attempt(Client* client, Hook hook, AttemptId id, Urgency urgency) {
  const auto reply = co_await client->call(
      hook.owner, {.url = client->url(fmt::format("{}/deliveries/{}", hook.path, id.value())),
                   .urgency = urgency});
  if (!reply) {
    co_return reply.error();
  }
  const auto document = json::Document::parse(reply->body);
  if (!document) {
    co_return ApiError{.message = "GitHub's record of a delivery is " + document.error().message};
  }
  auto event = parse_workflow_job(document->root()["request"]["payload"]);
  if (!event) {
    co_return ApiError{.status = 422,
                       .message = "in the delivery's payload, " + event.error().message};
  }
  co_return std::move(*event);
}

}  // namespace autoscaler::github

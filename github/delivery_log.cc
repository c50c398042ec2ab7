#include "github/delivery_log.h"

namespace autoscaler::github {

Task<ApiResult<AttemptPage>> list_attempts(Client* client, Hook hook, std::optional<Url> page) {
  // Not status=failure: GitHub does not say that it covers timeouts and refused connections.
  const Url url = page.value_or(client->url(hook.path + "/deliveries", "per_page=100"));
  const auto reply =
      co_await client->call(hook.owner, {.url = url, .urgency = Urgency::background});
  if (!reply) {
    co_return reply.error();
  }
  const auto document = json::Document::parse(reply->body);
  if (!document || !document->root().is_array()) {
    co_return ApiError{.message = "GitHub's reply is not a list of deliveries"};
  }
  AttemptPage result{.next = reply->next_page};
  for (const json::Value attempt : document->root().items()) {
    const auto id = attempt["id"].integer();
    const auto at = parse_timestamp(attempt["delivered_at"].text());
    if (id && at) {
      result.attempts.push_back(
          {.id = AttemptId(*id),
           .delivery = DeliveryId(printable(attempt["guid"].text(), 80)),
           .at = *at,
           .succeeded = attempt["status_code"].integer().value_or(0) / 100 == 2,
           .redelivery = attempt["redelivery"].boolean().value_or(false),
           .event = attempt["event"].text(),
           .action = attempt["action"].text()});
    }
  }
  co_return result;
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

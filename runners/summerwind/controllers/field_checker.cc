#include "runners/summerwind/controllers/field_checker.h"

#include "common/log.h"
#include "runners/summerwind/render/fields.h"

namespace autoscaler::runners::summerwind {
namespace {

// An upgrade of the cluster brings new fields.
constexpr Duration schema_lifetime = 10min;
constexpr Duration retry_interval = 30s;

}  // namespace

Task<> FieldChecker::report(PoolId pool, Template source, std::vector<std::string> outer) {
  if (loop_.now() >= schema_expires_) {
    co_await reading_.join(loop_, [this] { return read_schema(); }).get();
  }
  if (const std::string message =
          describe_unknown_fields(schema_, pool.kind, source, std::move(outer));
      !message.empty()) {
    events_.warning(pool, Reason::unknown_field, message);
  }
}

Task<Ok> FieldChecker::read_schema() {
  auto schema = co_await k8s::read_core_schema(&client_);
  while (!schema && !schema.error().is_refusal()) {
    co_await loop_.sleep(retry_interval);
    schema = co_await k8s::read_core_schema(&client_);
  }
  if (schema) {
    schema_ = std::move(*schema);
    add_runner_types(schema_);
  } else {
    log::warn("cannot check templates for unknown fields", {{"cause", schema.error().message}});
  }
  schema_expires_ = loop_.now() + schema_lifetime;
  co_return Ok{};
}

}  // namespace autoscaler::runners::summerwind

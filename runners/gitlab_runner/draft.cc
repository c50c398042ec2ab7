#include "runners/gitlab_runner/draft.h"

#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/gitlab_runner/input_reader.h"
#include "runners/gitlab_runner/render/config.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// One without an owner, or with a former pool of that name, has been restored or left behind.
Result<Records> records_in(const Pool& pool, const StoredSecret& stored, Timestamp now) {
  const bool has_our_keys = stored.data.contains(data_key::records) ||
                            std::ranges::any_of(stored.data, [](const auto& each) {
                              return each.first.starts_with(data_key::token_prefix);
                            });
  if (!stored.is_owned_by(pool) && !has_our_keys) {
    return Error{"it is another program's; rename it, or this object"};
  }
  return decode_records(pool, stored.data, now);
}

}  // namespace

StoredSecret decode_stored(json::Value secret) {
  StoredSecret stored{.data = k8s::decode_secret(secret)};
  k8s::decode_metadata(secret, stored, {});
  return stored;
}

Task<k8s::ApiResult<Draft>> read_draft(k8s::Client* client, const Settings* settings, PoolPtr pool,
                                       Timestamp now) {
  auto inputs = co_await read_inputs(client, settings, pool);
  if (!inputs) {
    co_return inputs.error();
  }
  Draft draft{pool, std::move(*inputs), std::nullopt, *decode_records(*pool, {}, now)};
  const auto secret = co_await k8s::read_referenced(client, k8s::secret_resource, pool->child());
  if (!secret) {
    co_return secret.error().not_found() ? k8s::ApiResult<Draft>(std::move(draft)) : secret.error();
  }
  draft.stored = decode_stored(secret->root());
  if (auto records = records_in(*pool, *draft.stored, now)) {
    draft.records = std::move(*records);
  } else {
    draft.damage = fmt::format("the Secret {} cannot be used: {}", pool->child().name.str(),
                               records.error().message);
  }
  co_return draft;
}

Result<k8s::SecretData> data_for(const Draft& draft) {
  const auto config = render_config(*draft.pool, draft.inputs, draft.records);
  return config ? Result<k8s::SecretData>(encode_records(draft.records, *config)) : config.error();
}

}  // namespace autoscaler::runners::gitlab_runner

#include "runners/gitlab_runner/controllers/secret_writer.h"

#include "k8s/resources.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// The reply has the version on which the turn's next write depends.
k8s::Writer::Written send(k8s::Client* client, Draft* draft, json::Text write, MonoTime deadline) {
  const k8s::ObjectKey key = draft->pool->child();
  const auto reply = co_await (
      draft->stored
          ? client->merge_patch(k8s::secret_resource.object_path(key), write.str(), deadline)
          : client->create(k8s::secret_resource.collection_path(key.ns), write.str(), deadline));
  if (!reply) {
    co_return reply.error();
  }
  const auto secret = json::Document::parse(*reply);
  if (!secret) {
    co_return k8s::ApiError{.message = secret.error().message};
  }
  draft->stored = decode_stored(secret->root());
  co_return Ok{};
}

}  // namespace

k8s::Writer::Written store_records(Parts parts, Turn* turn) {
  Draft& draft = turn->draft;
  const Pool& pool = turn->pool();
  turn->note->records = draft.records;
  parts.inventory.note_tokens(pool.id(), draft.records);
  const auto data = data_for(draft);
  if (!data) {
    co_return k8s::ApiError{.status = 422, .message = data.error().message};
  }
  if (draft.stored && !draft.stored->is_owned_by(pool)) {
    if (auto confirmed = co_await parts.may_adopt(pool); !confirmed) {
      co_return confirmed;
    }
  }
  if (needs_write(pool, draft.stored, *data)) {
    const bool is_change =
        draft.stored && config_version_of(draft.stored->data) != config_version_of(*data);
    const json::Text write = secret_write(pool, draft.stored, *data);
    auto written = co_await parts.gate.write([&](MonoTime deadline) {
      return send(&parts.manager.kubernetes(), &draft, write, deadline);
    });
    if (!written) {
      co_return written;
    }
    if (is_change) {
      parts.events.record(pool, Reason::config_changed,
                          "config.toml has changed; the manager loads it within about a minute, "
                          "and does not restart");
    }
  }
  turn->note->is_ahead_of_secret = false;
  turn->note->unstored.clear();
  co_return Ok{};
}

}  // namespace autoscaler::runners::gitlab_runner

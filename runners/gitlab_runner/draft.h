#pragma once

#include "k8s/client.h"
#include "runners/gitlab_runner/inputs.h"
#include "runners/gitlab_runner/render/secret.h"
#include "runners/gitlab_runner/settings.h"

namespace autoscaler::runners::gitlab_runner {

// A pool with all that it depends on, as just read. A step works on one.
struct Draft {
  // How its GitLab is reached, if that is known.
  std::optional<http::Route> route() const {
    return inputs.has_environment ? std::optional(http::Route{records.authorities, inputs.proxies})
                                  : std::nullopt;
  }

  PoolPtr pool;
  Inputs inputs;
  std::optional<StoredSecret> stored;
  Records records;     // As stored, until they are settled.
  std::string damage;  // Why its Secret is not to be written, or "". The records then have only
                       // what its status tells.
};

Task<k8s::ApiResult<Draft>> read_draft(k8s::Client* client, const Settings* settings, PoolPtr pool,
                                       Timestamp now);

StoredSecret decode_stored(json::Value secret);

// What its Secret should hold.
Result<k8s::SecretData> data_for(const Draft& draft);

}  // namespace autoscaler::runners::gitlab_runner

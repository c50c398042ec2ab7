#pragma once

// A pool's Secret, which holds the only copy of each token that we have been given.

#include "common/formats/json_text.h"
#include "k8s/codec.h"
#include "runners/gitlab_runner/records.h"

namespace autoscaler::runners::gitlab_runner {

struct StoredSecret : k8s::Owned {
  k8s::SecretData data;
};

// An entry's name, or one made from it that a Secret's key can hold.
std::string key_for(const EntryName& entry);

// Without our own key, the Secret is as alekc's operator left it, and the pool's status tells the
// rest.
Result<Records> decode_records(const Pool& pool, const k8s::SecretData& data, Timestamp now);

k8s::SecretData encode_records(const Records& records, const Secret& config);

// The whole object if there is none, else a patch of that version. Keys that others have added
// stay.
json::Text secret_write(const Pool& pool, const std::optional<StoredSecret>& stored,
                        const k8s::SecretData& data);
bool needs_write(const Pool& pool, const std::optional<StoredSecret>& stored,
                 const k8s::SecretData& data);

// The same as alekc's operator would have for that content.
std::string config_version_of(const k8s::SecretData& data);

}  // namespace autoscaler::runners::gitlab_runner

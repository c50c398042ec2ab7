#pragma once

#include "common/formats/json_text.h"
#include "gitlab/types.h"

namespace autoscaler::gitlab {

Options decode_options(json::Value object);

// As GitLab takes them, in the order of their fields, and without those that are empty.
std::string encode_options(const Options& options);

// It is the same as alekc's operator has in a status, so neither program replaces the other's
// runners.
OptionsHash hash_of(const Options& options);

// Sets what `after` has, and gives what only `before` had its default. What neither has may have
// been set by hand.
json::Text encode_change(const Options& before, const Options& after);

}  // namespace autoscaler::gitlab

#pragma once

#include "common/formats/json.h"
#include "runners/evryfs/views.h"

namespace autoscaler::runners::evryfs {

Pool decode_pool(json::Value object);
Pod decode_pod(json::Value object);
TokenSecret decode_token_secret(json::Value object);

}  // namespace autoscaler::runners::evryfs

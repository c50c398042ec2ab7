#include "k8s/runner_states.h"

#include "common/http/url.h"
#include "k8s/codec.h"

namespace autoscaler::k8s {

Task<ApiResult<std::vector<RunnerState>>> list_runner_states(Client* client, Resource kind,
                                                             TargetRef target) {
  std::vector<RunnerState> states;
  const auto listed = co_await client->list(
      fmt::format("{}?limit=250&labelSelector={}%3D{}", kind.collection_path(target.key.ns),
                  pod_label_of(target.kind), percent_encode(target.key.name.str())),
      [&](json::Value object) { states.push_back(decode_runner_state(object)); });
  if (!listed) {
    co_return listed.error();
  }
  co_return states;
}

}  // namespace autoscaler::k8s

#include "runners/lifecycle/linked.h"

#include "k8s/codec.h"
#include "k8s/resources.h"

namespace autoscaler::runners {

k8s::Writer::Written remove_linked(k8s::Client* client, k8s::Writer* writer,
                                   k8s::ObjectKey runner) {
  constexpr std::size_t max_label_length = 63;
  if (runner.name.str().size() > max_label_length) {
    co_return Ok{};
  }
  for (const k8s::Resource& resource : {k8s::pod_resource, k8s::secret_resource}) {
    std::vector<k8s::Object> linked;
    const auto listed = co_await client->list(
        resource.collection_path(runner.ns),
        [&](json::Value object) { k8s::decode_metadata(object, linked.emplace_back()); },
        {.selectors = {fmt::format("runner-pod={}", runner.name.str())},
         .metadata_only = true,
         .from_cache = true});
    if (!listed) {
      co_return listed.error();
    }
    for (const k8s::Object& object : linked) {
      if (auto removed = co_await writer->remove(resource, object); !removed) {
        co_return removed;
      }
    }
  }
  co_return Ok{};
}

}  // namespace autoscaler::runners

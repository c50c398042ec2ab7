#pragma once

#include "common/formats/json_text.h"
#include "scaling/authority.h"

namespace autoscaler::runners {

// Every write of the runner controllers, made only while this replica may. An object that is
// already gone counts as removed. Its arguments must outlive it.
class Writer {
 public:
  using Written = Task<k8s::ApiResult<>>;

  struct Removal {
    bool only_this_version = false;
    bool without_grace = false;
  };

  Writer(k8s::Client& client, scaling::Authority& authority)
      : client_(client), authority_(authority) {}

  Written create(k8s::ObjectStore* store, k8s::ObjectKey key, json::Text object);
  Written patch(k8s::ObjectStore* store, k8s::ObjectKey key, json::Text patch,
                k8s::Part part = k8s::Part::object);
  Written remove(k8s::ObjectStore* store, const k8s::Object& object, Removal how);

  // The same for objects that no store follows.
  Written create(k8s::Resource resource, k8s::Namespace ns, json::Text object);
  Written patch(k8s::Resource resource, k8s::ObjectKey key, json::Text patch);
  Written remove(k8s::Resource resource, k8s::Object object);

  std::uint64_t writes() const { return writes_; }

 private:
  Written send_removal(k8s::ObjectStore* store, k8s::ObjectKey key, std::string options);
  Written write(std::function<Written(MonoTime deadline)> send);

  k8s::Client& client_;
  scaling::Authority& authority_;
  std::uint64_t writes_ = 0;
};

}  // namespace autoscaler::runners

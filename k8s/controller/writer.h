#pragma once

#include "common/formats/json_text.h"
#include "k8s/leadership/gate.h"

namespace autoscaler::k8s {

// Creates, patches and deletes objects through a gate, and counts that. An object that is already
// gone counts as removed. Its arguments must outlive it.
class Writer {
 public:
  using Written = Task<ApiResult<>>;

  struct Removal {
    bool only_this_version = false;
    std::optional<std::chrono::seconds> grace_period;  // In place of a pod's own.
  };

  Writer(Client& client, Gate& gate) : client_(client), gate_(gate) {}

  Written create(ObjectStore* store, ObjectKey key, json::Text object);
  Written patch(ObjectStore* store, ObjectKey key, json::Text patch, Part part = Part::object);
  Written remove(ObjectStore* store, const Object& object, Removal how);

  // The same for objects that no store follows.
  Written create(Resource resource, Namespace ns, json::Text object);
  Written patch(Resource resource, ObjectKey key, json::Text patch);
  Written remove(Resource resource, Object object);

  std::uint64_t writes() const { return writes_; }

 private:
  Written send_removal(ObjectStore* store, ObjectKey key, std::string options);
  Written write(std::function<Written(MonoTime deadline)> send);

  Client& client_;
  Gate& gate_;
  std::uint64_t writes_ = 0;
};

}  // namespace autoscaler::k8s

#pragma once

#include <map>
#include <set>

#include "k8s/client.h"

namespace autoscaler::server {

// Where a new App's credentials go. GitHub gives out the key only once, so if the cluster refuses
// them they go to a file. `client` must outlive it.
class AppSecret {
 public:
  using Data = std::map<std::string, Secret>;  // An empty value removes its key.

  AppSecret(k8s::Client& client, k8s::ObjectKey key) : client_(client), key_(std::move(key)) {}

  // Finds out, before there is any App, whether it may be written. It makes a missing namespace.
  Task<Result<>> prepare(bool may_overwrite);
  bool has(const std::string& key) const { return keys_.contains(key); }

  // It fails only if neither the cluster nor `file` has taken them.
  Task<Result<>> store(Data data, std::string file);
  // Why they are in the file, or "".
  const std::string& refusal() const { return refusal_; }

 private:
  Task<k8s::ApiResult<std::string>> write(std::string manifest, const std::string& query);

  k8s::Client& client_;
  k8s::ObjectKey key_;
  bool exists_ = false;
  std::set<std::string> keys_;  // That it had at first.
  std::string refusal_;
};

}  // namespace autoscaler::server

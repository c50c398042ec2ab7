#pragma once

#include <map>
#include <string>

#include "common/async/loop.h"
#include "common/formats/documents.h"
#include "common/http/transport.h"
#include "k8s/definition.h"

namespace autoscaler::k8s {

// Saved manifests in the place of an API server, so that the code that reads a cluster reads them
// too. It lists the kinds that it was given, its watches stay silent, and it has nothing else.
class SavedCluster final : public http::Transport {
 public:
  // `ns` is for objects that name none.
  SavedCluster(Loop& loop, Namespace ns) : loop_(loop), ns_(std::move(ns)) {}

  // Serves those that have saved fields.
  void install(std::vector<Definition> kinds);

  // Other kinds are skipped, and an object replaces an earlier one of its name. It fails where the
  // API server would, on a field that we read.
  Result<> add(const SavedDocument& document);

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override;

 private:
  Loop& loop_;
  Namespace ns_;
  std::vector<Definition> kinds_;
  std::map<Resource, std::map<ObjectKey, std::string>> objects_;
};

}  // namespace autoscaler::k8s

#pragma once

#include <map>
#include <string>
#include <vector>

#include "k8s/client.h"

namespace autoscaler::k8s {

// The fields that each type of object has, by the names of the API server's OpenAPI document.
class Schema {
 public:
  // The type of each field, or of its items. It is "" where anything goes.
  using Fields = std::map<std::string, std::string, std::less<>>;

  // Empty for a type that it lacks.
  const Fields& fields_of(std::string_view type) const;
  void define(std::string type, Fields fields) { types_[std::move(type)] = std::move(fields); }

  // Adds the path of each field within `value` that its type does not have.
  void find_unknown(json::Value value, std::string_view type, const std::string& path,
                    std::vector<std::string>& unknown) const;

 private:
  std::map<std::string, Fields, std::less<>> types_;
};

// The core types, such as a pod, as this cluster's version has them. Every account may read that.
Task<ApiResult<Schema>> read_core_schema(Client* client);

}  // namespace autoscaler::k8s

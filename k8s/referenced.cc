#include "k8s/referenced.h"

namespace autoscaler::k8s {

Task<ApiResult<json::Document>> read_referenced(Client* client, Resource resource, ObjectKey key) {
  // The name goes into a path, and the schema puts no bounds on it.
  const std::string& name = key.name.str();
  ApiResult<std::string> body = ApiError{.status = 404};
  if (is_valid_name(name) && !name.starts_with('.')) {
    body = co_await client->get(resource.object_path(key));
  }
  const std::string subject = fmt::format("the {} {}", resource.kind.str(), printable(name, 260));
  if (!body) {
    ApiError error = body.error();
    error.message = error.not_found()
                        ? subject + " does not exist"
                        : fmt::format("{} cannot be read: {}", subject, error.message);
    co_return error;
  }
  auto document = json::Document::parse(*body);
  if (!document) {
    co_return ApiError{.message = subject + " cannot be read: " + document.error().message};
  }
  co_return std::move(*document);
}

Task<ApiResult<>> confirm_owner(Client* client, Resource resource, ObjectKey key, Uid uid) {
  const auto owner = co_await read_referenced(client, resource, key);
  if (!owner && !owner.error().not_found()) {
    co_return owner.error();
  }
  if (owner) {
    const json::Value metadata = owner->root()["metadata"];
    if (metadata["uid"].text() == uid.str() && !metadata["deletionTimestamp"].present()) {
      co_return Ok{};
    }
  }
  co_return ApiError{.status = 409, .message = key.str() + " is being deleted"};
}

}  // namespace autoscaler::k8s

#include "server/commands/setup_secret.h"

#include <cstdio>

#include "common/files.h"
#include "common/formats/base64.h"
#include "common/formats/json_text.h"
#include "k8s/referenced.h"
#include "k8s/resources.h"

namespace autoscaler::server {
namespace {

using json::Object;

std::string manifest_of(const k8s::ObjectKey& key, const AppSecret::Data& data, bool is_a_patch) {
  Object encoded;
  for (const auto& [name, value] : data) {
    if (is_a_patch || !value.empty()) {
      encoded[name] = value.empty() ? json::Text() : json::Text(encode_base64(value.reveal()));
    }
  }
  return json::Text(
             Object{{"apiVersion", "v1"},
                    {"kind", "Secret"},
                    {"metadata", Object{{"name", key.name.str()}, {"namespace", key.ns.str()}}},
                    {"data", encoded}})
      .str();
}

}  // namespace

Task<k8s::ApiResult<std::string>> AppSecret::write(std::string manifest, const std::string& query) {
  const k8s::Resource& secrets = k8s::secret_resource;
  return exists_ ? client_.merge_patch(secrets.object_path(key_) + query, std::move(manifest))
                 : client_.create(secrets.collection_path(key_.ns) + query, std::move(manifest),
                                  MonoTime::max());
}

Task<Result<>> AppSecret::prepare(bool may_overwrite) {
  const auto found = co_await k8s::read_referenced(&client_, k8s::secret_resource, key_);
  if (!found && !found.error().not_found()) {
    co_return Error{found.error().message};
  }
  exists_ = static_cast<bool>(found);
  if (exists_ && !may_overwrite) {
    co_return failure("the Secret {} exists; name another with --secret, or give --overwrite",
                      key_.str());
  }
  for (const auto& member : (found ? found->root()["data"] : json::Value()).members()) {
    keys_.emplace(member.first);
  }
  auto tried = co_await write(manifest_of(key_, {}, exists_), "?dryRun=All");
  if (!tried && tried.error().not_found()) {
    tried = co_await client_.create(
        k8s::namespace_resource.collection_path({}),
        json::Text(Object{{"metadata", Object{{"name", key_.ns.str()}}}}).str(), MonoTime::max());
  }
  co_return tried
      ? Result<>(Ok{})
      : failure("the Secret {} could not be written: {}", key_.str(), tried.error().message);
}

Task<Result<>> AppSecret::store(Data data, std::string file) {
  const auto written = co_await write(manifest_of(key_, data, exists_), "");
  exists_ = exists_ || written;
  if (written && !refusal_.empty()) {
    std::remove(file.c_str());
  }
  refusal_ = written ? "" : written.error().message;
  co_return written ? Ok{} : write_private_file(file, manifest_of(key_, data, true) + '\n');
}

}  // namespace autoscaler::server

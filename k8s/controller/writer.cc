#include "k8s/controller/writer.h"

namespace autoscaler::k8s {
namespace {

using Written = Writer::Written;

Written without_body(Task<ApiResult<std::string>> call) {
  const auto reply = co_await std::move(call);
  co_return reply ? ApiResult<>(Ok{}) : reply.error();
}

ApiResult<> unless_gone(ApiResult<> removed) {
  return !removed && removed.error().not_found() ? Ok{} : std::move(removed);
}

std::string options_for(const Object& object, Writer::Removal how) {
  json::Object conditions{{"uid", object.uid.str()}};
  if (how.only_this_version) {
    conditions["resourceVersion"] = object.version.str();
  }
  json::Object options{{"preconditions", conditions}, {"propagationPolicy", "Background"}};
  if (how.grace_period) {
    options["gracePeriodSeconds"] = how.grace_period->count();
  }
  return json::Text(options).str();
}

}  // namespace

Written Writer::create(ObjectStore* store, ObjectKey key, json::Text object) {
  co_return co_await write(
      [&](MonoTime deadline) { return store->create(key, object.str(), deadline); });
}

Written Writer::patch(ObjectStore* store, ObjectKey key, json::Text patch, Part part) {
  co_return co_await write(
      [&](MonoTime deadline) { return store->patch(key, patch.str(), part, deadline); });
}

Written Writer::remove(ObjectStore* store, const Object& object, Removal how) {
  return send_removal(store, object.key, options_for(object, how));
}

Written Writer::send_removal(ObjectStore* store, ObjectKey key, std::string options) {
  co_return unless_gone(
      co_await write([&](MonoTime deadline) { return store->remove(key, options, deadline); }));
}

Written Writer::create(Resource resource, Namespace ns, json::Text object) {
  co_return co_await write([&](MonoTime deadline) {
    return without_body(client_.create(resource.collection_path(ns), object.str(), deadline));
  });
}

Written Writer::patch(Resource resource, ObjectKey key, json::Text patch) {
  co_return co_await write([&](MonoTime deadline) {
    return without_body(client_.merge_patch(resource.object_path(key), patch.str(), deadline));
  });
}

Written Writer::remove(Resource resource, Object object) {
  co_return unless_gone(co_await write([&](MonoTime deadline) {
    return without_body(
        client_.remove(resource.object_path(object.key), options_for(object, {}), deadline));
  }));
}

Written Writer::write(std::function<Written(MonoTime)> send) {
  auto written = co_await gate_.write(std::move(send));
  writes_ += written ? 1U : 0U;
  co_return written;
}

}  // namespace autoscaler::k8s

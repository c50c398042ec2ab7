#include "runners/summerwind/controllers/writer.h"

namespace autoscaler::runners {
namespace {

using Written = Writer::Written;

Written without_body(Task<k8s::ApiResult<std::string>> call) {
  const auto reply = co_await std::move(call);
  co_return reply ? k8s::ApiResult<>(Ok{}) : reply.error();
}

k8s::ApiResult<> unless_gone(k8s::ApiResult<> removed) {
  return !removed && removed.error().not_found() ? Ok{} : std::move(removed);
}

std::string options_for(const k8s::Object& object, Writer::Removal how) {
  json::Object conditions{{"uid", object.uid.str()}};
  if (how.only_this_version) {
    conditions["resourceVersion"] = object.version.str();
  }
  json::Object options{{"preconditions", conditions}, {"propagationPolicy", "Background"}};
  if (how.without_grace) {
    options["gracePeriodSeconds"] = 0;
  }
  return json::Text(options).str();
}

}  // namespace

Written Writer::create(k8s::ObjectStore* store, k8s::ObjectKey key, json::Text object) {
  co_return co_await write(
      [&](MonoTime deadline) { return store->create(key, object.str(), deadline); });
}

Written Writer::patch(k8s::ObjectStore* store, k8s::ObjectKey key, json::Text patch,
                      k8s::Part part) {
  co_return co_await write(
      [&](MonoTime deadline) { return store->patch(key, patch.str(), part, deadline); });
}

Written Writer::remove(k8s::ObjectStore* store, const k8s::Object& object, Removal how) {
  return send_removal(store, object.key, options_for(object, how));
}

Written Writer::send_removal(k8s::ObjectStore* store, k8s::ObjectKey key, std::string options) {
  co_return unless_gone(
      co_await write([&](MonoTime deadline) { return store->remove(key, options, deadline); }));
}

Written Writer::create(k8s::Resource resource, k8s::Namespace ns, json::Text object) {
  co_return co_await write([&](MonoTime deadline) {
    return without_body(client_.create(resource.collection_path(ns), object.str(), deadline));
  });
}

Written Writer::patch(k8s::Resource resource, k8s::ObjectKey key, json::Text patch) {
  co_return co_await write([&](MonoTime deadline) {
    return without_body(client_.merge_patch(resource.object_path(key), patch.str(), deadline));
  });
}

Written Writer::remove(k8s::Resource resource, k8s::Object object) {
  co_return unless_gone(co_await write([&](MonoTime deadline) {
    return without_body(
        client_.remove(resource.object_path(object.key), options_for(object, {}), deadline));
  }));
}

Written Writer::write(std::function<Written(MonoTime)> send) {
  auto written = co_await authority_.write(std::move(send));
  writes_ += written ? 1U : 0U;
  co_return written;
}

}  // namespace autoscaler::runners

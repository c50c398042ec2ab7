#include "k8s/leadership/lease.h"

#include <algorithm>

#include <cctz/time_zone.h>

#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

void write_map(json::Writer& out, std::string_view name, const Labels& map) {
  out.key(name).begin_object();
  for (const auto& [key, value] : map) {
    out.key(key).string(value);
  }
  out.end_object();
}

std::string encode(const Lease& lease) {
  json::Writer out;
  out.begin_object().key("apiVersion").string("coordination.k8s.io/v1").key("kind").string("Lease");
  out.key("metadata").begin_object().key("name").string(lease.key.name.str());
  out.key("resourceVersion").string(lease.version.str());
  write_map(out, "labels", lease.labels);
  write_map(out, "annotations", lease.annotations);
  out.end_object().key("spec").begin_object().key("holderIdentity").string(lease.holder.str());
  out.key("leaseDurationSeconds").integer(lease.duration.count());
  out.key("acquireTime").string(lease.acquire_time).key("renewTime").string(lease.renew_time);
  return out.key("leaseTransitions").integer(lease.transitions).end_object().end_object().str();
}

ApiResult<Lease> lease_in(const ApiResult<std::string>& body) {
  if (!body) {
    return body.error();
  }
  const auto document = json::Document::parse(*body);
  if (!document || version_of(document->root()).empty()) {
    return ApiError{.message = "the API server's reply is not a Lease"};
  }
  return decode_lease(document->root());
}

}  // namespace

Lease decode_lease(json::Value object) {
  const json::Value spec = object["spec"];
  return {.key = key_of(object),
          .version = version_of(object),
          .labels = decode_labels(object["metadata"]["labels"]),
          .annotations = decode_labels(object["metadata"]["annotations"]),
          .holder = HolderIdentity(spec["holderIdentity"].text()),
          .duration = std::chrono::seconds(spec["leaseDurationSeconds"].integer().value_or(0)),
          .acquire_time = spec["acquireTime"].text(),
          .renew_time = spec["renewTime"].text(),
          .transitions = spec["leaseTransitions"].integer().value_or(0)};
}

std::string format_micro_time(WallTime time) {
  return cctz::format("%E4Y-%m-%dT%H:%M:%E6SZ", time, cctz::utc_time_zone());
}

Task<ApiResult<std::optional<Lease>>> read_lease(Client* client, ObjectKey key, Duration timeout) {
  auto lease = lease_in(co_await client->get(lease_resource.object_path(key), {}, timeout));
  if (!lease && !lease.error().not_found()) {
    co_return lease.error();
  }
  co_return lease ? std::optional(std::move(*lease)) : std::nullopt;
}

Task<ApiResult<std::vector<Lease>>> list_leases_named(Client* client, ObjectName name,
                                                      Duration timeout) {
  std::vector<Lease> leases;
  const auto listed =
      co_await client->list(lease_resource.collection_path({}),
                            [&](json::Value lease) { leases.push_back(decode_lease(lease)); },
                            {.selectors = {.name = std::move(name)}, .timeout = timeout});
  if (!listed) {
    co_return listed.error();
  }
  co_return leases;
}

Task<ApiResult<Lease>> write_lease(Client* client, Lease lease, MonoTime deadline) {
  co_return lease_in(co_await (
      lease.version.empty()
          ? client->create(lease_resource.collection_path(lease.key.ns), encode(lease), deadline)
          : client->replace(lease_resource.object_path(lease.key), encode(lease), deadline)));
}

Store<Object> watch_leases(Loop& loop, Client& client, const ObjectKey& key) {
  return {loop,
          client,
          {.resource = lease_resource,
           .namespaces = key.ns,
           .name = key.name,
           .best_effort = true,
           .metadata_only = true},
          with_metadata<Object>};
}

}  // namespace autoscaler::k8s

#pragma once

#include <optional>
#include <string>

#include "k8s/cache/store.h"
#include "k8s/resources.h"

namespace autoscaler::k8s {

// The fields that client-go's leader election reads and writes.
struct Lease {
  ObjectKey key;
  ResourceVersion version;  // Empty for one that is yet to be created.
  Labels labels;            // Like the annotations, only here so that an update keeps them.
  Labels annotations;
  HolderIdentity holder;  // Empty when it is free.
  std::chrono::seconds duration{};
  std::string acquire_time;  // As written, with their microseconds.
  std::string renew_time;
  std::int64_t transitions = 0;
};

Lease decode_lease(json::Value object);

std::string format_micro_time(WallTime time);

// Nothing if there is no such Lease.
Task<ApiResult<std::optional<Lease>>> read_lease(Client* client, ObjectKey key, Duration timeout);

// In every namespace.
Task<ApiResult<std::vector<Lease>>> list_leases_named(Client* client, ObjectName name,
                                                      Duration timeout);

// Creates it, or replaces the version that it has, and returns it as stored. It needs no right to
// patch, which roles written for client-go lack.
Task<ApiResult<Lease>> write_lease(Client* client, Lease lease, MonoTime deadline);

// Follows the Leases of one name, so that their owner's polls need not be frequent. With no
// namespace, `key` names a Lease in any. It needs the rights to list and watch, and does without.
Store<Object> watch_leases(Loop& loop, Client& client, const ObjectKey& key);

}  // namespace autoscaler::k8s

#pragma once

#include <optional>
#include <string>

#include "k8s/client.h"

namespace autoscaler::k8s {

inline constexpr Resource lease_resource{"/apis/coordination.k8s.io/v1", "leases"};

using HolderIdentity = Name<struct HolderIdentityTag>;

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

// Cuts a poll's pause short when a Lease changes. It needs the right to watch, and does without.
// `client` must outlive it.
class LeaseBell {
 public:
  LeaseBell(Loop& loop, Client& client) : loop_(loop), client_(client), rung_(loop) {}

  // Listens for good. With no namespace, `key` names a Lease in any.
  Task<> listen(ObjectKey key);

  // False while a change could go unheard.
  bool listening() const { return listening_; }

  // Returns at `limit`, or once the bell has rung since the last pause.
  Task<> pause_until(MonoTime limit);

 private:
  Loop& loop_;
  Client& client_;
  Latch rung_;
  bool listening_ = false;
};

}  // namespace autoscaler::k8s

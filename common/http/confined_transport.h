#pragma once

#include <memory>
#include <optional>

#include "common/http/no_proxy.h"
#include "common/http/route.h"
#include "common/http/transport.h"

namespace autoscaler::http {

// For calls to an address that a user has chosen, who must not read our network through them. It
// refuses link-local addresses, and keeps of a failure's body only its "message" and "typeName".
// `inner` must outlive it.
class ConfinedTransport final : public Transport {
 public:
  ConfinedTransport(Transport& inner, const Route& route);

  Task<Result<Response>> send(Request request, CallOptions options) override;

 private:
  using Options = std::shared_ptr<const ConnectionOptions>;

  Transport& inner_;
  NoProxy exempt_;
  Options for_http_;
  Options for_https_;
  Options for_exempt_;
};

}  // namespace autoscaler::http

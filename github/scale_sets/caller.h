#pragma once

#include "common/async/future.h"
#include "common/http/transport.h"
#include "github/client.h"
#include "github/scale_sets/codec.h"

namespace autoscaler::github {

struct ServiceError {
  enum class Cause : std::uint8_t {
    other,
    runner_exists,
    runner_is_busy,
    runner_not_found,
    session_conflict,
    session_expired,
    set_not_found,
  };

  // Whether asking again would get the same answer.
  bool is_refusal() const { return status / 100 == 4 && status != 429; }

  int status = 0;  // 0 when no reply came from the service.
  std::string message;
  Cause cause = Cause::other;
  Duration retry_after{};
  bool is_from_sign_in = false;  // The status is then about the credentials or the scope.
};

template <typename T = Ok>
using ServiceResult = Result<T, ServiceError>;

// What all calls to the Actions service have in common: signing in, headers and errors. Its
// arguments must outlive it.
class ServiceCaller {
 public:
  struct Call {
    std::string method = "GET";
    std::string path;  // Below the service's URL, and escaped, as is the query.
    std::string query;
    std::string body;
    Secret token;  // In place of the administrator's.
  };

  ServiceCaller(Loop& loop, http::Transport& transport, Client& client, ScaleSetAddress address)
      : loop_(loop), transport_(transport), client_(client), address_(std::move(address)) {}

  // Any 2xx is a success.
  Task<ServiceResult<http::Response>> call(Call call);
  // The same for an address that the service has given.
  Task<ServiceResult<http::Response>> send(http::Request request, Secret authorization,
                                           http::CallOptions options);

  // Whether no sign-in is under way, so that it may be destroyed.
  bool idle() const { return !signing_in_.in_flight(); }

 private:
  struct Admission {
    Url service;
    Secret token;
    WallTime renew_at;
  };

  Task<ServiceResult<Admission>> admission();
  Task<ServiceResult<Admission>> sign_in();
  Task<ServiceResult<Admission>> register_with(Secret registration_token);

  Loop& loop_;
  http::Transport& transport_;
  Client& client_;
  ScaleSetAddress address_;
  std::optional<Admission> admission_;
  SingleFlight<ServiceResult<Admission>> signing_in_;
  ServiceError standing_error_;  // It answers every call until `blocked_until_`.
  MonoTime blocked_until_ = MonoTime::min();
};

}  // namespace autoscaler::github

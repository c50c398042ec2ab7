#pragma once

#include "common/formats/json_text.h"
#include "common/http/confined_transport.h"
#include "common/http/url.h"
#include "gitlab/types.h"

namespace autoscaler::gitlab {

struct ApiError {
  // GitLab does not know a runner's token: the runner is deleted, or the token has expired or been
  // reset.
  bool refuses_token() const { return status == 403; }
  // An access token may not do that, or not to that runner.
  bool is_denied() const { return status == 401 || status == 403; }
  bool not_found() const { return status == 404; }
  // As opposed to GitLab's being down, slow or rate-limited.
  bool is_refusal() const { return status / 100 == 4 && status != 408 && status != 429; }

  int status = 0;       // 0 when no reply came from GitLab's API.
  std::string message;  // It never holds a token.
  Duration retry_after{};
  bool may_have_happened = false;
};

template <typename T = Ok>
using ApiResult = Result<T, ApiError>;

// The runner API of one GitLab, at an address that a user has chosen. `network` must outlive it,
// and it must outlive its calls.
class Client {
 public:
  Client(http::Transport& network, const http::Route& route, Url instance)
      : transport_(network, route), instance_(std::move(instance)) {}

  // These take an access token. A second creation makes a second runner.
  Task<ApiResult<RunnerToken>> create(Secret access, const Options& options);
  Task<ApiResult<>> update(Secret access, RunnerId id, const Options& before, const Options& after);
  Task<ApiResult<RunnerToken>> reset_by_id(Secret access, RunnerId id);
  Task<ApiResult<>> remove_by_id(Secret access, RunnerId id);

  // These take the runner's. A reset ends the old token at once.
  Task<ApiResult<RunnerToken>> verify(const Secret& token, const SystemId& manager);
  Task<ApiResult<RunnerToken>> reset(const Secret& token);
  Task<ApiResult<>> remove(const Secret& token);

  // A creation or a reset that is given up may lose a token, so these get longer.
  static constexpr Duration issue_timeout = 30s;

 private:
  struct Call {
    std::string method;
    std::string path;
    int success = 0;
    Secret secret;  // Whichever token it sends.
    bool is_access_token = false;
    std::string body;
  };

  Task<ApiResult<http::Response>> send(Call call);
  Task<ApiResult<>> fetch_nothing(Call call);
  Task<ApiResult<RunnerToken>> fetch_token(Call call);

  http::ConfinedTransport transport_;
  Url instance_;
};

}  // namespace autoscaler::gitlab

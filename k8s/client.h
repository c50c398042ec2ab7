#pragma once

#include <functional>
#include <string>

#include "common/transport.h"
#include "k8s/authenticator.h"

namespace autoscaler::k8s {

struct ApiError {
  int status = 0;  // 0 when no reply came, in which case a write may still have happened.
  std::string message;
  Duration retry_after{};

  bool conflict() const { return status == 409; }
  bool forbidden() const { return status == 403; }
  bool not_found() const { return status == 404; }
};

template <typename T = Ok>
using ApiResult = Result<T, ApiError>;

// REST calls to the API server. Paths start with a slash and are already escaped, and a result is
// the body of the reply. `transport` must outlive it.
class Client {
 public:
  Client(Loop& loop, http::Transport& transport, Config config, Identity identity);

  // `as` asks for another representation, such as "PartialObjectMetadataList".
  Task<ApiResult<std::string>> get(std::string path, std::string_view as = {},
                                   Duration timeout = 10s);
  Task<ApiResult<std::string>> merge_patch(std::string path, std::string patch);

  // Passes the body to `on_data` as it comes, until that returns false or the stream ends.
  Task<ApiResult<std::string>> stream(std::string path, std::string_view as, Duration timeout,
                                      std::function<bool(std::string_view)> on_data);

 private:
  Task<ApiResult<std::string>> send(http::Request request, http::CallOptions options);

  http::Transport& transport_;
  std::string server_;
  http::Headers impersonation_;
  Authenticator authenticator_;
};

}  // namespace autoscaler::k8s

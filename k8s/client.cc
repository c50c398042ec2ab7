#include "k8s/client.h"

namespace autoscaler::k8s {
namespace {

http::Headers accepting(std::string_view as) {
  return {{"Accept", as.empty() ? "application/json"
                                : fmt::format("application/json;as={};g=meta.k8s.io;v=v1", as)}};
}

}  // namespace

Client::Client(Loop& loop, http::Transport& transport, Config config, Identity identity)
    : transport_(transport),
      server_(config.server),
      impersonation_(config.impersonation),
      authenticator_(loop, std::move(config), std::move(identity)) {}

Task<ApiResult<std::string>> Client::get(std::string path, std::string_view as, Duration timeout) {
  return send({.url = std::move(path), .headers = accepting(as)}, {.timeout = timeout});
}

Task<ApiResult<std::string>> Client::merge_patch(std::string path, std::string patch) {
  return send({.method = "PATCH",
               .url = std::move(path) + "?fieldManager=runner-autoscaler",
               .headers = {{"Accept", "application/json"},
                           {"Content-Type", "application/merge-patch+json"}},
               .body = std::move(patch)},
              {});
}

Task<ApiResult<std::string>> Client::stream(std::string path, std::string_view as, Duration timeout,
                                            std::function<bool(std::string_view)> on_data) {
  return send({.url = std::move(path), .headers = accepting(as)},
              {.timeout = timeout, .on_data = std::move(on_data)});
}

Task<ApiResult<std::string>> Client::send(http::Request request, http::CallOptions options) {
  request.url.insert(0, server_);

  request.headers.insert(request.headers.end(), impersonation_.begin(), impersonation_.end());

  for (bool reloaded = false;; reloaded = true) {
    const auto identity = co_await (reloaded ? authenticator_.reload() : authenticator_.identity());
    if (!identity) {
      co_return ApiError{.message = identity.error().message};
    }
    http::Request attempt = request;
    if (!identity->authorization.empty()) {
      attempt.headers.emplace_back("Authorization", identity->authorization.reveal());
    }
    options.connection = identity->connection;
    auto response = co_await transport_.send(std::move(attempt), options);
    if (!response) {
      co_return ApiError{.message = "no answer from the API server: " + response.error().message};
    }
    if (response->status / 100 == 2) {
      co_return std::move(response->body);
    }
    // A 401 may only mean that the token was rotated since we read it.
    if (response->status != 401 || reloaded) {
      co_return ApiError{.status = response->status,
                         .message = fmt::format("the API server answered {}: {}", response->status,
                                                http::error_message(*response)),
                         .retry_after = http::retry_after(*response).value_or(0s)};
    }
  }
}

}  // namespace autoscaler::k8s

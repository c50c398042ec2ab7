#include "k8s/client.h"

#include "common/async/future.h"
#include "common/http/url.h"
#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

http::Headers accepting(std::string_view as) {
  return {{"Accept", as.empty() ? "application/json"
                                : fmt::format("application/json;as={};g=meta.k8s.io;v=v1", as)}};
}

ApiError error_of(const http::Response& response) {
  const auto document = json::Document::parse(response.body);
  const json::Value status = document ? document->root() : json::Value();
  return {.status = response.status,
          .message = fmt::format("the API server answered {}: {}", response.status,
                                 http::error_message(response)),
          .retry_after = http::retry_after(response).value_or(0s),
          .already_exists = response.status == 409 && status["reason"].string() == "AlreadyExists",
          .namespace_is_terminating =
              std::ranges::any_of(status["details"]["causes"].items(), [](json::Value cause) {
                return cause["reason"].string() == "NamespaceTerminating";
              })};
}

}  // namespace

Client::Client(Loop& loop, http::Transport& transport, Config config, Identity identity)
    : loop_(loop),
      transport_(transport),
      server_(config.server),
      impersonation_(config.impersonation),
      authenticator_(loop, std::move(config), std::move(identity)) {}

Task<ApiResult<std::string>> Client::get(std::string path, std::string_view as, Duration timeout) {
  return send({.url = std::move(path), .headers = accepting(as)}, {.timeout = timeout});
}

Task<ApiResult<ResourceVersion>> Client::list(std::string path,
                                              std::function<void(json::Value)> on_object,
                                              std::string_view as, Duration timeout) {
  using Page = Future<ApiResult<std::string>>;
  const auto fetch = [](Task<ApiResult<std::string>> call, Page into) -> Task<> {
    into.set(co_await std::move(call));
  };
  for (auto body = co_await get(path, as, timeout);;) {
    if (!body) {
      co_return body.error();
    }
    const auto page = json::Document::parse(std::exchange(*body, {}));
    if (!page || version_of(page->root()).empty()) {
      co_return ApiError{.message = "the reply is not a Kubernetes list; check the server's URL"};
    }
    const std::string token = page->root()["metadata"]["continue"].text();
    const Page next(loop_);
    if (!token.empty()) {
      // The server makes the next page while this one is read.
      loop_.spawn(fetch(
          get(fmt::format("{}&continue={}", path, percent_encode(token)), as, timeout), next));
      co_await loop_.yield();
    }
    for (const json::Value object : page->root()["items"].items()) {
      on_object(object);
    }
    if (token.empty()) {
      co_return version_of(page->root());
    }
    body = co_await next.get();
  }
}

Task<ApiResult<std::string>> Client::merge_patch(std::string path, std::string patch,
                                                 MonoTime deadline) {
  return write("PATCH", std::move(path), std::move(patch), deadline);
}

Task<ApiResult<std::string>> Client::create(std::string path, std::string object,
                                            MonoTime deadline) {
  return write("POST", std::move(path), std::move(object), deadline);
}

Task<ApiResult<std::string>> Client::replace(std::string path, std::string object,
                                             MonoTime deadline) {
  return write("PUT", std::move(path), std::move(object), deadline);
}

Task<ApiResult<std::string>> Client::remove(std::string path, std::string options,
                                            MonoTime deadline) {
  return write("DELETE", std::move(path), std::move(options), deadline);
}

Task<ApiResult<std::string>> Client::write(std::string method, std::string path, std::string body,
                                           MonoTime deadline) {
  if (read_only_) {
    co_return ApiError{.status = 403, .message = "a dry run writes nothing"};
  }
  const char* type = method == "PATCH" ? "application/merge-patch+json" : "application/json";
  co_return co_await send({.method = std::move(method),
                           .url = fmt::format("{}?fieldManager={}", path, field_manager),
                           .headers = {{"Accept", "application/json"}, {"Content-Type", type}},
                           .body = std::move(body)},
                          {.timeout = write_timeout}, deadline);
}

Task<ApiResult<std::string>> Client::stream(std::string path, std::string_view as, Duration timeout,
                                            std::function<bool(std::string_view)> on_data) {
  return send({.url = std::move(path), .headers = accepting(as)},
              {.timeout = timeout, .on_data = std::move(on_data)});
}

Task<ApiResult<std::string>> Client::send(http::Request request, http::CallOptions options,
                                          MonoTime deadline) {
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
    if (deadline != MonoTime::max()) {
      options.timeout =
          std::min(options.timeout, std::chrono::floor<Duration>(deadline - loop_.now()));
      if (options.timeout <= Duration::zero()) {
        co_return ApiError{.message = "the time for the write ran out before it could be sent"};
      }
      attempt.url += fmt::format("&timeout={}ms", options.timeout.count());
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
      co_return error_of(*response);
    }
  }
}

}  // namespace autoscaler::k8s

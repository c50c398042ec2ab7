#include "k8s/client.h"

#include "common/async/future.h"
#include "common/http/url.h"
#include "k8s/cache/reflector.h"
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

std::string Selectors::query() const {
  return (labels.empty() ? "" : "&labelSelector=" + percent_encode(labels)) +
         (name.empty() ? "" : "&fieldSelector=" + percent_encode("metadata.name=" + name.str()));
}

Client::Client(Loop& loop, http::Transport& transport, Config config, Identity identity)
    : loop_(loop),
      transport_(transport),
      server_(config.server),
      impersonation_(config.impersonation),
      authenticator_(loop, std::move(config), std::move(identity)) {}

Task<ApiResult<std::string>> Client::get(std::string path, std::string_view as, Duration timeout) {
  return send({.url = std::move(path), .headers = accepting(as)}, {.timeout = timeout});
}

Task<ApiResult<Client::Page>> Client::get_page(std::string path, ListOptions options,
                                               std::string token) {
  while (true) {
    std::string url =
        fmt::format("{}?limit={}{}", path, options.page_size, options.selectors.query());
    if (!token.empty()) {
      url += "&continue=" + percent_encode(token);
    } else if (options.from_cache) {
      url += "&resourceVersion=0";
    }
    const auto body = co_await get(
        std::move(url), options.metadata_only ? "PartialObjectMetadataList" : "", options.timeout);
    auto page = body ? json::Document::parse(*body) : Error{.code = body.error().code};
    if (page && !version_of(page->root()).empty()) {
      co_return Page{std::make_shared<json::Document>(std::move(*page)), options.page_size};
    }
    if (page || page.error().code != std::errc::message_size || options.page_size == 1) {
      co_return body
          ? ApiError{.message = "the reply is not a Kubernetes list; check the server's URL"}
          : body.error();
    }
    options.page_size = std::max(options.page_size / 8, 1);
    options.from_cache = false;  // The cache ignores the limit.
  }
}

Task<ApiResult<ResourceVersion>> Client::list(std::string path,
                                              std::function<void(json::Value)> on_object,
                                              ListOptions options) {
  using NextPage = Future<ApiResult<Page>>;
  const auto fetch = [](Task<ApiResult<Page>> call, NextPage into) -> Task<> {
    into.set(co_await std::move(call));
  };
  for (auto page = co_await get_page(path, options, "");;) {
    if (!page) {
      co_return page.error();
    }
    options.page_size = page->size;
    const json::Value root = page->document->root();
    const std::string token = root["metadata"]["continue"].text();
    const NextPage next(loop_);
    if (!token.empty()) {
      // The server makes the next page while this one is read.
      loop_.spawn(fetch(get_page(path, options, token), next));
      co_await loop_.yield();
    }
    for (const json::Value object : root["items"].items()) {
      on_object(object);
    }
    if (token.empty()) {
      co_return version_of(root);
    }
    page->document.reset();
    page = co_await next.get();
  }
}

Task<ApiResult<>> Client::list_in(Resource resource, NamespaceSet namespaces,
                                  std::function<void(json::Value)> on_object, ListOptions options) {
  for (const Namespace& ns : namespaces.each()) {
    if (const auto listed = co_await list(resource.collection_path(ns), on_object, options);
        !listed) {
      co_return listed.error();
    }
  }
  co_return Ok{};
}

Task<ApiResult<std::string>> Client::review(std::string path, std::string question,
                                            std::optional<Secret> bearer) {
  http::Request request{
      .method = "POST",
      .url = std::move(path),
      .headers = {{"Accept", "application/json"}, {"Content-Type", "application/json"}},
      .body = std::move(question)};
  if (!bearer) {
    co_return co_await send(std::move(request), {});
  }
  // Such a server is a proxy, which would answer for its own user.
  if (!equal_caseless(server_.substr(0, server_.find(':')), "https")) {
    co_return ApiError{.message = "an http:// server gets no token"};
  }
  const auto identity = co_await authenticator_.identity();
  if (!identity) {
    co_return ApiError{.message = identity.error().message};
  }
  // The server would go by our certificate, and never look at the token.
  auto connection = std::make_shared<http::ConnectionOptions>(*identity->connection);
  connection->client_certificate.clear();
  connection->client_key = {};
  request.url.insert(0, server_);
  request.headers.emplace_back("Authorization", http::bearer_authorization(*bearer).reveal());
  auto response = co_await transport_.send(std::move(request), {.connection = connection});
  if (!response) {
    co_return ApiError{.message = "no answer from the API server: " + response.error().message};
  }
  if (response->status / 100 != 2) {
    co_return error_of(*response);
  }
  co_return std::move(response->body);
}

void Client::reconnect() {
  constexpr Duration least_interval = 5s;
  transport_.drop_idle_connections();
  if (loop_.now() >= next_reconnect_) {
    next_reconnect_ = loop_.now() + least_interval;
    std::ranges::for_each(watches_, &Reflector::reconnect);
  }
}

void Client::list_again() {
  std::ranges::for_each(watches_, &Reflector::list_again);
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
  path += path.find('?') == std::string::npos ? '?' : '&';
  path.append("fieldManager=").append(field_manager);
  auto reply = co_await send({.method = std::move(method),
                              .url = std::move(path),
                              .headers = {{"Accept", "application/json"}, {"Content-Type", type}},
                              .body = std::move(body)},
                             {.timeout = write_timeout}, deadline);
  // A proxy's sign-in page is a 200 too.
  if (reply && !trim(*reply).starts_with('{')) {
    co_return ApiError{.message = "the reply to a write is not the API server's; check the proxy"};
  }
  co_return reply;
}

Task<ApiResult<std::string>> Client::stream(std::string path, std::string_view as, Duration timeout,
                                            std::function<void()> on_open,
                                            std::function<bool(std::string_view)> on_data) {
  return send({.url = std::move(path), .headers = accepting(as)},
              {.timeout = timeout, .on_data = std::move(on_data), .on_open = std::move(on_open)});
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
      // A watch sees to this itself, once it has left its connection.
      if (response.error().code == std::errc::timed_out && !options.on_data &&
          options.timeout >= http::least_stall) {
        reconnect();
      }
      authenticator_.check_authority();
      co_return ApiError{.message = "no answer from the API server: " + response.error().message,
                         .code = response.error().code};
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

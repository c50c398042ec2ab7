#include "common/http/confined_transport.h"

#include "common/formats/json_text.h"
#include "common/http/link_local.h"
#include "common/text.h"

namespace autoscaler::http {
namespace {

constexpr std::size_t max_depth = 32;

std::shared_ptr<const ConnectionOptions> options_for(const Route& route, const Secret& proxy) {
  return std::make_shared<ConnectionOptions>(
      ConnectionOptions{.authorities = route.authorities,
                        .proxy_url = proxy,
                        .direct = route.proxies && proxy.empty(),
                        .refuses_link_local = true});
}

std::string reduced(std::string_view body) {
  const auto document = json::Document::parse(trim(body), max_depth);
  if (!document || !document->root().is_object()) {
    return "";
  }
  const json::Value root = document->root();
  // GitLab gives a message for each field that it refuses.
  const json::Value message = root["message"];
  return json::Text(json::Object{{"message", message.is_object() || message.is_array()
                                                 ? json::Text(message).str()
                                                 : message.text()},
                                 {"typeName", root["typeName"].text()}})
      .str();
}

}  // namespace

ConfinedTransport::ConfinedTransport(Transport& inner, const Route& route)
    : inner_(inner),
      exempt_(route.proxies ? route.proxies->exempt : ""),
      for_http_(options_for(route, route.proxies ? route.proxies->http : Secret())),
      for_https_(options_for(route, route.proxies ? route.proxies->https : Secret())),
      for_exempt_(options_for(route, {})) {}

Task<Result<Response>> ConfinedTransport::send(Request request, CallOptions options) {
  const auto url = Url::parse(request.url);
  if (!url) {
    co_return url.error();
  }
  // The socket is checked too, but that may go to a proxy.
  if (is_link_local(url->host)) {
    co_return failure("{} is a link-local address", url->host);
  }
  options.connection = url->scheme == "https" ? for_https_ : for_http_;
  if (exempt_.covers(*url)) {
    options.connection = for_exempt_;
  }
  auto response = co_await inner_.send(std::move(request), std::move(options));
  if (response && (response->status / 100 != 2 || !trim(response->body).starts_with('{'))) {
    response->body = reduced(response->body);
  }
  co_return response;
}

}  // namespace autoscaler::http

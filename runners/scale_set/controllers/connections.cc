#include "runners/scale_set/controllers/connections.h"

#include "common/formats/pem.h"
#include "common/http/hosts.h"
#include "github/auth/credentials.h"
#include "k8s/codec.h"
#include "k8s/referenced.h"

namespace autoscaler::runners::scale_set {
namespace {

using k8s::ApiError;
using k8s::ApiResult;

// Secrets are read rather than watched, since ARC's role allows no more.
constexpr int sync_periods_between_reads = 5;
constexpr Duration unusable_interval = 5s;
constexpr Duration unused_lifetime = 1h;

// As opposed to a failure of the API server's, which will pass.
ApiError unusable(std::string cause) {
  return {.status = 422, .message = std::move(cause)};
}

}  // namespace

Connection::Connection(Loop& loop, http::Transport& network, http::Route by,
                       const github::Config& config, const github::ScaleSetAddress& address)
    : url(address.url.str()),
      route(std::move(by)),
      transport(network, route),
      client(loop, transport, config),
      account(loop, client),
      service(loop, transport, client, address) {}

void Connections::add(EndpointPtr endpoint) {
  close_unused();
  Entry& entry = entries_[endpoint->id];
  entry.endpoint = std::move(endpoint);
  entry.used = loop_.now();
}

void Connections::supersede(const Endpoint& old, EndpointPtr successor) {
  if (const auto entry = entries_.find(old.id);
      entry != entries_.end() && old.address.url.str() == successor->address.url.str()) {
    entry->second.successor = std::move(successor);
  }
}

void Connections::doubt(const Endpoint& endpoint) {
  if (const auto entry = entries_.find(endpoint.id); entry != entries_.end()) {
    entry->second.read_again = MonoTime::min();
  }
}

Task<Result<ConnectionPtr>> Connections::connect(EndpointPtr endpoint) {
  add(endpoint);
  Entry& entry = entries_.at(endpoint->id);
  if (loop_.now() >= entry.read_again) {
    co_await entry.reading.join(loop_, [&] { return refresh(&entry); }).get();
  }
  co_return entry.problem.empty() ? Result<ConnectionPtr>(entry.last_good) : Error{entry.problem};
}

Task<Result<ConnectionPtr>> Connections::connect_to_remove(EndpointPtr endpoint) {
  add(endpoint);
  if (const EndpointPtr& successor = entries_.at(endpoint->id).successor) {
    endpoint = successor;
  }
  auto connection = co_await connect(endpoint);
  const ConnectionPtr& last_good = entries_.at(endpoint->id).last_good;
  co_return last_good ? last_good : connection;
}

Task<Result<ConnectionPtr>> Connections::find(RegistrationScope registration) {
  const auto entry = entries_.find(registration.credentials.value_or(k8s::ObjectKey()));
  if (entry == entries_.end()) {
    co_return Error{"no scale set names its address any more"};
  }
  co_return co_await connect_to_remove(entry->second.endpoint);
}

Task<Result<scaling::AccountPtr>> Connections::open(RegistrationScope registration) {
  const auto connection = co_await find(std::move(registration));
  if (!connection) {
    co_return connection.error();
  }
  co_return scaling::AccountPtr(*connection, &(*connection)->account);
}

Task<Result<github::Removal>> Connections::remove(RegistrationScope registration,
                                                  github::RunnerId id) {
  const auto connection = co_await find(std::move(registration));
  if (!connection) {
    co_return connection.error();
  }
  const auto removed = co_await (*connection)->service.remove_runner(id);
  if (removed) {
    co_return github::Removal::removed;
  }
  if (removed.error().cause == github::ServiceError::Cause::runner_is_busy) {
    co_return github::Removal::busy;
  }
  // Any server on the way can answer that, so a list must confirm it.
  if (removed.error().status == 404 && !removed.error().is_from_sign_in) {
    co_return github::Removal::absent;
  }
  co_return Error{removed.error().message};
}

Task<Ok> Connections::refresh(Entry* entry) {
  const auto connection = co_await read(entry->endpoint);
  if (connection) {
    entry->last_good = *connection;
    entry->problem.clear();
  } else if (connection.error().is_refusal() || !entry->last_good) {
    entry->problem = connection.error().message;
  }
  const Duration period = manager_.settings().sync_period;
  entry->read_again = loop_.now() + (connection ? sync_periods_between_reads * period
                                                : std::min(period, unusable_interval));
  co_return Ok{};
}

Task<ApiResult<ConnectionPtr>> Connections::read(EndpointPtr endpoint) {
  const github::ScaleSetAddress& address = endpoint->address;
  if (!endpoint->fault.empty()) {
    co_return unusable(endpoint->fault);
  }
  if (!is_allowed(address.api_root)) {
    co_return unusable("--allowed-github-hosts does not name " + address.url.host);
  }
  const auto secret = co_await k8s::read_referenced(&manager_.kubernetes(), k8s::secret_resource,
                                                    {endpoint->id.ns, endpoint->secret});
  if (!secret) {
    co_return secret.error();
  }
  const auto credentials = github::credentials_from_secret(k8s::decode_secret(secret->root()));
  if (!credentials) {
    co_return unusable(fmt::format("the Secret {} cannot be used: {}", endpoint->secret.str(),
                                   credentials.error().message));
  }
  const auto route = co_await read_route(endpoint);
  if (!route) {
    co_return route.error();
  }
  const github::Config config{.api_root = address.api_root, .credentials = *credentials};
  const auto same = std::ranges::find_if(opened_, [&](const ConnectionPtr& each) {
    return each->url == address.url.str() && each->route == *route && each->client.uses(config);
  });
  co_return same != opened_.end()
      ? *same
      : opened_.emplace_back(std::make_shared<Connection>(loop_, *manager_.github_transport(),
                                                          *route, config, address));
}

Task<ApiResult<http::Route>> Connections::read_route(EndpointPtr endpoint) {
  const k8s::Namespace& ns = endpoint->id.ns;
  http::Route route;
  if (!endpoint->authority_map.empty()) {
    const auto map = co_await k8s::read_referenced(&manager_.kubernetes(), k8s::config_map_resource,
                                                   {ns, endpoint->authority_map});
    if (!map) {
      co_return map.error();
    }
    const auto found = pem::certificates(map->root()["data"][endpoint->authority_key].text());
    if (!found) {
      co_return unusable(fmt::format("the key {} of the ConfigMap {} cannot be used: {}",
                                     printable(endpoint->authority_key, 100),
                                     endpoint->authority_map.str(), found.error().message));
    }
    route.authorities = *found;
  }
  if (endpoint->http_proxy.url.empty() && endpoint->https_proxy.url.empty()) {
    co_return route;
  }
  const auto for_http = co_await read_proxy(ns, endpoint->http_proxy);
  const auto for_https = co_await read_proxy(ns, endpoint->https_proxy);
  if (!for_http || !for_https) {
    co_return (for_http ? for_https : for_http).error();
  }
  route.proxies = {*for_http, *for_https, endpoint->no_proxy};
  co_return route;
}

// The URL with its user and password, as both curl and the runner take it.
Task<ApiResult<Secret>> Connections::read_proxy(k8s::Namespace ns, Endpoint::Proxy proxy) {
  if (proxy.url.empty()) {
    co_return Secret();
  }
  auto parsed = http::Proxy::parse(proxy.url.reveal());
  if (!parsed) {
    co_return unusable(parsed.error().message);
  }
  if (!is_allowed(parsed->address)) {
    co_return unusable("--allowed-github-hosts does not name the proxy " + parsed->address.host);
  }
  if (!proxy.credentials.empty()) {
    const auto secret = co_await k8s::read_referenced(&manager_.kubernetes(), k8s::secret_resource,
                                                      {ns, proxy.credentials});
    if (!secret) {
      co_return secret.error();
    }
    k8s::SecretData data = k8s::decode_secret(secret->root());
    parsed->user = Secret(fmt::format("{}:{}@", percent_encode(trim(data["username"].reveal())),
                                      percent_encode(trim(data["password"].reveal()))));
  }
  co_return parsed->url();
}

bool Connections::is_allowed(const Url& url) const {
  const github::Site& site = manager_.settings().github_site;
  return site.other_hosts.empty() || github::is_allowed(url, site);
}

void Connections::close_unused() {
  if (loop_.now() < next_sweep_) {
    return;
  }
  next_sweep_ = loop_.now() + 1min;
  std::erase_if(entries_, [this](const auto& item) {
    return item.second.used + unused_lifetime < loop_.now() && !item.second.reading.in_flight();
  });
  std::erase_if(opened_, [](const ConnectionPtr& each) {
    return each.use_count() == 1 && each->account.idle() && each->service.idle();
  });
}

}  // namespace autoscaler::runners::scale_set

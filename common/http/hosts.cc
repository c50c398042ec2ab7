#include "common/http/hosts.h"

#include <algorithm>

namespace autoscaler::http {

Result<std::vector<Url>> parse_hosts(std::string_view list) {
  std::vector<Url> hosts;
  for (const std::string& host : split(list, ',')) {
    auto url = Url::parse(host.find("://") == std::string::npos ? "https://" + host : host);
    if (!url || url->host.find('*') != std::string::npos) {
      return Error{"each must be HOST or HOST:PORT, such as git.example.com"};
    }
    // Parsing drops a default port, but one that was written rules out the others.
    if (to_lower(host).find(url->host + ':') != std::string::npos) {
      url->port = url->effective_port();
    }
    hosts.push_back(*url);
  }
  return hosts;
}

bool is_among(const Url& url, std::span<const Url> hosts) {
  return std::ranges::any_of(hosts, [&](const Url& each) {
    return url.host == each.host && (each.port.empty() || url.effective_port() == each.port);
  });
}

Result<Proxy> Proxy::parse(std::string text) {
  if (text.find("://") == std::string::npos) {
    text.insert(0, "http://");
  }
  std::string user;
  if (const auto host = text.rfind('@') + 1, start = text.find("://") + 3; host > start) {
    user = text.substr(start, host - start);
    text.erase(start, host - start);
  }
  const auto url = Url::parse(text);
  if (!url) {
    return Error{"a proxy's url must be like http://proxy.example.com:3128"};
  }
  return Proxy{*url, Secret(std::move(user))};
}

Secret Proxy::url() const {
  return Secret(fmt::format("{}://{}{}:{}", address.scheme, user.reveal(), address.host,
                            address.effective_port()));
}

}  // namespace autoscaler::http

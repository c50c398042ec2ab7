#include "runners/gitlab_runner/input_reader.h"

#include "common/digest.h"
#include "common/formats/pem.h"
#include "common/http/hosts.h"
#include "common/http/link_local.h"
#include "k8s/codec.h"
#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/gitlab_runner/render/config.h"
#include "runners/gitlab_runner/render/secret.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// For every entry that has no key of its own.
constexpr const char* common_key = "runner";

struct Referenced {
  k8s::Uid uid;
  k8s::SecretData data;
};

// By whether each is a ConfigMap, and its name. A hundred entries may name one Secret.
using References = std::map<std::pair<bool, k8s::ObjectName>, Result<Referenced>>;

Task<k8s::ApiResult<References>> read_references(k8s::Client* client, PoolPtr pool) {
  std::set<References::key_type> names{{pool->authorities.is_config_map, pool->authorities.object},
                                       {false, pool->extra_config},
                                       {false, pool->env_from}};
  for (const Entry& entry : pool->entries) {
    names.emplace(false, entry.token.object);
  }
  std::erase_if(names, [](const auto& each) { return each.second.empty(); });
  References all;
  for (const auto& each : names) {
    const auto object = co_await k8s::read_referenced(
        client, each.first ? k8s::config_map_resource : k8s::secret_resource,
        {pool->key.ns, each.second});
    if (!object && !object.error().is_refusal()) {
      co_return object.error();
    }
    if (!object) {
      all.emplace(each, Error{object.error().message});
      continue;
    }
    const json::Value root = object->root();
    all.emplace(each,
                Referenced{k8s::Uid(root["metadata"]["uid"].text()),
                           each.first ? k8s::decode_config_map(root) : k8s::decode_secret(root)});
  }
  co_return all;
}

Result<Secret> text_of(const Source& source, const References& references) {
  if (source.object.empty()) {
    return source.value;
  }
  const Result<Referenced>& object = references.at({source.is_config_map, source.object});
  if (!object) {
    return object.error();
  }
  const auto found = object->data.find(source.key);
  if (found == object->data.end()) {
    return failure("the {} {} has no key {}", source.is_config_map ? "ConfigMap" : "Secret",
                   source.object.str(), printable(source.key, 100));
  }
  return found->second;
}

Result<Secret> token_of(const Entry& entry, const References& references) {
  const auto text = entry.fault.empty() ? text_of(entry.token, references) : Error{entry.fault};
  if (!text) {
    return text.error();
  }
  const std::string token(trim(text->reveal()));
  if (!http::is_valid_token(token)) {
    return failure("its {} {}", entry.options ? "access_token" : "token",
                   token.empty() ? "is empty" : "must be one token, without spaces or line breaks");
  }
  return Secret(token);
}

// `kubectl create secret --from-file` leaves a file's ending on its key.
std::array<std::string, 4> extra_keys_for(const EntryName& entry) {
  return {key_for(entry), key_for(entry) + ".toml", common_key, std::string(common_key) + ".toml"};
}

Result<Secret> extra_of(const Pool& pool, const Entry& entry, const References& references) {
  if (pool.extra_config.empty()) {
    return Secret();
  }
  const Result<Referenced>& object = references.at({false, pool.extra_config});
  if (!object) {
    return object.error();
  }
  for (const std::string& key : extra_keys_for(entry.name)) {
    if (const auto text = object->data.find(key); text != object->data.end()) {
      auto extra = parse_extra(text->second);
      return extra ? extra
                   : failure("the key {} of the Secret {} cannot be used: {}", key,
                             pool.extra_config.str(), extra.error().message);
    }
  }
  return Secret();
}

void find_stray_keys(const Pool& pool, const References& references, Inputs& inputs) {
  if (pool.extra_config.empty() || !references.at({false, pool.extra_config})) {
    return;
  }
  k8s::SecretData strays = references.at({false, pool.extra_config})->data;
  std::vector<std::string> known;
  for (const Entry& entry : pool.entries) {
    known.push_back(key_for(entry.name));
    for (const std::string& key : extra_keys_for(entry.name)) {
      strays.erase(key);
    }
  }
  if (!strays.empty()) {
    inputs.problems.push_back(
        {Reason::unknown_entry,
         fmt::format("the key {} of the Secret {} is for no entry; use {}, or one of {}",
                     strays.begin()->first, pool.extra_config.str(), common_key,
                     printable(join(known, ", "), 300))});
  }
}

void read_authorities(const Pool& pool, const References& references, Inputs& inputs) {
  const auto text = text_of(pool.authorities, references);
  const auto found = text ? pem::certificates(text->reveal()) : text.error();
  if (found || !pool.authorities.is_given()) {
    inputs.authorities = found ? *found : "";
  } else {
    inputs.problems.push_back(
        {Reason::ca_resolve_failed, "its caCertificate cannot be used: " + found.error().message});
  }
}

// As gitlab-runner reads them, so that we reach GitLab the way that it does.
Result<std::optional<http::Route::Proxies>> proxies_in(const k8s::SecretData& data,
                                                       const Settings& settings) {
  const auto variable = [&](const std::string& name) {
    const auto found = data.find(data.contains(name) ? name : to_lower(name));
    return found != data.end() ? std::string(trim(found->second.reveal())) : "";
  };
  http::Route::Proxies proxies{Secret(variable("HTTP_PROXY")), Secret(variable("HTTPS_PROXY")),
                               variable("NO_PROXY")};
  for (Secret* each : {&proxies.http, &proxies.https}) {
    if (each->empty()) {
      continue;
    }
    const auto proxy = http::Proxy::parse(each->reveal());
    if (const auto allowed =
            proxy ? allowed_address(proxy->address.str(), settings) : proxy.error();
        !allowed) {
      return allowed.error();
    }
    *each = proxy->url();
  }
  return proxies.http.empty() && proxies.https.empty() ? std::nullopt : std::optional(proxies);
}

void read_environment(const Pool& pool, const References& references, const Settings& settings,
                      Inputs& inputs) {
  if (pool.env_from.empty()) {
    return;
  }
  const Result<Referenced>& object = references.at({false, pool.env_from});
  const auto proxies = object ? proxies_in(object->data, settings) : object.error();
  if (!proxies) {
    inputs.has_environment = false;
    inputs.problems.push_back(
        {Reason::deployment_failed,
         fmt::format("its {} cannot be used: {}", annotation::env_from, proxies.error().message)});
    return;
  }
  inputs.proxies = *proxies;
  // With the uid, only those who may read the Secret can test a guess against this.
  std::string content = object->uid.str();
  for (const auto& [name, value] : object->data) {
    content += fmt::format(" {}={}:{}", name, value.reveal().size(), value.reveal());
  }
  inputs.environment_version = sha256_hex(content).substr(0, 16);
}

EntryInput read_entry(const Pool& pool, const Entry& entry, const References& references,
                      const Settings& settings, std::vector<Problem>& problems) {
  const auto usable = [&](const Result<Secret>& read, Reason reason) {
    if (!read) {
      problems.push_back({reason, pool.about(entry.name, read.error().message)});
    }
    return read ? std::optional(*read) : std::nullopt;
  };
  EntryInput input{
      .token = usable(token_of(entry, references), Reason::auth_failed),
      .extra = usable(extra_of(pool, entry, references), Reason::config_render_failed)};
  const k8s::Namespace& ns = entry.job_namespace;
  if (!k8s::is_valid_namespace(ns.str()) || !settings.allows_jobs_in(ns, pool.key.ns)) {
    input.is_refused = true;
    problems.push_back(
        {Reason::namespace_not_allowed,
         pool.about(entry.name, "--allowed-build-namespaces does not let its jobs run in " +
                                    printable(ns.str(), 100))});
  }
  return input;
}

}  // namespace

Task<k8s::ApiResult<Inputs>> read_inputs(k8s::Client* client, const Settings* settings,
                                         PoolPtr pool) {
  const auto references = co_await read_references(client, pool);
  if (!references) {
    co_return references.error();
  }
  Inputs inputs;
  const auto address = allowed_address(pool->url, *settings);
  if (!address) {
    inputs.problems.push_back({Reason::auth_failed, address.error().message});
  }
  read_authorities(*pool, *references, inputs);
  read_environment(*pool, *references, *settings, inputs);
  for (const Entry& entry : pool->entries) {
    EntryInput& input = inputs.entries[entry.name] =
        read_entry(*pool, entry, *references, *settings, inputs.problems);
    input.is_refused = input.is_refused || !address;
  }
  find_stray_keys(*pool, *references, inputs);
  co_return inputs;
}

Result<Url> allowed_address(const std::string& text, const Settings& settings) {
  auto url = Url::parse(text);
  if (url && http::is_link_local(url->host)) {
    return failure("{} is a link-local address", url->host);
  }
  if (url && !settings.allowed_hosts.empty() && !http::is_among(*url, settings.allowed_hosts)) {
    return failure("--allowed-gitlab-hosts does not name {}", url->host);
  }
  return url;
}

}  // namespace autoscaler::runners::gitlab_runner

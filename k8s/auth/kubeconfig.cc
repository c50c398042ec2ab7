#include "k8s/auth/kubeconfig.h"

#include <filesystem>

#include <yaml-cpp/yaml.h>

#include "common/files.h"
#include "common/formats/base64.h"
#include "common/formats/documents.h"
#include "common/formats/json.h"
#include "common/formats/pem.h"
#include "common/http/url.h"

namespace autoscaler::k8s {
namespace {

// A part of one file. Looking up what is not there gives an empty section, where yaml-cpp throws.
struct Section {
  Section operator[](const std::string& key) const {
    if (!node.IsMap()) {
      return {YAML::Node(), file};
    }
    if (node[key].IsDefined()) {
      return {node[key], file};
    }
    // yaml-cpp leaves merge keys to its caller.
    const YAML::Node merged = node["<<"];
    const bool merges = merged.IsDefined() && merged.IsMap() && merged[key].IsDefined();
    return {merges ? merged[key] : YAML::Node(), file};
  }

  std::vector<Section> items() const {
    std::vector<Section> items;
    for (std::size_t i = 0; node.IsSequence() && i < node.size(); ++i) {
      items.push_back({node[i], file});
    }
    return items;
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> keys;
    for (const auto& member : node.IsMap() ? node : YAML::Node()) {
      keys.push_back(member.first.Scalar());
    }
    return keys;
  }

  bool present() const { return !node.IsNull(); }
  bool is_true() const { return node.IsScalar() && node.as<bool>(false); }
  std::string text() const { return node.IsScalar() ? node.Scalar() : ""; }
  std::string path() const {
    return text().empty() ? "" : (std::filesystem::path(file).parent_path() / text()).string();
  }

  YAML::Node node;
  std::string file;
};

Result<Section> parse_file(const std::string& file) {
  const auto text = read_any_text(file);
  if (!text) {
    return text.error();
  }
  try {
    return Section{YAML::Load(*text), file};
  } catch (const YAML::Exception& error) {
    return failure("{} is not valid YAML at line {}: {}", file, error.mark.line + 1,
                   describe_fault(error, *text));
  }
}

// `kind` is "context", "cluster" or "user".
Result<Section> find_named(const std::vector<Section>& roots, const std::string& kind,
                           const std::string& name) {
  std::vector<std::string> known;
  for (const Section& root : roots) {
    for (const Section& entry : root[kind + 's'].items()) {
      if (entry["name"].text() == name) {
        return entry[kind];
      }
      known.push_back(entry["name"].text());
    }
  }
  return failure("there is no {} named \"{}\"; it has: {}", kind, printable(name),
                 known.empty() ? "none" : printable(join(known, ", ")));
}

// The decoded content of the field `name`-data, or "" if there is none.
Result<std::string> embedded(const Section& section, const std::string& name) {
  auto bytes = decode_base64(section[name + "-data"].text());
  if (!bytes) {
    return failure("{}-data is not base64", name);
  }
  return std::move(*bytes);
}

Result<> read_cluster(const Section& cluster, Config& config) {
  const auto server = Url::parse(trim(cluster["server"].text()));
  if (!server) {
    return failure("the cluster's server: {}", server.error().message);
  }
  config.server = server->origin() + server->path;
  while (config.server.ends_with('/')) {
    config.server.pop_back();
  }
  config.connection.verify_server = !cluster["insecure-skip-tls-verify"].is_true();
  config.connection.server_name = cluster["tls-server-name"].text();
  config.connection.proxy_url = Secret(cluster["proxy-url"].text());

  auto text = embedded(cluster, "certificate-authority");
  if (text && text->empty()) {
    if (cluster["certificate-authority"].text().empty()) {
      return Ok{};
    }
    config.authority_file = cluster["certificate-authority"].path();
    text = read_file(config.authority_file);
  }
  const auto authorities = text ? pem::certificates(*text) : text;
  if (!authorities) {
    return failure("certificate-authority: {}", authorities.error().message);
  }
  config.connection.authorities = *authorities;
  config.connection.trust_system_authorities = false;
  return Ok{};
}

void write_cluster_info(json::Writer& info, const Section& cluster, const Config& config) {
  info.begin_object().key("server").string(config.server);
  info.key("certificate-authority-data").string(encode_base64(config.connection.authorities));
  info.key("insecure-skip-tls-verify").boolean(!config.connection.verify_server);
  for (const char* field : {"tls-server-name", "proxy-url"}) {
    if (cluster[field].present()) {
      info.key(field).string(cluster[field].text());
    }
  }
  for (const Section& extension : cluster["extensions"].items()) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec") {
      info.key("config").encoded(to_json(extension["extension"].node));
    }
  }
  info.end_object();
}

Result<std::string> exec_info(const Section& exec, const Section& cluster,
                              const Config& config) try {
  json::Writer info;
  info.begin_object().key("apiVersion").string(exec["apiVersion"].text());
  info.key("kind").string("ExecCredential").key("spec").begin_object();
  info.key("interactive").boolean(false);
  if (exec["provideClusterInfo"].is_true()) {
    write_cluster_info(info.key("cluster"), cluster, config);
  }
  return info.end_object().end_object().str();
} catch (const YAML::Exception& fault) {
  return failure("the cluster's exec extension: {}", describe_fault(fault, ""));
}

Result<> read_exec(const Section& exec, const Section& cluster, const Environment& environment,
                   Config& config) {
  const Section command = exec["command"];
  if (command.text().empty() || exec["apiVersion"].text().empty()) {
    return Error{"the user's exec needs both command and apiVersion"};
  }
  if (exec["interactiveMode"].text() == "Always") {
    return Error{"the user's exec plugin needs a terminal, which a service does not have"};
  }
  const bool on_path = command.text().find('/') == std::string::npos;
  ExecPlugin plugin{.command = on_path ? command.text() : command.path(),
                    .environment = environment,
                    .install_hint = exec["installHint"].text()};
  for (const Section& argument : exec["args"].items()) {
    plugin.arguments.push_back(argument.text());
  }
  for (const Section& variable : exec["env"].items()) {
    plugin.environment[variable["name"].text()] = variable["value"].text();
  }
  auto info = exec_info(exec, cluster, config);
  if (!info) {
    return info.error();
  }
  plugin.environment["KUBERNETES_EXEC_INFO"] = std::move(*info);
  config.exec = std::move(plugin);
  return Ok{};
}

Result<> read_credentials(const Section& user, const Section& cluster,
                          const Environment& environment, Config& config) {
  if (user["auth-provider"].present()) {
    return Error{"auth-provider is not supported; switch the user to an exec plugin or a token"};
  }
  const auto certificate = embedded(user, "client-certificate");
  const auto key = embedded(user, "client-key");
  if (!certificate || !key) {
    return certificate ? key.error() : certificate.error();
  }
  config.connection.client_certificate = *certificate;
  config.connection.client_key = Secret(*key);
  config.client_certificate_file = certificate->empty() ? user["client-certificate"].path() : "";
  config.client_key_file = key->empty() ? user["client-key"].path() : "";
  config.token_file = user["tokenFile"].path();

  if (const Secret token{std::string(trim(user["token"].text()))}; !token.empty()) {
    if (!http::is_valid_token(token.reveal())) {
      return Error{"the user's token holds a space or a line break; write it on one line"};
    }
    config.authorization = http::bearer_authorization(token);
  } else if (!user["username"].text().empty()) {
    config.authorization =
        http::basic_authorization(user["username"].text(), Secret(user["password"].text()));
  }

  return user["exec"].present() ? read_exec(user["exec"], cluster, environment, config) : Ok{};
}

Result<> read_user(const Section& user, const Section& cluster, const Environment& environment,
                   Config& config) {
  const auto impersonate = [&](const std::string& header, const Section& value) {
    if (!value.text().empty()) {
      config.impersonation.emplace_back(header, printable(value.text()));
    }
  };
  impersonate("Impersonate-User", user["as"]);
  impersonate("Impersonate-Uid", user["as-uid"]);
  for (const Section& group : user["as-groups"].items()) {
    impersonate("Impersonate-Group", group);
  }
  const Section extras = user["as-user-extra"];
  for (const std::string& key : extras.keys()) {
    for (const Section& value : extras[key].items()) {
      impersonate("Impersonate-Extra-" + percent_encode(key), value);
    }
  }
  // As with kubectl, no credential travels in the clear.
  return config.server.starts_with("https:") ? read_credentials(user, cluster, environment, config)
                                             : Ok{};
}

Result<Config> read_context(const std::vector<Section>& roots, std::string name,
                            const Environment& environment) {
  for (const Section& root : roots) {
    name = name.empty() ? root["current-context"].text() : name;
  }
  if (name.empty()) {
    return Error{"it has no current-context; set one, or pass --context"};
  }
  const auto context = find_named(roots, "context", name);
  if (!context) {
    return context.error();
  }
  Config config{.source = "kubeconfig context " + name,
                .ns = Namespace((*context)["namespace"].text())};
  const auto cluster = find_named(roots, "cluster", (*context)["cluster"].text());
  if (const auto read = cluster ? read_cluster(*cluster, config) : cluster.error(); !read) {
    return read.error();
  }
  if (const std::string user_name = (*context)["user"].text(); !user_name.empty()) {
    const auto user = find_named(roots, "user", user_name);
    if (const auto read = user ? read_user(*user, *cluster, environment, config) : user.error();
        !read) {
      return read.error();
    }
  }
  return config;
}

}  // namespace

Result<Config> load_kubeconfig(const std::vector<std::string>& files, const std::string& context,
                               const Environment& environment) {
  std::vector<Section> roots;
  for (const std::string& file : files) {
    const auto root = parse_file(file);
    if (!root) {
      return failure("kubeconfig: {}", root.error().message);
    }
    roots.push_back(*root);
  }
  auto config = read_context(roots, context, environment);
  if (!config) {
    return failure("kubeconfig {}: {}", join(files, ", "), config.error().message);
  }
  return config;
}

}  // namespace autoscaler::k8s

#include "k8s/auth/authenticator.h"

#include "common/files.h"
#include "common/formats/pem.h"
#include "common/log.h"
#include "k8s/auth/exec_plugin.h"

namespace autoscaler::k8s {
namespace {

// The kubelet replaces a token minutes before it expires.
constexpr Duration reread_interval = 1min;
constexpr Duration renew_margin = 1min;
// Keeps a plugin that fails, or returns what the server refuses, from running once per call.
constexpr Duration reload_interval = 1s;
// A slow plugin goes on, but a call fails and says why.
constexpr Duration patience = 10s;

Result<Secret> authorization_for(std::string_view token, std::string_view source) {
  if (!http::is_valid_token(trim(token))) {
    return failure("the token from {} is empty, or is not one line without spaces", source);
  }
  return http::bearer_authorization(Secret(std::string(trim(token))));
}

Result<std::string> read_authorities(const std::string& file) {
  const auto text = read_file(file);
  return text ? pem::certificates(*text) : text;
}

Identity trusting(Identity identity, std::string authorities) {
  http::ConnectionOptions connection = *identity.connection;
  connection.authorities = std::move(authorities);
  identity.connection = std::make_shared<http::ConnectionOptions>(std::move(connection));
  return identity;
}

Result<> load_client_certificate(const Config& config, http::ConnectionOptions& connection) {
  const auto content = [](const std::string& file, const std::string& given) {
    return file.empty() || !given.empty() ? Result<std::string>(given) : read_file(file);
  };
  const auto certificate_text =
      content(config.client_certificate_file, connection.client_certificate);
  const auto key_text = content(config.client_key_file, connection.client_key.reveal());
  if (!certificate_text || !key_text) {
    return certificate_text ? key_text.error() : certificate_text.error();
  }
  if (certificate_text->empty() && key_text->empty()) {
    return Ok{};
  }
  const auto certificate = pem::certificates(*certificate_text);
  if (!certificate) {
    return failure("the client certificate: {}", certificate.error().message);
  }
  const auto key = pem::private_key(*key_text);
  if (!key) {
    return failure("the client key: {}", key.error().message);
  }
  connection.client_certificate = *certificate;
  connection.client_key = *key;
  return Ok{};
}

}  // namespace

Result<Identity> load_identity(const Config& config, const std::stop_token& stop) {
  Identity identity;
  http::ConnectionOptions connection = config.connection;
  Result<Secret> authorization = config.authorization;
  if (config.exec) {
    const auto credential = run_exec_plugin(*config.exec, stop);
    if (!credential) {
      return credential.error();
    }
    if (!credential->token.empty()) {
      authorization = authorization_for(credential->token.reveal(), config.exec->command);
    }
    if (!credential->client_certificate.empty()) {
      connection.client_certificate = credential->client_certificate;
      connection.client_key = credential->client_key;
    }
    identity.expires = credential->expires;
  } else if (!config.token_file.empty()) {
    const auto token = read_file(config.token_file);
    authorization = token ? authorization_for(*token, config.token_file) : token.error();
  }
  if (!authorization) {
    return authorization.error();
  }
  if (const auto loaded = load_client_certificate(config, connection); !loaded) {
    return loaded.error();
  }
  identity.authorization = *authorization;
  identity.connection = std::make_shared<http::ConnectionOptions>(std::move(connection));
  return identity;
}

Authenticator::Authenticator(Loop& loop, Config config, Identity first)
    : loop_(loop), config_(std::move(config)), identity_(std::move(first)), loaded_(loop.now()) {}

Task<Result<Identity>> Authenticator::identity() {
  if (identity_.expires && loop_.wall_now() >= *identity_.expires) {
    co_return co_await reload();
  }
  if (due_for_renewal() && last_attempt_ <= loop_.now() - 10 * reload_interval) {
    loading_.join(loop_, [this] { return load(); });
  }
  co_return identity_;
}

bool Authenticator::due_for_renewal() const {
  if (config_.exec) {
    return identity_.expires && loop_.wall_now() >= *identity_.expires - renew_margin;
  }
  const bool uses_files = !config_.token_file.empty() || !config_.client_certificate_file.empty();
  return uses_files && loop_.now() - loaded_ >= reread_interval;
}

Task<Result<Identity>> Authenticator::reload() {
  if (!loading_.in_flight() && last_attempt_ > loop_.now() - reload_interval) {
    co_return last_error_ ? Result<Identity>(*last_error_) : identity_;
  }
  const auto loaded =
      co_await loading_.join(loop_, [this] { return load(); }).get_until(loop_.now() + patience);
  co_return loaded.value_or(
      Error{"the credentials are still being renewed; does the exec plugin hang?"});
}

Task<Result<Identity>> Authenticator::load() {
  const auto loaded = std::make_shared<Result<Identity>>(identity_);
  co_await loop_.run_blocking(
      [this, loaded] { *loaded = load_identity(config_, loop_.stop_token()); });
  last_attempt_ = loop_.now();
  if (*loaded) {
    // check_authority() may have found newer ones than the configuration has.
    if (!config_.authority_file.empty()) {
      **loaded = trusting(**loaded, identity_.connection->authorities);
    }
    identity_ = **loaded;
    loaded_ = loop_.now();
    last_error_.reset();
  } else if (!std::exchange(last_error_, loaded->error())) {
    log::warn("cannot renew Kubernetes credentials; keeping the old ones",
              {{"cause", loaded->error().message}});
  }
  co_return *loaded;
}

void Authenticator::check_authority() {
  if (!config_.authority_file.empty() && loop_.now() >= next_authority_check_) {
    next_authority_check_ = loop_.now() + reload_interval;
    checking_authority_.join(loop_, [this] { return load_authority(); });
  }
}

Task<Ok> Authenticator::load_authority() {
  Result<std::string> authorities = std::string();
  co_await loop_.run_blocking([&] { authorities = read_authorities(config_.authority_file); });
  if (authorities && *authorities != identity_.connection->authorities) {
    log::info("reloaded", {{"files", config_.authority_file}});
    identity_ = trusting(identity_, std::move(*authorities));
  }
  co_return Ok{};
}

Result<Access> find_access(const ConfigSearch& search) {
  auto config = find_config(search);
  if (!config) {
    return config.error();
  }
  auto identity = load_identity(*config);
  if (!identity) {
    return failure("{}: {}", config->source, identity.error().message);
  }
  return Access{std::move(*config), std::move(*identity)};
}

}  // namespace autoscaler::k8s

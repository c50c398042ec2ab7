#include "server/service.h"

#include <algorithm>
#include <csignal>
#include <random>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/signal_set.hpp>
#include <sys/resource.h>

#include "common/http/curl_transport.h"
#include "k8s/server_clock.h"
#include "server/cli/webhook_secrets.h"
#include "server/file_watch.h"
#include "server/http/listener.h"
#include "server/library_pages.h"
#include "server/routes.h"

namespace autoscaler::server {
namespace {

// Past a delivery's own deadline. With the handover, it is inside the 10 s that ARC's chart gives a
// pod to stop.
constexpr Duration drain_limit = 9s;
constexpr Duration handover_limit = 800ms;
constexpr Duration drain_poll = 10ms;

// Clients get only a share of the descriptors, or idle ones could use up those that a new client
// and our own calls need.
Limits within_descriptors(Limits limits, rlim_t divisor) {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    limits.max_connections =
        std::clamp<rlim_t>(files.rlim_cur / divisor, 4, limits.max_connections);
  }
  limits.probe_connections = std::min(limits.probe_connections, limits.max_connections / 4);
  return limits;
}

Limits webhook_limits(const Config& config) {
  return within_descriptors({.idle_timeout = config.idle_timeout}, 3);
}

Limits metrics_limits(const Config& config) {
  return within_descriptors({.max_connections = 128,
                             .max_buffered_bytes = 4U << 20U,
                             .idle_timeout = config.idle_timeout},
                            16);
}

// Adds what only the running process knows.
scaling::Settings settings_for(const Config& config, const k8s::Config& cluster) {
  scaling::Settings settings = config.scaling;
  settings.own_namespace = own_namespace(config, cluster);
  // A restarted container has the same host name, but must not take its old Lease for its own.
  std::random_device random;
  settings.identity = k8s::HolderIdentity(
      fmt::format("{}_{:08x}{:08x}", boost::asio::ip::host_name(), random(), random()));
  return settings;
}

// Owns every part of the running process.
class Service {
 public:
  Service(const Config& config, const k8s::Config& cluster, k8s::Identity identity)
      : config_(config),
        kubernetes_(loop_, server_clock_, cluster, std::move(identity)),
        github_(config.github
                    ? std::make_unique<github::Client>(loop_, github_calls_, *config.github)
                    : nullptr),
        manager_(loop_, kubernetes_, github_.get(), &github_calls_, settings_for(config, cluster)) {
    for (const scaling::ModuleFactory& make : config.modules) {
      manager_.add(make(manager_));
    }
  }

  ~Service() { loop_.shutdown(); }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  Result<> run() {
    for (const auto step : {&Service::load_secrets, &Service::load_certificate,
                            &Service::load_github, &Service::listen}) {
      if (auto done = (this->*step)(); !done) {
        return done;
      }
    }
    manager_.start();
    loop_.spawn(shed_start_up());
    signals_.async_wait([this](boost::system::error_code, int) { loop_.spawn(drain()); });
    loop_.run();
    return Ok{};
  }

 private:
  Result<> load_secrets() {
    token_secrets_ = config_.webhook_secrets;
    apply_secrets();
    if (!config_.webhook_token_file.empty()) {
      auto watched = watch_files("--github-webhook-secret-token", {config_.webhook_token_file},
                                 [this](const std::vector<std::string>& contents) -> Result<> {
                                   auto secrets = secrets_from_value(contents.front());
                                   if (secrets.empty() && !token_secrets_.empty()) {
                                     return Error{"the file is empty"};
                                   }
                                   token_secrets_ = std::move(secrets);
                                   apply_secrets();
                                   return Ok{};
                                 });
      if (!watched) {
        return watched;
      }
    }
    if (config_.webhook_secret_file.empty()) {
      return Ok{};
    }
    return watch_files("--github-webhook-secret-file", {config_.webhook_secret_file},
                       [this](const std::vector<std::string>& contents) -> Result<> {
                         auto secrets = secrets_from_file(contents.front());
                         if (!secrets) {
                           return secrets.error();
                         }
                         file_secrets_ = std::move(*secrets);
                         apply_secrets();
                         return Ok{};
                       });
  }

  void apply_secrets() {
    std::vector<Secret> all = file_secrets_;
    std::ranges::copy(token_secrets_, std::back_inserter(all));
    routes_.set_secrets(std::move(all));
  }

  Result<> load_certificate() {
    if (config_.tls_certificate_file.empty()) {
      return Ok{};
    }
    return watch_files("--tls-cert-file and --tls-private-key-file",
                       {config_.tls_certificate_file, config_.tls_key_file},
                       [this](const std::vector<std::string>& contents) -> Result<> {
                         const auto context = make_tls_context(contents[0], contents[1]);
                         if (!context) {
                           return context.error();
                         }
                         webhook_.set_tls(*context);
                         return Ok{};
                       });
  }

  Result<> load_github() {
    if (config_.github_files.empty()) {
      return Ok{};
    }
    return watch_files(
        "GitHub's credentials", config_.github_files,
        [this](const std::vector<std::string>&) { return reload_github(); },
        FileWatch::Missing::is_empty);
  }

  Result<> reload_github() {
    auto settings = config_.read_github();
    if (!settings) {
      return settings.error();
    }
    if (const auto& config = settings->config; config && github_) {
      github_->reconfigure(*config);
    } else if (config) {
      github_ = std::make_unique<github::Client>(loop_, github_calls_, *config);
    } else if (github_) {
      return Error{"their files now hold none"};
    }
    manager_.reconfigure_github(github_.get(), std::move(settings->site));
    return Ok{};
  }

  // What stops this process from working, though a subcommand with its settings might.
  std::vector<std::string> failures() const {
    std::vector<std::string> all;
    if (github_ && !github_->refusal().empty()) {
      all.push_back("its credentials are refused: " + github_->refusal());
    }
    std::ranges::transform(watches_, std::back_inserter(all), &FileWatch::problem);
    for (const k8s::Reflector* watch : kubernetes_.watches()) {
      if (!watch->following().is_set()) {
        all.push_back(watch->problem());
      }
    }
    std::erase(all, "");
    return all;
  }

  Result<> watch_files(const std::string& flags, std::vector<std::string> paths,
                       FileWatch::Apply apply,
                       FileWatch::Missing missing = FileWatch::Missing::is_a_fault) {
    auto started =
        watches_.emplace_back(loop_, flags, std::move(paths), std::move(apply), missing).start();
    return started ? started : failure("{}: {}", flags, started.error().message);
  }

  Result<> listen() {
    const auto webhook = webhook_.listen(config_.webhook_address);
    if (!webhook) {
      return failure("--webhook-addr: {}; choose another address", webhook.error().message);
    }
    std::string metrics_url = "none";
    if (config_.metrics_address) {
      const auto metrics = metrics_.listen(*config_.metrics_address);
      if (!metrics) {
        return failure("--metrics-addr: {}; choose another address, or 0 for none",
                       metrics.error().message);
      }
      metrics_url = "http://" + metrics->str();
    }
    const std::string scheme = config_.tls_certificate_file.empty() ? "http://" : "https://";
    log::info("listening", {{"webhook", scheme + webhook->str()}, {"metrics", metrics_url}});
    return Ok{};
  }

  Task<> shed_start_up() {
    co_await manager_.ready().wait();
    release_library_pages();
  }

  // New deliveries are still taken meanwhile: GitHub would not send a refused one again.
  Task<> drain() {
    log::info("shutting down");
    routes_.set_draining();
    webhook_.drain();
    for (const auto& module : manager_.modules()) {
      module->begin_shutdown();
    }
    // Whatever routes deliveries here takes a while to learn that we are going.
    co_await loop_.sleep(config_.shutdown_delay);
    const MonoTime limit = loop_.now() + drain_limit;
    while ((webhook_.busy() || !manager_.idle()) && loop_.now() < limit) {
      co_await loop_.sleep(drain_poll);
    }
    if (!manager_.idle()) {
      log::warn("stopping with changes that could not be written");
    }
    const auto give_up = loop_.clock().call_at(limit + handover_limit, [this] { loop_.stop(); });
    for (const auto& module : manager_.modules()) {
      co_await module->wind_down();
    }
    co_await manager_.leadership().resign();
    co_await routes_.withdraw_note();
    loop_.stop();
  }

  const Config& config_;
  Loop loop_;
  boost::asio::signal_set signals_{loop_.context(), SIGTERM, SIGINT};
  std::unique_ptr<http::Transport> transport_ = http::make_curl_transport(loop_);
  github::CallMeter github_calls_{*transport_};
  k8s::ServerClock server_clock_{loop_.clock(), *transport_};
  k8s::Client kubernetes_;
  std::unique_ptr<github::Client> github_;
  scaling::Manager manager_;
  Routes routes_{manager_, github_calls_, [this] { return failures(); }, config_.status_open};
  Listener webhook_{loop_, webhook_limits(config_),
                    std::bind_front(&Routes::on_webhook_port, &routes_)};
  Listener metrics_{loop_, metrics_limits(config_),
                    std::bind_front(&Routes::on_metrics_port, &routes_)};
  std::vector<Secret> token_secrets_;
  std::vector<Secret> file_secrets_;
  std::list<FileWatch> watches_;
};

void announce(const Config& config, const k8s::Config& cluster) {
  log::info("starting", {{"version", http::user_agent()},
                         {"cluster", cluster.server},
                         {"credentials", cluster.source},
                         {"github", config.github ? config.github->api_root.str() : "none"}});
  for (const std::string& name : config.unknown_variables) {
    log::warn("this variable sets no flag; is it misspelt?", {{"variable", name}});
  }
  if (config.scaling.dry_run) {
    log::info("nothing will be written; /status shows what would be");
  }
  if (!config.scaling.takes_deliveries()) {
    return;
  }
  if (config.webhook_secrets.empty() && config.webhook_secret_file.empty()) {
    log::warn("deliveries are not checked: anyone who can reach this port can start runners");
  }
  if (!config.github) {
    log::info("no GitHub credentials, so every runner group counts as visible");
  }
}

}  // namespace

Result<> serve(const Config& config) {
  const auto cluster = k8s::find_access(config.kubernetes);
  if (!cluster) {
    return cluster.error();
  }
  const log::Output output(config.log_level, config.log_format,
                           config.scaling.dry_run ? "dry-run" : "");
  announce(config, cluster->config);
  return Service(config, cluster->config, cluster->identity).run();
}

}  // namespace autoscaler::server

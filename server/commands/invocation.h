#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "scaling/accounts.h"
#include "server/cli/config.h"

namespace autoscaler::server {

// One run of a subcommand: its settings, and as many of the service's own parts as it asks for.
// The subcommand is ordinary code, which runs the loop whenever it waits. Its arguments must
// outlive it.
class Invocation {
 public:
  Invocation(const Flags& flags, const Config& config);
  ~Invocation();
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  const Flags& flags() const { return flags_; }
  const Config& config() const { return config_; }
  const scaling::Settings& settings() const { return settings_; }
  bool wants_json() const { return flags_["output"].value == "json"; }
  Timestamp now() const { return to_timestamp(loop_.wall_now()); }

  Loop& loop() { return loop_; }
  http::Transport& transport() { return *transport_; }
  github::Client* github() { return github_.get(); }  // Null without credentials.

  // Call one of these first, to have kubernetes(). Saved manifests are files or folders.
  Result<> connect();
  Result<> open_saved(const std::vector<std::string>& paths);
  k8s::Client& kubernetes() { return *kubernetes_; }
  const std::string& cluster_name() const { return cluster_name_; }

  // Then this, to have the rest. Unlike the service, it gives up at the first failure.
  Result<> read_pools();
  scaling::Cluster& cluster() { return *cluster_; }
  scaling::Pools& pools() { return *pools_; }
  scaling::Accounts& accounts() { return *accounts_; }

  template <typename T>
  T wait(Task<T> task) {
    std::optional<T> result;
    run(keep(std::move(task), &result));
    return std::move(*result);
  }

  // Returns whether `condition` came to hold within `limit`.
  bool wait_until(const std::function<bool()>& condition, Duration limit);

  // Makes a part that lasts until the loop's coroutines are gone.
  template <typename T, typename... Args>
  T& make(Args&&... args) {
    auto part = std::make_shared<T>(std::forward<Args>(args)...);
    parts_.push_back(part);
    return *part;
  }

 private:
  template <typename T>
  static Task<> keep(Task<T> task, std::optional<T>* result) {
    result->emplace(co_await std::move(task));
  }
  void run(Task<> task);

  const Flags& flags_;
  const Config& config_;
  scaling::Settings settings_;
  Loop loop_;
  std::unique_ptr<http::Transport> transport_;
  std::unique_ptr<http::Transport> saved_;
  std::unique_ptr<github::Client> github_;
  std::optional<k8s::Client> kubernetes_;
  std::string cluster_name_;
  std::optional<scaling::Cluster> cluster_;
  std::optional<scaling::Pools> pools_;
  std::optional<scaling::Accounts> accounts_;
  std::vector<std::shared_ptr<void>> parts_;
};

}  // namespace autoscaler::server

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/async/blocking.h"
#include "k8s/cache/saved_cluster.h"
#include "k8s/server_clock.h"
#include "scaling/manager.h"
#include "server/cli/config.h"

namespace autoscaler::server {

// One run of a subcommand: its settings, and the service's own modules, with no controller started.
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
  Loop& loop() { return loop_; }
  Timestamp now() const { return loop_.timestamp(); }

  http::Transport& transport() { return *transport_; }
  github::Client* github() { return github_.get(); }  // Null without credentials.

  // Call one of these first, to have kubernetes() and manager(). Saved manifests are files or
  // folders.
  Result<> connect();
  Result<> open_saved(const std::vector<std::string>& paths);
  k8s::Client& kubernetes() { return *kubernetes_; }
  scaling::Manager& manager() { return *manager_; }
  const std::string& cluster_name() const { return cluster_name_; }
  const k8s::ServerClock& server_clock() const { return server_clock_; }

  // Then this, to have the pools. Unlike the service, it gives up at the first failure.
  Result<> read_pools();

  // Reads the pools from the manifests that --filename names, or else from the cluster.
  Result<> prepare_to_explain();

  // Every pool with its health, once the pools are read. It lists their pods.
  std::vector<scaling::PoolReport> examine_pools();

  // Connects, and reads the pools. With --dry-run, edits then stay in memory.
  Result<> prepare_to_edit();

  template <typename T>
  T wait(Task<T> task) {
    return block_on(loop_, std::move(task));
  }

 private:
  void make_modules(http::Transport* github_transport);

  const Flags& flags_;
  const Config& config_;
  scaling::Settings settings_;
  Loop loop_;
  std::unique_ptr<http::Transport> transport_;
  k8s::ServerClock server_clock_{loop_.clock(), *transport_};
  std::optional<k8s::SavedCluster> saved_;
  std::unique_ptr<github::Client> github_;
  std::optional<k8s::Client> kubernetes_;
  std::string cluster_name_;
  std::optional<scaling::Manager> manager_;
};

}  // namespace autoscaler::server

#include "server/commands/invocation.h"

#include <algorithm>
#include <filesystem>

#include <boost/asio/io_context.hpp>

#include "common/http/curl_transport.h"
#include "k8s/saved_cluster.h"

namespace autoscaler::server {
namespace {

constexpr Duration check_interval = 5ms;
constexpr Duration list_limit = 2min;

// As kubectl, it takes a folder's own manifests by their names' endings.
std::vector<std::string> files_at(const std::string& path) {
  std::error_code not_a_folder;
  std::filesystem::directory_iterator folder(path, not_a_folder);
  if (not_a_folder) {
    return {path};
  }
  std::vector<std::string> files;
  for (const auto& entry : folder) {
    if (const std::string ending = to_lower(entry.path().extension().string());
        ending == ".yaml" || ending == ".yml" || ending == ".json") {
      files.push_back(entry.path().string());
    }
  }
  std::ranges::sort(files);
  return files;
}

Result<> add_file(k8s::SavedCluster& saved, const std::string& file) {
  const auto documents = read_documents(file);
  if (!documents) {
    return documents.error();
  }
  for (const SavedDocument& document : *documents) {
    if (auto added = saved.add(document); !added) {
      return added;
    }
  }
  return Ok{};
}

Task<> then_stop(Task<> task, Loop* loop) {
  co_await std::move(task);
  loop->stop();
}

}  // namespace

Invocation::Invocation(const Flags& flags, const Config& config)
    : flags_(flags),
      config_(config),
      settings_(config.scaling),
      transport_(http::make_curl_transport(loop_)),
      github_(config.github ? std::make_unique<github::Client>(loop_, *transport_, *config.github)
                            : nullptr) {}

Invocation::~Invocation() {
  loop_.shutdown();
}

Result<> Invocation::connect() {
  auto cluster = k8s::find_access(config_.kubernetes);
  if (!cluster) {
    return cluster.error();
  }
  if (const Setting& user = flags_["as"]; !user.value.empty()) {
    if (printable(user.value) != user.value) {
      return user.blame({"it must be one line of text"});
    }
    cluster->config.impersonation = {{"Impersonate-User", user.value}};
  }
  settings_.own_namespace = own_namespace(config_, cluster->config);
  cluster_name_ = cluster->config.server;
  kubernetes_.emplace(loop_, *transport_, cluster->config, cluster->identity);
  return Ok{};
}

Result<> Invocation::open_saved(const std::vector<std::string>& paths) {
  auto saved = std::make_unique<k8s::SavedCluster>(loop_, own_namespace(config_, {}));
  for (const std::string& path : paths) {
    for (const std::string& file : files_at(path)) {
      if (auto added = add_file(*saved, file); !added) {
        return added;
      }
    }
  }
  saved_ = std::move(saved);
  kubernetes_.emplace(loop_, *saved_, k8s::Config(), k8s::Identity());
  return Ok{};
}

Result<> Invocation::read_pools() {
  cluster_.emplace(loop_, *kubernetes_, settings_.watch_namespace);
  pools_.emplace(loop_, *cluster_, settings_);
  accounts_.emplace(
      loop_, *kubernetes_, *pools_, github_.get(),
      (settings_.sets_replicas || settings_.makes_runners) && !saved_ ? transport_.get() : nullptr,
      settings_);
  cluster_->start();
  // A watch that fails does no harm here, so the right to list is enough.
  const auto& stores = cluster_->stores();
  const auto unlisted = [](const k8s::ObjectStore* store) {
    return !store->synced().is_set() && !store->problem().empty();
  };
  wait_until([&] { return pools_->ready().is_set() || std::ranges::any_of(stores, unlisted); },
             list_limit);
  if (!pools_->ready().is_set()) {
    const auto failed = std::ranges::find_if(stores, unlisted);
    return Error{failed != stores.end() ? (*failed)->problem() : cluster_->problem()};
  }
  return Ok{};
}

bool Invocation::wait_until(const std::function<bool()>& condition, Duration limit) {
  for (const MonoTime end = loop_.now() + limit; !condition() && loop_.now() < end;) {
    run(loop_.sleep(check_interval));
  }
  return condition();
}

void Invocation::run(Task<> task) {
  loop_.context().restart();
  loop_.spawn(then_stop(std::move(task), &loop_));
  loop_.run();
}

}  // namespace autoscaler::server

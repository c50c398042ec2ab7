#include "server/commands/invocation.h"

#include <algorithm>
#include <filesystem>

#include "common/http/curl_transport.h"
#include "scaling/health/examination.h"

namespace autoscaler::server {
namespace {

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
  if (const Setting user = flags_.settings.contains("as") ? flags_["as"] : Setting();
      !user.value.empty()) {
    if (printable(user.value) != user.value) {
      return user.blame({"it must be one line of text"});
    }
    cluster->config.impersonation = {{"Impersonate-User", user.value}};
  }
  settings_.own_namespace = own_namespace(config_, cluster->config);
  cluster_name_ = cluster->config.server;
  kubernetes_.emplace(loop_, server_clock_, cluster->config, cluster->identity);
  make_modules(transport_.get());
  return Ok{};
}

Result<> Invocation::open_saved(const std::vector<std::string>& paths) {
  saved_.emplace(loop_, own_namespace(config_, {}));
  kubernetes_.emplace(loop_, *saved_, k8s::Config(), k8s::Identity());
  make_modules(nullptr);
  saved_->install(manager_->definitions());
  for (const std::string& path : paths) {
    for (const std::string& file : files_at(path)) {
      if (auto added = add_file(*saved_, file); !added) {
        return added;
      }
    }
  }
  return Ok{};
}

void Invocation::make_modules(http::Transport* github_transport) {
  manager_.emplace(loop_, *kubernetes_, github_.get(), github_transport, settings_);
  for (const scaling::ModuleFactory& make : config_.modules) {
    manager_->add(make(*manager_));
  }
}

Result<> Invocation::read_pools() {
  manager_->watch();
  // A watch that fails does no harm here, so the right to list is enough.
  const auto cannot_list = [](const k8s::Reflector* watch) {
    return !watch->synced().is_set() && !watch->problem().empty();
  };
  block_until(
      loop_,
      [&] {
        return manager_->ready().is_set() ||
               std::ranges::any_of(kubernetes_->watches(), cannot_list);
      },
      list_limit);
  const auto watches = kubernetes_->watches();
  const auto failed = std::ranges::find_if(watches, cannot_list);
  return failed != watches.end() ? Error{(*failed)->problem()} : manager_->readiness();
}

std::vector<scaling::PoolReport> Invocation::examine_pools() {
  scaling::Census census;
  if (!saved_) {
    census = wait(survey_runners(&*manager_, settings_.namespaces, count_runners(*manager_)));
  }
  return scaling::examine_pools(*manager_, census);
}

Result<> Invocation::prepare_to_explain() {
  const auto& files = flags_["filename"].given;
  const auto opened = files.empty() ? connect() : open_saved(files);
  return opened ? read_pools() : opened;
}

Result<> Invocation::prepare_to_edit() {
  if (auto connected = connect(); !connected) {
    return connected;
  }
  if (settings_.dry_run) {
    kubernetes_->set_read_only();
  }
  return read_pools();
}

}  // namespace autoscaler::server

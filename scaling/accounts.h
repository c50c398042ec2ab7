#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "common/async/signal.h"
#include "github/actions/job_cache.h"
#include "github/actions/runners.h"
#include "github/actions/visibility_cache.h"
#include "k8s/controller/work_queue.h"
#include "scaling/rules/pool_id.h"
#include "scaling/settings.h"

namespace autoscaler::scaling {

// One GitHub under one set of credentials, with what it has answered. Hold the pointer during a
// call.
struct Account {
  Account(Loop& loop, github::Client& with)
      : client(with), visibility(loop, with), runners(loop, with), jobs(loop, with) {}

  // Whether no work goes on behind its callers' backs, so that it may be destroyed.
  bool idle() const { return client.idle() && visibility.idle() && runners.idle() && jobs.idle(); }

  github::Client& client;
  github::VisibilityCache visibility;
  github::RunnerCache runners;
  github::JobCache jobs;
};
using AccountPtr = std::shared_ptr<Account>;

// Stands for a Secret that has only a personal token, under `key`. No object's name has a slash.
inline k8s::ObjectKey token_in(k8s::ObjectKey secret, const std::string& key) {
  secret.name = k8s::ObjectName(secret.name.str() + '/' + key);
  return secret;
}

// The credentials for each pool: the service's own, or those in the Secret that it names. A
// Secret that cannot be used is never replaced by the service's. Its arguments must outlive it.
class Accounts {
 public:
  // `own` is null without credentials. Without `transport` no Secret is read, and all pools use
  // `own`.
  Accounts(Loop& loop, k8s::Client& kubernetes, github::Client* own, http::Transport* transport,
           const Settings& settings);

  // For credentials that the service lacked at first. `own` must outlive it.
  void set_own(github::Client& own);

  // Follows the Secret that a pool names, if it names one. Call it without once the pool is gone.
  void assign(const PoolId& pool, const std::optional<k8s::ObjectKey>& secret);

  // Null if there is no `secret`, which means the service's own, and it has none.
  Result<AccountPtr> find(const std::optional<k8s::ObjectKey>& secret) const;

  // Waits a moment if the Secret has yet to be read.
  Task<Result<AccountPtr>> await(std::optional<k8s::ObjectKey> secret);

  // The same for a Secret that no pool need name. It is then followed for a while.
  Task<Result<AccountPtr>> borrow(std::optional<k8s::ObjectKey> secret);

  // Emitted for each pool whose Secret has changed.
  Signal<PoolId> changed;

 private:
  struct Source {
    Latch read;
    std::set<PoolId> pools;
    AccountPtr account;
    std::string problem = "it has not been read yet";
    MonoTime borrowed_until = MonoTime::min();
  };
  struct Opened {
    std::unique_ptr<github::Client> client;  // Null for the service's own.
    AccountPtr account;
  };

  Source& follow(const k8s::ObjectKey& secret);
  Task<k8s::StepResult> step(k8s::ObjectKey secret);
  Result<AccountPtr> open(const k8s::ApiResult<json::Document>& secret,
                          const std::string& token_key);
  void close_unused();

  Loop& loop_;
  k8s::Client& kubernetes_;
  http::Transport* transport_;
  const Settings& settings_;
  AccountPtr own_;
  std::vector<Opened> opened_;
  std::map<k8s::ObjectKey, Source> sources_;  // By Secret. Only its own step removes one.
  std::map<PoolId, k8s::ObjectKey> secrets_;
  k8s::WorkQueue queue_;
};

}  // namespace autoscaler::scaling

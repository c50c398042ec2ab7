#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "github/actions/activity_cache.h"
#include "github/actions/visibility_cache.h"
#include "k8s/work_queue.h"
#include "scaling/hra/pools.h"

namespace autoscaler::scaling {

// One GitHub under one set of credentials, with what it has answered. Hold the pointer during a
// call.
struct Account {
  Account(Loop& loop, github::Client& with)
      : client(with), visibility(loop, with), activity(loop, with) {}

  github::Client& client;
  github::VisibilityCache visibility;
  github::ActivityCache activity;
};
using AccountPtr = std::shared_ptr<Account>;

// The credentials for each pool: the service's own, or those in the Secret that its HRA names. A
// Secret that cannot be used is never replaced by the service's. Its arguments must outlive it.
class Accounts {
 public:
  // `own` is null without credentials. Without `transport` no Secret is read, and all pools use
  // `own`.
  Accounts(Loop& loop, k8s::Client& kubernetes, Pools& pools, github::Client* own,
           http::Transport* transport, const Settings& settings);

  // `secret` is Hra::credentials. Null if that means the service's own, and it has none.
  Result<AccountPtr> find(const std::optional<k8s::ObjectKey>& secret) const;

  // Waits a moment if the Secret has yet to be read.
  Task<Result<AccountPtr>> await(std::optional<k8s::ObjectKey> secret);

  // The same for a Secret that no HRA need name. It is then followed for a while.
  Task<Result<AccountPtr>> borrow(std::optional<k8s::ObjectKey> secret);

  // `observer` gets each pool whose Secret has changed.
  void observe(std::function<void(const k8s::ObjectKey&)> observer) {
    observer_ = std::move(observer);
  }

 private:
  struct Source {
    Latch read;
    std::set<k8s::ObjectKey> pools;
    AccountPtr account;
    std::string problem = "it has not been read yet";
    MonoTime borrowed_until = MonoTime::min();
  };
  struct Opened {
    std::unique_ptr<github::Client> client;  // Null for the service's own.
    AccountPtr account;
  };

  Source& follow(const k8s::ObjectKey& secret);
  void on_pool_change(const k8s::ObjectKey& pool);
  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey secret);
  Result<AccountPtr> open(const k8s::ApiResult<std::string>& secret);
  void close_unused();

  Loop& loop_;
  k8s::Client& kubernetes_;
  const Pools& pools_;
  http::Transport* transport_;
  const Settings& settings_;
  AccountPtr own_;
  std::vector<Opened> opened_;
  std::map<k8s::ObjectKey, Source> sources_;  // By Secret. Only its own step removes one.
  k8s::WorkQueue queue_;
  std::function<void(const k8s::ObjectKey&)> observer_;
};

}  // namespace autoscaler::scaling

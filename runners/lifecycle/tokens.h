#pragma once

#include <functional>
#include <map>

#include "scaling/accounts.h"

namespace autoscaler::runners {

// Registration tokens, one at a time for each account and scope. Nobody waits for GitHub here, so
// one that hangs holds up no other pool.
class Tokens {
 public:
  struct Grant {
    Secret token;
    Timestamp renew_at;  // When a pod that has not started needs a newer one.
    Timestamp expires;
  };
  struct Pending {
    std::string problem;  // Why the last try failed, or "".
  };

  explicit Tokens(Loop& loop) : loop_(loop) {}

  // Without a grant, `retry` is called when it is worth asking again.
  Result<Grant, Pending> get(const scaling::AccountPtr& account, const github::Scope& scope,
                             std::function<void()> retry);

 private:
  struct Source {
    std::weak_ptr<scaling::Account> account;
    Secret token;
    WallTime issued;
    Duration life{};
    bool fetching = false;
    std::string problem;
    Backoff backoff{1s, 30s};
    std::vector<std::function<void()>> waiters;
  };

  Task<> fetch(Source* source, scaling::AccountPtr account, github::Scope scope);

  Loop& loop_;
  std::map<std::pair<const scaling::Account*, github::Scope>, Source> sources_;
};

}  // namespace autoscaler::runners

#include "runners/lifecycle/tokens.h"

#include "common/log.h"
#include "github/actions/runners.h"

namespace autoscaler::runners {
namespace {

// The client makes no call while it is rate-limited, so asking it often costs nothing.
constexpr Duration limited_interval = 1s;

}  // namespace

// Of its hour, a token is renewed after 30 minutes, given out for 45, and replaced in a Secret
// at 45. So GitHub may fail for a quarter of an hour unnoticed, and a pod has another to register.
Result<Tokens::Grant, Tokens::Pending> Tokens::get(const scaling::AccountPtr& account,
                                                   const github::Scope& scope,
                                                   std::function<void()> retry) {
  std::erase_if(sources_, [](const auto& each) { return each.second.account.expired(); });
  Source& source = sources_.try_emplace({account.get(), scope}, Source{account}).first->second;
  const WallTime now = loop_.wall_now();
  if (now >= source.issued + source.life / 2 && !std::exchange(source.fetching, true)) {
    loop_.spawn(fetch(&source, account, scope));
  }
  if (const Timestamp renew_at = to_timestamp(source.issued + source.life * 3 / 4);
      now < renew_at) {
    return Grant{source.token, renew_at, to_timestamp(source.issued + source.life)};
  }
  source.waiters.push_back(std::move(retry));
  return Pending{source.problem};
}

// Holding the account keeps the source.
Task<> Tokens::fetch(Source* source, scaling::AccountPtr account, github::Scope scope) {
  const WallTime asked = loop_.wall_now();
  const auto token = co_await github::fetch_registration_token(&account->client, scope);
  const auto wake = [source] {
    for (const auto& retry : std::exchange(source->waiters, {})) {
      retry();
    }
  };
  if (token) {
    source->token = token->value;
    source->issued = asked;
    source->life = std::clamp<Duration>(token->expires - asked, 4s, 1h);
    source->backoff.reset();
    source->problem.clear();
  } else {
    const github::ApiError& error = token.error();
    const bool is_news = source->problem.empty();
    if (is_news || !error.rate_limited || error.status != 0) {
      source->problem = error.message;
    }
    if (is_news) {
      log::warn("cannot get a registration token; retrying",
                {{"scope", scaling::format_scope(scope)}, {"cause", error.message}});
      wake();  // So that their pools can say why they wait.
    }
    co_await loop_.sleep(error.rate_limited ? limited_interval : source->backoff.next());
  }
  source->fetching = false;
  wake();
}

}  // namespace autoscaler::runners

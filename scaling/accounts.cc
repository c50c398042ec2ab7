#include "scaling/accounts.h"

#include <algorithm>

#include "common/log.h"
#include "github/auth/credentials.h"
#include "k8s/codec.h"
#include "k8s/referenced.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {
namespace {

constexpr std::size_t max_concurrent_reads = 4;

// Secrets are read rather than watched, since that needs no right to list them.
constexpr Duration reread_interval = 30s;
constexpr Duration unusable_interval = 5s;
constexpr Duration loan = 10min;

// It leaves a delivery time to ask GitHub and be stored.
constexpr Duration first_read_patience = 1s;

// The Secret, and the key that token_in() gave it or "".
std::pair<k8s::ObjectKey, std::string> parts_of(const k8s::ObjectKey& secret) {
  const std::string& name = secret.name.str();
  const auto slash = name.find('/');
  return {{secret.ns, k8s::ObjectName(name.substr(0, slash))},
          slash != std::string::npos ? name.substr(slash + 1) : ""};
}

Result<github::Config> config_of(k8s::SecretData data, const std::string& token_key,
                                 const github::Site& site) {
  if (token_key.empty()) {
    return github::config_from_secret(data, site);
  }
  const auto token = data.contains(token_key) ? github::parse_token(data[token_key].reveal())
                                              : Error{"there is no such key"};
  if (!token) {
    return failure("{}: {}", printable(token_key, 100), token.error().message);
  }
  return github::Config{site.api_root, site.extra_authorities, *token, site.runner_url};
}

}  // namespace

Accounts::Accounts(Loop& loop, k8s::Client& kubernetes, github::Client* own,
                   http::Transport* transport, const Settings& settings)
    : loop_(loop),
      kubernetes_(kubernetes),
      transport_(transport),
      settings_(settings),
      queue_(loop, {"read a Secret", max_concurrent_reads, "secret"},
             std::bind_front(&Accounts::step, this)) {
  if (own != nullptr) {
    set_own(*own);
  }
}

void Accounts::set_own(github::Client& own) {
  own_ = std::make_shared<Account>(loop_, own);
  opened_.push_back({.account = own_});
}

Result<AccountPtr> Accounts::find(const std::optional<k8s::ObjectKey>& secret) const {
  if (!secret || transport_ == nullptr) {
    return own_;
  }
  const auto source = sources_.find(*secret);
  if (source != sources_.end() && source->second.account) {
    return source->second.account;
  }
  return failure("the Secret {} cannot be used: {}", printable(parts_of(*secret).first.str(), 400),
                 source != sources_.end() ? source->second.problem : "no pool names it any more");
}

Task<Result<AccountPtr>> Accounts::await(std::optional<k8s::ObjectKey> secret) {
  if (const auto source = secret ? sources_.find(*secret) : sources_.end();
      source != sources_.end()) {
    co_await source->second.read.wait_until(loop_.now() + first_read_patience);
  }
  co_return find(secret);
}

Task<Result<AccountPtr>> Accounts::borrow(std::optional<k8s::ObjectKey> secret) {
  if (secret) {
    follow(*secret).borrowed_until = loop_.now() + loan;
  }
  co_return co_await await(std::move(secret));
}

Accounts::Source& Accounts::follow(const k8s::ObjectKey& secret) {
  if (!sources_.contains(secret)) {
    sources_.emplace(secret, Source{Latch(loop_)});
    queue_.add(secret);
  }
  return sources_.at(secret);
}

void Accounts::assign(const PoolId& pool, const std::optional<k8s::ObjectKey>& secret) {
  if (const auto before = secrets_.extract(pool)) {
    sources_.at(before.mapped()).pools.erase(pool);
  }
  if (secret && transport_ != nullptr) {
    secrets_.emplace(pool, *secret);
    follow(*secret).pools.insert(pool);
  }
}

Task<k8s::StepResult> Accounts::step(k8s::ObjectKey secret) {
  Source& source = sources_.at(secret);
  if (source.pools.empty() && loop_.now() >= source.borrowed_until) {
    sources_.erase(secret);
    close_unused();
    co_return k8s::Done{};
  }

  const auto body =
      co_await k8s::read_referenced(&kubernetes_, k8s::secret_resource, parts_of(secret).first);
  if (!body && !body.error().not_found() && !body.error().forbidden()) {
    source.problem = source.account ? "" : body.error().message;
    co_return body.error();  // A failure that will pass leaves the credentials in force.
  }

  const auto account = open(body, parts_of(secret).second);
  const AccountPtr before = std::exchange(source.account, account ? *account : nullptr);
  const std::string problem = account ? "" : account.error().message;
  source.read.set();
  if (std::exchange(source.problem, problem) != problem || before != source.account) {
    for (const PoolId& pool : source.pools) {
      if (account) {
        log::info("using a Secret's credentials",
                  {{"pool", pool.key.str()}, {"secret", secret.str()}});
      } else {
        log::warn("pool needs attention",
                  {{"pool", pool.key.str()}, {"reason", find(secret).error().message}});
      }
      changed.emit(pool);
    }
  }
  close_unused();
  co_return k8s::Later{
      std::min(settings_.sync_period, account ? reread_interval : unusable_interval)};
}

// Secrets that hold the same credentials share an account, as they share a rate limit.
Result<AccountPtr> Accounts::open(const k8s::ApiResult<json::Document>& secret,
                                  const std::string& token_key) {
  if (!secret) {
    return Error{secret.error().not_found()
                     ? "it does not exist"
                     : "the service may not read it; grant its account `get` on this Secret"};
  }
  const auto config =
      config_of(k8s::decode_secret(secret->root()), token_key, settings_.github_site);
  if (!config) {
    return config.error();
  }
  const auto same = std::ranges::find_if(
      opened_, [&](const Opened& opened) { return opened.account->client.uses(*config); });
  if (same != opened_.end()) {
    return same->account;
  }
  auto client = std::make_unique<github::Client>(loop_, *transport_, *config);
  auto account = std::make_shared<Account>(loop_, *client);
  opened_.push_back({std::move(client), account});
  return account;
}

void Accounts::close_unused() {
  std::erase_if(opened_, [](const Opened& opened) {
    return opened.account.use_count() == 1 && opened.account->idle();
  });
}

}  // namespace autoscaler::scaling

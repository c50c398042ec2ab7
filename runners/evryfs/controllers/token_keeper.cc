#include "runners/evryfs/controllers/token_keeper.h"

#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/evryfs/codec.h"
#include "runners/evryfs/manifests.h"

namespace autoscaler::runners::evryfs {
namespace {

constexpr std::size_t max_concurrent_steps = 8;
constexpr Duration retry_interval = 5s;

}  // namespace

TokenKeeper::TokenKeeper(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      tokens_(parts.loop),
      controller_(parts.loop, {"write a registration token", max_concurrent_steps},
                  std::bind_front(&TokenKeeper::step, this)) {
  controller_.watches(parts.tracker.spec_changed)
      .watches(parts.manager.accounts().changed, pool_resource.kind)
      .gated_by(gate);
}

Task<k8s::StepResult> TokenKeeper::step(k8s::ObjectKey key) {
  const PoolPtr pool = parts_.inventory.pools.find(key);
  if (!parts_.tracker.ready() || !pool || pool->deleting || !pool->registration) {
    co_return k8s::Done{};
  }
  const github::Scope& scope = pool->registration->scope;
  const auto account =
      co_await parts_.access.open_to_register(*pool->registration, pool->runner.group);
  if (!account) {
    parts_.tracker.note(*pool).token_scope.clear();
    co_return fail(*pool, account.error().message);
  }
  const auto stored = co_await k8s::read_referenced(&parts_.manager.kubernetes(),
                                                    k8s::secret_resource, pool->secret());
  if (!stored && !stored.error().not_found()) {
    co_return fail(*pool, stored.error().message);
  }
  const TokenSecret secret = stored ? decode_token_secret(stored->root()) : TokenSecret();
  if (secret.is_owned_by(*pool) && secret.has_token &&
      secret.scope == scaling::format_scope(scope) && parts_.loop.timestamp() < secret.renew_at) {
    co_return succeed(*pool, secret.renew_at, secret.expires);
  }
  if (!secret.has_token) {
    parts_.tracker.note(*pool).token_scope.clear();
  }
  const auto grant = tokens_.get(*account, scope, [this, key] { controller_.add(key); });
  if (!grant) {
    co_return grant.error().problem.empty() ? k8s::Done{}
                                            : fail(*pool, no_token_prefix + grant.error().problem);
  }
  if (stored && !secret.is_owned_by(*pool)) {
    if (const auto confirmed = co_await k8s::confirm_owner(&parts_.manager.kubernetes(),
                                                           pool_resource, key, pool->uid);
        !confirmed) {
      co_return confirmed.error();
    }
  }
  const json::Text manifest = secret_manifest(*pool, *grant);
  const auto written =
      co_await (stored ? parts_.writer.patch(k8s::secret_resource, pool->secret(), manifest)
                       : parts_.writer.create(k8s::secret_resource, key.ns, manifest));
  if (!written) {
    parts_.manager.terminating().learn(key.ns, written.error());
    co_return fail(*pool, fmt::format("cannot write the Secret {}: {}", pool->secret().name.str(),
                                      written.error().message));
  }
  co_return succeed(*pool, grant->renew_at, grant->expires);
}

// Secrets are read rather than watched, since that needs no right to list them.
k8s::StepResult TokenKeeper::succeed(const Pool& pool, Timestamp renew_at, Timestamp expires) {
  Note& note = parts_.tracker.note(pool);
  note.token_scope = scaling::format_scope(pool.registration.value().scope);
  note.token_expires = expires;
  note.token_problem.clear();
  parts_.tracker.pool_changed.emit(pool.key);
  return k8s::Later{
      std::min<Duration>(renew_at - parts_.loop.wall_now(), parts_.settings.life.sync_period)};
}

k8s::StepResult TokenKeeper::fail(const Pool& pool, std::string cause) {
  parts_.tracker.note(pool).token_problem = std::move(cause);
  parts_.tracker.pool_changed.emit(pool.key);
  return k8s::Later{std::min(retry_interval, parts_.settings.life.sync_period)};
}

}  // namespace autoscaler::runners::evryfs

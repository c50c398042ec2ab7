#include "runners/summerwind/controllers/starter.h"

#include "runners/lifecycle/rules/quota.h"
#include "runners/summerwind/accounts.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/just_in_time.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

constexpr Duration credentials_interval = 5s;
constexpr Duration watch_patience = 5s;

}  // namespace

Task<k8s::StepResult> Starter::start(k8s::ObjectKey key, RunnerSnapshot snapshot) {
  RunnerNote& note = parts_.tracker.note(key);
  if (parts_.terminating.has(key.ns)) {
    co_return k8s::Later{watch_patience};
  }
  if (const MonoTime until = parts_.tracker.paused_until(*note.pool); parts_.loop.now() < until) {
    co_return k8s::requeue_at(parts_.loop, until);
  }
  if (const auto runner = snapshot.runner) {
    if (!runner->is_pooled() &&
        std::exchange(note.checked, runner->source.hash) != runner->source.hash) {
      parts_.fields.check(*note.pool, runner->source);
    }
    if (!runner->source.fault.empty()) {
      parts_.registrar.withdraw(key);
      parts_.events.warning(
          note.pool, Reason::invalid_spec,
          fmt::format("{} gets no pod: {}", key.name.str(), runner->source.fault));
      co_return k8s::Done{};
    }
    co_return co_await make_pod({key, runner->as_owner(kinds::runner)}, runner->source, snapshot);
  }
  const WorkloadPtr parent = note.ordered_for;
  if (parent->kind == kinds::runner_set) {
    co_return co_await make_pod({key, parent->as_owner(kinds::runner_set)}, parent->source,
                                snapshot);
  }
  const auto created = co_await parts_.writer.create(
      &parts_.inventory.runners, key, runner_manifest(key.name, *parent, parts_.loop.timestamp()));
  co_return created ? k8s::Later{watch_patience} : refused(key, "Runner", created.error());
}

Task<k8s::StepResult> Starter::make_pod(PodOrder order, Template source, RunnerSnapshot snapshot) {
  const k8s::ObjectKey key = order.key;
  const auto url = co_await parts_.access.url_for(*source.registration);
  if (!url) {
    co_return without_access(key, url.error());
  }
  order.github_url = *url;
  if (source.registers == Registers::just_in_time) {
    const auto id = co_await provide_config(order, jit_profile_of(source), snapshot);
    if (!id) {
      co_return id.error();
    }
    order.issued_id = *id;
  }
  const Rendering rendering = render_pod(source, order, parts_.settings.pods);
  if (rendering.needs_token) {
    if (const auto held_up =
            co_await provide_token(order, *source.registration, source.group, snapshot)) {
      co_return *held_up;
    }
  }
  for (const Manifest& companion : rendering.companions) {
    if (const auto held_up = co_await make_companion(key, companion)) {
      co_return *held_up;
    }
  }
  if (const auto created =
          co_await parts_.writer.create(&parts_.inventory.pods, key, rendering.pod);
      !created) {
    co_return refused(key, "pod", created.error());
  }
  const auto pool = parts_.tracker.note(key).pool;
  if (pool) {
    parts_.tracker.note(*pool).refusals.reset();
  }
  parts_.events.normal(pool, Reason::runner_created, "created the pod " + key.name.str());
  co_return k8s::Later{watch_patience};
}

Task<std::optional<k8s::StepResult>> Starter::make_companion(k8s::ObjectKey key,
                                                             Manifest manifest) {
  const auto& [resource, object] = manifest;
  const bool is_claim = resource == k8s::claim_resource;
  if (is_claim) {
    VolumeClaim claim = decode_volume_claim(object.parsed().root());
    claim.key.ns = key.ns;
    // If that fails for good, a cold cache is better than no runner.
    if (const auto offered = co_await parts_.volumes.offer(std::move(claim));
        !offered && offered.error().conflict()) {
      co_return offered.error();
    }
  }
  const auto created = co_await parts_.writer.create(resource, key.ns, object);
  if (created || created.error().already_exists) {
    co_return std::nullopt;
  }
  k8s::ApiError error = created.error();
  if (!is_claim && error.forbidden()) {
    error.message = fmt::format("the service may not give it an account; {} ({})", account_advice,
                                printable(error.message, 300));
  }
  co_return refused(key, resource.plural, error);
}

Task<k8s::StepResult> Starter::renew_token(k8s::ObjectKey key, RunnerSnapshot snapshot) {
  const auto pod = snapshot.pod;
  if (!pod->registration || !pod->owner || parts_.terminating.has(key.ns)) {
    co_return k8s::Done{};
  }
  const auto held_up =
      co_await provide_token({key, *pod->owner}, *pod->registration, pod->group, snapshot);
  co_return held_up.value_or(k8s::Later{watch_patience});
}

Task<std::optional<k8s::StepResult>> Starter::provide_token(PodOrder order,
                                                            RegistrationScope registration,
                                                            github::GroupName group,
                                                            RunnerSnapshot snapshot) {
  const k8s::ObjectKey key = order.key;
  if (snapshot.secret && parts_.loop.timestamp() < snapshot.secret->renew_at) {
    co_return std::nullopt;
  }
  const auto account = co_await parts_.access.open_to_register(registration, std::move(group));
  if (!account) {
    co_return without_access(key, account.error());
  }
  const auto grant = tokens_.get(*account, registration.scope,
                                 [this, key] { parts_.tracker.runner_changed.emit(key); });
  if (!grant) {
    if (!grant.error().problem.empty()) {
      parts_.events.warning_unlogged(parts_.tracker.note(key).pool, Reason::no_registration_token,
                                     grant.error().problem);
    }
    co_return k8s::Done{};
  }
  // Only a Secret with our label is in the store, so no other is ever overwritten.
  auto* secrets = &parts_.inventory.secrets;
  const k8s::ObjectKey name = suffixed(key, secret_suffix);
  const json::Text secret = secret_manifest(order, grant->token, grant->renew_at);
  const auto written = co_await (snapshot.secret ? parts_.writer.patch(secrets, name, secret)
                                                 : parts_.writer.create(secrets, name, secret));
  co_return written ? std::nullopt : std::optional(refused(key, "Secret", written.error()));
}

Task<Result<github::RunnerId, k8s::StepResult>> Starter::provide_config(PodOrder order,
                                                                        JitProfile profile,
                                                                        RunnerSnapshot snapshot) {
  const k8s::ObjectKey key = order.key;
  const auto config = parts_.registrar.config_for(key, profile);
  if (!config) {
    if (!config.error().problem.empty()) {
      parts_.events.warning(parts_.tracker.note(key).pool, Reason::no_registration_token,
                            "cannot register a runner just in time: " + config.error().problem);
    }
    co_return k8s::StepResult(k8s::Done{});
  }
  const Issued issued{profile.registration, config->id};
  if (snapshot.secret && snapshot.secret->issued == issued) {
    co_return issued.id;
  }
  auto* secrets = &parts_.inventory.secrets;
  const k8s::ObjectKey name = suffixed(key, secret_suffix);
  const auto written = co_await (
      snapshot.secret
          ? parts_.writer.patch(secrets, name, config_patch(order, issued, config->value))
          : parts_.writer.create(secrets, name, config_manifest(order, issued, config->value)));
  if (!written) {
    co_return refused(key, "Secret", written.error());
  }
  co_return issued.id;
}

k8s::StepResult Starter::without_access(const k8s::ObjectKey& key, const Error& error) {
  parts_.events.warning(parts_.tracker.note(key).pool, Reason::no_registration_token,
                        error.message);
  return k8s::Later{std::min(credentials_interval, parts_.settings.life.sync_period)};
}

// A quota or a policy refuses all of a pool's runners alike, so the whole pool pauses.
k8s::StepResult Starter::refused(const k8s::ObjectKey& key, std::string_view what,
                                 const k8s::ApiError& error) {
  RunnerNote& note = parts_.tracker.note(key);
  // Most likely it is our own, from a try whose reply was lost.
  if (error.already_exists && !std::exchange(note.met_namesake, true)) {
    return k8s::Later{watch_patience};
  }
  if (parts_.terminating.learn(key.ns, error)) {
    return k8s::Later{watch_patience};
  }
  if (error.status == 429 || (error.conflict() && !error.already_exists) || !note.pool ||
      !parts_.tracker.ready()) {
    return error;
  }
  const std::string message = fmt::format("cannot create a runner's {}: {}", what, error.message);
  // As when an admission webhook is down. That may pass at any moment, so the queue retries it.
  if (error.status / 100 != 4) {
    parts_.events.warning_unlogged(note.pool, Reason::failed_create, message);
    return error;
  }
  if (would_fit_an_emptier_quota(error.message)) {
    parts_.tracker.note_want_of_room(key);
  }
  PoolNote& pool = parts_.tracker.note(*note.pool);
  if (parts_.loop.now() >= pool.refused_until) {
    pool.refused_until = parts_.loop.now() + pool.refusals.next();
    parts_.events.warning(note.pool, Reason::failed_create, message);
  }
  return k8s::requeue_at(parts_.loop, pool.refused_until);
}

}  // namespace autoscaler::runners::summerwind

#include "runners/summerwind/controllers/volume_keeper.h"

#include "common/formats/json_text.h"
#include "runners/summerwind/rules/volumes.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

constexpr std::size_t max_concurrent_writes = 4;
constexpr Duration unready_interval = 2s;
// How long a volume waits for a claim that was to be made.
constexpr Duration promise_length = 10s;
constexpr Duration withholding = 1h;
// How long a claim has to get a new volume, before it gets one that is withheld.
constexpr std::chrono::seconds provisioning = 1min;

}  // namespace

VolumeKeeper::VolumeKeeper(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      controller_(parts.loop, {"pass a volume on", max_concurrent_writes, "volume"},
                  std::bind_front(&VolumeKeeper::step, this)) {
  controller_.watches(parts.inventory.volumes.changed).gated_by(gate).requeues_each_term([this] {
    return parts_.inventory.volumes.keys();
  });
  // A claim that finds no volume, or that goes without having used its own, may free or need one.
  parts.inventory.claims.changed.subscribe([this](const k8s::ObjectKey& key) {
    const auto claim = parts_.inventory.claims.find(key);
    if (claim && !claim->awaits_a_volume) {
      return;
    }
    for (const k8s::ObjectKey& name : parts_.inventory.volumes.keys()) {
      const auto volume = parts_.inventory.volumes.find(name);
      if (claim ? may_pass_to(*volume, *claim) : volume->claim == key) {
        controller_.add(name);
      }
    }
  });
}

std::optional<k8s::ObjectKey> VolumeKeeper::taker_of(const Volume& volume) const {
  if (const auto promise = promises_.find(volume.key);
      promise != promises_.end() && parts_.loop.now() < promise->second.ends) {
    return promise->second.claim;
  }
  const auto claim = parts_.inventory.claims.find(volume.claim);
  return volume.phase != Volume::Phase::released && claim && !claim->deleting &&
                 (claim->volume.empty() || claim->volume == volume.key.name)
             ? std::optional(volume.claim)
             : std::nullopt;
}

void VolumeKeeper::withhold(const RunnerObjects& runner) {
  const MonoTime now = parts_.loop.now();
  std::erase_if(withheld_until_, [&](const auto& each) { return each.second <= now; });
  for (const auto& claim : runner.claims) {
    withheld_until_[claim->volume] = now + withholding;
  }
}

bool VolumeKeeper::is_withheld(const Volume& volume) const {
  const auto until = withheld_until_.find(volume.key.name);
  return until != withheld_until_.end() && parts_.loop.now() < until->second;
}

std::set<k8s::ObjectKey> VolumeKeeper::claims_served() const {
  std::set<k8s::ObjectKey> claims;
  for (const k8s::ObjectKey& key : parts_.inventory.volumes.keys()) {
    if (auto taker = taker_of(*parts_.inventory.volumes.find(key))) {
      claims.insert(std::move(*taker));
    }
  }
  return claims;
}

k8s::Writer::Written VolumeKeeper::offer(VolumeClaim claim) {
  if (!claim.awaits_a_volume || parts_.inventory.claims.find(claim.key) ||
      claims_served().contains(claim.key)) {
    co_return Ok{};
  }
  for (const k8s::ObjectKey& key : parts_.inventory.volumes.keys()) {
    if (const auto volume = parts_.inventory.volumes.find(key);
        may_pass_to(*volume, claim) && !taker_of(*volume) && !is_withheld(*volume)) {
      promises_[key] = {claim.key, parts_.loop.now() + promise_length};
      co_return co_await reserve(*volume, claim.key, claim.holder);
    }
  }
  co_return Ok{};
}

Task<k8s::StepResult> VolumeKeeper::step(k8s::ObjectKey key) {
  const auto volume = parts_.inventory.volumes.find(key);
  if (!volume || volume->phase == Volume::Phase::in_use || !volume->retained) {
    promises_.erase(key);
    co_return k8s::Done{};
  }
  if (!parts_.tracker.ready()) {
    co_return k8s::Later{unready_interval};
  }
  if (taker_of(*volume)) {
    co_return k8s::Later{promise_length};
  }
  const std::set<k8s::ObjectKey> served = claims_served();
  for (const k8s::ObjectKey& name : parts_.inventory.claims.keys()) {
    if (const auto claim = parts_.inventory.claims.find(name);
        claim->awaits_a_volume && !claim->deleting && !served.contains(name) &&
        may_pass_to(*volume, *claim) &&
        (!is_withheld(*volume) || parts_.loop.timestamp() >= claim->created + provisioning)) {
      promises_[key] = {name, parts_.loop.now() + promise_length};
      co_return k8s::result_of(co_await reserve(*volume, name, claim->holder));
    }
  }
  if (volume->phase == Volume::Phase::released) {
    co_return k8s::result_of(co_await reserve(*volume, volume->claim, volume->holder));
  }
  co_return is_withheld(*volume) ? k8s::StepResult(k8s::Later{promise_length}) : k8s::Done{};
}

k8s::Writer::Written VolumeKeeper::reserve(Volume volume, k8s::ObjectKey claim,
                                           k8s::ObjectName holder) {
  const Object metadata{{"resourceVersion", volume.version.str()},
                        {"labels", Object{{label::volume_to_reuse, holder.str()}}}};
  const Object reference{{"namespace", claim.ns.str()},
                         {"name", claim.name.str()},
                         {"uid", json::Text()},
                         {"resourceVersion", json::Text()}};
  auto written = co_await parts_.writer.patch(
      &parts_.inventory.volumes, volume.key,
      Object{{"metadata", metadata}, {"spec", Object{{"claimRef", reference}}}});
  if (!written) {
    promises_.erase(volume.key);
  }
  co_return written;
}

}  // namespace autoscaler::runners::summerwind

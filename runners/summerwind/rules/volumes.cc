#include "runners/summerwind/rules/volumes.h"

#include <algorithm>

namespace autoscaler::runners::summerwind {
namespace {

// A claim's name is TEMPLATE-POOL-RANDOM-0, and its holder's is POOL-RANDOM.
auto origin_of(const k8s::ObjectKey& claim, const k8s::ObjectName& holder) {
  return std::tuple(claim.ns, stem_of(without_suffix(claim, ordinal_suffix).name), stem_of(holder));
}

// The template may have changed meanwhile.
bool satisfies(const Storage& offered, const Storage& wanted) {
  return (!wanted.storage_class || offered.storage_class.value_or("") == *wanted.storage_class) &&
         offered.volume_mode == wanted.volume_mode && offered.bytes >= wanted.bytes &&
         std::ranges::includes(offered.access_modes, wanted.access_modes);
}

}  // namespace

bool may_pass_to(const Volume& volume, const VolumeClaim& claim) {
  // Under any other policy its data is to be destroyed, and must not reach another runner.
  return volume.retained && !volume.deleting && volume.phase != Volume::Phase::in_use &&
         origin_of(volume.claim, volume.holder) == origin_of(claim.key, claim.holder) &&
         satisfies(volume.storage, claim.storage);
}

}  // namespace autoscaler::runners::summerwind

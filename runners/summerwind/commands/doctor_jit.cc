// Which pools should register just in time, and which cannot.

#include "runners/lifecycle/pod_codec.h"
#include "runners/summerwind/commands/doctor.h"
#include "runners/summerwind/render/just_in_time.h"
#include "runners/summerwind/render/pod.h"

namespace autoscaler::runners::summerwind {

void check_way_of_registering(const PoolId& pool, const Template& source,
                              const PodDefaults& defaults, const scaling::Tenancy& tenancy,
                              scaling::Checkup& checkup) {
  const Rendering rendering = render_pod(source, {}, defaults);
  const json::Document pod = rendering.pod.parsed();
  const std::string image =
      named(pod.root()["spec"]["containers"], runner_container)["image"].text();
  if (source.registers == Registers::just_in_time) {
    if (is_arcs_image(image)) {
      checkup.warn(pool.str(),
                   "it registers just in time, and its image is ARC's, which needs a token",
                   "remove its image, or name one that is built on GitHub's");
    }
    return;
  }
  const std::string fix =
      fmt::format("give it the annotation {}: {}, as in deploy/examples/just-in-time.yaml",
                  annotation::registration, annotation::jit);
  if (is_githubs_image(image)) {
    checkup.warn(pool.str(), "its image is GitHub's own, which does not register itself", fix);
  }
  const github::Scope& scope = source.registration->scope;
  if (rendering.needs_token && tenancy.refusal(pool.key.ns, scope, source.group).empty() &&
      !tenancy.allows_any_group(pool.key.ns, scope)) {
    checkup.warn(pool.str(),
                 "its namespace is granted one runner group, but its jobs can take a registration "
                 "token that is good for any",
                 fix);
  }
}

}  // namespace autoscaler::runners::summerwind

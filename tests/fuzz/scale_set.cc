#include "github/scale_sets/codec.h"
#include "runners/scale_set/arc_metrics.h"
#include "runners/scale_set/codec.h"
#include "runners/scale_set/manifests.h"
#include "tests/fuzz/fuzz.h"

namespace autoscaler::fuzz {

// Any reply of the Actions service and any object can be decoded, and a set without a fault
// renders as objects that carry its version.
void try_input(std::string_view input) {
  using namespace runners::scale_set;
  std::ignore = github::ScaleSetAddress::parse(input);
  std::ignore = github::expiry_of(Secret(std::string(input)));
  const auto document = github::parse_service_reply(input);
  if (!document) {
    return;
  }
  const json::Value value = document->root();
  std::ignore = github::decode_session(value);
  std::ignore = github::decode_scale_set(value);

  const Settings settings;
  const Set set = decode_set(settings, value);
  require(decode_pod(value).key == set.key && decode_manager(value).key == set.key &&
          decode_listener(value).key == set.key);
  const Bounds bounds = bounds_of(set, {}, Timestamp(std::chrono::years(60)));
  require(bounds.minimum >= 0 && bounds.minimum <= bounds.maximum);
  if (const auto message = github::decode_queue_message(value)) {
    JobMetrics metrics;
    for (const github::JobMessage& job : message->jobs) {
      metrics.observe(set, job);
    }
  }
  if (set.fault.empty()) {
    const Manifests manifests(set, settings);
    const Version version{set.hash, github::ScaleSetId(1)};
    const Revision revision =
        decode_revision(manifests.revision({}, version.set_id, 0).parsed().root());
    const Runner runner = decode_runner(settings, manifests.runner({}, revision).parsed().root());
    require(runner.made_from == version);
    require(decode_pod(manifests.pod(runner, {github::RunnerId(7)}).parsed().root()).issued_id ==
            github::RunnerId(7));
  }
}

}  // namespace autoscaler::fuzz

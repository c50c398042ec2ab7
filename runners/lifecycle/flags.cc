#include "runners/lifecycle/flags.h"

namespace autoscaler::runners {

std::vector<Flag> with_life_flags(std::vector<Flag> own) {
  own.insert(own.end(), {
                            {"Runners", "runner-registration-timeout", "DURATION", "10m",
                             "How long a pod may take to start, and then its runner to register"},
                            {"Runners", "protect-busy-runners", "", "true",
                             "Have drains wait for running jobs; on unless it is =false"},
                        });
  return own;
}

Result<LifeSettings> read_life_settings(const Flags& flags) {
  const auto protects = flags["protect-busy-runners"].as_switch();
  if (!protects) {
    return protects.error();
  }
  const Setting& setting = flags["runner-registration-timeout"];
  const auto timeout = setting.as_duration();
  if (!timeout) {
    return timeout.error();
  }
  if (*timeout == Duration::zero()) {
    return setting.blame({"it must be above 0, such as 10m"});
  }
  return LifeSettings{.registration_timeout = *timeout, .protects_busy_runners = *protects};
}

}  // namespace autoscaler::runners

#include "runners/summerwind/flags.h"

#include "common/http/message.h"

namespace autoscaler::runners::summerwind {

std::vector<Flag> flag_table() {
  return {
      {"Runners", "runner-image", "IMAGE", "summerwind/actions-runner:latest",
       "The runner's image, unless its template says"},
      {"Runners", "runner-image-pull-secret", "LIST", "",
       "Image pull Secrets, unless the template has any"},
      {"Runners", "docker-image", "IMAGE", "docker:dind", "The Docker sidecar's image"},
      {"Runners", "docker-gid", "NUMBER", "1001",
       "The group of Docker's socket, unless the image's name tells"},
      {"Runners", "docker-registry-mirror", "URL", "", "Docker's mirror, unless the template says"},
      {"Runners", "runner-status-update-hook", "", "false",
       "Let runners report their phase and job in their Runner"},
      {"Runners", "runner-registration-timeout", "DURATION", "10m",
       "How long a pod may take to start, and then its runner to register"},
      {"Runners", "protect-busy-runners", "", "true",
       "Have drains wait for running jobs; on unless it is =false"},
  };
}

Result<Settings> read_settings(const Flags& flags) {
  const auto hook = flags["runner-status-update-hook"].as_switch();
  if (!hook) {
    return hook.error();
  }
  const auto protects = flags["protect-busy-runners"].as_switch();
  if (!protects) {
    return protects.error();
  }
  const auto text = [&](const std::string& flag) { return std::string(trim(flags[flag].value)); };
  for (const char* flag : {"runner-image", "docker-image"}) {
    if (!http::is_valid_token(text(flag))) {
      return flags[flag].blame({"it must name an image; omit it for the default"});
    }
  }
  if (parse_integer(text("docker-gid")).value_or(-1) < 0) {
    return flags["docker-gid"].blame({"it must be a group's number, such as 1001"});
  }
  const PodDefaults pods{.runner_image = text("runner-image"),
                         .docker_image = text("docker-image"),
                         .docker_gid = text("docker-gid"),
                         .docker_registry_mirror = text("docker-registry-mirror"),
                         .image_pull_secrets = split(text("runner-image-pull-secret"), ','),
                         .status_update_hook = *hook};
  const Setting& setting = flags["runner-registration-timeout"];
  const auto timeout = setting.as_duration();
  if (!timeout) {
    return timeout.error();
  }
  if (*timeout == Duration::zero()) {
    return setting.blame({"it must be above 0, such as 10m"});
  }
  return Settings{pods, {.registration_timeout = *timeout, .protects_busy_runners = *protects}};
}

}  // namespace autoscaler::runners::summerwind

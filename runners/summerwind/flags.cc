#include "runners/summerwind/flags.h"

#include "common/http/message.h"
#include "runners/lifecycle/flags.h"

namespace autoscaler::runners::summerwind {

std::vector<Flag> flag_table() {
  return with_life_flags({
      {"Runners", "runner-image", "IMAGE", stock_runner_image,
       "The runner's image, unless its template says"},
      {"Runners", "runner-image-pull-secret", "LIST", "",
       "Image pull Secrets, unless the template has any"},
      {"Runners", "docker-image", "IMAGE", "docker:dind", "The Docker sidecar's image"},
      {"Runners", "docker-gid", "NUMBER", "1001",
       "The group of Docker's socket, unless the image's name tells"},
      {"Runners", "docker-registry-mirror", "URL", "", "Docker's mirror, unless the template says"},
      {"Runners", "runner-status-update-hook", "", "false",
       "Let runners report their phase and job in their Runner"},
  });
}

Result<Settings> read_settings(const Flags& flags) {
  const auto hook = flags["runner-status-update-hook"].as_switch();
  if (!hook) {
    return hook.error();
  }
  const auto life = read_life_settings(flags);
  if (!life) {
    return life.error();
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
  return Settings{pods, *life};
}

}  // namespace autoscaler::runners::summerwind

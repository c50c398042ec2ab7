#pragma once

#include "common/flags.h"
#include "runners/gitlab_runner/settings.h"
#include "scaling/rivals.h"

namespace autoscaler::runners::gitlab_runner {

inline constexpr scaling::Operator original{.name = "the GitLab operator",
                                            .lease_flag = "gitlab-operator-lease",
                                            .lease = "e47991d1.k8s.alekc.dev",
                                            .usual_namespace = "gitlab-runner-operator-system",
                                            .role_names = {"gitlab-runner-operator"}};

std::vector<Flag> flag_table();
void translate_flags(Flags& flags);
Result<Settings> read_settings(const Flags& flags);

}  // namespace autoscaler::runners::gitlab_runner

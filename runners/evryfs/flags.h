#pragma once

#include "common/flags.h"
#include "runners/evryfs/settings.h"
#include "scaling/rivals.h"

namespace autoscaler::runners::evryfs {

inline constexpr scaling::Operator original{
    .name = "the evryfs operator",
    .lease_flag = "evryfs-operator-lease",
    .lease = "4ef9cd91.tietoevry.com",
    .usual_namespace = "github-actions-runner-operator",
    .role_names = {"github-actions-runner-operator", "garo-manager-role"}};

std::vector<Flag> flag_table();
void translate_flags(Flags& flags);
Result<Settings> read_settings(const Flags& flags);

}  // namespace autoscaler::runners::evryfs

#pragma once

#include "runners/evryfs/module.h"
#include "runners/evryfs/names.h"
#include "runners/scale_set/module.h"
#include "runners/scale_set/names.h"
#include "runners/summerwind/module.h"
#include "scaling/hra/module.h"
#include "tests/support/kinds.h"

namespace autoscaler::test {

// The service's modules inside the test's own process, started: those that `given` asks for.
struct Engine : scaling::Manager {
  Engine(Loop& on, k8s::Client& client, github::Client* api, scaling::Settings given,
         summerwind::Settings for_runners = {}, http::Transport* to_github = nullptr)
      : Manager(on, client, api, to_github, std::move(given)) {
    const bool serves_sets = settings().runs(runners::scale_set::controller_name);
    if (!serves_sets || settings().controllers.size() > 1) {
      auto module = std::make_unique<hra::HraModule>(*this);
      hras = module.get();
      add(std::move(module));
      add(std::make_unique<summerwind::SummerwindModule>(*this, std::move(for_runners)));
    }
    if (serves_sets) {
      add(std::make_unique<runners::scale_set::ScaleSetModule>(
          *this, runners::scale_set::Settings{.life = {.shares_lists = true}}));
    }
    if (settings().runs(runners::evryfs::controller_name)) {
      add(std::make_unique<runners::evryfs::EvryfsModule>(*this, runners::evryfs::Settings()));
    }
    start();
  }

  hra::HraModule* hras = nullptr;
};

}  // namespace autoscaler::test

#pragma once

#include "runners/summerwind/module.h"
#include "scaling/hra/module.h"
#include "tests/support/kinds.h"

namespace autoscaler::test {

// The service's modules inside the test's own process, started.
struct Engine : scaling::Manager {
  Engine(Loop& on, k8s::Client& client, github::Client* api, scaling::Settings given,
         summerwind::Settings for_runners = {})
      : Manager(on, client, api, nullptr, std::move(given)) {
    auto module = std::make_unique<hra::HraModule>(*this);
    hras = module.get();
    add(std::move(module));
    add(std::make_unique<summerwind::SummerwindModule>(*this, std::move(for_runners)));
    start();
  }

  hra::HraModule* hras = nullptr;
};

}  // namespace autoscaler::test

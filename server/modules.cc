// The only file that names every kind of pool.

#include "server/modules.h"

#include "runners/evryfs/module.h"
#include "runners/gitlab_runner/module.h"
#include "runners/scale_set/module.h"
#include "runners/summerwind/module.h"
#include "scaling/hra/module.h"

namespace autoscaler::server {

std::vector<scaling::ModuleType> module_types() {
  return {
      scaling::hra::module_type(),           runners::summerwind::module_type(),
      runners::scale_set::module_type(),     runners::evryfs::module_type(),
      runners::gitlab_runner::module_type(),
  };
}

}  // namespace autoscaler::server

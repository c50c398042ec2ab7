#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "runners/summerwind/views.h"

namespace autoscaler::k8s {
class Schema;
}

// The fields that these kinds have. Our CRDs keep any other, so that a pod's fields pass through;
// and the API server then drops it from the pod without a word.
namespace autoscaler::runners::summerwind {

struct OwnField {
  const char* name;
  std::string_view type;  // A type of the core API, or "".
};

// What a Runner's spec and a RunnerSet's both have beside the pod's fields.
inline constexpr auto runner_settings =
    std::to_array<OwnField>({{"containerMode"},
                             {"dockerEnabled"},
                             {"dockerMTU"},
                             {"dockerRegistryMirror"},
                             {"dockerVarRunVolumeSizeLimit"},
                             {"dockerdWithinRunnerContainer"},
                             {"enterprise"},
                             {"ephemeral"},
                             {"githubAPICredentialsFrom"},
                             {"group"},
                             {"image"},
                             {"labels"},
                             {"organization"},
                             {"repository"},
                             {"volumeSizeLimit"},
                             {"volumeStorageMedium"},
                             {"workDir"},
                             {"workVolumeClaimTemplate", "PersistentVolumeClaimSpec"}});

// What only a Runner's has, in place of its containers' own fields.
inline constexpr auto runner_shorthands =
    std::to_array<OwnField>({{"dockerEnv", "EnvVar"},
                             {"dockerVolumeMounts", "VolumeMount"},
                             {"dockerdContainerResources", "ResourceRequirements"},
                             {"env", "EnvVar"},
                             {"envFrom", "EnvFromSource"},
                             {"imagePullPolicy"},
                             {"resources", "ResourceRequirements"},
                             {"sidecarContainers", "Container"},
                             {"volumeMounts", "VolumeMount"}});

// Adds these kinds to a schema of the core API.
void add_runner_types(k8s::Schema& schema);

// Names the fields that neither `kind` nor a pod knows, or is "". `outer` are those that were found
// around the template.
std::string describe_unknown_fields(const k8s::Schema& schema, Kind kind, const Template& source,
                                    std::vector<std::string> outer);

}  // namespace autoscaler::runners::summerwind

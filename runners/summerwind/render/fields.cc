#include "runners/summerwind/render/fields.h"

#include <span>

#include "k8s/schema.h"

namespace autoscaler::runners::summerwind {
namespace {

constexpr std::size_t max_named = 20;

// Most are a StatefulSet's.
constexpr auto runner_set_fields =
    std::to_array<OwnField>({{"effectiveTime"},
                             {"minReadySeconds"},
                             {"ordinals"},
                             {"persistentVolumeClaimRetentionPolicy"},
                             {"podManagementPolicy"},
                             {"replicas"},
                             {"revisionHistoryLimit"},
                             {"selector"},
                             {"serviceAccountName"},
                             {"serviceName"},
                             {"template", "PodTemplateSpec"},
                             {"updateStrategy"},
                             {"volumeClaimTemplates", "PersistentVolumeClaim"}});

std::string core_type(std::string_view name) {
  return name.empty() ? "" : fmt::format("io.k8s.api.core.v1.{}", name);
}

void add(k8s::Schema::Fields& fields, std::span<const OwnField> own) {
  for (const auto& [name, type] : own) {
    fields[name] = core_type(type);
  }
}

}  // namespace

void add_runner_types(k8s::Schema& schema) {
  schema.define("SecretRef", {{"name", ""}});
  schema.define("CredentialsFrom", {{"secretRef", "SecretRef"}});
  schema.define("Retention", {{"whenDeleted", ""}, {"whenScaled", ""}});

  k8s::Schema::Fields runner;
  add(runner, runner_settings);
  runner["githubAPICredentialsFrom"] = "CredentialsFrom";

  k8s::Schema::Fields runner_set = runner;
  add(runner_set, runner_set_fields);
  runner_set["persistentVolumeClaimRetentionPolicy"] = "Retention";
  schema.define("RunnerSetSpec", std::move(runner_set));

  add(runner, runner_shorthands);
  runner.merge(k8s::Schema::Fields(schema.fields_of(core_type("PodSpec"))));
  schema.define("RunnerSpec", std::move(runner));
}

std::string describe_unknown_fields(const k8s::Schema& schema, Kind kind, const Template& source,
                                    std::vector<std::string> outer) {
  std::vector<std::string> paths = std::move(outer);
  const bool has_template = kind == kinds::deployment || kind == kinds::replica_set;
  schema.find_unknown(json::Document::parse(*source.spec)->root(),
                      source.is_runner_set ? "RunnerSetSpec" : "RunnerSpec",
                      has_template ? "spec.template.spec" : "spec", paths);
  if (paths.empty()) {
    return "";
  }
  if (const std::size_t count = paths.size(); count > max_named) {
    paths.resize(max_named);
    paths.push_back(fmt::format("and {} more", count - max_named));
  }
  return fmt::format("these fields are ignored, since neither a {} nor a pod has them: {}",
                     kind.str(), join(paths, ", "));
}

}  // namespace autoscaler::runners::summerwind

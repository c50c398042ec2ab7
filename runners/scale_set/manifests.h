// The objects that we make for a set, and the patches that we send, in the shapes that ARC expects.
#pragma once

#include "common/formats/json_text.h"
#include "common/http/confined_transport.h"
#include "runners/scale_set/settings.h"
#include "runners/scale_set/views.h"

namespace autoscaler::runners::scale_set {

// These depend only on their arguments, and fit a label's value.
k8s::ObjectName revision_name(const Set& set, std::string_view seed);
k8s::ObjectName runner_name(const Revision& revision, std::string_view seed);

// Renders the objects of one set as it is now. Its arguments must outlive it.
class Manifests {
 public:
  // What GitHub has given a runner, and the proxies that its set names.
  struct Admission {
    github::RunnerId id;
    Secret config;
    http::Route::Proxies proxies;
  };

  Manifests(const Set& set, const Settings& settings);

  json::Text revision(const k8s::ObjectName& name, github::ScaleSetId id, int replicas) const;
  json::Text runner(const k8s::ObjectName& name, const Revision& owner) const;
  json::Text secret(const Runner& owner, const Admission& admission) const;
  json::Text pod(const Runner& owner, const Admission& admission) const;

  // Where the runner is told to work. Empty for its default.
  std::string work_folder() const;

 private:
  json::Object metadata(const k8s::ObjectName& name, const k8s::Owner& owner,
                        std::initializer_list<json::Value> additions, json::Object labels,
                        json::Object annotations = {}) const;
  json::Object runner_spec(github::ScaleSetId id) const;

  const Set& set_;
  const Settings& settings_;
  json::Document document_;
  json::Value spec_;
};

json::Text record_patch(const Set& set, const Set::Record& record);
json::Text set_status_patch(const Set& set, const SetStatus& status);
json::Text revision_status_patch(const Revision& revision, const SetStatus& status);
json::Text replicas_patch(const Revision& revision, int replicas);
json::Text runner_status_patch(const Runner& runner, const RunnerStatus& status);

}  // namespace autoscaler::runners::scale_set

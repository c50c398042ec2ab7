#include "scaling/targets.h"

#include <algorithm>

#include "k8s/codec.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {

void Targets::add_kind(const TargetKind& kind) {
  kinds_.push_back(kind);
  const k8s::WatchOptions options{kind.resource, namespaces_, kind.optional};
  auto& store =
      stores_.try_emplace(kind.resource.kind, loop_, client_, options, kind.decode).first->second;
  store.changed.subscribe(
      [this, name = kind.resource.kind](const k8s::ObjectKey& key) { changed.emit({name, key}); });
}

std::optional<Load> Targets::load_on(const TargetRef& target) const {
  return driver_ != nullptr ? driver_->load_on(target) : std::nullopt;
}

bool Targets::drives(const TargetRef& target) const {
  return driver_ != nullptr && driver_->drives(target);
}

const k8s::Labels* Targets::labels_over(const TargetRef& target) const {
  return driver_ != nullptr ? driver_->labels_over(target) : nullptr;
}

std::optional<RunningJob> Targets::job_on(const TargetRef& target,
                                          const github::RunnerName& runner) const {
  return driver_ != nullptr ? driver_->job_on(target, runner) : std::nullopt;
}

bool Targets::has_finished(const k8s::Namespace& ns, github::JobId job) const {
  return driver_ != nullptr && driver_->has_finished(ns, job);
}

std::optional<k8s::Kind> Targets::kind_named(std::string_view name) const {
  const auto found = stores_.find(name.empty() ? kinds_.at(0).resource.kind : k8s::Kind(name));
  return found != stores_.end() ? std::optional(found->first) : std::nullopt;
}

const TargetKind& Targets::kind_of(k8s::Kind kind) const {
  return *std::ranges::find(kinds_, kind,
                            [](const TargetKind& each) { return each.resource.kind; });
}

std::optional<TargetRef> Targets::target_of_pod(json::Value pod) const {
  std::optional<TargetRef> target;
  for (const TargetKind& kind : kinds_) {
    if (const json::Value name = pod["metadata"]["labels"][kind.pod_label]; name.present()) {
      target = {kind.resource.kind, {k8s::key_of(pod).ns, k8s::ObjectName(name.text())}};
    }
  }
  return target;
}

Task<k8s::ApiResult<>> Targets::scale(k8s::Gate& gate, k8s::Kind kind, const Target& target,
                                      int replicas, std::optional<Timestamp> effective_time) {
  return gate.patch(&store(kind), target.key,
                    kind_of(kind).replicas_patch(target, replicas, effective_time));
}

Task<k8s::ApiResult<std::vector<RunnerState>>> Targets::list_pods(TargetRef target) {
  return list(k8s::pod_resource, std::move(target));
}

Task<Result<std::vector<RunnerState>>> Targets::list_runners(TargetRef target) {
  std::vector resources{k8s::pod_resource};
  if (const auto& other = kind_of(target.kind).runner_resource) {
    resources.push_back(*other);
  }
  std::vector<RunnerState> runners;
  std::size_t out_of_reach = 0;
  for (const k8s::Resource& resource : resources) {
    const auto listed = co_await list(resource, target);
    if (listed) {
      runners.insert(runners.end(), listed->begin(), listed->end());
    }
    // Either kind will do.
    const bool lasting = !listed && (listed.error().forbidden() || listed.error().not_found());
    out_of_reach += lasting ? 1 : 0;
    if (!listed && (!lasting || out_of_reach == resources.size())) {
      co_return failure("cannot list its {}: {}", resource.plural, listed.error().message);
    }
  }
  co_return runners;
}

Task<k8s::ApiResult<std::vector<RunnerState>>> Targets::list(k8s::Resource resource,
                                                             TargetRef target) {
  const TargetKind& kind = kind_of(target.kind);
  std::vector<RunnerState> states;
  const auto listed = co_await client_.list(
      resource.collection_path(target.key.ns),
      [&](json::Value object) { states.push_back(kind.decode_runner(object)); },
      {.selectors = {fmt::format("{}={}", kind.pod_label, target.key.name.str())},
       .from_cache = true});
  if (!listed) {
    co_return listed.error();
  }
  co_return states;
}

}  // namespace autoscaler::scaling

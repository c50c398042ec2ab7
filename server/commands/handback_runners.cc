#include "server/commands/handback_runners.h"

#include "k8s/codec.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::server {
namespace {

using namespace runners;

// What an object needs.
struct Change {
  std::optional<json::Text> patch;
  bool removal = false;
  std::string advice;
};
using Edit = std::function<std::optional<Change>(json::Value)>;

std::string make(Invocation& invocation, const std::string& path, const Change& change) {
  if (invocation.settings().dry_run || (!change.patch && !change.removal)) {
    return "";
  }
  k8s::Client& client = invocation.kubernetes();
  const auto written = invocation.wait(change.patch ? client.merge_patch(path, change.patch->str())
                                                    : client.remove(path, "{}", MonoTime::max()));
  return written || written.error().not_found() ? "" : written.error().message;
}

// It fails only if the kind cannot be listed.
k8s::ApiResult<> edit_all(Invocation& invocation, const k8s::Resource& resource,
                          std::string_view kind, const std::string& selector, const Edit& edit,
                          std::vector<HandedBack>& done) {
  std::vector<std::pair<k8s::ObjectKey, Change>> changes;
  const auto listed = invocation.wait(invocation.kubernetes().list(
      fmt::format("{}?limit=250&labelSelector={}",
                  resource.collection_path(invocation.settings().watch_namespace), selector),
      [&](json::Value object) {
        if (auto change = edit(object)) {
          changes.emplace_back(k8s::key_of(object), std::move(*change));
        }
      }));
  if (!listed) {
    return listed.error();
  }
  for (const auto& [key, change] : changes) {
    done.push_back({fmt::format("{} {}", kind, key.str()),
                    make(invocation, resource.object_path(key), change), change.advice});
  }
  return Ok{};
}

// ARC unregisters a pod that is marked to go, but deletes it only through its StatefulSet.
std::optional<Change> retire(const Pod& pod, Timestamp now) {
  if (!pod.owner || pod.owner->kind != Kind::runner_set || pod.deleting) {
    return std::nullopt;
  }
  if (pod.stopped || pod.unregistered) {
    return Change{.removal = true};
  }
  return Change{.patch = pod.retired ? std::nullopt
                                     : std::optional(annotate(pod, annotation::retired,
                                                              format_timestamp(now))),
                .advice = "leaving; run this again once ARC has unregistered it"};
}

}  // namespace

std::vector<HandedBack> hand_back_runners(Invocation& invocation) {
  std::vector<HandedBack> done;
  const auto note = [&](const k8s::Resource& resource, const k8s::ApiResult<>& listed) {
    // A role that may not list these is enough where no runner was ever made.
    if (!listed && !listed.error().not_found() && (!listed.error().forbidden() || !done.empty())) {
      done.push_back({std::string(resource.plural), listed.error().message});
    }
  };
  for (const Kind kind : {Kind::deployment, Kind::runner_set, Kind::replica_set}) {
    const Edit release = [kind](json::Value object) {
      const Workload workload = decode_workload(object, kind, {});
      return workload.has_finalizer(finalizer::pool)
                 ? std::optional(Change{remove_finalizers(workload, {finalizer::pool})})
                 : std::nullopt;
    };
    note(resource_of(kind),
         edit_all(invocation, resource_of(kind), name_of(kind), "", release, done));
  }
  const Edit leave = [&](json::Value object) {
    return retire(decode_pod(object), invocation.now());
  };
  note(k8s::pod_resource,
       edit_all(invocation, k8s::pod_resource, "Pod", label::runner_set, leave, done));
  return done;
}

}  // namespace autoscaler::server

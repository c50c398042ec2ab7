#include "tests/upgrade/snapshot.h"

#include <regex>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "common/formats/base64.h"
#include "common/formats/json_text.h"

namespace autoscaler::test {
namespace {

using Json = nlohmann::json;
using Uids = std::map<std::string, std::string>;  // The new one, by the stored one.

const std::string organization = "orgs/acme";

bool has_no_namespace(const Json& object) {
  return !object["metadata"].contains("namespace");
}

std::string collection_of(const Json& object, const std::string& ns) {
  const std::string version = object["apiVersion"];
  return fmt::format("/{}/{}{}/{}s", version == "v1" ? "api" : "apis", version,
                     has_no_namespace(object) ? "" : "/namespaces/" + ns,
                     to_lower(object["kind"].get<std::string>()));
}

std::string with_times_moved(const std::string& text, std::chrono::seconds shift) {
  const std::regex time(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)");
  std::string moved = text;
  for (std::sregex_iterator match(text.begin(), text.end(), time); match != std::sregex_iterator();
       ++match) {
    moved.replace(static_cast<std::size_t>(match->position()), match->str().size(),
                  format_timestamp(parse_timestamp(match->str()).value() + shift));
  }
  return moved;
}

// Only the first row of each array has a time. The others have differences.
void move_ledger(Json& object, std::chrono::seconds shift) {
  const Json::json_pointer annotation("/metadata/annotations/runner-autoscaler.dev~1ledger");
  if (!object.contains(annotation)) {
    return;
  }
  auto ledger = nlohmann::ordered_json::parse(object[annotation].get<std::string>());
  REQUIRE(ledger["v"] == 1);
  for (const auto& [rows, column] : {std::pair{"jobs", 1U}, {"done", 0U}}) {
    if (ledger.contains(rows)) {
      ledger[rows][0][column] = ledger[rows][0][column].get<std::int64_t>() + shift.count();
    }
  }
  object[annotation] = ledger.dump();
}

// The API server gives each object a new uid, and takes a status only in a write of its own.
void create(TestNamespace& ns, Json object, Uids& uids) {
  Json& metadata = object["metadata"];
  const std::string stored_uid = metadata["uid"];
  metadata.erase("uid");
  metadata.erase("resourceVersion");
  if (metadata.contains("ownerReferences")) {
    for (Json& owner : metadata["ownerReferences"]) {
      owner["uid"] = uids.at(owner["uid"]);
    }
  }
  // Kubernetes binds it again, to the claim that names it.
  if (object["kind"] == "PersistentVolume") {
    object["spec"].erase("claimRef");
  }
  // Strictly, so that a field which today's CRDs would prune is an error.
  const std::string strictly = "?fieldValidation=Strict";
  const std::string collection = collection_of(object, ns.name().str());
  uids[stored_uid] =
      Json::parse(ns.call("POST", collection + strictly, object.dump()))["metadata"]["uid"];
  if (object.contains("status")) {
    ns.call(
        "PATCH",
        fmt::format("{}/{}/status{}", collection, metadata["name"].get<std::string>(), strictly),
        Json{{"status", object["status"]}}.dump());
  }
}

}  // namespace

json::Document stored_objects(const Fleet& fleet) {
  Json list = Json::parse(fleet.ns.kubectl(
      {"get", "--output=json",
       "runnerbudgets,hra,runnerdeployments,runnerreplicasets,runnersets,runners,pv,pvc,secrets,"
       "serviceaccounts,roles,rolebindings,pods"}))["items"];
  const std::string& ns = fleet.ns.name().str();
  std::erase_if(list.get_ref<Json::array_t&>(), [&](const Json& object) {
    const std::string name = object["metadata"]["name"];
    return has_no_namespace(object) && name != ns && !name.starts_with(ns + '-');
  });
  return must(json::Document::parse(list.dump()));
}

std::string take_snapshot(Fleet& fleet) {
  Json runners = Json::array();
  for (const FakeGitHub::Runner& runner : fleet.github.runners[organization]) {
    Json& entry = runners.emplace_back(Json{{"name", runner.name}, {"id", runner.id}});
    for (const auto& [id, job] : fleet.github.jobs) {
      if (fleet.actions.runner_of(id) == runner.name) {
        entry["job"] = id;
      }
    }
  }
  const Json snapshot{{"taken", format_timestamp(fleet.loop.timestamp())},
                      {"runners", runners},
                      {"objects", Json::parse(json::Text(stored_objects(fleet).root()).str())}};
  return boost::replace_all_copy(snapshot.dump(1), fleet.ns.name().str(), snapshot_namespace) +
         '\n';
}

void restore_snapshot(Fleet& fleet, const std::string& snapshot) {
  const std::chrono::seconds age =
      fleet.loop.timestamp() -
      parse_timestamp(Json::parse(snapshot)["taken"].get<std::string>()).value();
  Json restored = Json::parse(with_times_moved(
      boost::replace_all_copy(snapshot, snapshot_namespace, fleet.ns.name().str()), age));

  fleet.kubelet.set_fate(FakeKubelet::Fate::stays_pending);
  Uids uids;
  for (Json& object : restored["objects"]) {
    move_ledger(object, age);
    create(fleet.ns, object, uids);
    if (object["kind"] == "Secret") {
      for (const Json& token : object["data"]) {
        fleet.github.admit(organization, decode_base64(token.get<std::string>()).value());
      }
    }
  }
  for (const Json& runner : restored["runners"]) {
    const k8s::ObjectKey pod = fleet.ns.key(runner["name"]);
    REQUIRE(fleet.loop.eventually(
        [&] { return std::ranges::count(fleet.kubelet.pods(), pod.name.str()) > 0; }));
    REQUIRE(fleet.loop.run(
        fleet.kubelet.resume(pod, runner["id"], runner.value("job", std::int64_t{0}))));
  }
}

}  // namespace autoscaler::test

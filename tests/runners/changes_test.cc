// Pools that are restored, paused, or left without a controller.

#include <nlohmann/json.hpp>

#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

struct Changing : Fleet {
  // Runs commands from the docs, while the stand-ins go on.
  std::unique_ptr<Child> begin(const std::string& commands) const {
    const std::string path =
        std::filesystem::path(LocalCluster::instance().file("kubectl")).parent_path();
    return std::make_unique<Child>(Names{
        "bash", "-ec", fmt::format("PATH={}:$PATH; cd {}\n{}", path, files.path(), commands)});
  }
  void finish(Child& shell) {
    loop.eventually([&] { return shell.exit_code().has_value(); });
    INFO(shell.output());
    REQUIRE(shell.wait(0s) == 0);
  }
  Names guide(const std::string& page) const {
    return commands_in(page, {{"NAMESPACE", ns.name().str()}, {"POOL", "ci"}});
  }

  // What Velero would create, by kind.
  std::map<std::string, std::string> back_up(const Names& kinds) const {
    std::map<std::string, std::string> backup;
    for (const std::string& kind : kinds) {
      auto list = nlohmann::json::parse(ns.kubectl({"get", kind, "--output=json"}));
      for (auto& object : list["items"]) {
        for (const char* field :
             {"uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences"}) {
          object["metadata"].erase(field);
        }
        object.erase("status");
        if (kind == "pods") {
          object["spec"].erase("nodeName");
        }
      }
      if (!list["items"].empty()) {
        backup[kind] = list.dump();
      }
    }
    return backup;
  }
};

const Names in_veleros_order{"secrets",           "pods",    "runnerdeployments",
                             "runnerreplicasets", "runners", "runnersets"};

TEST_CASE_METHOD(Changing, "a restored pool has the runners that it asks for, and leaves none",
                 "[e2e]") {
  const auto [is_set, is_running] =
      GENERATE(table<bool, bool>({{false, false}, {false, true}, {true, false}}));
  CAPTURE(is_set, is_running);
  const k8s::Kind kind = is_set ? kinds::runner_set : kinds::deployment;
  const std::string pool = add_runners(kind);
  ns.patch(summerwind::resource_of(kind), "ci", R"({"spec":{"replicas":3}})");
  launch();
  await_runners(3);
  run_job({.id = 1});
  await_field(pool, ".status.readyReplicas", "3");
  const auto backup = back_up(in_veleros_order);
  actions.finish(1);
  ns.kubectl({"delete", pool, "--wait=false"});
  REQUIRE(leftovers().empty());
  REQUIRE(await_field("runnerdeployments,runnersets,rrs", ".items", "[]") == "[]");

  if (!is_running) {
    CHECK(service().stop() == 0);
  }
  for (const std::string& each : in_veleros_order) {
    if (backup.contains(each)) {
      // As Velero does, this passes over what exists.
      Child({LocalCluster::instance().file("kubectl"), "create", "--namespace=" + ns.name().str(),
             "--filename", files.write("restore.json", backup.at(each))})
          .wait();
    }
  }
  std::string busy;
  if (!is_running) {
    CHECK_THAT(run({"doctor"}, settings()).output, has("has lost its owner"));
    await_runners(3);
    busy = run_job({.id = 2});
    launch();
  }
  CHECK(await_field(pool, ".status.readyReplicas", "3") == "3");
  await_runners(3);
  dismiss_all(kind);
  if (!is_running) {
    CHECK(await_runners(1) == Names{busy});
    actions.finish(2);
  }
  CHECK(leftovers().empty());
  CHECK(actions.killed.empty());
  ns.kubectl({"delete", pool, "--wait=false"});
  CHECK(await_field("runnerdeployments,runnersets,rrs", ".items", "[]") == "[]");
}

TEST_CASE_METHOD(Changing,
                 "--cascade=orphan leaves the runners, and a pool of that name takes them back") {
  add_deployment("ci", 2);
  launch();
  const Names runners = await_runners(2);
  finish(*begin("kubectl -n " + ns.name().str() + " delete runnerdeployment ci --cascade=orphan"));
  CHECK_THAT(run({"doctor"}, settings()).output, has("has lost its owner"));
  add_deployment("ci", 2);
  CHECK(await_field("runnerdeployment/ci", ".status.readyReplicas", "2") == "2");
  CHECK(kubelet.pods() == runners);
  CHECK(kubelet.created == 2);
}

TEST_CASE_METHOD(Changing, "the guide to backups brings a pool back") {
  const Names steps = guide("backup.md");
  REQUIRE(steps.size() == 2);
  ns.add_pool({.min = 2});
  launch();
  await_runners(2);
  finish(*begin(steps[0]));
  finish(*begin("kubectl -n " + ns.name().str() + " delete hra,runnerdeployments --all"));
  REQUIRE(leftovers().empty());
  finish(*begin(steps[1]));
  await_runners(2);
  CHECK_FALSE(run_job({.id = 1}).empty());
}

TEST_CASE_METHOD(Changing, "the guide to pausing empties a pool, and no job is harmed or lost") {
  const Names steps = guide("pausing.md");
  REQUIRE(steps.size() == 2);
  ns.add_pool({.min = 2, .delay = 600});
  launch();
  await_runners(2);
  const std::string busy = run_job({.id = 1});
  await_runners(3);
  const auto pausing = begin(steps[0]);
  CHECK(await_runners(1) == Names{busy});
  actions.queue({.id = 2});
  await_deliveries();
  CHECK_FALSE(pausing->exit_code());
  actions.finish(1);
  finish(*pausing);
  CHECK(leftovers().empty());
  CHECK(actions.runner_of(2).empty());

  finish(*begin(steps[1]));
  await_runners(3);
  CHECK_FALSE(actions.runner_of(2).empty());
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Changing, "it is an error when nothing makes the pods that the service once did") {
  ns.add_pool({.min = 1});
  ns.call("POST", k8s::lease_resource.collection_path(ns.name()),
          R"({"metadata":{"name":"actions-runner-controller"}})");
  auto options = at_home(settings());
  ServiceProcess& maker = start(options);
  await_runners(1);
  options.flags.erase(std::ranges::find(options.flags, "--controllers=webhook,autoscaler,runners"));
  CHECK_THAT(run({"doctor"}, options).output, has("another process makes the pods"));

  CHECK(maker.stop() == 0);
  start(options);
  deliver({.id = 1});
  const Ran ran = run({"doctor"}, options);
  CHECK(ran.exit_code == 1);
  CHECK_THAT(ran.output, has("error    RunnerDeployment " + ns.key("ci").str() +
                             ": nothing makes this pool's pods"));
  CHECK(loop.eventually(
      [&] {
        return service()
                   .get(service().metrics_url() + "/status?format=json")
                   .body.find("nothing makes") != std::string::npos;
      },
      1min));
  await_event("nothing makes this pool's pods");
  ns.remove(k8s::lease_resource, "actions-runner-controller");
}

TEST_CASE_METHOD(Changing,
                 "the Windows example gets no sidecar, and doctor names what is for Linux") {
  ns.apply_example("windows");
  ns.patch_hra_spec("windows", R"("minReplicas":1)");
  launch();
  const std::string runner = await_runners(1).front();
  CHECK(field("pod/" + runner, ".spec.containers[*].name") == "runner");
  CHECK_THAT(field("pod/" + runner, ".spec"), !has("privileged"));
  CHECK(deliver({.labels = {"self-hosted", "windows", "x64"}}) == "scaled windows by 1");
  CHECK_THAT(run({"doctor"}, settings()).output, !has("is for Linux"));

  add_deployment("ci", 0, "dockerEnabled: true, os: {name: windows}");
  CHECK_THAT(run({"doctor"}, settings()).output,
             has("its runner's image is for Linux") && has("its Docker sidecar is for Linux"));
}

}  // namespace
}  // namespace autoscaler::test

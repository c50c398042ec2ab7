// Each folder format-N holds snapshots of one scene, as releases stored it. They are never edited:
// every later version must open them. docs/reliability.md says how to add one.

#include <filesystem>
#include <fstream>

#include <boost/algorithm/string/replace.hpp>

#include "tests/upgrade/snapshot.h"

namespace autoscaler::test {
namespace {

// As large as GitHub's ids. The budget has three places, so the last job of ci is in the backlog.
const JobPayload ci_finished{.id = 50'000'000'001};
const JobPayload ci_running{.id = 50'000'000'002};
const JobPayload ci_running_too{.id = 50'000'000'005, .repository = "acme/site"};
const JobPayload ci_waiting{.id = 50'000'000'009};
const JobPayload ci_backlog{.id = 50'000'000'011};
const JobPayload builds_finished{.id = 50'000'000'020, .labels = {"builds"}};
const JobPayload builds_running{.id = 50'000'000'021, .labels = {"builds"}};

const std::string counts_in_the_scene =
    "builds: 2 replicas, 1 running, 0 waiting, 0 in the backlog\n"
    "ci: 3 replicas, 2 running, 1 waiting, 1 in the backlog\n";

Names snapshot_files() {
  Names files;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(source_path("tests/upgrade"))) {
    if (file.path().extension() == ".json") {
      files.push_back(file.path());
    }
  }
  return files;
}

struct Upgrade : Fleet {
  Upgrade() = default;
  ~Upgrade() { CHECK(ns.remove_budgets()); }
  Upgrade(const Upgrade&) = delete;
  Upgrade& operator=(const Upgrade&) = delete;

  // Waits for /status to give these counts, and returns what it gives, with any faults.
  std::string await_counts(const std::string& wanted) {
    std::string counts;
    loop.eventually([&] {
      const auto status = must(json::Document::parse(
          service().get(service().metrics_url() + "/status?format=json").body));
      std::set<std::string> lines;
      for (const json::Value pool : status.root()["pools"].items()) {
        const auto count = [&](const char* name) { return pool[name].integer().value_or(-1); };
        lines.insert(fmt::format("{}: {} replicas, {} running, {} waiting, {} in the backlog\n",
                                 split(pool["pool"].text(), '/').back(), count("replicas"),
                                 count("running"), count("waiting"), count("backlog")));
        // The scene has a budget at its cap, and a pod that has yet to start.
        for (const json::Value trouble : pool["troubles"].items()) {
          if (const std::string cause = trouble["cause"].text();
              cause != "Budget" && cause != "NotStarting") {
            lines.insert(trouble["message"].text());
          }
        }
      }
      return (counts = join({lines.begin(), lines.end()}, "")) == wanted;
    });
    return counts;
  }

  // Waits until each idle runner's pod has the id that GitHub has for it. A busy one needs none.
  void await_ids() {
    for (const FakeGitHub::Runner& runner : std::vector(github.runners["orgs/acme"])) {
      if (const std::string id = std::to_string(runner.id); !runner.busy) {
        REQUIRE(await_field("pod/" + runner.name, ".metadata.annotations.actions-runner/id", id) ==
                id);
      }
    }
  }

  // Waits for a job of ci to run, and for the service to say so in its Runner.
  void await_start(const JobPayload& job) {
    REQUIRE(loop.eventually([&] { return !actions.runner_of(job.id).empty(); }));
    await_deliveries();
    REQUIRE(await_field("runner/" + actions.runner_of(job.id), ".status.phase", "Running") ==
            "Running");
  }

  void finish(const JobPayload& job) {
    const std::string runner = actions.runner_of(job.id);
    actions.finish(job.id);
    await_deliveries();
    REQUIRE(loop.eventually([&] { return std::ranges::count(kubelet.pods(), runner) == 0; }));
  }

  // A line for each object, which changes if it is made again or told to go.
  std::set<std::string> identities() const {
    std::set<std::string> lines;
    const json::Document objects = stored_objects(*this);
    for (const json::Value object : objects.root().items()) {
      const json::Value metadata = object["metadata"];
      const bool leaves =
          metadata["deletionTimestamp"].present() ||
          metadata["annotations"]["actions-runner/unregistration-request-timestamp"].present();
      lines.insert(fmt::format("{}/{} {}{}", object["kind"].text(), metadata["name"].text(),
                               metadata["uid"].text(), leaves ? " leaves" : ""));
    }
    return lines;
  }

  // A line for each runner that GitHub lists without a job, which changes if it registers again.
  Names idle_runners() {
    Names lines;
    for (const FakeGitHub::Runner& runner : github.runners["orgs/acme"]) {
      if (!runner.busy && !runner.offline) {
        lines.push_back(fmt::format("{} {} {}", runner.name, runner.id,
                                    field("pod/" + runner.name, ".metadata.uid")));
      }
    }
    return lines;
  }

  // The ledgers and the places of both pools.
  std::string ledgers(const std::string& of_each_reservation) const {
    return ns.kubectl(
        {"get", "hra",
         R"(--output=jsonpath={range .items[*]}{.metadata.annotations.runner-autoscaler\.dev/ledger})"
         R"( {.metadata.annotations.runner-autoscaler\.dev/places} {.spec.capacityReservations[*])" +
             of_each_reservation + "}{end}"});
  }

  std::string budget() const { return "runnerbudget/" + ns.name().str(); }

  std::string play_the_scene() {
    for (const char* volume : {"a", "b", "c"}) {
      add_volume(volume, "scene");
    }
    apply(boost::replace_all_copy(file_content(source_path("tests/upgrade/scene.yaml")),
                                  snapshot_namespace, ns.name().str()));
    launch();
    await_runners(2);
    for (const JobPayload& job : {ci_finished, builds_finished}) {
      run_job(job);
      finish(job);
    }
    await_runners(2);
    await_ids();
    for (const JobPayload& job : {ci_running, ci_running_too, builds_running}) {
      run_job(job);
    }
    await_runners(5);
    await_ids();
    kubelet.set_fate(FakeKubelet::Fate::stays_pending);
    for (const JobPayload& job : {ci_waiting, ci_backlog}) {
      actions.queue(job);
      await_deliveries();
    }
    REQUIRE(await_counts(counts_in_the_scene) == counts_in_the_scene);
    REQUIRE(loop.eventually([&] { return kubelet.pods().size() == 6; }));
    REQUIRE(await_field(budget(), ".status.waiting", "1") == "1");
    REQUIRE(await_field("runnerdeployment/ci", ".status.replicas", "3") == "3");
    REQUIRE(service().stop() == 0);
    return take_snapshot(*this);
  }

  // GitHub knows these jobs, and has sent their deliveries already.
  void restore_jobs() {
    const auto deliver_event = std::exchange(actions.on_event, [](const JobPayload&) {});
    for (JobPayload job : {ci_finished, builds_finished}) {
      job.action = "completed";
      github.jobs[job.id] = job;
    }
    for (const JobPayload& job : {ci_running, ci_running_too, builds_running}) {
      github.jobs[job.id] = job;
    }
    actions.queue(ci_waiting);
    actions.queue(ci_backlog);
    actions.on_event = deliver_event;
  }
};

TEST_CASE_METHOD(Upgrade, "what a release stored opens whole, and no runner restarts") {
  const std::string file = GENERATE(from_range(snapshot_files()));
  CAPTURE(file);
  restore_jobs();
  restore_snapshot(*this, file_content(file));
  const std::set<std::string> stored = identities();
  const std::string stored_ledgers = ledgers("");
  const std::string stored_jobs = ledgers(".name");
  const std::string stored_budget = field(budget(), ".status");
  REQUIRE_THAT(stored_jobs, has(R"("done")") && has("} 3 acme/app#"));
  const Names idle = idle_runners();
  REQUIRE(idle.size() == 2);  // The lone Runner, and the minimum of builds.

  launch();
  CHECK(await_counts(counts_in_the_scene) == counts_in_the_scene);
  CHECK(await_field(budget(), ".status", stored_budget) == stored_budget);
  CHECK(ledgers("") == stored_ledgers);
  // A job that had been forgotten would be reserved anew. One that waits only gets more time.
  for (const JobPayload& job : {ci_finished, ci_running, ci_running_too, ci_waiting, ci_backlog,
                                builds_finished, builds_running}) {
    CHECK_THAT(deliver(job), !has("scaled"));
  }
  CHECK(ledgers(".name") == stored_jobs);

  // The pod that was pending registers with the token that was stored for it. Once its Runner
  // shows that, the service has seen every other runner too.
  kubelet.set_fate(FakeKubelet::Fate::runs);
  await_start(ci_waiting);
  REQUIRE(identities() == stored);
  CHECK(github.calls.removals == 0);

  finish(ci_running);
  await_start(ci_backlog);
  for (const JobPayload& job : {ci_running_too, ci_waiting, ci_backlog, builds_running}) {
    finish(job);
  }
  const std::string at_rest =
      "builds: 1 replicas, 0 running, 0 waiting, 0 in the backlog\n"
      "ci: 0 replicas, 0 running, 0 waiting, 0 in the backlog\n";
  CHECK(await_counts(at_rest) == at_rest);
  await_runners(2);
  CHECK(idle_runners() == idle);
  CHECK(actions.finished.size() == 5);
  CHECK(actions.killed.empty());
  CHECK(kubelet.refused_tokens == 0);

  // The release's finalizers and labels still let everything go.
  ns.kubectl({"delete", "--wait=false", "runnerdeployment/ci", "runnerset/builds", "runner/lone"});
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Upgrade, "the scene can be played, to take a snapshot of it", "[snapshot]") {
  const std::string snapshot = play_the_scene();
  for (const char* part : {"runner-autoscaler.dev/ledger", "runner-autoscaler.dev/places",
                           R"("kind": "RoleBinding")", R"("kind": "PersistentVolumeClaim")"}) {
    CHECK_THAT(snapshot, has(part));
  }
  if (const std::string file(value_of(process_environment(), "SAVE_SNAPSHOT")); !file.empty()) {
    REQUIRE((std::ofstream(file) << snapshot).flush().good());
  }
}

}  // namespace
}  // namespace autoscaler::test

#include "tests/health/views.h"

#include "common/formats/html.h"

namespace autoscaler::test {
namespace {

// Its message and its fix, or two empty texts.
std::pair<std::string, std::string> trouble_in(json::Value holder, const std::string& cause) {
  for (const json::Value each : holder["troubles"].items()) {
    if (each["cause"].text() == cause) {
      return {each["message"].text(), each["fix"].text()};
    }
  }
  return {};
}

json::Value pool_in(json::Value holder) {
  for (const json::Value pool : holder["pools"].items()) {
    if (pool["pool"].text().ends_with("/ci")) {
      return pool;
    }
  }
  return {};
}

// The rest may name one pod or another.
std::string start_of(const std::string& text) {
  return text.substr(0, std::min<std::size_t>(text.find_first_of("\"`"), 50));
}

}  // namespace

std::string check_every_view(Scenario& scenario, const ServiceProcess::Options& options,
                             const std::string& cause, const Names& job) {
  CAPTURE(cause);
  std::pair<std::string, std::string> trouble;
  scenario.await([&] {
    trouble = trouble_in(pool_in(must(json::Document::parse(scenario.status())).root()), cause);
    return !trouble.first.empty();
  });
  const std::string message = start_of(trouble.first);
  const std::string fix = start_of(trouble.second);
  CHECK(fix.size() > 15);
  CHECK_THAT(scenario.service().get(scenario.service().metrics_url() + "/status").body,
             has("in trouble") && has(escaped(message.substr(1))) && has(escaped(fix)));
  scenario.await(
      [&] { return scenario.metrics().find("cause=\"" + cause + "\"} 1") != std::string::npos; });
  CHECK_FALSE(matches_of(R"(runner_autoscaler_faults\{.*pool="ci".*\} ([1-9]))", scenario.metrics())
                  .empty());
  CHECK_THAT(scenario.await_event("Fix: " + fix), has("NeedsAttention") && has(message));

  scenario.await([&] {
    const auto ran = scenario.run_json({"explain", "--pool=ci"}, options);
    return ran.exit_code == 1 && trouble_in(pool_in(ran.json()), cause).first.starts_with(message);
  });
  CHECK_THAT(scenario.run({"doctor"}, options).output,
             has("/ci: " + message) && has("fix: " + fix) && !has("no pool is in trouble"));
  if (!job.empty()) {
    CHECK_THAT(scenario.run(job, options).output,
               has(message) && has(fix) && !has("check that their runners register"));
  }
  return trouble.first;
}

std::string bring_about(Fleet& fleet, const std::string& cause,
                        const std::function<void()>& start) {
  using Fate = FakeKubelet::Fate;
  if (cause == "Unschedulable" || cause == "ImagePull") {
    fleet.kubelet.set_fate(Fate::stays_pending);
    start();
    hold_up_first_pod(fleet, cause == "ImagePull" ? cannot_pull : unschedulable);
    return cause == "ImagePull" ? "Back-off pulling image" : "3 Insufficient cpu";
  }
  std::string words;
  if (cause == "Quota") {
    fleet.ns.kubectl({"create", "quota", "pods", "--hard=pods=0"});
    words = "exceeded quota";
  } else if (cause == "Policy") {
    fleet.ns.kubectl({"label", "namespace", fleet.ns.name().str(),
                      "pod-security.kubernetes.io/enforce=restricted"});
    words = "violates PodSecurity";
  } else if (cause == "InitContainer") {
    fleet.kubelet.set_fate(Fate::init_fails);
    words = "the init container setup ended with exit code 3";
  } else if (cause == "NotRegistering") {
    fleet.kubelet.set_fate(Fate::never_registers);
    words = "have not registered with GitHub";
  } else {
    fleet.github.fault = [](const http::Request&) {
      return FakeGitHub::error(401, "Bad credentials");
    };
    words = "Bad credentials";
  }
  start();
  return words;
}

void hold_up_first_pod(Scenario& scenario, const std::string& status, const std::string& selector) {
  Names pods;
  scenario.await([&] {
    pods = split(scenario.ns.kubectl({"get", "pods", "--selector=" + selector,
                                      "--output=jsonpath={.items[*].metadata.name}"}),
                 ' ');
    return !pods.empty();
  });
  scenario.ns.call("PATCH",
                   k8s::pod_resource.object_path(scenario.ns.key(pods.front())) + "/status",
                   R"({"status":)" + status + '}');
}

}  // namespace autoscaler::test

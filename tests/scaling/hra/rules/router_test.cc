#include "scaling/hra/rules/routing/router.h"

#include <algorithm>

#include "scaling/hra/rules/routing/placement.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

using github::GroupName;
using github::RunnerGroups;

struct Spec {
  std::string name = "ci";
  scaling::Target target{.organization = "acme", .labels = {"ci"}};
  std::map<std::string, std::string, std::less<>> annotations;
  int max = 10;
};

Spec in_group(const std::string& name, const std::string& group) {
  return {name, {.organization = "acme", .group = group, .labels = {"ci"}}};
}

Spec with_labels(const std::string& name, std::vector<std::string> labels) {
  return {name, {.organization = "acme", .labels = std::move(labels)}};
}

hra::PoolIndex index_of(const std::vector<Spec>& specs,
                        const std::vector<std::string>& common = {}) {
  hra::PoolIndex index;
  for (const Spec& spec : specs) {
    hra::Hra hra = make_hra(spec.name);
    hra.annotations = spec.annotations;
    hra.max_replicas = spec.max;
    index.add(std::make_shared<hra::Pool>(
        hra::assess(hra, &spec.target, hra.key, labels_of(common)).pool.value()));
  }
  return index;
}

std::string winner(const std::vector<Spec>& specs, const github::Job& job = make_job(),
                   const RunnerGroups* groups = nullptr) {
  const auto route = hra::route(job, index_of(specs).matching(job), groups);
  return route.winner ? route.winner->key.name.str() : "none";
}

TEST_CASE("scopes and labels match in any case") {
  const Spec pool{.target = {.organization = "Acme", .labels = {"Build"}}};
  CHECK(winner({pool}, make_job({"Self-Hosted", "linux", "X64", "build", "BUILD"})) == "ci");
  CHECK(winner({pool}, make_job({"arm64", "build"})) == "none");
  CHECK(winner({{.target = {.repository = "ACME/App", .labels = {"ci"}}}}) == "ci");
  CHECK(winner({{.target = {.repository = "acme/other", .labels = {"ci"}}}}) == "none");
  CHECK(winner({{.target = {.organization = "corp", .labels = {"ci"}}}}) == "none");
  CHECK(winner({with_labels("a", {"x", "ci"}), with_labels("b", {"y"})}, make_job({"x", "y"})) ==
        "none");
}

Spec random_pool(int number) {
  Spec spec{.name = fmt::format("p{}-{}", pick(0, 9), number),
            .target = {.labels = {"ci"}},
            .max = pick(0, 3)};
  const int scope = pick(0, 5);
  spec.target.repository = scope == 0 ? "acme/app" : "";
  spec.target.enterprise = scope == 1 ? "corp" : "";
  spec.target.organization = scope > 1 ? "acme" : "";
  spec.target.group = pick(0, 2) == 0 ? "named" : "";
  if (pick(0, 2) == 0) {
    spec.target.labels.emplace_back(pick(0, 1) == 0 ? "linux" : "big");
  }
  for (const char* name : {"cordon", "accept-unlabelled", "accept-overflow"}) {
    spec.annotations[name] = pick(0, 7) == 0 ? "true" : "false";
  }
  spec.annotations["priority"] = pick(0, 5) == 0 ? "1" : "0";
  return spec;
}

std::vector<Spec> random_pools() {
  std::vector<Spec> specs;
  for (int number = pick(0, 25); number > 0; --number) {
    specs.push_back(random_pool(number));
  }
  return specs;
}

const std::vector<std::vector<std::string>> some_labels{
    {}, {"ci"}, {"linux"}, {"ci", "linux"}, {"big"}, {"x64", "big"}};

TEST_CASE("a shortlist routes as all the matches do, whatever GitHub says") {
  check_property([] {
    const hra::PoolIndex index = index_of(random_pools());
    const github::Job job = make_job(some_labels.at(static_cast<std::size_t>(pick(0, 5))));
    RunnerGroups groups;
    for (int kind = 0; kind < 4; ++kind) {
      if (pick(0, 2) > 0) {
        groups.push_back({.name = GroupName(kind < 2 ? "named" : "Default"),
                          .is_default = kind >= 2,
                          .inherited = kind % 2 == 0,
                          .restricted_to_workflows = pick(0, 3) == 0});
      }
    }
    const hra::Visibility visibility(pick(0, 3) > 0 ? &groups : nullptr);
    const auto matches = index.matching(job);
    const hra::Shortlist shortlist = shortlist_of(job, matches);
    const hra::Route whole = route(job, matches, visibility);
    const hra::Route brief = route_among(job, shortlist, visibility);
    RC_ASSERT(brief.reason == whole.reason);
    RC_ASSERT((brief.winner == whole.winner));
    RC_ASSERT(index.has_match(job) == !matches.empty());
    RC_ASSERT(depends_on_groups(job, shortlist.pools) == depends_on_groups(job, matches));
    if (whole.winner) {
      RC_ASSERT(overflow_candidates(job, shortlist.pools, visibility, *whole.winner).empty() ==
                overflow_candidates(job, matches, visibility, *whole.winner).empty());
    }
  });
}

TEST_CASE("a pool that is called shadowed wins no job") {
  check_property([] {
    const hra::PoolIndex index = index_of(random_pools());
    for (const auto& labels : some_labels) {
      const github::Job job = make_job(labels);
      const hra::PoolPtr best = route(job, index.matching(job), {}).winner;
      RC_ASSERT((!best || !shadow_over(best, index)));
    }
  });
}

TEST_CASE("a user's repository matches only its own pools") {
  auto job = make_job();
  job.organization.reset();
  CHECK(winner({{}, {"ent", {.enterprise = "corp", .labels = {"ci"}}}}, job) == "none");
}

TEST_CASE("the OS and architecture are declared, selected or assumed") {
  CHECK(winner({with_labels("ci", {"Windows", "ARM64"})}, make_job({"linux"})) == "none");
  const Spec selected{.target = {.organization = "acme",
                                 .node_systems = {"windows"},
                                 .node_architectures = {"amd64"}}};
  CHECK(winner({selected}, make_job({"windows", "x64"})) == "ci");
  CHECK(winner({selected}, make_job({"linux"})) == "none");

  Spec replaced{.annotations = {{"default-labels", ""}}};
  CHECK(winner({replaced}, make_job({"self-hosted"})) == "none");
  replaced.annotations["default-labels"] = "self-hosted, s390x";
  CHECK(winner({replaced}, make_job({"ci", "s390x"})) == "ci");
  CHECK(winner({replaced}, make_job({"linux"})) == "none");

  CHECK(index_of({{}}, {"eu"}).matching(make_job({"EU", "ci"})).size() == 1);
}

TEST_CASE("each rule of the ranking outweighs all later ones") {
  const RunnerGroups groups{{.name = GroupName("Everyone"), .is_default = true},
                            {.name = GroupName("Default"), .is_default = true, .inherited = true},
                            {.name = GroupName("named")},
                            {.name = GroupName("named"), .inherited = true},
                            {.name = GroupName("strict"), .restricted_to_workflows = true}};
  const std::vector<std::string> exact{"ci", "linux"};
  const std::vector<std::string> more{"ci", "linux", "big"};
  // Best first. Each is worse than the next in its name, and in what else it can be.
  std::vector<Spec> pools{
      {"z", {.enterprise = "corp", .group = "named", .labels = {"ci"}}, {{"priority", "1"}}},
      {"y", {.repository = "acme/app", .labels = more}},
      {"x", {.organization = "acme", .group = "everyone", .labels = more}},
      {"w", {.enterprise = "corp", .labels = more}},
      {"v", {.organization = "acme", .group = "named", .labels = more}},
      {"u", {.enterprise = "corp", .group = "named", .labels = exact}},
      {"s", {.enterprise = "corp", .group = "named", .labels = more}},
      {"t", {.enterprise = "corp", .group = "named", .labels = more}},
      {"d", {.repository = "acme/app", .labels = {"ci"}}},
      {"c", {.repository = "acme/app", .labels = exact}, {{"priority", "-9223372036854775808"}}},
      {"b", {.organization = "acme", .group = "strict", .labels = exact}, {{"priority", "5"}}},
      {"a", {.repository = "acme/app", .labels = exact}, {{"priority", "9"}}, 0}};
  for (; !pools.empty(); pools.erase(pools.begin())) {
    CHECK(winner(pools, make_job(exact), &groups) == pools.front().name);
  }
}

TEST_CASE("a group must be listed, be of the pool's own level, and admit the repository") {
  const RunnerGroups groups{{.name = GroupName("x"), .inherited = true},
                            {.name = GroupName("open"), .allows_public_repositories = true},
                            {.name = GroupName("closed")}};
  CHECK(winner({{}}, make_job(), &groups) == "none");
  CHECK(winner({in_group("a", "x")}, make_job(), &groups) == "none");
  auto job = make_job();
  job.is_public = true;
  CHECK(winner({in_group("a", "closed"), in_group("b", "open")}, job, &groups) == "b");
  CHECK(winner({in_group("a", "closed")}, job) == "a");
}

TEST_CASE("a job without labels goes to an opted-in pool, or to the only one") {
  const Spec repository{"r", {.repository = "acme/app"}};
  const Spec opted{.name = "z", .annotations = {{"accept-unlabelled", "true"}}};
  CHECK(winner({{}, repository}, make_job({})) == "ci");
  CHECK(winner({repository}, make_job({})) == "none");
  CHECK(winner({{}, {"b"}}, make_job({})) == "none");
  CHECK(winner({{}, {"b"}, opted}, make_job({})) == "z");
  const RunnerGroups groups{{.name = GroupName("g")}};
  CHECK(winner({opted, in_group("b", "g")}, make_job({}), &groups) == "b");
}

TEST_CASE("GitHub is needed only when its answer could change the route") {
  const auto needed = [](const std::vector<Spec>& specs) {
    return depends_on_groups(make_job(), index_of(specs).matching(make_job()));
  };
  const Spec repository{"r", {.repository = "acme/app", .labels = {"ci"}}};
  CHECK(needed({{}}));
  CHECK_FALSE(needed({with_labels("gpu", {"gpu"})}));
  CHECK_FALSE(needed({{.annotations = {{"cordon", "true"}}}}));
  CHECK_FALSE(needed({{}, repository}));
  CHECK(needed({{.annotations = {{"priority", "1"}}}, repository}));
}

TEST_CASE("a refusal explains the nearest few pools of the job's own scope") {
  std::vector<Spec> specs{with_labels("z-near", {"gpu"}),
                          {"foreign", {.organization = "globex", .labels = {"gpu"}}}};
  specs.front().annotations["cordon"] = "true";
  for (int i = 0; i < 100; ++i) {
    specs.push_back(with_labels(fmt::format("far-{}", i), {}));
  }
  const auto refusals = nearest_refusals(make_job({"gpu", "big"}), index_of(specs), nullptr);
  REQUIRE(refusals.size() == 5);
  CHECK(refusals[0].pool == key_named("z-near"));
  CHECK(refusals[0].reason == "it lacks the labels [big]; it is cordoned");
  CHECK(refusals[1].reason == "it lacks the labels [gpu, big]");
  CHECK(std::ranges::count(refusals, key_named("foreign"), &scaling::Refusal::pool) == 0);
}

TEST_CASE("a removed pool leaves the index") {
  auto index = index_of({{}});
  index.remove(*index.matching(make_job()).at(0));
  CHECK(index.matching(make_job()).empty());
  CHECK(index.nearest(make_job(), 5).empty());
}

TEST_CASE("an HRA's faults close it, and its slips only warn") {
  hra::Hra hra = make_hra();
  const scaling::Target target{.organization = "acme"};
  const auto assess = [&] { return hra::assess(hra, &target, hra.key, {}); };
  CHECK(assess().problems.empty());
  CHECK_THAT(hra::assess(hra, nullptr, hra.key, {}).problems.at(0),
             has("RunnerDeployment ns/ci, does not exist"));
  CHECK_FALSE(hra::assess(hra, &target, key_named("older"), {}).drives_target);
  const scaling::Target two_scopes{.organization = "acme", .repository = "acme/app"};
  CHECK_FALSE(hra::assess(hra, &two_scopes, hra.key, {}).pool);

  SECTION("no bound") {
    hra.max_replicas.reset();
    CHECK(assess().pool->closed_because == "it has no maxReplicas");
    CHECK_FALSE(assess().drives_target);
  }
  SECTION("no trigger, or being deleted") {
    GENERATE(true, false) ? hra.job_trigger.reset() : static_cast<void>(hra.deleting = true);
    CHECK_FALSE(assess().pool->closed_because.empty());
    CHECK(assess().drives_target);
    CHECK(assess().problems.empty());
  }
  SECTION("unreadable settings") {
    hra.job_trigger->duration = "1d";
    hra.annotations = {{"priority", "high"}, {"cordon", "yes"}};
    CHECK(assess().pool->closed_because.empty());
    CHECK(assess().problems.size() == 3);
    CHECK(hra::trigger_duration(hra) == 10min);
  }
}

TEST_CASE("the next candidate is the next in rank that can run the job") {
  const auto index = index_of({{"a"},
                               in_group("b", "hidden"),
                               in_group("c", "g"),
                               {.name = "d", .max = 0},
                               {.name = "e", .annotations = {{"cordon", "true"}}}});
  const auto pools = index.matching(make_job());
  const RunnerGroups groups{{.is_default = true}, {.name = GroupName("g")}};
  const auto after = [&](std::size_t i) {
    return next_candidate(make_job(), pools, &groups, *pools.at(i));
  };
  CHECK(after(0) == pools.at(2));
  CHECK(after(2) == nullptr);
  CHECK(after(4) == pools.at(0));
}

TEST_CASE("a runner's name fits only the pool that could have generated it") {
  const auto fits = [](const std::string& target, const std::string& runner,
                       k8s::Kind kind = kinds::deployment) {
    const auto object =
        must(json::Document::parse(fmt::format(R"({{"metadata":{{"name":"{}"}}}})", target)));
    return hra::fits_generated_name(target_kind(kind).decode(object.root()).pod_name_pattern,
                                    github::RunnerName(runner));
  };
  CHECK(fits("ci", "ci-x7k2p-abcde"));
  CHECK_FALSE(fits("ci", "ci-large-x7k2p-abcde"));
  CHECK_FALSE(fits("ci", "ci-x7k2p-0"));
  CHECK(fits("ci", "ci-x7k2p-0", kinds::runner_set));
  CHECK(fits(std::string(55, 'a'), std::string(55, 'a') + "-x7abcde"));
}

TEST_CASE("overflow goes in rank order to the open, visible pools that accept it") {
  std::vector<Spec> specs{{"a"},
                          {"b"},
                          with_labels("c", {"ci", "big"}),
                          {"d"},
                          {.name = "parked", .max = 0},
                          {"cordoned"},
                          in_group("hidden", "g"),
                          with_labels("gpu", {"gpu"})};
  for (Spec& spec : specs) {
    spec.annotations = {{"accept-overflow", spec.name != "b" ? "true" : "false"},
                        {"cordon", spec.name == "cordoned" ? "true" : "false"}};
  }
  const RunnerGroups groups{{.name = GroupName("Default"), .is_default = true}};
  const auto matches = index_of(specs).matching(make_job());
  std::vector<std::string> names;
  for (const auto& pool : overflow_candidates(make_job(), matches, &groups,
                                              *route(make_job(), matches, &groups).winner)) {
    names.push_back(pool->key.name.str());
  }
  CHECK(names == std::vector<std::string>{"d", "c"});
}

}  // namespace
}  // namespace autoscaler::test

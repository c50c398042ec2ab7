#include "common/digest.h"
#include "common/formats/toml.h"
#include "gitlab/options.h"
#include "runners/gitlab_runner/codec.h"
#include "runners/gitlab_runner/render/config.h"
#include "runners/gitlab_runner/render/secret.h"
#include "runners/gitlab_runner/render/workload.h"
#include "runners/gitlab_runner/rules/jobs.h"
#include "runners/gitlab_runner/rules/registrations.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace runners::gitlab_runner;

const Timestamp t0 = *parse_timestamp("2026-01-01T00:00:00Z");
const EntryName ci("ci");
const std::string managed =
    R"("authentication":{"access_token":{"value":"a"},"create_options":{"runner_type":"group_type","group_id":1,"tag_list":["linux, gpu"]}})";

gitlab::Options options_of(const std::string& members) {
  return gitlab::decode_options(must(json::Document::parse('{' + members + '}')).root());
}

Pool pool_of(const std::string& spec, const std::string& status = "") {
  return decode_pool(&single_kind,
                     must(json::Document::parse(
                              R"({"metadata":{"name":"ci","namespace":"web","uid":"u"},"spec":{)" +
                              spec + R"(},"status":{)" + status + "}}"))
                         .root());
}

Inputs inputs_with(const std::string& token, std::optional<Secret> extra = Secret()) {
  return {.entries = {{ci, {.token = Secret(token), .extra = std::move(extra)}}},
          .authorities = ""};
}

Records with_runner(const Pool& pool) {
  return {.runners = {{ci,
                       {gitlab::RunnerId(7), Secret("glrt-old"), pool.url, pool.entries.at(0).hash,
                        pool.entries.at(0).options, t0}}}};
}

TEST_CASE("the hash of a runner's options is the operator's") {
  // These are what Go's encoding/json makes of the operator's struct.
  CHECK(
      gitlab::hash_of(options_of(R"("tag_list":[],"description":"","runner_type":"instance_type")"))
          .str() == sha1_hex(R"({"runner_type":"instance_type"})"));
  CHECK(
      gitlab::hash_of(
          options_of(
              R"("maximum_timeout":0,"paused":false,"description":"R&D <\u2028> \u001F\\U\n é","group_id":4,"runner_type":"group_type")"))
          .str() ==
      sha1_hex(
          R"({"runner_type":"group_type","group_id":4,"description":"R\u0026D \u003c\u2028\u003e \u001f\\U\n é","paused":false,"maximum_timeout":0})"));
  CHECK(sha1_hex("abc") == "a9993e364706816aba3e25717850c26c9cd0d89d");
  CHECK(system_id_of(pool_of(managed)).str() == "r_0bfe935e70c3");
}

TEST_CASE(
    "an update resets the options that were taken out, and leaves those that were never set") {
  CHECK(gitlab::encode_change(
            options_of(R"("group_id":1,"paused":true,"tag_list":["a"],"maximum_timeout":600)"),
            options_of(R"("group_id":1,"tag_list":["b"])"))
            .str() == R"({"maximum_timeout":null,"paused":false,"tag_list":["b"]})");
}

TEST_CASE("config.toml has the spec key for key, and nothing that it does not set") {
  const Pool pool = pool_of(
      R"("authentication":{"token":{"value":"t"}},"concurrent":0,"log_format":"json","sentry_dsn":"https://s","environment":["A=\"b\""],
      "executor_config":{"privileged":false,"pod_termination_grace_period_seconds":0,"node_tolerations":{"a.b/c=true":"NoSchedule"},"volumes":{"empty_dir":[{"name":"x"}]}})");
  Inputs inputs = inputs_with(
      "glrt-own", must(parse_extra(Secret(
                      "limit = 2\n[runners.cache]\nShared = true\n[kubernetes]\nimage = 'i'"))));
  inputs.authorities = "PEM";
  CHECK(must(render_config(pool, inputs, settle({}, pool, inputs, t0))).reveal() ==
        R"(check_interval = 3
concurrent = 1
listen_address = ":9090"
log_format = "json"
log_level = "info"
sentry_dsn = "https://s"

[[runners]]
environment = ["A=\"b\""]
executor = "kubernetes"
name = "ci"
limit = 2
tls-ca-file = "/etc/gitlab-runner/ca.crt"
token = "glrt-own"
url = "https://gitlab.com/"

[runners.kubernetes]
namespace = "web"
pod_termination_grace_period_seconds = 0
privileged = false
image = "i"

[runners.kubernetes.node_tolerations]
"a.b/c=true" = "NoSchedule"

[runners.kubernetes.volumes]

[[runners.kubernetes.volumes.empty_dir]]
name = "x"

[runners.cache]
Shared = true
)");
}

TEST_CASE("extra TOML may be copied in any of its usual forms, and cannot escape its entry") {
  for (const std::string text : {"[cache]\nType='s3'", "[runners.cache]\nType='s3'",
                                 "[[runners]]\r\n  [runners.cache]\r\n  Type='s3'\r\n"}) {
    CHECK(must(parse_extra(Secret(text))).reveal() == R"({"cache":{"Type":"s3"}})");
  }
  // gitlab-runner takes a key in any letter case.
  for (const std::string text :
       {"token='x'", "URL='x'", "concurrent=0", "[[runners]]\n[[runners]]", "kubernetes=1",
        "[kubernetes]\n'name\u017Fpace'='kube-system'", "'to\u212Aen'='x'",
        "[runners.kubernetes]\nnamespace='kube-system'", "[Kubernetes]\nNamespace='kube-system'"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_extra(Secret(text)));
  }
}

TEST_CASE("a runner is mended before it is replaced") {
  const Pool pool = pool_of(managed);
  const Records records = with_runner(pool);
  const auto call = [&](const std::string& spec, Attempts attempts = {}) {
    const Pool now = pool_of(spec);
    return change_for(now, now.entries.at(0), records, attempts);
  };
  const auto with = [](const std::string& from, const std::string& to) {
    return std::string(managed).replace(managed.find(from), from.size(), to);
  };
  CHECK(change_for(pool, pool.entries.at(0), {}, {}) == Call::create);
  CHECK_FALSE(call(managed, {.refusals = 1}));
  CHECK_FALSE(call(managed + R"(,"gitlab_instance_url":"https://GitLab.com:443")"));
  CHECK(call(managed, {.refusals = 2}) == Call::recover);
  CHECK(call(managed, {.refusals = 2, .must_replace = true}) == Call::create);
  CHECK(call(with("gpu", "arm")) == Call::update);
  CHECK(call(with("gpu", "arm"), {.must_replace = true}) == Call::create);
  CHECK(call(with(":1", ":2")) == Call::create);
  CHECK(call(managed + R"(,"gitlab_instance_url":"https://other.test")") == Call::create);

  const Registration runner{.issued = t0, .expires = t0 + 4h};
  CHECK(check_for(runner, t0 + 3h - 1s) == Call::verify);
  CHECK(check_for(runner, t0 + 3h) == Call::rotate);
}

TEST_CASE(
    "an entry that takes a token of its own retires its runner, unless the token is that "
    "runner's") {
  const Records before = with_runner(pool_of(managed));
  const Pool own = pool_of(R"("authentication":{"token":{"value":"t"}})");
  CHECK(settle(before, own, inputs_with("glrt-new"), t0).retired.size() == 1);
  CHECK(settle(before, own, inputs_with("glrt-old"), t0) ==
        Records{.own_tokens = {{ci, Secret("glrt-old")}}});
  CHECK(settle(before, own, {.entries = {{ci, {}}}}, t0) == before);
  CHECK_FALSE(settle({}, own, inputs_with("glrt-new", std::nullopt), t0).serves(ci));
}

TEST_CASE("a runner that another process stored for the same entry is retired, and not lost") {
  const Records stored = with_runner(pool_of(managed));
  Records ours = stored;
  CHECK(retire_strays(ours, stored, t0) == ours);
  ours.runners.at(ci).id = gitlab::RunnerId(8);
  const Records merged = retire_strays(ours, stored, t0);
  CHECK(merged.retired == std::vector<Retired>{{ci, stored.runners.at(ci), t0}});
  CHECK(retire_strays(merged, stored, t0) == merged);
}

TEST_CASE("version 1 of a pool's records opens whole") {
  const std::string stored =
      R"({"extras":{"ci":{"limit":2}},"intents":{"new":"2026-01-01T00:00:00Z"},"retired":[{"entry":"old","hash":"h","id":6,"issued":"2026-01-01T00:00:00Z","since":"2026-01-01T00:00:00Z","token":"glrt-6","url":"https://a/"}],)"
      R"("runners":{"runner 1":{"expires":"2026-01-01T01:00:00Z","hash":"h","id":7,"issued":"2026-01-01T00:00:00Z","options":{"runner_type":"instance_type"},"url":"https://a/"}},"v":1})";
  const k8s::SecretData data{{"runner-autoscaler.json", Secret(stored)},
                             {"config.toml", Secret("c")},
                             {"authentication-token-runner_1-zzd4bc67", Secret("glrt-7")}};
  const Records records = must(decode_records(pool_of(managed), data, t0 + 1h));
  CHECK(records.runners.at(EntryName("runner 1")).token.reveal() == "glrt-7");
  CHECK(encode_records(records, Secret("c")) == data);
  CHECK_THAT(error_of(decode_records(pool_of(managed),
                                     {{"runner-autoscaler.json", Secret(R"({"v":2})")}}, t0)),
             has("newer version"));
}

TEST_CASE("the id that the operator leaves beside a user's own token is not taken for ours") {
  Pool pool = pool_of(R"("authentication":{"token":{"value":"t"}})",
                      R"("runner_id":7,"observed_generation":2)");
  pool.generation = GENERATE(2, 3);
  const Records records =
      must(decode_records(pool, {{"authentication-token-ci", Secret("glrt-a")}}, t0));
  CHECK(records.runners.empty() == (pool.generation == 2));
  CHECK(records.serves(ci));
}

TEST_CASE("a job's pod is known by the names that gitlab-runner gives it") {
  CHECK(label_for(EntryName(" größe 1!")) == "gr__e_1");
  CHECK(mark_of(Secret("glrt-t1_Ab_cD-efghij")) == TokenMark("abcde"));
  CHECK(mark_in(k8s::ObjectName("runner-abcd-efg-project-12-concurrent-0-x7k2p")) ==
        TokenMark("abcde"));
  CHECK(mark_in(k8s::ObjectName("web-1")).empty());
}

TEST_CASE("a job's tags must all be its runner's, in the same letter case") {
  using Verdict = scaling::TagSearch::Verdict;
  const auto verdict = [](const std::string& spec, const std::vector<std::string>& tags) {
    const Pool pool = pool_of(spec);
    return match(pool, pool.entries.at(0), tags).verdict;
  };
  const auto with = [](const std::string& option) {
    return std::string(managed).insert(managed.size() - 2, ',' + option);
  };
  CHECK(verdict(managed, {"gpu", "linux"}) == Verdict::eligible);
  CHECK(verdict(managed, {}) == Verdict::eligible);
  CHECK(verdict(managed, {"GPU"}) == Verdict::refused);
  CHECK(verdict(with(R"("run_untagged":false)"), {}) == Verdict::refused);
  CHECK(verdict(with(R"("paused":true)"), {"gpu"}) == Verdict::refused);
  CHECK(verdict(R"("authentication":{"token":{"value":"t"}})", {"gpu"}) == Verdict::unknown);
}

}  // namespace
}  // namespace autoscaler::test

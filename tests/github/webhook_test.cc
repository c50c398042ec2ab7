#include <array>

#include "github/webhooks/signature.h"
#include "github/webhooks/workflow_job.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/deliveries.h"

namespace autoscaler::test {
namespace {

Result<github::JobEvent> parse(const std::string& text) {
  return github::parse_workflow_job(must(json::Document::parse(text)).root());
}

std::string edited(const std::string& from, const std::string& to) {
  std::string payload = JobPayload().json();
  return payload.replace(payload.find(from), from.size(), to);
}

TEST_CASE("signatures match GitHub's published example") {
  const std::string sha256 =
      "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  const std::string sha1 = "sha1=01dc10d0c83e72ed246219cdd91669667fe2ca59";
  const std::vector secrets{Secret("the old one"), Secret("It's a Secret to Everybody")};
  const auto verify = [&](http::Headers headers, std::string body = "Hello, World!") {
    return github::verify_signature({.headers = std::move(headers), .body = std::move(body)},
                                    secrets);
  };
  CHECK(verify({{"x-hub-signature-256", sha256}}));
  CHECK(verify({{"X-Hub-Signature", sha1}}));
  CHECK_THAT(error_of(verify({})), has("no X-Hub-Signature-256"));
  CHECK_THAT(error_of(verify({{"X-Hub-Signature-256", sha256}}, "Hello, World?")),
             has("does not match"));
  for (const std::string& bad :
       {std::string(), sha256.substr(0, 20), sha256 + '0', sha1, sha256.substr(7)}) {
    CAPTURE(bad);
    CHECK_FALSE(verify({{"X-Hub-Signature", sha1}, {"X-Hub-Signature-256", bad}}));
  }
}

TEST_CASE("a signature owes nothing to the secret that was used before") {
  const std::string earlier = github::sign("", Secret("earlier"));
  CHECK(github::sign("", Secret()) ==
        "sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad");
  CHECK(github::sign("", Secret("earlier")) == earlier);
}

TEST_CASE("a workflow_job payload is read") {
  const auto event = must(parse(JobPayload{
      .id = 100520616165, .labels = {"A", "b"}, .is_private = false, .enterprise = "corp"}
                                    .json()));
  CHECK(event.action == github::JobAction::queued);
  CHECK(event.job.display_name() == "acme/app#100520616165");
  CHECK(event.job.labels == labels_of({"a", "B"}));
  CHECK(event.job.organization == github::Owner("acme"));
  CHECK(event.job.enterprise == github::EnterpriseSlug("corp"));
  CHECK(event.job.is_public);

  CHECK_FALSE(must(parse(edited("Organization", "User"))).job.organization);
  CHECK(must(parse(edited("queued", "rerouted"))).action == github::JobAction::other);
  CHECK(must(parse(edited("full_name", "other"))).job.display_name() == "acme/app#1");
}

TEST_CASE("a missing or mistyped field is named") {
  const std::vector<std::array<std::string, 3>> cases{
      {R"("action")", R"("x")", "action is missing"},
      {R"("queued")", "1", "action must be a string"},
      {R"("workflow_job")", R"("x")", "workflow_job is missing"},
      {R"("id":1)", R"("id":"1")", "workflow_job.id must be"},
      {R"("id":1)", R"("id":1.5)", "workflow_job.id must be"},
      {R"("id":1)", R"("id":-1)", "workflow_job.id must be"},
      {R"("id":1)", R"("id":9223372036854775808)", "workflow_job.id must be"},
      {R"(["ci"])", "null", "workflow_job.labels is missing"},
      {R"(["ci"])", R"("ci")", "workflow_job.labels must be"},
      {R"(["ci"])", "[1]", "workflow_job.labels must be"},
      {R"("repository")", R"("x")", "repository is missing"},
      {"acme/app", "acme/../app", "repository.full_name must be"},
      {"acme/app", R"(acme/\udc00)", "repository.full_name must be"},
      {R"("private":true)", R"("private":"yes")", "repository.private must be"},
      {R"("login")", R"("x")", "repository.owner.login is missing"},
      {R"("action")", R"("enterprise":{},"action")", "enterprise.slug is missing"},
  };
  for (const auto& [from, to, message] : cases) {
    CHECK_THAT(error_of(parse(edited(from, to))), has(message));
  }
}

}  // namespace
}  // namespace autoscaler::test

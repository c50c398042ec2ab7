#include "scaling/rules/tenancy.h"

#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using scaling::ScopeGrant;

// Each is written as a grant.
bool allows(const std::vector<std::string>& grants, const std::string& pool) {
  std::vector<ScopeGrant> parsed;
  parsed.reserve(grants.size());
  for (const std::string& grant : grants) {
    parsed.push_back(must(ScopeGrant::parse(grant)));
  }
  const ScopeGrant asked = must(ScopeGrant::parse(pool));
  return scaling::Tenancy(parsed).refusal(asked.ns, asked.scope.value(), asked.group).empty();
}

TEST_CASE("once there is a grant, a namespace serves only what it was granted") {
  CHECK(scaling::Tenancy().refusal(k8s::Namespace("web"), github::Owner("acme"), {}).empty());
  CHECK_FALSE(allows({}, "web=acme"));
  CHECK(allows({"web=globex", "web = Acme"}, "web=acme"));
  CHECK(allows({"web=acme"}, "web=ACME/site"));
  CHECK(allows({"web=acme/site"}, "web=acme/Site"));
  CHECK(allows({"web=enterprises/corp"}, "web=enterprises/Corp"));
  CHECK_FALSE(allows({"web=acme"}, "other=acme"));
  CHECK_FALSE(allows({"web=acme"}, "web=acme-labs/site"));
  CHECK_FALSE(allows({"web=acme"}, "web=enterprises/acme"));
  CHECK_FALSE(allows({"web=acme/site"}, "web=acme"));
  CHECK_FALSE(allows({"web=acme/site"}, "web=acme/app"));
  CHECK_FALSE(allows({"web=enterprises/corp"}, "web=corp"));
}

TEST_CASE("a star stands for any namespace, or any scope") {
  CHECK(allows({"*=*"}, "web=enterprises/corp"));
  CHECK(allows({"*=acme"}, "web=acme/site"));
  CHECK(allows({"web=*"}, "web=globex:payments"));
  CHECK_FALSE(allows({"*=acme"}, "web=globex"));
  CHECK_FALSE(allows({"web=*"}, "other=acme"));
}

TEST_CASE("a grant with a group is for that group alone") {
  CHECK(allows({"web=acme"}, "web=acme:payments"));
  CHECK(allows({"web=acme : Web: EU"}, "web=acme:web: eu"));
  CHECK(allows({"web=acme:default"}, "web=acme"));
  CHECK(allows({"web=*:web"}, "web=enterprises/corp:web"));
  CHECK_FALSE(allows({"web=acme:web"}, "web=acme:payments"));
  CHECK_FALSE(allows({"web=acme:web"}, "web=acme"));
  // A repository's own runners would come before every group's.
  CHECK_FALSE(allows({"web=acme:web"}, "web=acme/payments"));
  CHECK_FALSE(allows({"web=*:web"}, "web=acme/payments"));
}

TEST_CASE("a grant that cannot be read is an error") {
  CHECK_THAT(error_of(ScopeGrant::parse("web=acme:")), has("names no runner group"));
  CHECK_THAT(error_of(ScopeGrant::parse("web=acme:*")), has("names no runner group"));
  CHECK_THAT(error_of(ScopeGrant::parse("web=acme/site:web")), has("a repository has none"));
  for (const char* text : {"web", "web=", "=acme", "Web=acme", "web=acme/", "web=/site",
                           "web=a/b/c", "web=acme/*", "w*=acme", "*", "web=acme=x"}) {
    CHECK_THAT(error_of(ScopeGrant::parse(text)), has("NAMESPACE=OWNER/REPO"));
  }
}

TEST_CASE("a scope that would reach GitHub as another path is invalid") {
  CHECK(scaling::scope_named("acme/.github", "", ""));
  for (const char* repository : {"acme/..", "../app", "acme/a?b", "acme/."}) {
    CHECK_THAT(error_of(scaling::scope_named(repository, "", "")), has("not OWNER/NAME"));
  }
  CHECK_THAT(error_of(scaling::scope_named("", "..", "")),
             has("an organization that is not a name"));
  CHECK_THAT(error_of(scaling::scope_named("", "", "..")), has("an enterprise that is not a name"));
}

}  // namespace
}  // namespace autoscaler::test

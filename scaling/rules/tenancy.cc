#include "scaling/rules/tenancy.h"

#include <algorithm>
#include <array>

namespace autoscaler::scaling {
namespace {

// GitHub reserves this name, so it is no repository's owner.
constexpr std::string_view enterprises = "enterprises";

}  // namespace

std::string format_scope(const github::Scope& scope) {
  if (const auto* repository = std::get_if<github::Repository>(&scope)) {
    return repository->full_name();
  }
  if (const auto* organization = std::get_if<github::Owner>(&scope)) {
    return organization->str();
  }
  return fmt::format("{}/{}", enterprises, std::get<github::EnterpriseSlug>(scope).str());
}

Result<github::Scope> scope_named(const std::string& repository, const std::string& organization,
                                  const std::string& enterprise) {
  const std::array named{!repository.empty(), !organization.empty(), !enterprise.empty()};
  if (std::ranges::count(named, true) != 1) {
    return Error{"must name exactly one of repository, organization and enterprise"};
  }
  // These go into the paths of calls to GitHub, where ".." would lead elsewhere.
  if (repository.empty() && !github::is_valid_name(organization + enterprise)) {
    return failure("has {} that is not a name of letters, digits, '-', '_' and '.'",
                   organization.empty() ? "an enterprise" : "an organization");
  }
  if (!organization.empty()) {
    return github::Scope(github::Owner(organization));
  }
  if (!enterprise.empty()) {
    return github::Scope(github::EnterpriseSlug(enterprise));
  }
  const auto parts = split(repository, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, github::is_valid_name)) {
    return Error{"has a repository that is not OWNER/NAME"};
  }
  return github::Scope(
      github::Repository{github::Owner(parts[0]), github::RepositoryName(parts[1])});
}

Result<ScopeGrant> ScopeGrant::parse(std::string_view text) {
  const auto equals = text.find('=');
  const k8s::Namespace ns(std::string(trim(text.substr(0, equals))));
  const std::string_view scope =
      equals != std::string_view::npos ? trim(text.substr(equals + 1)) : "";
  const auto slash = scope.find('/');
  const std::string owner(scope.substr(0, slash));
  const std::string name(scope.substr(slash + 1));  // All of it, if there is no slash.
  if (!k8s::is_valid_namespace(ns.str()) || !github::is_valid_name(owner) ||
      !github::is_valid_name(name)) {
    return failure(
        "\"{}\" must be NAMESPACE=ORG, NAMESPACE=OWNER/REPO or NAMESPACE=enterprises/SLUG",
        printable(text, 100));
  }
  if (slash == std::string_view::npos) {
    return ScopeGrant{ns, github::Owner(owner)};
  }
  if (equal_caseless(owner, enterprises)) {
    return ScopeGrant{ns, github::EnterpriseSlug(name)};
  }
  return ScopeGrant{ns, github::Repository{github::Owner(owner), github::RepositoryName(name)}};
}

std::string tenancy_refusal(std::span<const ScopeGrant> grants, const k8s::Namespace& ns,
                            const github::Scope& scope) {
  const auto* repository = std::get_if<github::Repository>(&scope);
  const auto covers = [&](const ScopeGrant& grant) {
    return grant.ns == ns &&
           (grant.scope == scope ||
            (repository != nullptr && grant.scope == github::Scope(repository->owner)));
  };
  if (grants.empty() || std::ranges::any_of(grants, covers)) {
    return "";
  }
  return fmt::format("--allow-scope does not let the namespace {} serve {}", ns.str(),
                     printable(format_scope(scope), 200));
}

}  // namespace autoscaler::scaling

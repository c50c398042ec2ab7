#include "scaling/rules/tenancy.h"

#include <algorithm>
#include <array>

namespace autoscaler::scaling {
namespace {

// GitHub reserves this name, so it is no repository's owner.
constexpr std::string_view enterprises = "enterprises";
constexpr std::string_view any = "*";

std::optional<github::Scope> parse_scope(std::string_view text) {
  const auto slash = text.find('/');
  const std::string owner(text.substr(0, slash));
  const std::string name(text.substr(slash + 1));  // All of it, if there is no slash.
  if (!github::is_valid_name(owner) || !github::is_valid_name(name)) {
    return std::nullopt;
  }
  if (slash == std::string_view::npos) {
    return github::Owner(owner);
  }
  if (equal_caseless(owner, enterprises)) {
    return github::EnterpriseSlug(name);
  }
  return github::Repository{github::Owner(owner), github::RepositoryName(name)};
}

// Whatever the group.
bool reaches(const ScopeGrant& grant, const k8s::Namespace& ns, const github::Scope& scope) {
  const auto* repository = std::get_if<github::Repository>(&scope);
  return (grant.ns.empty() || grant.ns == ns) && (repository == nullptr || grant.group.empty()) &&
         (!grant.scope || grant.scope == scope ||
          (repository != nullptr && grant.scope == github::Scope(repository->owner)));
}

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
  const std::string ns(trim(text.substr(0, equals)));
  const std::string_view rest = equals != std::string_view::npos ? text.substr(equals + 1) : "";
  const auto colon = rest.find(':');
  const std::string_view scope = trim(rest.substr(0, colon));
  const bool has_group = colon != std::string_view::npos;
  const ScopeGrant grant{
      k8s::Namespace(ns == any ? "" : ns), parse_scope(scope),
      github::GroupName(std::string(has_group ? trim(rest.substr(colon + 1)) : ""))};
  if ((ns != any && !k8s::is_valid_namespace(ns)) || (scope != any && !grant.scope)) {
    return failure(
        "\"{}\" must be NAMESPACE=ORG, NAMESPACE=OWNER/REPO or NAMESPACE=enterprises/SLUG; * may "
        "stand for either side",
        printable(text, 100));
  }
  if (has_group && (grant.group.empty() || grant.group.str() == any)) {
    return failure("\"{}\" names no runner group; leave out the colon to allow any",
                   printable(text, 100));
  }
  if (has_group && grant.scope && std::holds_alternative<github::Repository>(*grant.scope)) {
    return failure("\"{}\" names a runner group, but a repository has none", printable(text, 100));
  }
  return grant;
}

std::string ScopeGrant::str() const {
  return fmt::format("{}={}{}{}", ns.empty() ? any : ns.str(), scope ? format_scope(*scope) : any,
                     group.empty() ? "" : ":", group.str());
}

ScopeGrant grant_for(const k8s::Namespace& ns, const github::Scope& scope,
                     const github::GroupName& group) {
  if (std::holds_alternative<github::Repository>(scope)) {
    return {ns, scope};
  }
  return {ns, scope, group.empty() ? github::GroupName("Default") : group};
}

bool Tenancy::allows_some_group(const k8s::Namespace& ns, const github::Scope& scope) const {
  return !grants_ || std::ranges::any_of(*grants_, [&](const ScopeGrant& grant) {
    return reaches(grant, ns, scope);
  });
}

bool Tenancy::allows_any_group(const k8s::Namespace& ns, const github::Scope& scope) const {
  return !grants_ || std::ranges::any_of(*grants_, [&](const ScopeGrant& grant) {
    return grant.group.empty() && reaches(grant, ns, scope);
  });
}

std::string Tenancy::refusal(const k8s::Namespace& ns, const github::Scope& scope,
                             const github::GroupName& group) const {
  if (!grants_) {
    return "";
  }
  const github::GroupName asked = grant_for(ns, scope, group).group;
  bool has_other_group = false;
  for (const ScopeGrant& grant : *grants_) {
    if (reaches(grant, ns, scope)) {
      if (grant.group.empty() || grant.group == asked) {
        return "";
      }
      has_other_group = true;
    }
  }
  return fmt::format("--allow-scope does not let the namespace {} serve {}{}", ns.str(),
                     printable(format_scope(scope), 200),
                     has_other_group
                         ? fmt::format(" in the runner group \"{}\"", printable(asked.str(), 100))
                         : "");
}

}  // namespace autoscaler::scaling

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "github/types.h"
#include "k8s/object.h"

// Which namespaces may have pools for which scopes.
namespace autoscaler::scaling {

struct ScopeGrant {
  // From "NAMESPACE=SCOPE", where SCOPE is ORG, OWNER/REPO or enterprises/SLUG.
  static Result<ScopeGrant> parse(std::string_view text);

  k8s::Namespace ns;
  github::Scope scope;  // An organization includes its repositories.
};

// Why `ns` may not serve `scope`, or "". With no grants at all, any namespace may serve any.
std::string tenancy_refusal(std::span<const ScopeGrant> grants, const k8s::Namespace& ns,
                            const github::Scope& scope);

// From a runner's three fields. The error completes "it ...".
Result<github::Scope> scope_named(const std::string& repository, const std::string& organization,
                                  const std::string& enterprise);

// As --allow-scope takes it.
std::string format_scope(const github::Scope& scope);

}  // namespace autoscaler::scaling

#pragma once

// Which namespaces may have pools for which scopes.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"
#include "github/types.h"
#include "k8s/object.h"

namespace autoscaler::scaling {

// The runners that a namespace may have, or that it asks for.
struct ScopeGrant {
  // From "NAMESPACE=SCOPE" or "NAMESPACE=SCOPE:GROUP", where SCOPE is ORG, OWNER/REPO or
  // enterprises/SLUG. Either may be "*".
  static Result<ScopeGrant> parse(std::string_view text);
  std::string str() const;

  k8s::Namespace ns;                   // Empty for any.
  std::optional<github::Scope> scope;  // Absent for any. An organization includes its repositories.
  // If set, it is for that group's runners alone, and so for no repository's.
  github::GroupName group;
};

// Until it is given grants, any namespace may serve any scope. An empty `group` is the default one.
class Tenancy {
 public:
  Tenancy() = default;
  explicit Tenancy(std::vector<ScopeGrant> grants) : grants_(std::move(grants)) {}

  bool is_enforced() const { return grants_.has_value(); }
  // Why `ns` may not have such runners, or "".
  std::string refusal(const k8s::Namespace& ns, const github::Scope& scope,
                      const github::GroupName& group) const;
  // Whether it may have them in some group, and in whichever it likes.
  bool allows_some_group(const k8s::Namespace& ns, const github::Scope& scope) const;
  bool allows_any_group(const k8s::Namespace& ns, const github::Scope& scope) const;

 private:
  std::optional<std::vector<ScopeGrant>> grants_;
};

// The narrowest that allows such runners.
ScopeGrant grant_for(const k8s::Namespace& ns, const github::Scope& scope,
                     const github::GroupName& group);

// From a runner's three fields. The error completes "it ...".
Result<github::Scope> scope_named(const std::string& repository, const std::string& organization,
                                  const std::string& enterprise);

// As --allow-scope takes it.
std::string format_scope(const github::Scope& scope);

}  // namespace autoscaler::scaling

#include "github/auth/app_jwt.h"

#include <jwt/jwt.hpp>
#include <openssl/err.h>

namespace autoscaler::github {

Result<Secret> make_app_jwt(const AppCredentials& app, Timestamp now) {
  jwt::jwt_object token{jwt::params::algorithm("RS256"),
                        jwt::params::secret(app.private_key.reveal())};
  token.add_claim("iat", (now - 1min).time_since_epoch().count());
  token.add_claim("exp", (now + app_jwt_lifetime).time_since_epoch().count());
  if (const auto number = parse_integer(app.id.str())) {
    token.add_claim("iss", *number);
  } else {
    token.add_claim("iss", app.id.str());
  }

  std::error_code error;
  std::string signed_token = token.signature(error);
  if (error) {
    ERR_clear_error();
    return failure("cannot sign with the App's private key: {}", error.message());
  }
  return Secret(std::move(signed_token));
}

}  // namespace autoscaler::github

#include "github/auth/app_auth.h"

#include <algorithm>

#include "common/formats/json.h"
#include "common/log.h"
#include "github/auth/app_jwt.h"

namespace autoscaler::github {
namespace {

// A token this close to expiry is renewed in the background while it goes on being used.
constexpr Duration renew_margin = 10min;
// A token this close to expiry might not survive the call.
constexpr Duration expiry_margin = 30s;
// GitHub may refuse a token this new, until the token has spread through its servers.
constexpr Duration token_warm_up = 5s;
// How long a lookup's answer stands, even when calls fail with it.
constexpr Duration lookup_interval = 30s;

}  // namespace

AppAuth::AppAuth(Loop& loop, Rest& rest, AppCredentials app)
    : loop_(loop), rest_(rest), app_(std::move(app)) {}

bool AppAuth::idle() const {
  return std::ranges::none_of(installations_,
                              [](const auto& item) { return item.second.minting.in_flight(); }) &&
         std::ranges::none_of(owners_,
                              [](const auto& item) { return item.second.lookup.in_flight(); });
}

Task<ApiResult<Reply>> AppAuth::call_as_installation(Owner owner, Call call) {
  const auto& known = owners_[owner].answer;
  const std::optional<InstallationId> first = known && *known ? **known : app_.installation;
  std::optional<ApiError> refusal;
  if (first) {
    auto reply = co_await call_with(*first, call);
    if (reply || !reply.error().out_of_reach()) {
      co_return reply;
    }
    refusal = reply.error();
  }
  // The owner may have an installation of its own, or have installed the App anew.
  const auto found = co_await installation_of(owner);
  if (!found) {
    co_return refusal&& found.error().status != 404 ? *refusal : found.error();
  }
  if (refusal && *found == first) {
    co_return *refusal;
  }
  co_return co_await call_with(*found, call);
}

Task<ApiResult<Reply>> AppAuth::call_with(InstallationId id, Call call) {
  Installation& installation = installations_[id];
  if (!installation.allowance) {
    installation.allowance = std::make_shared<Allowance>(loop_);
  }
  Backoff pause(200ms, 2s);
  bool replaced = false;
  while (true) {
    const auto token = co_await token_for(id);
    if (!token) {
      co_return token.error();
    }
    auto reply = co_await rest_.send(call, {token->authorization, installation.allowance});
    if (reply || reply.error().status != 401) {
      co_return reply;
    }
    if (loop_.now() - token->issued < token_warm_up) {
      co_await loop_.sleep(pause.next());
    } else if (std::exchange(replaced, true)) {
      co_return reply;
    } else if (installation.token && installation.token->issued == token->issued) {
      installation.token.reset();
    }
  }
}

Task<ApiResult<AppAuth::Token>> AppAuth::token_for(InstallationId id) {
  Installation& installation = installations_[id];
  const std::optional<Token> held = installation.token;
  if (held && loop_.now() < held->expires - renew_margin) {
    co_return *held;
  }
  const auto renewed = installation.minting.join(loop_, [&] { return mint(id); });
  if (held && loop_.now() < held->expires - expiry_margin) {
    co_return *held;
  }
  co_return co_await renewed.get();
}

Task<ApiResult<AppAuth::Token>> AppAuth::mint(InstallationId id) {
  const auto reply = co_await call_as_app(
      {.method = "POST",
       .url = rest_.url(fmt::format("app/installations/{}/access_tokens", id.value()))});
  if (!reply) {
    co_return reply.error();
  }
  const auto document = json::Document::parse(reply->body);
  const json::Value fields = document ? document->root() : json::Value();
  const Secret secret(fields["token"].text());
  const auto expires = parse_timestamp(fields["expires_at"].text());
  if (!http::is_valid_token(secret.reveal()) || !expires) {
    co_return ApiError{.message =
                           "GitHub's reply to a token request lacks the token or its expiry"};
  }
  const Duration lifetime = *expires - (loop_.wall_now() + github_clock_lead_);
  const Token token{.authorization = http::bearer_authorization(secret),
                    .issued = loop_.now(),
                    .expires = loop_.now() + std::clamp<Duration>(lifetime, 0s, 1h)};
  installations_[id].token = token;
  log::debug("installation token issued", {{"installation", std::to_string(id.value())},
                                           {"expires", format_timestamp(*expires)}});
  co_return token;
}

Task<ApiResult<InstallationId>> AppAuth::installation_of(Owner owner) {
  Coverage& coverage = owners_[owner];
  if (coverage.answer && loop_.now() - coverage.answered < lookup_interval) {
    co_return *coverage.answer;
  }
  co_return co_await coverage.lookup.join(loop_, [&] { return look_up(owner); }).get();
}

Task<ApiResult<InstallationId>> AppAuth::look_up(Owner owner) {
  const std::string name = percent_encode(owner.str());
  auto reply = co_await call_as_app({.url = rest_.url(fmt::format("orgs/{}/installation", name))});
  if (!reply && reply.error().status == 404) {
    reply = co_await call_as_app({.url = rest_.url(fmt::format("users/{}/installation", name))});
  }
  if (!reply && reply.error().status != 404) {
    co_return reply.error();
  }
  ApiResult<InstallationId> answer =
      ApiError{.status = 404, .message = fmt::format("the App is not installed on {}", name)};
  if (reply) {
    const auto document = json::Document::parse(reply->body);
    const auto id = document ? document->root()["id"].integer() : std::nullopt;
    if (!id) {
      co_return ApiError{.message = "GitHub's reply to an installation lookup has no id"};
    }
    answer = InstallationId(*id);
  }
  Coverage& coverage = owners_[owner];
  coverage.answer = answer;
  coverage.answered = loop_.now();
  co_return answer;
}

Task<ApiResult<Reply>> AppAuth::call_as_app(Call call) {
  for (bool corrected = false;; corrected = true) {
    const Duration lead_used = github_clock_lead_;
    const auto authorization = jwt();
    if (!authorization) {
      co_return ApiError{.message = authorization.error().message};
    }
    auto reply = co_await rest_.send(call, {*authorization, app_allowance_});
    if (reply || reply.error().status != 401 || corrected) {
      co_return reply;
    }
    // GitHub judges a JWT by its own clock, and its refusal shows that clock.
    const auto github_time = reply.error().server_time;
    const Duration lead = github_time ? *github_time - loop_.wall_now() : lead_used;
    if (std::chrono::abs(lead - lead_used) < 30s) {
      co_return reply;
    }
    log::warn("this machine's clock differs from GitHub's; signing by GitHub's",
              {{"github_ahead_by_seconds", std::to_string(lead / 1s)}});
    github_clock_lead_ = lead;
    jwt_.reset();
  }
}

Result<Secret> AppAuth::jwt() {
  if (!jwt_ || loop_.now() >= jwt_->expires) {
    const auto token = make_app_jwt(app_, to_timestamp(loop_.wall_now() + github_clock_lead_));
    if (!token) {
      return token.error();
    }
    jwt_ = Token{.authorization = http::bearer_authorization(*token),
                 .issued = loop_.now(),
                 .expires = loop_.now() + app_jwt_lifetime / 2};
  }
  return jwt_->authorization;
}

}  // namespace autoscaler::github

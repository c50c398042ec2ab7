#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/async/loop.h"
#include "common/http/transport.h"
#include "tests/support/deliveries.h"

namespace autoscaler::test {

// A strict stand-in for GitHub's REST API. It verifies JWTs by its own clock, expires tokens, ties
// ETags to the token, pages, enforces a rate limit and counts calls. Use it as a Transport, or give
// handle() to a Listener.
class FakeGitHub final : public http::Transport {
 public:
  struct Group {
    std::string name;
    std::optional<std::set<std::string>> repositories;  // Absent for all.
    bool is_default = false;
    bool inherited = false;
    bool allows_public = false;
    bool restricted_to_workflows = false;
  };
  struct Organization {
    std::int64_t installation = 0;  // 0 when the App is not installed.
    std::vector<Group> groups;
  };
  struct Runner {
    std::string name;
    bool busy = false;
    std::int64_t id = 0;
    bool offline = false;
  };
  struct Run {
    std::string repository = "acme/app";
    std::string status = "queued";
    std::vector<JobPayload> jobs;
    std::optional<Timestamp> updated;  // Its jobs were created then, too.
  };
  struct JitRequest {
    std::string scope;
    std::string name;
    std::int64_t group = 0;  // Its place among its organization's, from 1.
    std::vector<std::string> labels;
    std::string work_folder;
  };
  struct JitConfig {
    std::int64_t id = 0;
    std::string config;
  };
  struct Calls {
    int all = 0;
    int lookups = 0;
    int tokens = 0;
    int listings = 0;  // Pages, 304s included.
    int not_modified = 0;
    int jobs = 0;
    int log_pages = 0;
    int runner_pages = 0;
    int run_pages = 0;
    std::vector<std::int64_t> runs_read;  // The run of each page of jobs.
    int most_at_once = 0;
    int registration_tokens = 0;
    std::vector<JitRequest> jit_configs;  // Refused ones included.
    int removals = 0;                     // Refused ones included.
    std::set<std::string> authorizations;
    std::vector<std::int64_t> replayed;  // The job of each delivery that was fetched.
    int unauthorized = 0;
  };

  static constexpr std::string_view app_id = "4242";
  static constexpr std::string_view client_id = "Iv23liExample";

  FakeGitHub(Loop& loop, std::string app_public_key);

  Task<http::Response> handle(http::Request request);
  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override;

  // Adds an attempt to the log that every hook in `hooks` shares, and returns its delivery id.
  // Giving one makes it a redelivery.
  std::string log_attempt(const JobPayload& payload, int status, Duration age = {},
                          const std::string& delivery = "");

  void revoke_tokens() { tokens_.clear(); }
  // Takes a registration token that was issued before this stand-in was made.
  void admit(const std::string& scope, const std::string& token);
  // Whether a runner may register in `scope` with that token now.
  bool admits(const std::string& scope, const std::string& token) const;
  static http::Response error(int status, std::string_view message, http::Headers headers = {});

  std::map<std::string, Organization> organizations;  // By lower-case name.
  std::set<std::string> accepted_authorizations;      // Tokens and passwords, as header values.
  std::set<std::string> permissions{"actions", "organization_hooks",
                                    "organization_self_hosted_runners"};  // As listed only.
  std::map<std::int64_t, JobPayload> jobs;  // As they are now; the action is the status.
  std::set<std::string> hooks{"app/hook", "orgs/acme/hooks/7", "repos/acme/app/hooks/9"};
  std::map<std::string, std::vector<Runner>> runners;  // By scope, such as "orgs/acme".
  std::map<std::int64_t, Run> runs;
  std::size_t max_page_size = 100;
  int rate_limit = 5000;  // Calls an hour, for each credential.
  Duration clock_lead{};
  std::optional<std::string> token_scopes;  // Makes the tokens classic ones.
  Duration token_warm_up{};                 // New tokens are refused for this long.
  Duration latency{};
  Duration registration_token_life = 1h;
  // If it returns a response, that is the answer.
  std::function<std::optional<http::Response>(const http::Request&)> fault;
  // Registers a runner just in time, or returns nothing if its name is taken. Until it is set, that
  // route is not found.
  std::function<std::optional<JitConfig>(const JitRequest&)> issue;
  // The same for the Actions service, which may keep a request waiting.
  std::function<Task<std::optional<http::Response>>(http::Request)> actions_service;
  Calls calls;

 private:
  struct Token {
    std::int64_t installation;
    WallTime issued;
  };
  struct Quota {
    Timestamp reset;
    int used = 0;
  };
  struct Attempt {
    JobPayload payload;
    int status;
    Timestamp at;
    std::string delivery;
    bool redelivery;
  };
  struct Target {
    std::string origin;
    std::string path;
    std::string query;
    std::vector<std::string> segments;  // Without the /api/v3 of an Enterprise Server.
  };

  WallTime now() const { return loop_.wall_now() + clock_lead; }
  http::Response respond(const http::Request& request);
  http::Response as_app(const http::Request& request, const Target& target);
  http::Response as_installation(const http::Request& request, const Target& target);
  http::Response list_groups(const Organization& organization, const Target& target) const;
  std::optional<http::Response> read_job_or_log(const Target& target);
  http::Response read_job(const std::string& repository, std::int64_t id);
  http::Response list_attempts(const Target& target);
  std::optional<http::Response> list_activity(const Target& target);
  http::Response change_runners(const http::Request& request, const Target& target);
  http::Response generate_jit_config(const std::string& scope, const std::string& body);
  // `items` are JSON.
  http::Response page_of(std::string_view field, const std::vector<std::string>& items,
                         const Target& target) const;
  http::Response metered(const http::Request& request, http::Response response);
  std::string check_jwt(const std::string& authorization) const;

  Loop& loop_;
  std::string app_public_key_;
  int in_flight_ = 0;
  std::map<std::string, Token> tokens_;
  std::map<std::string, Quota> quotas_;
  std::map<std::pair<std::string, std::string>, Timestamp> registration_tokens_;  // By scope too.
  std::vector<Attempt> attempts_;                                                 // Oldest first.
};

}  // namespace autoscaler::test

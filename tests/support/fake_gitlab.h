#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/async/loop.h"
#include "common/formats/json_text.h"
#include "common/http/message.h"

namespace autoscaler::test {

// A stand-in for GitLab's runner API, under the path /gitlab. Its replies are those of GitLab's
// REST documentation. Give handle() to a Listener.
class FakeGitLab {
 public:
  struct Runner {
    std::string token;
    json::Object options;
    std::optional<Timestamp> expires;
    std::set<std::string> managers;
  };

  // The first has the scope create_runner, and the second manage_runner too.
  static constexpr const char* creator = "glpat-SECRETcreator";
  static constexpr const char* maintainer = "glpat-SECRETmaintainer";

  explicit FakeGitLab(Loop& loop) : loop_(loop) {}

  Task<http::Response> handle(http::Request request);
  // Returns its id.
  std::int64_t add(json::Object options);
  // How many of the calls were like "POST user/runners".
  std::ptrdiff_t count(const std::string& call) const { return std::ranges::count(calls, call); }

  std::map<std::int64_t, Runner> runners;
  std::vector<std::string> calls;
  std::optional<std::chrono::seconds> token_life;
  std::optional<http::Response> outage;  // If set, it is the answer to everything.
  bool holds_creations = false;          // The runner is then made, and the reply waits.

 private:
  http::Response respond(const std::string& call, const std::string& access, json::Value body);
  http::Response by_token(const std::string& call, json::Value body);
  http::Response by_id(const std::string& call, json::Value body);
  http::Response create(json::Value body);
  void issue_token(Runner& runner);

  Loop& loop_;
  std::int64_t last_id_ = 100;
  int last_token_ = 0;
};

}  // namespace autoscaler::test

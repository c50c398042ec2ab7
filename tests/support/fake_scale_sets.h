#pragma once

#include <deque>

#include "common/formats/json_text.h"
#include "tests/support/fake_actions.h"

namespace autoscaler::test {

// A stand-in for GitHub's Actions service, after actions/scaleset 0.4.0: scale sets, their sessions
// and queues, and their runners. It answers through `github`, and assigns the jobs of `actions`.
// Make it with TestLoop::make().
class FakeScaleSets {
 public:
  struct Set {
    std::int64_t id = 0;
    std::string scope;  // Such as "orgs/acme".
    std::string name;
    std::int64_t group = 1;
    std::vector<std::string> labels;

    std::string session;  // "" for none.
    std::string token;
    MonoTime last_poll;
    std::string capacity;  // As its last poll said.

    std::set<std::int64_t> jobs;  // Those that are assigned to it, and have not ended.
    std::deque<json::Text> events;
    std::int64_t last_message = 0;
    std::string unacknowledged;
    std::string repeat;  // One that was acknowledged, and comes again.
    std::optional<Latch> news;
  };

  FakeScaleSets(Loop& loop, FakeGitHub& github, FakeActions& actions);

  // Null if there is none.
  Set* find(const std::string& name);
  Set& add(Set set);
  void drop(const std::string& name);
  void open_session(Set& set);
  void forget_session(Set& set) const;
  void expire_token(Set& set);
  std::optional<FakeActions::Issued> issue(const Set& set, const std::string& name);

  std::map<std::int64_t, Set> sets;
  Duration poll_length = 50s;
  Duration session_patience = 2min;  // GitHub does not say how long an abandoned one lasts.
  bool needs_acquiring = false;      // As on an Enterprise Server.
  bool repeats_messages = false;
  bool loses_events = false;  // With the session that they were for.
  bool messages_count_no_jobs = false;
  bool absent_runners_give_404 = false;

  int sessions_opened = 0;
  int sets_removed = 0;
  int polls = 0;
  std::function<void()> on_message = [] {};

 private:
  struct Call {
    std::string method;
    std::vector<std::string> path;
    std::string query;
    std::string authorization;
    json::Document body;
  };
  struct Tenant {
    std::string scope;
    std::string origin;
  };

  Task<std::optional<http::Response>> handle(http::Request request);
  http::Response sign_in(const Call& call);
  http::Response as_administrator(const Call& call);
  http::Response on_sets(const Call& call, const Tenant& tenant);
  http::Response on_set(const Call& call, const Tenant& tenant, Set& set);
  http::Response on_session(const Call& call, const Tenant& tenant, Set& set);
  http::Response on_runners(const Call& call, const Tenant& tenant);
  Task<http::Response> on_queue(Call call, std::string capacity);
  std::string next_message(Set& set);

  static void wake(Set& set);
  void on_job(const JobPayload& job);
  void offer_jobs();
  void assign(Set& set, std::int64_t job);
  void tell(Set& set, const char* type, std::int64_t job);
  json::Object statistics_of(const Set& set) const;
  json::Object describe(const Set& set) const;

  Loop& loop_;
  FakeGitHub& github_;
  FakeActions& actions_;
  std::map<std::string, Tenant> tenants_;  // By their administrator's token.
  std::set<std::int64_t> unoffered_;
  std::map<std::int64_t, std::int64_t> set_of_job_;  // From when it is offered.
  std::map<std::int64_t, std::int64_t> set_of_runner_;
  std::int64_t last_id_ = 0;
};

}  // namespace autoscaler::test

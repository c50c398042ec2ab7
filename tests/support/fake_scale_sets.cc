#include "tests/support/fake_scale_sets.h"

#include "common/formats/base64.h"
#include "common/http/url.h"

namespace autoscaler::test {
namespace {

using json::Array;
using json::Object;
using Path = std::vector<std::string>;

constexpr std::size_t max_events_in_message = 50;

// The real service begins its replies with a byte-order mark.
http::Response reply(const Object& body, int status = 200) {
  return {.status = status, .body = "\xEF\xBB\xBF" + json::Text(body).str()};
}

http::Response list(const Array& items) {
  return reply({{"count", std::ssize(items)}, {"value", items}});
}

http::Response refuse(int status, const std::string& type, const std::string& message) {
  return reply({{"typeName", "GitHub.Actions.Runtime.WebApi." + type + ", GitHub.Actions.Runtime"},
                {"message", message}},
               status);
}

http::Response no_such_set() {
  return refuse(404, "RunnerScaleSetNotFoundException", "No runner scale set was found.");
}

http::Response no_such_session() {
  return refuse(400, "RunnerScaleSetSessionExpiredException", "The session has expired.");
}

std::int64_t number(const std::optional<std::string>& text) {
  return parse_integer(text.value_or("")).value_or(0);
}

void read_set(json::Value body, FakeScaleSets::Set& set) {
  set.name = body["name"].text();
  set.group = body["runnerGroupId"].integer().value_or(0);
  set.labels.clear();
  for (const json::Value label : body["labels"].items()) {
    set.labels.push_back(label["name"].text());
  }
}

}  // namespace

FakeScaleSets::FakeScaleSets(Loop& loop, FakeGitHub& github, FakeActions& actions)
    : loop_(loop), github_(github), actions_(actions) {
  github.actions_service = std::bind_front(&FakeScaleSets::handle, this);
  actions.job_changed.subscribe(std::bind_front(&FakeScaleSets::on_job, this));
  actions.may_take = [this](std::int64_t set, std::int64_t job) {
    return set == 0 ? !set_of_job_.contains(job)
                    : sets.contains(set) && sets[set].jobs.contains(job);
  };
}

FakeScaleSets::Set* FakeScaleSets::find(const std::string& name) {
  const auto found =
      std::ranges::find_if(sets, [&](const auto& each) { return each.second.name == name; });
  return found != sets.end() ? &found->second : nullptr;
}

FakeScaleSets::Set& FakeScaleSets::add(Set set) {
  set.id = ++last_id_;
  return sets[last_id_] = std::move(set);
}

// Its jobs that have not started wait for another.
void FakeScaleSets::drop(const std::string& name) {
  Set& set = *find(name);
  std::erase_if(set_of_job_, [&](const auto& each) {
    if (each.second == set.id && github_.jobs[each.first].action == "queued") {
      unoffered_.insert(each.first);
    }
    return each.second == set.id;
  });
  wake(set);
  sets.erase(set.id);
}

void FakeScaleSets::open_session(Set& set) {
  forget_session(set);
  set.session = fmt::format("5e551000-0000-4000-8000-{:012}", ++sessions_opened);
  set.last_poll = loop_.now();
  expire_token(set);
  offer_jobs();
}

void FakeScaleSets::forget_session(Set& set) const {
  set.session.clear();
  set.repeat.clear();
  // Nothing else would tell of a job that has yet to be acquired.
  if (loses_events && !needs_acquiring) {
    set.events.clear();
    set.unacknowledged.clear();
  }
  wake(set);
}

void FakeScaleSets::expire_token(Set& set) {
  set.token = fmt::format("QUEUETOKEN{}", ++last_id_);
  wake(set);
}

std::optional<FakeActions::Issued> FakeScaleSets::issue(const Set& set, const std::string& name) {
  auto issued = actions_.issue({.scope = set.scope, .name = name, .scale_set = set.id});
  if (issued) {
    set_of_runner_[issued->id] = set.id;
  }
  return issued;
}

Task<std::optional<http::Response>> FakeScaleSets::handle(http::Request request) {
  const Url url = *Url::parse((request.url.starts_with('/') ? "https://any" : "") + request.url);
  const auto header = [&](std::string_view name) {
    return std::string(http::find_header(request.headers, name).value_or(""));
  };
  auto body = json::Document::parse(request.body.empty() ? "{}" : request.body);
  Call call{request.method, split(url.path, '/'), url.query, header("Authorization"),
            body ? std::move(*body) : json::Text().parsed()};
  if (url.path.ends_with("/actions/runner-registration")) {
    co_return sign_in(call);
  }
  if (url.path.starts_with("/queues/")) {
    co_return co_await on_queue(std::move(call), header("X-ScaleSetMaxCapacity"));
  }
  if (url.path.starts_with("/service/_apis/")) {
    co_return as_administrator(call);
  }
  co_return std::nullopt;
}

http::Response FakeScaleSets::sign_in(const Call& call) {
  constexpr std::string_view scheme = "RemoteAuth ";
  const auto url = Url::parse(call.body.root()["url"].text());
  const Path path = split(url ? to_lower(url->path) : "", '/');
  std::string scope = join(path, "/");
  if (!scope.starts_with("enterprises/")) {
    scope.insert(0, path.size() == 1 ? "orgs/" : "repos/");
  }
  if (!call.authorization.starts_with(scheme) ||
      call.body.root()["runner_event"].string() != "register" ||
      !github_.admits(scope, call.authorization.substr(scheme.size()))) {
    return FakeGitHub::error(401, "Bad credentials");
  }
  const json::Text claims = Object{{"exp", (loop_.timestamp() + 20min).time_since_epoch().count()}};
  std::string encoded = encode_base64(claims.str());
  std::erase(encoded, '=');
  const std::string token = fmt::format("ADMINTOKEN{}.{}.x", ++last_id_, encoded);
  tenants_["Bearer " + token] = {scope, url->origin()};
  return reply({{"url", url->origin() + "/service/"}, {"token", token}});
}

http::Response FakeScaleSets::as_administrator(const Call& call) {
  if (form_field(call.query, "api-version") != "6.0-preview") {
    return refuse(400, "VssVersionNotSpecifiedException", "No api-version was supplied.");
  }
  const Path path(call.path.begin() + 2, call.path.end());
  const auto set = sets.find(path.size() > 2 ? number(path[2]) : 0);
  if (path.back() == "acquirejobs") {
    if (set == sets.end() || call.authorization != "Bearer " + set->second.token) {
      return {.status = 401};
    }
    Array won;
    for (const json::Value request : call.body.root().items()) {
      if (const std::int64_t job = request.integer().value_or(0); set_of_job_.contains(job)) {
        assign(set->second, job);
        won.emplace_back(job);
      }
    }
    return list(won);
  }
  const auto tenant = tenants_.find(call.authorization);
  if (tenant == tenants_.end()) {
    return {.status = 401};
  }
  if (path.front() == "distributedtask") {
    return on_runners(call, tenant->second);
  }
  if (path.size() == 2) {
    return on_sets(call, tenant->second);
  }
  return set != sets.end() && set->second.scope == tenant->second.scope
             ? on_set(call, tenant->second, set->second)
             : no_such_set();
}

http::Response FakeScaleSets::on_sets(const Call& call, const Tenant& tenant) {
  Array found;
  if (call.path.back() == "runnergroups") {
    for (int id = 1;
         const auto& group : github_.organizations[split(tenant.scope, '/')[1]].groups) {
      if (equal_caseless(group.name, form_field(call.query, "groupName").value_or(""))) {
        found.emplace_back(Object{{"id", id}, {"name", group.name}});
      }
      ++id;
    }
    return list(found);
  }
  Set asked{.scope = tenant.scope,
            .name = form_field(call.query, "name").value_or(""),
            .group = number(form_field(call.query, "runnerGroupId"))};
  if (call.method == "POST") {
    read_set(call.body.root(), asked);
  }
  for (const auto& [id, set] : sets) {
    if (std::tie(set.scope, set.name, set.group) ==
        std::tie(asked.scope, asked.name, asked.group)) {
      found.emplace_back(describe(set));
    }
  }
  if (call.method == "GET") {
    return list(found);
  }
  return found.empty() ? reply(describe(add(asked)))
                       : refuse(400, "RunnerScaleSetExistsException", "It already exists.");
}

http::Response FakeScaleSets::on_set(const Call& call, const Tenant& tenant, Set& set) {
  if (std::ranges::count(call.path, "sessions") > 0) {
    return on_session(call, tenant, set);
  }
  if (call.path.back() == "generatejitconfig") {
    const std::string name = call.body.root()["name"].text();
    const auto issued = issue(set, name);
    return issued ? reply({{"runner", Object{{"id", issued->id}, {"name", name}}},
                           {"encodedJITConfig", issued->config}})
                  : refuse(409, "AgentExistsException", "A runner has that name.");
  }
  if (call.method == "DELETE") {
    ++sets_removed;
    drop(std::string(set.name));
    return {.status = 204};
  }
  if (call.method == "PATCH") {
    read_set(call.body.root(), set);
  }
  return reply(describe(set));
}

http::Response FakeScaleSets::on_session(const Call& call, const Tenant& tenant, Set& set) {
  if (call.method == "POST") {
    if (!set.session.empty() && loop_.now() < set.last_poll + session_patience) {
      return refuse(409, "RunnerScaleSetSessionConflictException", "The set has a session.");
    }
    open_session(set);
  } else if (call.path.back() != set.session) {
    return no_such_session();
  } else if (call.method == "DELETE") {
    forget_session(set);
    return {.status = 204};
  } else {
    expire_token(set);
  }
  return reply({{"sessionId", set.session},
                {"messageQueueUrl",
                 fmt::format("{}/queues/{}?sessionId={}", tenant.origin, set.id, set.session)},
                {"messageQueueAccessToken", set.token},
                {"statistics", statistics_of(set)}});
}

http::Response FakeScaleSets::on_runners(const Call& call, const Tenant& tenant) {
  auto& listed = github_.runners[tenant.scope];
  if (call.method == "GET") {
    const auto runner = std::ranges::find(listed, form_field(call.query, "agentName").value_or(""),
                                          &FakeGitHub::Runner::name);
    return runner == listed.end()
               ? list({})
               : list({Object{{"id", runner->id},
                              {"name", runner->name},
                              {"runnerScaleSetId", set_of_runner_[runner->id]}}});
  }
  const auto runner = std::ranges::find(listed, number(call.path.back()), &FakeGitHub::Runner::id);
  if (runner == listed.end()) {
    return absent_runners_give_404 ? refuse(404, "AgentNotFoundException", "No such runner.")
                                   : http::Response{.status = 204};
  }
  ++github_.calls.removals;
  if (runner->busy) {
    return refuse(400, "JobStillRunningException", "The runner is still running a job.");
  }
  listed.erase(runner);
  return {.status = 204};
}

Task<http::Response> FakeScaleSets::on_queue(Call call, std::string capacity) {
  const MonoTime limit = loop_.now() + poll_length;
  polls += call.method == "GET" ? 1 : 0;
  while (true) {
    const auto found = sets.find(number(call.path.at(1)));
    if (found == sets.end()) {
      co_return no_such_set();
    }
    Set& set = found->second;
    if (set.session != form_field(call.query, "sessionId")) {
      co_return no_such_session();
    }
    if (call.authorization != "Bearer " + set.token) {
      co_return http::Response{.status = 401};
    }
    if (call.method == "DELETE") {
      if (number(call.path.back()) == set.last_message) {
        std::string done = std::exchange(set.unacknowledged, "");
        set.repeat = repeats_messages ? std::move(done) : "";
      }
      co_return http::Response{.status = 204};
    }
    set.capacity = capacity;
    set.last_poll = loop_.now();
    if (std::string message = next_message(set); !message.empty()) {
      on_message();
      co_return http::Response{.body = std::move(message)};
    }
    if (loop_.now() >= limit) {
      co_return http::Response{.status = 202};
    }
    set.news = set.news.value_or(Latch(loop_));
    co_await Latch(*set.news).wait_until(limit);
  }
}

std::string FakeScaleSets::next_message(Set& set) {
  if (!set.repeat.empty()) {
    return std::exchange(set.repeat, "");
  }
  if (set.unacknowledged.empty() && !set.events.empty()) {
    Array events;
    for (; !set.events.empty() && events.size() < max_events_in_message; set.events.pop_front()) {
      events.push_back(set.events.front());
    }
    set.unacknowledged = reply({{"messageId", ++set.last_message},
                                {"messageType", "RunnerScaleSetJobMessages"},
                                {"statistics", statistics_of(messages_count_no_jobs ? Set() : set)},
                                {"body", json::Text(events).str()}})
                             .body;
  }
  return set.unacknowledged;
}

Object FakeScaleSets::describe(const Set& set) const {
  Array labels;
  for (const std::string& label : set.labels) {
    labels.emplace_back(Object{{"type", "System"}, {"name", label}});
  }
  const auto& groups = github_.organizations[split(set.scope, '/')[1]].groups;
  const auto index = static_cast<std::size_t>(set.group - 1);
  return {{"id", set.id},
          {"name", set.name},
          {"runnerGroupId", set.group},
          {"runnerGroupName", index < groups.size() ? groups[index].name : "Default"},
          {"labels", labels},
          {"statistics", statistics_of(set)}};
}

}  // namespace autoscaler::test

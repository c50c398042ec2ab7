#include "tests/support/fake_actions.h"

#include <algorithm>

namespace autoscaler::test {

bool FakeActions::enroll(Applicant applicant, const std::string& token) {
  if (!github_.admits(applicant.scope, token)) {
    return false;
  }
  disconnect(applicant.name);
  auto& listed = github_.runners[applicant.scope];
  std::erase_if(listed, [&](const auto& runner) { return runner.name == applicant.name; });
  listed.push_back({.name = applicant.name, .id = ++last_runner_});
  sessions_[listed.back().name] = {std::move(applicant)};
  on_enrolled(listed.back().name);
  dispatch();
  return true;
}

std::optional<FakeActions::Issued> FakeActions::issue(Applicant applicant) {
  if (listing_of(applicant) != nullptr) {
    return std::nullopt;
  }
  const std::int64_t id = ++last_runner_;
  github_.runners[applicant.scope].push_back({.name = applicant.name, .id = id, .offline = true});
  const std::string config = fmt::format("JITCONFIG{}", id);
  issued_[config] = {std::move(applicant), id};
  return Issued{id, config};
}

std::string FakeActions::connect(const std::string& config, std::function<void()> exit) {
  auto issued = issued_.extract(config);
  FakeGitHub::Runner* listing = issued ? listing_of(issued.mapped().first) : nullptr;
  if (listing == nullptr || listing->id != issued.mapped().second) {
    return "";
  }
  listing->offline = false;
  const std::string name = listing->name;
  issued.mapped().first.exit = std::move(exit);
  sessions_[name] = {std::move(issued.mapped().first)};
  on_enrolled(name);
  dispatch();
  return name;
}

void FakeActions::cancel(std::int64_t id) {
  if (std::erase_if(queue_, [&](const auto& each) { return each.first == id; }) > 0) {
    github_.jobs[id].conclusion = "cancelled";
    announce(id, "completed");
  }
}

void FakeActions::resume(Applicant applicant, std::int64_t id, std::int64_t job) {
  const std::string name = applicant.name;
  github_.runners[applicant.scope].push_back({.name = name, .busy = job != 0, .id = id});
  last_runner_ = std::max(last_runner_, id);
  sessions_[name] = {std::move(applicant), job};
  if (job != 0) {
    github_.jobs.at(job).runner = name;
    github_.jobs.at(job).action = "in_progress";
  }
}

void FakeActions::disconnect(const std::string& name) {
  const auto session = sessions_.extract(name);
  if (!session) {
    return;
  }
  if (FakeGitHub::Runner* listing = listing_of(session.mapped())) {
    listing->offline = true;
    listing->busy = false;
  }
  if (const std::int64_t job = session.mapped().job; job != 0) {
    killed.insert(job);
    github_.jobs[job].conclusion = "failure";
    announce(job, "completed");
  }
}

void FakeActions::queue(JobPayload job, std::optional<Duration> length) {
  const std::int64_t id = job.id;
  github_.jobs[id] = std::move(job);
  queue_.emplace_back(id, length);
  announce(id, "queued");
  dispatch();
}

void FakeActions::finish(std::int64_t id) {
  const auto found = sessions_.find(runner_of(id));
  if (found == sessions_.end()) {
    return;
  }
  Session& session = found->second;
  session.job = 0;
  FakeGitHub::Runner* listing = listing_of(session);
  (listing != nullptr ? finished : killed).insert(id);
  announce(id, "completed");
  if (session.ephemeral) {
    std::erase_if(github_.runners[session.scope],
                  [&](const auto& runner) { return runner.name == session.name; });
    sessions_.extract(found).mapped().exit();
  } else if (listing != nullptr) {
    listing->busy = false;
    dispatch();
  }
}

std::string FakeActions::runner_of(std::int64_t id) const {
  const auto found =
      std::ranges::find_if(sessions_, [&](const auto& each) { return each.second.job == id; });
  return found != sessions_.end() ? found->first : "";
}

std::size_t FakeActions::registrations() const {
  std::size_t count = 0;
  for (const auto& [scope, listed] : github_.runners) {
    count += listed.size();
  }
  return count;
}

FakeGitHub::Runner* FakeActions::listing(const std::string& name) {
  for (auto& [scope, listed] : github_.runners) {
    if (FakeGitHub::Runner* found = listing_of({scope, name})) {
      return found;
    }
  }
  return nullptr;
}

void FakeActions::dispatch() {
  for (auto& named : sessions_) {
    Session& session = named.second;
    if (session.job != 0) {
      continue;
    }
    const auto next = std::ranges::find_if(
        queue_, [&](const auto& each) { return can_take(session, github_.jobs[each.first]); });
    if (next == queue_.end()) {
      continue;
    }
    const auto [id, length] = *next;
    queue_.erase(next);
    session.job = id;
    listing_of(session)->busy = !busy_flags_lag;
    github_.jobs[id].runner = session.name;
    announce(id, "in_progress");
    if (length) {
      loop_.spawn(finish_after(id, *length));
    }
  }
}

bool FakeActions::can_take(const Session& session, const JobPayload& job) {
  return may_take(session.scale_set, job.id) &&
         std::ranges::all_of(job.labels,
                             [&](const std::string& label) {
                               return session.scale_set != 0 || label == "self-hosted" ||
                                      std::ranges::count(session.labels, label) > 0;
                             }) &&
         (session.scope == "repos/" + job.repository ||
          session.scope == "enterprises/" + job.enterprise ||
          session.scope == "orgs/" + split(job.repository, '/').front()) &&
         listing_of(session) != nullptr;
}

void FakeActions::announce(std::int64_t id, const std::string& action) {
  github_.jobs[id].action = action;
  on_event(github_.jobs[id]);
  job_changed.emit(github_.jobs[id]);
}

Task<> FakeActions::finish_after(std::int64_t id, Duration length) {
  co_await loop_.sleep(length);
  finish(id);
}

FakeGitHub::Runner* FakeActions::listing_of(const Applicant& runner) {
  auto& listed = github_.runners[runner.scope];
  const auto found = std::ranges::find(listed, runner.name, &FakeGitHub::Runner::name);
  return found != listed.end() ? &*found : nullptr;
}

}  // namespace autoscaler::test

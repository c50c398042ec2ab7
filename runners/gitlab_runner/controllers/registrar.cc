#include "runners/gitlab_runner/controllers/registrar.h"

#include "common/log.h"
#include "runners/gitlab_runner/controllers/secret_writer.h"
#include "runners/gitlab_runner/input_reader.h"
#include "runners/gitlab_runner/render/workload.h"
#include "runners/gitlab_runner/rules/jobs.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using gitlab::ApiResult;

// After this, a slow GitLab gives way to the rest of the step.
constexpr Duration longest_turn = 10s;
constexpr Duration short_pause = 5s;

const Secret& access_token(const Turn& turn, const Entry& entry) {
  return turn.draft.inputs.entries.at(entry.name).token.value();
}

// Its own entry's, or else any that is for the same GitLab.
std::optional<Secret> access_token_for(const Turn& turn, const Retired& retired) {
  std::optional<Secret> found;
  for (const Entry& entry : turn.pool().entries) {
    const auto& token = turn.draft.inputs.entries.at(entry.name).token;
    if (entry.options && token && retired.runner.url == turn.pool().url &&
        (!found || entry.name == retired.entry)) {
      found = token;
    }
  }
  return found;
}

// A mended token or spec need not sit out the pause that the old one earned.
void follow_inputs(Turn& turn) {
  auto& notes = turn.note->entries;
  std::erase_if(notes, [&](const auto& each) { return turn.pool().find(each.first) == nullptr; });
  for (const Entry& entry : turn.pool().entries) {
    EntryNote& note = notes[entry.name];
    const auto inputs = std::tuple(
        turn.pool().url, entry.hash,
        turn.draft.inputs.entries.at(entry.name).token.value_or(Secret()), turn.note->route);
    if (std::exchange(note.tried, inputs) != inputs) {
      note.change = {};
      note.attempts.must_replace = false;
      note.attempts.next_change = MonoTime::min();
    }
  }
}

void report_failures(Turn& turn) {
  const Pool& pool = turn.pool();
  for (const Entry& entry : pool.entries) {
    const EntryNote& note = turn.note->entries.at(entry.name);
    if (!entry.options || !turn.draft.inputs.entries.at(entry.name).is_sound()) {
      continue;
    }
    if (change_for(pool, entry, turn.draft.records, note.attempts)) {
      turn.report(Reason::auth_failed,
                  pool.about(entry.name, note.change.problem.empty()
                                             ? "its runner waits for its turn at GitLab"
                                             : note.change.problem));
    } else if (!note.check.problem.empty()) {
      turn.report(Reason::call_failed, pool.about(entry.name, note.check.problem));
    }
  }
}

gitlab::ApiError failed_to(std::string_view action, gitlab::ApiError error) {
  error.message = fmt::format("cannot {}: {}", action, error.message);
  return error;
}

}  // namespace

k8s::Writer::Written Registrar::serve(Turn* turn) {
  const Pool& pool = turn->pool();
  Records& records = turn->draft.records;
  auto& notes = turn->note->entries;
  const MonoTime began = loop_.now();
  warn_of_intents(*turn);
  follow_inputs(*turn);

  // Those that have waited longest go first, since the turn may end early.
  std::vector<const Entry*> entries(pool.entries.size());
  std::ranges::transform(pool.entries, entries.begin(), [](const Entry& each) { return &each; });
  std::ranges::sort(entries, {}, [&](const Entry* each) {
    return std::pair(notes[each->name].attempts.next_check, each);
  });

  k8s::ApiResult<> written = Ok{};
  for (const Entry* entry : entries) {
    const EntryInput& input = turn->draft.inputs.entries.at(entry->name);
    const Attempts& attempts = notes[entry->name].attempts;
    if (const auto call = change_for(pool, *entry, records, attempts);
        written && call && input.is_sound() && may_call(*turn, attempts.next_change, began)) {
      written = co_await make(*call, turn, entry);
    }
    if (const auto runner = records.runners.find(entry->name);
        written && runner != records.runners.end() && !runner->second.token.empty() &&
        !input.is_refused && may_call(*turn, attempts.next_check, began)) {
      written = co_await make(check_for(runner->second, loop_.timestamp()), turn, entry);
    }
  }
  if (written) {
    co_await remove_retired(turn);
    written = co_await store_records(parts_, turn);
  }
  report_failures(*turn);
  co_return written;
}

bool Registrar::may_call(Turn& turn, MonoTime due, MonoTime began) const {
  if (has_stopped_ || !parts_.gate.is_open()) {
    return false;
  }
  const MonoTime now = loop_.now();
  due = std::max(due, turn.note->paused_until);
  if (now < due || now > began + longest_turn) {
    turn.wake_by(std::max(due, now));
    return false;
  }
  return true;
}

ApiResult<Registrar::ClientPtr> Registrar::client_for(const std::optional<http::Route>& route,
                                                      const std::string& url) const {
  const auto address = route ? allowed_address(url, parts_.settings)
                             : Error{"its proxy is not known without its env-from"};
  if (!address) {
    return gitlab::ApiError{.message = address.error().message};
  }
  return std::make_shared<gitlab::Client>(*parts_.manager.github_transport(), *route, *address);
}

MonoTime Registrar::back_off(Turn& turn, Retry& retry, const gitlab::ApiError& error) const {
  const MonoTime now = loop_.now();
  retry.problem = error.message;
  if (!error.is_refusal()) {
    turn.note->paused_until =
        now + std::max(error.retry_after, std::min(short_pause, parts_.period()));
  }
  const MonoTime next = now + std::min(retry.backoff.next(), 5 * parts_.period());
  turn.wake_by(next);
  return next;
}

k8s::Writer::Written Registrar::make(Call call, Turn* turn, const Entry* entry) {
  EntryNote& note = turn->note->entries[entry->name];
  const Records& records = turn->draft.records;
  const auto client =
      client_for(turn->note->route,
                 call == Call::create ? turn->pool().url : records.runners.at(entry->name).url);
  if (client && call == Call::create) {
    co_return co_await create(*client, turn, entry);
  }
  const bool is_check = call == Call::rotate || call == Call::verify;
  ApiResult<> done = Ok{};
  if (client) {
    ++issuing_;
    done = co_await (is_check ? check(call, *client, turn, entry)
                              : change(call, *client, turn, entry));
    --issuing_;
  } else {
    done = client.error();
  }
  Retry& retry = is_check ? note.check : note.change;
  if (done) {
    retry = {};
  } else {
    (is_check ? note.attempts.next_check : note.attempts.next_change) =
        back_off(*turn, retry, done.error());
  }
  co_return co_await store_records(parts_, turn);
}

// GitLab can neither repeat a creation nor list what it has made, so the intent is stored first.
k8s::Writer::Written Registrar::create(ClientPtr client, Turn* turn, const Entry* entry) {
  Records& records = turn->draft.records;
  Note& note = *turn->note;
  const Timestamp began = loop_.timestamp();
  records.intents[entry->name] = began;
  auto written = co_await store_records(parts_, turn);
  records.intents.erase(entry->name);
  note.records = records;
  // A write whose reply was lost must not leave an intent that nobody had.
  note.is_ahead_of_secret =
      written || (!written.error().is_refusal() && !written.error().conflict());
  if (!written || has_stopped_) {
    co_return written;
  }

  ++issuing_;
  auto created = co_await client->create(access_token(*turn, *entry), entry->options.value());
  --issuing_;
  EntryNote& attempt = note.entries[entry->name];
  if (!created) {
    const gitlab::ApiError& error = created.error();
    if (error.may_have_happened) {
      warn_of_orphan(*turn, entry->name, began, error.message);
    }
    const char* advice = error.is_denied() ? "; its access_token needs the scope create_runner, "
                                             "and the right to that group or project"
                                           : "";
    attempt.attempts.next_change =
        back_off(*turn, attempt.change, failed_to("create its runner", error));
    attempt.change.problem += advice;
    co_return co_await store_records(parts_, turn);
  }

  if (const auto old = records.runners.find(entry->name); old != records.runners.end()) {
    records.retired.push_back({entry->name, old->second, loop_.timestamp()});
  }
  records.own_tokens.erase(entry->name);
  records.runners[entry->name] = {
      .id = created->id, .url = turn->pool().url, .hash = entry->hash, .options = entry->options};
  attempt.change = {};
  take_token(*turn, *entry, *created);
  note.unstored.push_back(records.runners[entry->name]);
  parts_.events.record(
      turn->pool(), Reason::runner_created,
      turn->pool().about(entry->name, fmt::format("created the runner {} at {}",
                                                  created->id.value(), turn->pool().url)));
  co_return co_await store_records(parts_, turn);
}

void Registrar::take_token(Turn& turn, const Entry& entry, gitlab::RunnerToken token) const {
  Registration& runner = turn.draft.records.runners.at(entry.name);
  runner.token = std::move(token.value);
  runner.issued = loop_.timestamp();
  runner.expires = token.expires;
  turn.note->is_ahead_of_secret = true;
  EntryNote& note = turn.note->entries[entry.name];
  note.check = {};
  // So even a token that is born expired is reset only once a period.
  note.attempts = {.next_check = loop_.now() + parts_.period()};
}

Task<ApiResult<>> Registrar::change(Call call, ClientPtr client, Turn* turn, const Entry* entry) {
  Registration& runner = turn->draft.records.runners.at(entry->name);
  const std::string name = fmt::format("the runner {}", runner.id.value());
  const auto tell = [&](Reason reason, const std::string& message) {
    parts_.events.record(turn->pool(), reason, turn->pool().about(entry->name, message));
  };
  gitlab::ApiError error;
  if (call == Call::recover) {
    const auto token = co_await client->reset_by_id(access_token(*turn, *entry), runner.id);
    if (token) {
      take_token(*turn, *entry, *token);
      tell(Reason::token_rotated, name + " has a new token, since its last was lost or refused");
      co_return Ok{};
    }
    error = failed_to("renew the lost or refused token of " + name, token.error());
  } else {
    const auto updated = co_await client->update(access_token(*turn, *entry), runner.id,
                                                 runner.options.value(), entry->options.value());
    if (updated) {
      runner.options = entry->options;
      runner.hash = entry->hash;
      tell(Reason::runner_updated, name + " has its new create_options");
      co_return Ok{};
    }
    error = failed_to("update " + name, updated.error());
  }
  // Many access tokens may only create.
  if (error.is_denied() || error.not_found()) {
    turn->note->entries[entry->name].attempts.must_replace = true;
    turn->wake_by(loop_.now());
    co_return Ok{};
  }
  co_return error;
}

Task<ApiResult<>> Registrar::check(Call call, ClientPtr client, Turn* turn, const Entry* entry) {
  Registration& runner = turn->draft.records.runners.at(entry->name);
  Attempts& attempts = turn->note->entries[entry->name].attempts;
  const auto token =
      co_await (call == Call::rotate ? client->reset(runner.token)
                                     : client->verify(runner.token, system_id_of(turn->pool())));
  attempts.next_check = loop_.now() + parts_.period();
  if (!token && token.error().refuses_token()) {
    if (++attempts.refusals < Attempts::refusals_to_believe) {
      attempts.next_check = loop_.now() + std::min(short_pause, parts_.period());
    }
    turn->wake_by(loop_.now());
  } else if (!token) {
    co_return failed_to(call == Call::rotate ? "rotate its token" : "verify its token",
                        token.error());
  } else if (call == Call::rotate) {
    take_token(*turn, *entry, *token);
    parts_.events.record(
        turn->pool(), Reason::token_rotated,
        turn->pool().about(
            entry->name,
            fmt::format("the runner {} has a new token, since its last was about to expire",
                        runner.id.value())));
  } else {
    attempts.refusals = 0;
    // Then the token is someone else's, and must never be used to delete.
    if (token->id != runner.id) {
      runner.token = {};
    } else if (std::exchange(runner.expires, token->expires) != token->expires) {
      runner.issued = loop_.timestamp();
    }
  }
  co_return Ok{};
}

Task<> Registrar::remove_retired(Turn* turn) {
  Records& records = turn->draft.records;
  const MonoTime began = loop_.now();
  for (const Retired& retired : std::vector(records.retired)) {
    RemovalNote& note = turn->note->removals[retired.runner.id];
    if (!is_in_use(*turn, retired) && may_call(*turn, note.next, began)) {
      const auto removed = co_await remove(turn, retired);
      if (removed) {
        std::erase(records.retired, retired);
        turn->note->removals.erase(retired.runner.id);
        turn->note->is_ahead_of_secret = true;
        continue;
      }
      note.next = back_off(*turn, note, removed.error());
    }
    if (!note.problem.empty()) {
      turn->report(
          Reason::deletion_waits,
          turn->pool().about(retired.entry,
                             fmt::format("the runner {} is still at GitLab, and is tried again: {}",
                                         retired.runner.id.value(), note.problem)));
    }
  }
}

// Nothing says that a job outlives its runner.
bool Registrar::is_in_use(Turn& turn, const Retired& retired) const {
  if (parts_.inventory.managers_of(turn.pool()).empty()) {
    return false;
  }
  const Timestamp reloaded = retired.since + parts_.settings.reload_time;
  if (loop_.timestamp() < reloaded) {
    turn.wake_by(loop_, reloaded);
    return true;
  }
  const std::vector<JobPod> jobs = parts_.inventory.jobs_of(turn.pool());
  const JobPod* job = job_of(retired, turn.draft.records, jobs, reloaded);
  if (job != nullptr) {
    turn.note->awaited_jobs.insert(job->key.ns);
    turn.note->waits.push_back(fmt::format("the runner {} is deleted once the job in {} has ended",
                                           retired.runner.id.value(), job->key.str()));
  }
  return job != nullptr;
}

Task<ApiResult<>> Registrar::remove(Turn* turn, Retired retired) {
  const Registration& runner = retired.runner;
  const auto tell = [&](Reason reason, const std::string& what) {
    parts_.events.record(
        turn->pool(), reason,
        turn->pool().about(retired.entry, fmt::format("the runner {} at {} {}", runner.id.value(),
                                                      printable(runner.url, 200), what)));
  };
  // A pool's Secrets are often deleted with it, and GitLab may be in reach without its proxy.
  const auto client = client_for(
      turn->note->route.value_or(http::Route{turn->draft.records.authorities}), runner.url);
  if (!client) {
    tell(Reason::may_be_orphaned, "must be deleted by hand: " + client.error().message);
    co_return Ok{};
  }
  ApiResult<> removed = gitlab::ApiError{.status = 403};
  if (!runner.token.empty()) {
    removed = co_await (*client)->remove(runner.token);
  }
  if (!removed && removed.error().refuses_token()) {
    if (const auto access = access_token_for(*turn, retired)) {
      removed = co_await (*client)->remove_by_id(*access, runner.id);
    }
    if (!removed && removed.error().is_denied()) {
      tell(Reason::may_be_orphaned,
           "has no token that works, and no access token may delete it; if GitLab still lists it, "
           "delete it there");
      co_return Ok{};
    }
    if (!removed && removed.error().not_found()) {
      co_return Ok{};
    }
  }
  if (removed) {
    tell(Reason::runner_deleted, "is deleted");
  }
  co_return removed;
}

Task<> Registrar::undo(std::vector<Registration> unstored, std::optional<http::Route> route) {
  for (const Registration& runner : unstored) {
    const auto client = client_for(route, runner.url);
    ApiResult<> removed = client ? ApiResult<>(Ok{}) : client.error();
    if (client) {
      removed = co_await (*client)->remove(runner.token);
    }
    log::warn(removed ? "deleted a new runner whose token could not be stored"
                      : "a new runner's token could not be stored; delete it by hand",
              {{"gitlab", runner.url},
               {"runner", std::to_string(runner.id.value())},
               {"cause", removed ? "this replica leads no more" : removed.error().message}});
  }
}

void Registrar::warn_of_intents(Turn& turn) const {
  for (const auto& [entry, time] : std::exchange(turn.draft.records.intents, {})) {
    warn_of_orphan(turn, entry, time, "the controller stopped before it had stored the token");
  }
}

void Registrar::warn_of_orphan(const Turn& turn, const EntryName& entry, Timestamp began,
                               const std::string& cause) const {
  const Entry* spec = turn.pool().find(entry);
  const std::string description =
      spec != nullptr && spec->options ? spec->options->description : "";
  parts_.events.record(
      turn.pool(), Reason::may_be_orphaned,
      fmt::format("a runner for \"{}\"{} may have been created at {} at {}; if one of that time "
                  "was never contacted, delete it there. The cause: {}",
                  printable(entry.str(), 100),
                  description.empty()
                      ? ""
                      : fmt::format(", described as \"{}\",", printable(description, 100)),
                  turn.pool().url, format_timestamp(began), cause));
}

}  // namespace autoscaler::runners::gitlab_runner

#include "runners/gitlab_runner/rules/registrations.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

void retire(Records& records, const EntryName& entry, Timestamp now) {
  records.retired.push_back({entry, records.runners.at(entry), now});
  records.runners.erase(entry);
}

void take_in(Records& records, const Entry& entry, const EntryInput& input, Timestamp now) {
  if (input.extra && input.extra->empty()) {
    records.extras.erase(entry.name);
  } else if (input.extra) {
    records.extras[entry.name] = *input.extra;
  }
  // A new entry waits for its extra config, which may be what confines its jobs.
  if (entry.options || !input.token || !(input.is_sound() || records.serves(entry.name))) {
    return;
  }
  records.own_tokens[entry.name] = *input.token;
  if (const auto runner = records.runners.find(entry.name); runner != records.runners.end()) {
    retire(records, entry.name, now);
  }
}

}  // namespace

Records settle(Records records, const Pool& pool, const Inputs& inputs, Timestamp now) {
  records.authorities = inputs.authorities.value_or(records.authorities);
  for (const Entry& entry : pool.entries) {
    take_in(records, entry, inputs.entries.at(entry.name), now);
  }
  const auto is_gone = [&](const auto& each) { return pool.find(each.first) == nullptr; };
  for (const auto& each : std::map(records.runners)) {
    if (is_gone(each)) {
      retire(records, each.first, now);
    }
  }
  std::erase_if(records.own_tokens, is_gone);
  std::erase_if(records.extras, is_gone);
  // Whoever gives a runner's token as their own has taken the runner over.
  for (const auto& own : records.own_tokens) {
    std::erase_if(records.retired,
                  [&](const Retired& each) { return each.runner.token == own.second; });
  }
  return records;
}

Records retire_strays(Records ours, const Records& stored, Timestamp now) {
  for (const auto& [entry, runner] : stored.runners) {
    const auto current = ours.runners.find(entry);
    const auto is_it = [id = runner.id](const Retired& each) { return each.runner.id == id; };
    if (current != ours.runners.end() && current->second.id != runner.id &&
        std::ranges::none_of(ours.retired, is_it)) {
      ours.retired.push_back({entry, runner, now});
    }
  }
  return ours;
}

Records retire_all(Records records, Timestamp now) {
  while (!records.runners.empty()) {
    retire(records, EntryName(records.runners.begin()->first), now);
  }
  return records;
}

std::optional<Call> change_for(const Pool& pool, const Entry& entry, const Records& records,
                               const Attempts& attempts) {
  const auto found = records.runners.find(entry.name);
  if (!entry.options) {
    return std::nullopt;
  }
  if (found == records.runners.end() || found->second.url != pool.url) {
    return Call::create;
  }
  const Registration& runner = found->second;
  if (runner.token.empty() || attempts.refusals >= Attempts::refusals_to_believe) {
    return attempts.must_replace ? Call::create : Call::recover;
  }
  if (runner.hash == entry.hash) {
    return std::nullopt;
  }
  return runner.options && runner.options->has_home_of(*entry.options) && !attempts.must_replace
             ? Call::update
             : Call::create;
}

std::optional<Timestamp> rotation_time(const Registration& runner) {
  return runner.expires ? std::optional(runner.issued + (*runner.expires - runner.issued) * 3 / 4)
                        : std::nullopt;
}

Call check_for(const Registration& runner, Timestamp now) {
  const auto due = rotation_time(runner);
  return due && now >= *due ? Call::rotate : Call::verify;
}

}  // namespace autoscaler::runners::gitlab_runner

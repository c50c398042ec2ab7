#include "runners/lifecycle/runner_lists.h"

#include <algorithm>

#include "common/log.h"

namespace autoscaler::runners {

RunnerLists::Follower RunnerLists::follow(const RegistrationScope& registration,
                                          std::function<void()> on_list) {
  auto follower = std::make_shared<const std::function<void()>>(std::move(on_list));
  const auto [found, is_new] = lists_.try_emplace(registration.key(), CachedList{Latch(loop_)});
  found->second.followers.emplace_back(follower);
  if (access_.has_part_of_scope(registration)) {
    found->second.urgency = github::Urgency::runners;
  }
  if (is_new) {
    loop_.spawn(keep(registration));
  }
  return follower;
}

void RunnerLists::hurry(const RegistrationScope& registration) {
  if (const auto list = lists_.find(registration.key()); list != lists_.end()) {
    list->second.hurried.set();
  }
}

std::optional<Sighting> RunnerLists::sight(const RegistrationScope& registration,
                                           const github::RunnerName& name) const {
  const auto list = lists_.find(registration.key());
  std::optional<Sighting> sighting = list != lists_.end() ? list->second.latest : std::nullopt;
  if (sighting && list->second.runners) {
    const auto& runners = *list->second.runners;
    if (const auto runner = std::ranges::lower_bound(runners, name, {}, &github::Runner::name);
        runner != runners.end() && runner->name == name) {
      sighting->runner = *runner;
    }
  }
  return sighting;
}

std::optional<github::RunnerName> RunnerLists::name_of(const RegistrationScope& registration,
                                                       github::RunnerId id) const {
  const auto list = lists_.find(registration.key());
  if (list == lists_.end() || !list->second.runners) {
    return std::nullopt;
  }
  const auto& runners = *list->second.runners;
  const auto runner = std::ranges::find(runners, id, &github::Runner::id);
  return runner != runners.end() ? std::optional(runner->name) : std::nullopt;
}

std::string RunnerLists::problem(const RegistrationScope& registration) const {
  const auto list = lists_.find(registration.key());
  return list != lists_.end() ? list->second.problem : "";
}

Task<> RunnerLists::keep(RegistrationScope registration) {
  CachedList& list = lists_.at(registration.key());
  const auto is_followed = [&list] {
    std::erase_if(list.followers, [](const auto& follower) { return follower.expired(); });
    return !list.followers.empty();
  };
  while (is_followed()) {
    list.hurried = Latch(loop_);
    const MonoTime due = loop_.now() + settings_.sync_period;
    co_await read(registration, &list);
    // A follower may add others.
    for (const auto& each : std::vector(list.followers)) {
      if (const Follower follower = each.lock()) {
        (*follower)();
      }
    }
    co_await loop_.sleep(pause_after(list));
    co_await list.hurried.wait_until(due);
  }
  lists_.erase(registration.key());
}

// So a scope costs at most 720 calls an hour, however many runners it has.
Duration RunnerLists::pause_after(const CachedList& list) const {
  constexpr std::size_t page_size = github::RunnerCache::page_size;
  const std::size_t pages = list.runners ? (list.runners->size() + page_size - 1) / page_size : 0;
  return settings_.list_gap() * std::max(static_cast<int>(pages), 1);
}

Task<> RunnerLists::read(RegistrationScope registration, CachedList* list) {
  const Duration leeway = settings_.shares_lists ? pause_after(*list) : 0s;
  Sighting sighting{loop_.now() - leeway, to_timestamp(loop_.wall_now() - leeway)};
  github::RunnerCache::Answer runners = github::ApiError();
  if (const auto account = co_await access_.open(registration)) {
    runners = co_await (*account)->runners.get(registration.scope, sighting.began, list->urgency);
  } else {
    runners = github::ApiError{.message = account.error().message};
  }
  if (!runners) {
    sighting.outcome = runners.error().status == 404 ? Sighting::Outcome::no_such_scope
                                                     : Sighting::Outcome::failed;
    if (list->problem.empty()) {
      log::warn("cannot list runners at GitHub; retrying",
                {{"scope", scaling::format_scope(registration.scope)},
                 {"cause", runners.error().message}});
    }
  }
  sighting.answered = loop_.timestamp();
  list->latest = sighting;
  list->runners = runners ? *runners : nullptr;
  list->problem = runners ? "" : runners.error().message;
}

}  // namespace autoscaler::runners

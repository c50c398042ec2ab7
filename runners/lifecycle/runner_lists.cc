#include "runners/lifecycle/runner_lists.h"

#include "common/log.h"
#include "github/actions/runners.h"

namespace autoscaler::runners {
namespace {

// So a scope costs at most 720 calls an hour, however many runners it has.
constexpr Duration pause_per_page = 5s;
constexpr Duration unused_lifetime = 10min;

}  // namespace

void RunnerLists::ask(const RegistrationScope& registration, std::function<void()> then) {
  if (!access_.refusal(registration).empty()) {
    return;
  }
  const auto [found, is_new] =
      lists_.try_emplace({registration.scope, registration.credentials}, CachedList{Latch(loop_)});
  found->second.waiters.push_back(std::move(then));
  found->second.asked.set();
  if (is_new) {
    loop_.spawn(keep(registration));
  }
}

std::optional<Sighting> RunnerLists::sight(const RegistrationScope& registration,
                                           const github::RunnerName& name) const {
  const auto list = lists_.find({registration.scope, registration.credentials});
  if (list == lists_.end() || !list->second.listed) {
    return std::nullopt;
  }
  const auto& runners = *list->second.runners;
  const auto runner = std::ranges::lower_bound(runners, name, {}, &github::Runner::name);
  return Sighting{*list->second.listed, runner != runners.end() && runner->name == name
                                            ? std::optional(*runner)
                                            : std::nullopt};
}

bool RunnerLists::tried_since(const RegistrationScope& registration, MonoTime time) const {
  const auto list = lists_.find({registration.scope, registration.credentials});
  return list != lists_.end() && list->second.tried >= time;
}

Task<> RunnerLists::keep(RegistrationScope registration) {
  const Key key{registration.scope, registration.credentials};
  CachedList& list = lists_.at(key);
  while (co_await list.asked.wait_until(loop_.now() + unused_lifetime)) {
    list.asked = Latch(loop_);
    const auto waiters = std::exchange(list.waiters, {});
    const MonoTime began = loop_.now();
    const auto done = co_await read(registration, &list);
    list.tried = began;
    if (!std::exchange(list.failing, !done) && !done) {
      log::warn(
          "cannot list runners at GitHub; retrying",
          {{"scope", scaling::format_scope(registration.scope)}, {"cause", done.error().message}});
    }
    for (const auto& then : waiters) {
      then();
    }
    constexpr std::size_t page_size = github::RunnerCache::page_size;
    const std::size_t pages = list.runners ? (list.runners->size() + page_size - 1) / page_size : 0;
    co_await loop_.sleep(std::min(pause_per_page, access_.poll_period()) *
                         std::max(static_cast<int>(pages), 1));
  }
  lists_.erase(key);
}

Task<Result<>> RunnerLists::read(RegistrationScope registration, CachedList* list) {
  const Timestamp began = loop_.timestamp();
  const auto account = co_await access_.open(registration);
  if (!account) {
    co_return account.error();
  }
  const auto runners = co_await (*account)->runners.get(registration.scope, loop_.now());
  if (!runners) {
    co_return Error{runners.error().message};
  }
  list->runners = *runners;
  list->listed = began;
  co_return Ok{};
}

}  // namespace autoscaler::runners

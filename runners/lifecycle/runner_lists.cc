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
  const auto runner = list->second.runners.find(name);
  return Sighting{*list->second.listed, runner != list->second.runners.end()
                                            ? std::optional(runner->second)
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
    co_await loop_.sleep(std::min(pause_per_page, access_.poll_period()) *
                         std::max<std::int64_t>(std::ssize(list.listing.pages), 1));
  }
  lists_.erase(key);
}

Task<Result<>> RunnerLists::read(RegistrationScope registration, CachedList* list) {
  const Timestamp began = to_timestamp(loop_.wall_now());
  const auto account = co_await access_.open(registration);
  if (!account) {
    co_return account.error();
  }
  auto listing =
      co_await github::fetch_runners(&(*account)->client, registration.scope, list->listing);
  if (!listing) {
    co_return Error{listing.error().message};
  }
  list->listing = std::move(*listing);
  list->listed = began;
  list->runners.clear();
  for (const github::Runner& runner : list->listing.items()) {
    list->runners.emplace(runner.name, runner);
  }
  co_return Ok{};
}

}  // namespace autoscaler::runners

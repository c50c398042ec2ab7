#include "runners/lifecycle/runner_lists.h"

#include "common/log.h"
#include "github/actions/runners.h"

namespace autoscaler::runners {
namespace {

// So a scope costs at most 720 calls an hour, however many runners it has.
constexpr Duration pause_per_page = 5s;
constexpr Duration unused_lifetime = 10min;

}  // namespace

void Roster::ask(const Home& home, std::function<void()> then) {
  if (!access_.refusal(home).empty()) {
    return;
  }
  const auto [found, is_new] =
      books_.try_emplace({home.scope, home.credentials}, Book{Event(loop_)});
  found->second.waiters.push_back(std::move(then));
  found->second.asked.set();
  if (is_new) {
    loop_.spawn(keep(home));
  }
}

std::optional<Sighting> Roster::sight(const Home& home, const github::RunnerName& name) const {
  const auto book = books_.find({home.scope, home.credentials});
  if (book == books_.end() || !book->second.listed) {
    return std::nullopt;
  }
  const auto runner = book->second.runners.find(name);
  return Sighting{*book->second.listed, runner != book->second.runners.end()
                                            ? std::optional(runner->second)
                                            : std::nullopt};
}

bool Roster::tried_since(const Home& home, MonoTime time) const {
  const auto book = books_.find({home.scope, home.credentials});
  return book != books_.end() && book->second.tried >= time;
}

Task<> Roster::keep(Home home) {
  const Key key{home.scope, home.credentials};
  Book& book = books_.at(key);
  while (co_await book.asked.wait_until(loop_.now() + unused_lifetime)) {
    book.asked = Event(loop_);
    const auto waiters = std::exchange(book.waiters, {});
    const MonoTime began = loop_.now();
    const auto done = co_await read(home, &book);
    book.tried = began;
    if (!std::exchange(book.failing, !done) && !done) {
      log::warn("cannot list runners at GitHub; retrying",
                {{"scope", scaling::format_scope(home.scope)}, {"cause", done.error().message}});
    }
    for (const auto& then : waiters) {
      then();
    }
    co_await loop_.sleep(std::min(pause_per_page, access_.poll_period()) *
                         std::max<std::int64_t>(std::ssize(book.listing.pages), 1));
  }
  books_.erase(key);
}

Task<Result<>> Roster::read(Home home, Book* book) {
  const Timestamp began = to_timestamp(loop_.wall_now());
  const auto account = co_await access_.open(home);
  if (!account) {
    co_return account.error();
  }
  auto listing = co_await github::fetch_runners(&(*account)->client, home.scope, book->listing);
  if (!listing) {
    co_return Error{listing.error().message};
  }
  book->listing = std::move(*listing);
  book->listed = began;
  book->runners.clear();
  for (const github::Runner& runner : book->listing.items()) {
    book->runners.emplace(runner.name, runner);
  }
  co_return Ok{};
}

}  // namespace autoscaler::runners

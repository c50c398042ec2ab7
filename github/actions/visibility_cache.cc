#include "github/actions/visibility_cache.h"

#include "common/log.h"

namespace autoscaler::github {
namespace {

constexpr std::size_t max_repositories = 10'000;
// Counted once for all the repositories that see the same ones.
constexpr std::size_t max_groups = 200'000;

// After a failure, deliveries go on without GitHub for this long, rather than each calling it.
constexpr Duration pause_after_failure = 5s;

}  // namespace

VisibilityCache::VisibilityCache(Loop& loop, Client& client) : loop_(loop), client_(client) {}

Task<VisibilityCache::Answer> VisibilityCache::groups_for(Repository repository, Duration max_age,
                                                          Urgency urgency) {
  const auto entry = entry_for(repository);
  if (entry->answered > loop_.now() - max_age) {
    co_return Answer{.groups = entry->answer.groups, .cached = true};
  }
  if (!entry->refreshing && loop_.now() >= entry->retry_at) {
    entry->asked = loop_.now();
    ++refreshes_;
    loop_.spawn(refresh(repository, entry, urgency, entry->refreshing.emplace(loop_)));
  }
  if (const auto refreshing = entry->refreshing) {
    if (!co_await refreshing->wait_until(entry->asked + patience)) {
      co_return Answer{entry->answer.groups,
                       fmt::format("GitHub did not answer within {} s", patience / 1s)};
    }
  }
  co_return entry->answer;
}

std::shared_ptr<const RunnerGroups> VisibilityCache::last_answer(
    const Repository& repository) const {
  const auto found = entries_.find(repository);
  return found != entries_.end() ? found->second->answer.groups : nullptr;
}

std::shared_ptr<VisibilityCache::Entry> VisibilityCache::entry_for(const Repository& repository) {
  if (const auto found = entries_.find(repository); found != entries_.end()) {
    by_use_.splice(by_use_.end(), by_use_, found->second->place);
    return found->second;
  }
  evict();
  const auto entry = entries_[repository] = std::make_shared<Entry>();
  entry->place = by_use_.insert(by_use_.end(), repository);
  return entry;
}

void VisibilityCache::evict() {
  while (!entries_.empty() &&
         (entries_.size() >= max_repositories || groups_.items() > max_groups)) {
    entries_.erase(by_use_.front());
    by_use_.pop_front();
  }
}

Task<> VisibilityCache::refresh(Repository repository, std::shared_ptr<Entry> entry,
                                Urgency urgency, Latch done) {
  auto listing = co_await list_visible_groups(&client_, repository, entry->listing, urgency);
  if (listing) {
    for (auto& page : listing->pages) {
      page.items = groups_.intern(*page.items);
    }
    entry->answer = {.groups = groups_.intern(listing->groups())};
    entry->listing = std::move(*listing);
    entry->answered = loop_.now();
  } else {
    if (entry->answer.problem.empty()) {
      log::warn("cannot list runner groups",
                {{"repository", repository.full_name()}, {"cause", listing.error().message}});
    }
    entry->answer.problem = listing.error().message;
    // A background call that has used up its share says nothing about a delivery's call.
    if (urgency == Urgency::routing || !listing.error().rate_limited) {
      entry->retry_at = loop_.now() + pause_after_failure;
    }
  }
  --refreshes_;
  entry->refreshing.reset();
  done.set();
}

}  // namespace autoscaler::github

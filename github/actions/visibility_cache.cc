#include "github/actions/visibility_cache.h"

#include <algorithm>

#include "common/log.h"

namespace autoscaler::github {
namespace {

constexpr std::size_t max_repositories = 10'000;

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

bool VisibilityCache::idle() const {
  return std::ranges::none_of(entries_,
                              [](const auto& item) { return item.second->refreshing.has_value(); });
}

std::shared_ptr<VisibilityCache::Entry> VisibilityCache::entry_for(const Repository& repository) {
  if (const auto found = entries_.find(repository); found != entries_.end()) {
    return found->second;
  }
  if (entries_.size() >= max_repositories) {
    entries_.erase(std::ranges::min_element(entries_, {},
                                            [](const auto& item) { return item.second->asked; }));
  }
  return entries_.emplace(repository, std::make_shared<Entry>()).first->second;
}

Task<> VisibilityCache::refresh(Repository repository, std::shared_ptr<Entry> entry,
                                Urgency urgency, Latch done) {
  auto listing = co_await list_visible_groups(&client_, repository, entry->listing, urgency);
  if (listing) {
    entry->answer = {.groups = std::make_shared<RunnerGroups>(listing->groups())};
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
  entry->refreshing.reset();
  done.set();
}

}  // namespace autoscaler::github

#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "common/async/future.h"
#include "github/listing.h"

namespace autoscaler::github {

// Lists that many callers ask for, such as each scope's runners. All who ask at about one time
// share one listing, or its failure. It must outlive its callers' waits.
template <typename Key, typename Value, typename Pages>
class ListingCache {
 public:
  using Answer = ApiResult<std::shared_ptr<const Value>>;
  // `pages` lasts from one listing of a key to the next, so that what has not changed is free.
  using List = std::function<Task<Answer>(Key, Urgency, Pages* pages)>;

  ListingCache(Loop& loop, List list) : loop_(loop), list_(std::move(list)) {}

  // The answer of a listing that began at `not_before` or later, which is not in the future.
  Task<Answer> get(Key key, MonoTime not_before, Urgency urgency = Urgency::polling) {
    forget_unused();
    Entry& entry = entries_[key];
    entry.asked = loop_.now();
    while (!entry.answer || entry.began < not_before) {
      co_await entry.flight.join(loop_, [&] { return refresh(key, urgency, &entry); }).get();
    }
    co_return *entry.answer;
  }

  // The newest answer that was no failure; null if there has been none within the hour.
  std::shared_ptr<const Value> last_good(const Key& key) const {
    const auto found = entries_.find(key);
    return found != entries_.end() && loop_.now() < found->second.last_good_at + unused_lifetime
               ? found->second.last_good
               : nullptr;
  }

  // Whether no listing is under way, as one may be after its caller was cancelled.
  bool idle() const {
    return std::ranges::none_of(entries_,
                                [](const auto& item) { return item.second.flight.in_flight(); });
  }

 private:
  static constexpr Duration unused_lifetime = 1h;

  struct Entry {
    MonoTime asked;
    MonoTime began;  // When the listing that gave `answer` did.
    std::optional<Answer> answer;
    std::shared_ptr<const Value> last_good;
    MonoTime last_good_at;
    Pages pages;
    SingleFlight<Ok> flight;
  };

  Task<Ok> refresh(Key key, Urgency urgency, Entry* entry) {
    const MonoTime began = loop_.now();
    entry->answer = co_await list_(std::move(key), urgency, &entry->pages);
    if (*entry->answer) {
      entry->last_good = **entry->answer;
      entry->last_good_at = began;
    }
    entry->began = began;
    entry->asked = loop_.now();
    co_return Ok{};
  }

  void forget_unused() {
    if (loop_.now() >= next_sweep_) {
      next_sweep_ = loop_.now() + unused_lifetime;
      std::erase_if(entries_, [this](const auto& item) {
        return !item.second.flight.in_flight() && item.second.asked + unused_lifetime < loop_.now();
      });
    }
  }

  Loop& loop_;
  List list_;
  std::map<Key, Entry> entries_;
  MonoTime next_sweep_ = MonoTime::min();
};

// Sorted by `key`, and each once: an item shows twice when the pages shift during a listing.
template <typename Item, typename Key>
std::vector<Item> distinct(std::vector<Item> items, Key Item::* key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
  return items;
}

}  // namespace autoscaler::github

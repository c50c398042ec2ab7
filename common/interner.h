#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

namespace autoscaler {

// Keeps one copy of each value, for as long as anyone holds it. T is an ordered container, and
// values may outlive their Interner.
template <typename T>
class Interner {
 public:
  std::shared_ptr<const T> intern(T value) {
    const auto [entry, is_new] = pool_->values.try_emplace(std::move(value));
    if (!is_new) {
      return entry->second.lock();
    }
    pool_->items += entry->first.size();
    const std::shared_ptr<const T> shared(&entry->first, [pool = pool_, entry](const T* unused) {
      pool->items -= unused->size();
      pool->values.erase(entry);
    });
    entry->second = shared;
    return shared;
  }

  // The sizes of the distinct values, added up.
  std::size_t items() const { return pool_->items; }

 private:
  struct Pool {
    std::map<T, std::weak_ptr<const T>> values;
    std::size_t items = 0;
  };

  std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();
};

}  // namespace autoscaler

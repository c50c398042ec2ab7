#pragma once

#include <map>
#include <optional>
#include <set>

#include "k8s/object.h"

namespace autoscaler::k8s {

// Objects by the group that each is in, such as its owner.
template <typename Group>
class Index {
 public:
  // Returns the group that the key was in.
  std::optional<Group> put(const ObjectKey& key, std::optional<Group> group);
  const std::set<ObjectKey>& of(const Group& group) const;

 private:
  std::map<ObjectKey, Group> groups_;
  std::map<Group, std::set<ObjectKey>> members_;
};

template <typename Group>
std::optional<Group> Index<Group>::put(const ObjectKey& key, std::optional<Group> group) {
  std::optional<Group> before;
  if (const auto old = groups_.extract(key)) {
    before = old.mapped();
    const auto members = members_.find(old.mapped());
    members->second.erase(key);
    if (members->second.empty()) {
      members_.erase(members);
    }
  }
  if (group) {
    groups_.emplace(key, *group);
    members_[*group].insert(key);
  }
  return before;
}

template <typename Group>
const std::set<ObjectKey>& Index<Group>::of(const Group& group) const {
  static const std::set<ObjectKey> none;
  const auto found = members_.find(group);
  return found != members_.end() ? found->second : none;
}

}  // namespace autoscaler::k8s

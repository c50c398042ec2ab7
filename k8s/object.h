#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/strong_types.h"
#include "common/time.h"

namespace autoscaler::k8s {

using Namespace = Name<struct NamespaceTag>;
using ObjectName = Name<struct ObjectNameTag>;
using Uid = Name<struct UidTag>;
using HolderIdentity = Name<struct HolderIdentityTag>;  // Of a Lease.

// The name under which the API server records our writes.
inline constexpr std::string_view field_manager = "runner-autoscaler";

// Of our own annotations and labels.
inline constexpr std::string_view annotation_prefix = "runner-autoscaler.dev/";

inline constexpr std::size_t max_name_length = 253;
inline constexpr std::size_t max_label_length = 63;  // Of a value.

// Whether an object could have this name, going by its characters and length.
inline bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= max_name_length &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

// The same for a namespace.
inline bool is_valid_namespace(std::string_view name) {
  return is_valid_name(name) && name.find('.') == std::string_view::npos;
}

using Labels = std::map<std::string, std::string, std::less<>>;

struct ObjectKey {
  Namespace ns;  // Empty for a kind that has none.
  ObjectName name;

  std::string str() const { return ns.empty() ? name.str() : ns.str() + '/' + name.str(); }
  auto operator<=>(const ObjectKey&) const = default;
};

// Versions of one kind are decimal numbers that rise with every write.
class ResourceVersion {
 public:
  ResourceVersion() = default;
  explicit ResourceVersion(std::string text) : text_(std::move(text)) {}

  const std::string& str() const { return text_; }
  bool empty() const { return text_.empty(); }
  bool operator==(const ResourceVersion&) const = default;

  bool newer_than(const ResourceVersion& other) const {
    return text_.size() != other.text_.size() ? text_.size() > other.text_.size()
                                              : text_ > other.text_;
  }

 private:
  std::string text_;
};

// The metadata that every typed view has.
struct Object {
  ObjectKey key;
  Uid uid;
  ResourceVersion version;
  std::int64_t generation = 0;
  Timestamp created;
  bool deleting = false;
};

// The name of a kind, such as "Pod". It refers to a constant.
class Kind {
 public:
  constexpr Kind() = default;
  constexpr explicit Kind(std::string_view name) : name_(name) {}

  constexpr std::string_view str() const { return name_; }
  auto operator<=>(const Kind&) const = default;

 private:
  std::string_view name_;
};

// An object among those of several kinds.
struct ObjectRef {
  Kind kind;
  ObjectKey key;

  std::string str() const { return fmt::format("{} {}", kind.str(), key.str()); }
  auto operator<=>(const ObjectRef&) const = default;
};

// A kind of object, as the API serves it.
struct Resource {
  std::string_view api_path;  // "/apis/GROUP/VERSION", or "/api/v1".
  std::string_view plural;
  Kind kind;

  constexpr std::string_view api_version() const {
    return api_path.substr(api_path.find('/', 1) + 1);
  }
  constexpr std::string_view group() const {
    return api_path.starts_with("/apis/") ? api_version().substr(0, api_version().find('/')) : "";
  }
  auto operator<=>(const Resource&) const = default;

  // With an empty namespace, the collection spans all of them.
  std::string collection_path(const Namespace& ns) const {
    return fmt::format("{}{}{}/{}", api_path, ns.empty() ? "" : "/namespaces/", ns.str(), plural);
  }
  std::string object_path(const ObjectKey& key) const {
    return collection_path(key.ns) + '/' + key.name.str();
  }
};

}  // namespace autoscaler::k8s

#include "k8s/cache/store.h"

#include <algorithm>
#include <tuple>

#include "common/log.h"
#include "k8s/codec.h"
#include "k8s/patches.h"

namespace autoscaler::k8s {

ObjectStore::ObjectStore(Loop& loop, Client& client, WatchOptions options, Decoder decode)
    : loop_(loop), client_(client), options_(std::move(options)), decode_(std::move(decode)) {
  for (const Namespace& ns : options_.namespaces.each()) {
    partitions_.try_emplace(ns, *this, ns);
  }
}

bool ObjectStore::Latches::is_set() const {
  return std::ranges::all_of(store_->partitions_, [this](const auto& each) {
    return (each.second.reflector.*which_)().is_set();
  });
}

Task<> ObjectStore::Latches::wait_for(Latches self) {
  for (const auto& [ns, partition] : self.store_->partitions_) {
    co_await (partition.reflector.*self.which_)().wait();
  }
}

void ObjectStore::start() {
  for (auto& [ns, partition] : partitions_) {
    partition.reflector.start();
  }
}

bool ObjectStore::unavailable() const {
  return std::ranges::all_of(partitions_,
                             [](const auto& each) { return each.second.reflector.unavailable(); });
}

// That of a namespace which holds the rest up comes first.
std::string ObjectStore::problem() const {
  std::string problem;
  for (const auto& [ns, partition] : partitions_) {
    if (problem.empty() || !partition.reflector.following().is_set()) {
      problem = partition.reflector.problem();
    }
  }
  return problem;
}

ObjectStore::Partition& ObjectStore::partition_of(const ObjectKey& key) {
  return partitions_.at(options_.namespaces.is_all() ? Namespace() : key.ns);
}

ObjectStore::ObjectPtr ObjectStore::find_object(const ObjectKey& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second.object : nullptr;
}

ObjectStore::ObjectPtr ObjectStore::find_stored_object(const ObjectKey& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() && found->second.draft ? found->second.draft->stored
                                                        : find_object(key);
}

std::vector<ObjectKey> ObjectStore::keys() const {
  std::vector<ObjectKey> keys;
  keys.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) {
    keys.push_back(key);
  }
  return keys;
}

bool ObjectStore::confirmed_since(const ObjectKey& key, MonoTime time) const {
  const auto found = entries_.find(key);
  return found != entries_.end() && found->second.confirmed >= time;
}

Task<ApiResult<>> ObjectStore::refresh(ObjectKey key) {
  const Question asked = ask_about(key);
  co_return take_reply(key, co_await client_.get(resource().object_path(key)), asked);
}

Task<ApiResult<>> ObjectStore::patch(ObjectKey key, std::string patch, Part part,
                                     MonoTime deadline) {
  if (client_.read_only()) {
    co_return draft(key, patch);
  }
  const Question asked = ask_about(key);
  const Latch done = patching_.try_emplace(key, loop_).first->second;
  const auto end_turn = [&] {
    patching_.erase(key);
    done.set();
  };
  const OnCancel cancelled(end_turn);
  const std::string path = resource().object_path(key) + (part == Part::status ? "/status" : "");
  auto result =
      take_reply(key, co_await client_.merge_patch(path, std::move(patch), deadline), asked);
  if (!result && result.error().conflict()) {
    if (auto refreshed = co_await refresh(key); !refreshed) {
      result = std::move(refreshed);
    }
  }
  end_turn();
  co_return result;
}

Task<ApiResult<>> ObjectStore::create(ObjectKey key, std::string object, MonoTime deadline) {
  Partition& partition = partition_of(key);
  const std::uint64_t list = partition.list;
  creating_.insert(key);
  const OnCancel cancelled([&] { creating_.erase(key); });
  const auto body =
      co_await client_.create(resource().collection_path(key.ns), std::move(object), deadline);
  // A list that began meanwhile may have passed over both its creation and its removal.
  const bool may_be_gone = creating_.erase(key) == 0 || list != partition.list;
  if (!body) {
    co_return body.error();
  }
  if (const auto created = json::Document::parse(*body);
      created && key_of(created->root()) == key && !may_be_gone && !entries_.contains(key)) {
    partition.reflector.expect(version_of(created->root()));
    partition.put(created->root());
  }
  co_return Ok{};
}

Task<ApiResult<>> ObjectStore::remove(ObjectKey key, std::string options, MonoTime deadline) {
  const Question asked = ask_about(key);
  const auto body =
      co_await client_.remove(resource().object_path(key), std::move(options), deadline);
  if (!body) {
    co_return body.error();
  }
  // The reply is the object only if a finalizer or a grace period still holds it.
  std::ignore = take_reply(key, body, asked);
  co_return Ok{};
}

Task<> ObjectStore::wait_for_turn(ObjectKey key) {
  for (auto busy = patching_.find(key); busy != patching_.end(); busy = patching_.find(key)) {
    co_await busy->second.wait();
  }
}

ObjectStore::Question ObjectStore::ask_about(const ObjectKey& key) const {
  const ObjectPtr known = find_object(key);
  return {loop_.now(), known ? known->version : ResourceVersion()};
}

ApiResult<> ObjectStore::take_reply(const ObjectKey& key, const ApiResult<std::string>& body,
                                    const Question& asked) {
  if (!body) {
    return body.error();
  }
  const auto document = json::Document::parse(*body);
  if (!document || key_of(document->root()) != key) {
    return ApiError{.message = "the API server's reply is not the object that was asked for"};
  }
  // If the watch has removed the object meanwhile, this reply must not bring it back.
  if (const auto found = entries_.find(key); found != entries_.end()) {
    Entry& entry = found->second;
    entry.confirmed = std::max(entry.confirmed, asked.at);
    const ResourceVersion version = version_of(document->root());
    if (asked.known.newer_than(version)) {
      log::warn("the API server has gone back to older data, as after a restore; listing again",
                {{"kind", resource().plural}, {"object", key.str()}});
      client_.list_again();
    } else if (version.newer_than(entry.object->version)) {
      partition_of(key).reflector.expect(version);
    } else {
      return Ok{};
    }
    adopt(entry, document->root());
    changed.emit(key);
  }
  return Ok{};
}

ObjectStore::Partition::Partition(ObjectStore& whole, const Namespace& only)
    : store(whole), ns(only), reflector(whole.loop_, whole.client_, whole.options_, only, *this) {}

bool ObjectStore::Partition::empty() const {
  const auto first = store.entries_.lower_bound({ns});
  return first == store.entries_.end() || !covers(first->first);
}

void ObjectStore::Partition::begin_list() {
  ++list;
  list_began = store.loop_.now();
}

void ObjectStore::Partition::end_list() {
  list_began.reset();
  auto& entries = store.entries_;
  std::vector<ObjectKey> gone;
  for (auto it = entries.lower_bound({ns}); it != entries.end() && covers(it->first); ++it) {
    if (it->second.list != list) {
      gone.push_back(it->first);
    }
  }
  for (const ObjectKey& key : gone) {
    entries.erase(key);
    store.changed.emit(key);
  }
}

void ObjectStore::Partition::put(json::Value object) {
  const ObjectKey key = key_of(object);
  const ResourceVersion version = version_of(object);
  Entry& entry = store.entries_[key];
  // A list overrules what we knew before it began, even with a lower version: etcd may have been
  // restored from a backup.
  const bool overrules = list_began && entry.confirmed < *list_began;
  entry.list = list;
  if (entry.object &&
      (overrules ? version == entry.object->version : !version.newer_than(entry.object->version))) {
    return;
  }
  store.adopt(entry, object);
  store.changed.emit(key);
}

void ObjectStore::Partition::erase(json::Value object) {
  const ObjectKey key = key_of(object);
  store.creating_.erase(key);
  const auto found = store.entries_.find(key);
  // A read may already have brought a new object of the same name.
  if (found != store.entries_.end() &&
      !found->second.object->version.newer_than(version_of(object))) {
    store.entries_.erase(found);
    store.changed.emit(key);
  }
}

void ObjectStore::adopt(Entry& entry, json::Value object) const {
  entry.object = decode_(object);
  if (!client_.read_only()) {
    return;
  }
  if (!entry.draft || entry.draft->stored->uid != entry.object->uid) {
    entry.draft = std::make_unique<Draft>();
  }
  entry.draft->stored = entry.object;
  entry.draft->stored_json = json::Writer().value(object).str();
  if (!entry.draft->changes.empty()) {
    entry.object = drafted(*entry.draft);
  }
}

ApiResult<> ObjectStore::draft(const ObjectKey& key, const std::string& patch) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) {
    return ApiError{.status = 404, .message = key.str() + " does not exist"};
  }
  Entry& entry = found->second;
  std::string& changes = entry.draft->changes;
  changes = changes.empty() ? patch : json::merge(changes, patch);
  entry.object = drafted(*entry.draft);
  changed.emit(key);
  return Ok{};
}

ObjectStore::ObjectPtr ObjectStore::drafted(const Draft& draft) const {
  // The patches name older versions, but the watch goes by the server's.
  const std::string changes = json::merge(draft.changes, version_patch(draft.stored->version));
  return decode_(json::Document::parse(json::merge(draft.stored_json, changes))->root());
}

}  // namespace autoscaler::k8s

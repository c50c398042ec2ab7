#include "k8s/cache/store.h"

#include <tuple>

#include "common/log.h"
#include "k8s/codec.h"
#include "k8s/patches.h"

namespace autoscaler::k8s {

ObjectStore::ObjectStore(Loop& loop, Client& client, WatchOptions options, Decoder decode)
    : loop_(loop),
      client_(client),
      resource_(options.resource),
      decode_(std::move(decode)),
      reflector_(loop, client, std::move(options), *this) {}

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
  co_return take_reply(key, co_await client_.get(resource_.object_path(key)), asked);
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
  const std::string path = resource_.object_path(key) + (part == Part::status ? "/status" : "");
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
  const std::uint64_t list = list_;
  creating_.insert(key);
  const OnCancel cancelled([&] { creating_.erase(key); });
  const auto body =
      co_await client_.create(resource_.collection_path(key.ns), std::move(object), deadline);
  // A list that began meanwhile may have passed over both its creation and its removal.
  const bool may_be_gone = creating_.erase(key) == 0 || list != list_;
  if (!body) {
    co_return body.error();
  }
  if (const auto created = json::Document::parse(*body);
      created && key_of(created->root()) == key && !may_be_gone && !entries_.contains(key)) {
    reflector_.expect(version_of(created->root()));
    put(created->root());
  }
  co_return Ok{};
}

Task<ApiResult<>> ObjectStore::remove(ObjectKey key, std::string options, MonoTime deadline) {
  const Question asked = ask_about(key);
  const auto body =
      co_await client_.remove(resource_.object_path(key), std::move(options), deadline);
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
                {{"kind", resource_.plural}, {"object", key.str()}});
      client_.list_again();
    } else if (version.newer_than(entry.object->version)) {
      reflector_.expect(version);
    } else {
      return Ok{};
    }
    adopt(entry, document->root());
    changed.emit(key);
  }
  return Ok{};
}

void ObjectStore::begin_list() {
  ++list_;
  list_began_ = loop_.now();
}

void ObjectStore::end_list() {
  list_began_.reset();
  std::vector<ObjectKey> gone;
  for (const auto& [key, entry] : entries_) {
    if (entry.list != list_) {
      gone.push_back(key);
    }
  }
  for (const ObjectKey& key : gone) {
    entries_.erase(key);
    changed.emit(key);
  }
}

void ObjectStore::put(json::Value object) {
  const ObjectKey key = key_of(object);
  const ResourceVersion version = version_of(object);
  Entry& entry = entries_[key];
  // A list overrules what we knew before it began, even with a lower version: etcd may have been
  // restored from a backup.
  const bool overrules = list_began_ && entry.confirmed < *list_began_;
  entry.list = list_;
  if (entry.object &&
      (overrules ? version == entry.object->version : !version.newer_than(entry.object->version))) {
    return;
  }
  adopt(entry, object);
  changed.emit(key);
}

void ObjectStore::erase(json::Value object) {
  const ObjectKey key = key_of(object);
  creating_.erase(key);
  const auto found = entries_.find(key);
  // A read may already have brought a new object of the same name.
  if (found != entries_.end() && !found->second.object->version.newer_than(version_of(object))) {
    entries_.erase(found);
    changed.emit(key);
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

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/async/signal.h"
#include "k8s/cache/reflector.h"

namespace autoscaler::k8s {

enum class Part : std::uint8_t { object, status };

// The newest version that we have seen of each object of a kind, whether from the watch, a read or
// the reply to a write. So a write is visible here at once, and its echo on the watch is skipped.
// Use it through Store<T>. `client` must outlive it.
class ObjectStore {
 public:
  // One of a Reflector's latches, in every namespace that is followed.
  class Latches {
   public:
    using Which = const Latch& (Reflector::*)() const;
    Latches(const ObjectStore& store, Which which) : store_(&store), which_(which) {}

    bool is_set() const;
    Task<> wait() const { return wait_for(*this); }

   private:
    static Task<> wait_for(Latches self);

    const ObjectStore* store_;
    Which which_;
  };

  ObjectStore(const ObjectStore&) = delete;
  ObjectStore& operator=(const ObjectStore&) = delete;

  // Starts following the kind. Calling it again lists anew, and resets synced().
  void start();
  Latches synced() const { return {*this, &Reflector::synced}; }
  Latches listed() const { return {*this, &Reflector::listed}; }
  Latches following() const { return {*this, &Reflector::following}; }
  // Whether that is so in every namespace.
  bool unavailable() const;
  std::string problem() const;
  const Resource& resource() const { return options_.resource; }

  std::vector<ObjectKey> keys() const;

  // Emitted after an object is added, changed or removed.
  Signal<ObjectKey> changed;

  // Reads the object from the API server. A read never adds or removes one.
  Task<ApiResult<>> refresh(ObjectKey key);

  // Sends a conditional merge patch. After a conflict the store holds the version that won. With a
  // read-only client, the patch is instead laid over this and every later version.
  Task<ApiResult<>> patch(ObjectKey key, std::string patch, Part part = Part::object,
                          MonoTime deadline = MonoTime::max());

  // The store then holds the object, unless the watch has meanwhile said otherwise.
  Task<ApiResult<>> create(ObjectKey key, std::string object, MonoTime deadline);

  // `options` is a DeleteOptions. The object stays here until the watch removes it.
  Task<ApiResult<>> remove(ObjectKey key, std::string options, MonoTime deadline);

  // Waits until none of our patches to the object is under way: a second would only conflict.
  Task<> wait_for_turn(ObjectKey key);

  // Whether the stored object is known to hold every change made before `time`.
  bool confirmed_since(const ObjectKey& key, MonoTime time) const;

 protected:
  using ObjectPtr = std::shared_ptr<const Object>;
  using Decoder = std::function<ObjectPtr(json::Value)>;

  ObjectStore(Loop& loop, Client& client, WatchOptions options, Decoder decode);
  ~ObjectStore() = default;
  ObjectPtr find_object(const ObjectKey& key) const;
  ObjectPtr find_stored_object(const ObjectKey& key) const;

 private:
  // An object as the API server has it, and the patches that a read-only client did not send.
  struct Draft {
    ObjectPtr stored;
    std::string stored_json;
    std::string changes;
  };
  struct Entry {
    ObjectPtr object;
    std::unique_ptr<Draft> draft;
    std::uint64_t list = 0;  // The newest list that held the object, or had begun when it came.
    MonoTime confirmed = MonoTime::min();
  };

  // When a call about an object began, and the version that we had by then.
  struct Question {
    MonoTime at;
    ResourceVersion known;
  };

  // The objects of one namespace, or of all, with the lists and the watch that bring them.
  struct Partition final : WatchSink {
    Partition(ObjectStore& whole, const Namespace& only);

    bool empty() const override;
    void begin_list() override;
    void end_list() override;
    void put(json::Value object) override;
    void erase(json::Value object) override;
    bool covers(const ObjectKey& key) const { return ns.empty() || key.ns == ns; }

    ObjectStore& store;
    Namespace ns;
    Reflector reflector;
    std::uint64_t list = 0;
    std::optional<MonoTime> list_began;  // Set while a list is under way.
  };

  Partition& partition_of(const ObjectKey& key);
  Question ask_about(const ObjectKey& key) const;
  ApiResult<> take_reply(const ObjectKey& key, const ApiResult<std::string>& body,
                         const Question& asked);
  void adopt(Entry& entry, json::Value object) const;
  ApiResult<> draft(const ObjectKey& key, const std::string& patch);
  ObjectPtr drafted(const Draft& draft) const;

  Loop& loop_;
  Client& client_;
  WatchOptions options_;
  Decoder decode_;
  std::map<Namespace, Partition> partitions_;
  std::map<ObjectKey, Entry> entries_;
  std::map<ObjectKey, Latch> patching_;
  std::set<ObjectKey> creating_;  // Until the reply comes, or the watch removes the object.
};

template <typename View>
class Store final : public ObjectStore {
 public:
  Store(Loop& loop, Client& client, WatchOptions options, std::function<View(json::Value)> decode)
      : ObjectStore(loop, client, std::move(options),
                    [decode = std::move(decode)](json::Value object) {
                      return std::make_shared<const View>(decode(object));
                    }) {}

  // A snapshot, which never changes; null if there is no such object.
  std::shared_ptr<const View> find(const ObjectKey& key) const {
    return std::static_pointer_cast<const View>(find_object(key));
  }

  // The same without the patches that a read-only client kept back.
  std::shared_ptr<const View> find_stored(const ObjectKey& key) const {
    return std::static_pointer_cast<const View>(find_stored_object(key));
  }
};

}  // namespace autoscaler::k8s

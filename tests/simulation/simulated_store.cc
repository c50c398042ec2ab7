#include "tests/simulation/simulated_store.h"

#include <array>

#include <nlohmann/json.hpp>

#include "common/formats/base64.h"
#include "common/http/url.h"
#include "scaling/budgets/budget.h"

namespace autoscaler::test {
namespace {

using nlohmann::json;

struct Address {
  explicit Address(const std::string& text) {
    const Url url = *Url::parse(text);
    auto parts = split(url.path, '/');
    parts.erase(parts.begin(), parts.begin() + (parts.at(0) == "api" ? 2 : 3));
    if (parts.at(0) == "namespaces" && parts.size() > 2) {
      parts.erase(parts.begin(), parts.begin() + 2);
    }
    plural = parts.at(0);
    name = parts.size() > 1 ? parts[1] : "";
    subresource = parts.size() > 2 ? parts[2] : "";
    query = url.query;
  }

  std::string plural;
  std::string name;
  std::string subresource;
  std::string query;
};

bool is_selected(const std::string& query, const std::string& name, const std::string& object) {
  const auto label = form_field(query, "labelSelector");
  const auto field = form_field(query, "fieldSelector");
  return (!label || object.find('"' + *label + '"') != std::string::npos) &&
         (!field || field == "metadata.name=" + name);
}

}  // namespace

void SimulatedStore::create(const k8s::Resource& resource, const std::string& name,
                            const std::string& object, int writer) {
  json value = json::parse(object);
  value["metadata"].update(
      {{"name", name},
       {"generation", 1},
       {"uid", fmt::format("uid-{}", history_.size())},
       {"creationTimestamp", format_timestamp(to_timestamp(clock_.wall_now()))}});
  if (resource.plural != scaling::budget_resource.plural &&
      resource.plural != k8s::node_resource.plural) {
    value["metadata"]["namespace"] = "sim";
  }
  const json plain = value.value("stringData", json::object());
  for (const auto& [key, text] : plain.items()) {
    value["data"][key] = encode_base64(text.get<std::string>());
  }
  value.erase("stringData");
  record(std::string(resource.plural), name, "ADDED", value.dump(), writer);
}

void SimulatedStore::remove(const k8s::Resource& resource, const std::string& name) {
  const std::pair key{std::string(resource.plural), name};
  if (const auto found = objects_.extract(key)) {
    record(key.first, name, "DELETED", found.mapped(), 0);
  }
}

void SimulatedStore::record(const std::string& plural, const std::string& name, std::string type,
                            const std::string& object, int writer) {
  json value = json::parse(object);
  value["metadata"]["resourceVersion"] = std::to_string(history_.size() + 1);
  if (type != "DELETED") {
    objects_[{plural, name}] = value.dump();
  }
  history_.push_back({plural, name, std::move(type), value.dump(), writer});
  if (on_change) {
    on_change(history_.back());
  }
}

std::map<std::string, std::string> SimulatedStore::all(const k8s::Resource& resource) const {
  std::map<std::string, std::string> found;
  for (const auto& [key, object] : objects_) {
    if (key.first == resource.plural) {
      found[key.second] = object;
    }
  }
  return found;
}

http::Response SimulatedStore::handle(const http::Request& request, int writer) {
  const Address address(request.url);
  if (request.method == "POST" && address.name.empty()) {
    const std::string name = json::parse(request.body)["metadata"]["name"];
    if (objects_.contains({address.plural, name})) {
      return {.status = 409, .body = R"({"reason":"AlreadyExists"})"};
    }
    create({.plural = address.plural}, name, request.body, writer);
    return {.status = 201, .body = objects_.at({address.plural, name})};
  }
  if (address.name.empty()) {
    return list(address.plural, address.query);
  }
  const Key key{address.plural, address.name};
  if (!objects_.contains(key)) {
    return {.status = 404};
  }
  if (request.method == "GET") {
    return {.body = objects_.at(key)};
  }
  if (request.method == "DELETE") {
    return begin_deletion(key, request.body, writer);
  }
  if (address.subresource == "binding") {
    const json binding = json::parse(request.body);
    const json patch{{"metadata", binding["metadata"]},
                     {"spec", {{"nodeName", binding["target"]["name"]}}}};
    return json::parse(objects_.at(key))["metadata"].contains("deletionTimestamp")
               ? http::Response{.status = 409}
               : update(key, patch.dump(), writer);
  }
  return update(key, request.body, writer);  // A Lease is put whole, which comes to the same.
}

http::Response SimulatedStore::update(const Key& key, const std::string& patch, int writer) {
  const json before = json::parse(objects_.at(key));
  json after = before;
  after.merge_patch(json::parse(patch));
  for (const char* condition : {"resourceVersion", "uid"}) {
    if (after["metadata"][condition] != before["metadata"][condition]) {
      return {.status = 409};
    }
  }
  if (after.value("spec", json()) != before.value("spec", json())) {
    after["metadata"]["generation"] = before["metadata"]["generation"].get<int>() + 1;
  }
  if (after != before) {
    save(key, after.dump(), writer);
  }
  return {.body = objects_.contains(key) ? objects_.at(key) : after.dump()};
}

http::Response SimulatedStore::begin_deletion(const Key& key, const std::string& options,
                                              int writer) {
  json object = json::parse(objects_.at(key));
  json& metadata = object["metadata"];
  json asked = json::parse(options);
  for (const auto& [field, value] : asked["preconditions"].items()) {
    if (metadata[field] != value) {
      return {.status = 409};
    }
  }
  const bool is_on_a_node = key.first == "pods" && object["spec"].contains("nodeName");
  const int grace = asked.value("gracePeriodSeconds", is_on_a_node ? 30 : 0);
  if (grace < metadata.value("deletionGracePeriodSeconds", grace + 1)) {
    metadata["deletionGracePeriodSeconds"] = grace;
    metadata["deletionTimestamp"] = format_timestamp(to_timestamp(clock_.wall_now() + grace * 1s));
    save(key, object.dump(), writer);
  }
  return {.body = objects_.contains(key) ? objects_.at(key) : object.dump()};
}

void SimulatedStore::save(const Key& key, const std::string& object, int writer) {
  json metadata = json::parse(object)["metadata"];
  if (metadata["deletionGracePeriodSeconds"] != 0 || !metadata["finalizers"].empty()) {
    record(key.first, key.second, "MODIFIED", object, writer);
    return;
  }
  objects_.erase(key);
  record(key.first, key.second, "DELETED", object, writer);
  const std::string reference = R"("uid":)" + metadata["uid"].dump();
  std::vector<Key> owned;
  for (const auto& [other, text] : objects_) {
    if (other.first != "events" && text.find(reference) != std::string::npos) {
      owned.push_back(other);
    }
  }
  for (const Key& other : owned) {
    if (objects_.contains(other)) {
      begin_deletion(other, "{}", writer);
    }
  }
}

http::Response SimulatedStore::list(const std::string& plural, const std::string& query) const {
  std::vector<std::string> items;
  for (const auto& [key, object] : objects_) {
    if (key.first == plural && is_selected(query, key.second, object)) {
      items.push_back(object);
    }
  }
  return {.body = fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}})",
                              history_.size(), join(items, ","))};
}

Task<Result<http::Response>> StoreLink::send(http::Request request, http::CallOptions options) {
  co_await loop_.sleep(1ms + loop_.jitter(10ms));
  if (faults.pods_forbidden && Address(request.url).plural == "pods") {
    co_return http::Response{.status = 403};
  }
  if (fails()) {
    constexpr std::array statuses{409, 410, 429, 500, 503};
    const int status = statuses.at(static_cast<std::size_t>(loop_.jitter(4ms).count()));
    co_return http::Response{status,
                             status == 429 ? http::Headers{{"Retry-After", "1"}} : http::Headers()};
  }
  if (options.on_data) {
    co_return co_await watch(std::move(request), std::move(options));
  }
  http::Response response = store_.handle(request, writer_);
  co_await loop_.sleep(1ms + loop_.jitter(10ms));
  if (fails()) {
    co_return Error{"the connection was cut before the reply"};
  }
  co_return response;
}

Task<Result<http::Response>> StoreLink::watch(http::Request request, http::CallOptions options) {
  const Address address(request.url);
  const MonoTime ends =
      loop_.now() + std::stoi(form_field(address.query, "timeoutSeconds").value()) * 1s;
  const auto version = form_field(address.query, "resourceVersion");
  auto next = version ? static_cast<std::size_t>(std::stoll(*version)) : store_.history().size();
  options.on_open();
  while (loop_.now() < ends) {
    if (next == store_.history().size()) {
      co_await changed_.wait_until(ends);
      continue;
    }
    if (store_.history().at(next++).plural != address.plural) {
      continue;
    }
    const SimulatedStore::Change change = store_.history().at(next - 1);
    if (!is_selected(address.query, change.name, change.object)) {
      continue;
    }
    co_await loop_.sleep(loop_.jitter(5ms + faults.watch_lag));
    if (fails() || !options.on_data(fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", change.type,
                                                change.object))) {
      co_return Error{"the stream was cut"};
    }
  }
  // As the real server does, so that the next watch need not go through the same history.
  options.on_data(
      fmt::format(R"({{"type":"BOOKMARK","object":{{"metadata":{{"resourceVersion":"{}"}}}}}})"
                  "\n",
                  next));
  co_return http::Response();
}

}  // namespace autoscaler::test

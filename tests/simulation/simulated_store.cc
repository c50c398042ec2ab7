#include "tests/simulation/simulated_store.h"

#include <array>

#include <nlohmann/json.hpp>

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
    if (parts.at(0) == "namespaces") {
      parts.erase(parts.begin(), parts.begin() + 2);
    }
    plural = parts.at(0);
    name = parts.size() > 1 ? parts[1] : "";
    query = url.query;
  }

  std::string plural;
  std::string name;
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
  value["metadata"].update({{"name", name}, {"generation", 1}});
  if (resource.plural != scaling::budget_resource.plural) {
    value["metadata"]["namespace"] = "sim";
  }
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

http::Response SimulatedStore::handle(const http::Request& request, int writer) {
  const Address address(request.url);
  if (request.method == "POST") {
    const std::string name = json::parse(request.body)["metadata"]["name"];
    if (objects_.contains({address.plural, name})) {
      return {.status = 409};
    }
    create({.plural = address.plural}, name, request.body, writer);
    return {.status = 201, .body = objects_.at({address.plural, name})};
  }
  if (address.name.empty()) {
    return list(address.plural, address.query);
  }
  const auto found = objects_.find({address.plural, address.name});
  if (found == objects_.end()) {
    return {.status = 404};
  }
  if (request.method != "GET") {  // A Lease is put whole, which comes to the same.
    const json before = json::parse(found->second);
    json after = before;
    after.merge_patch(json::parse(request.body));
    if (after["metadata"]["resourceVersion"] != before["metadata"]["resourceVersion"]) {
      return {.status = 409};
    }
    if (after["spec"] != before["spec"]) {
      after["metadata"]["generation"] = before["metadata"]["generation"].get<int>() + 1;
    }
    if (after != before) {
      record(address.plural, address.name, "MODIFIED", after.dump(), writer);
    }
  }
  return {.body = found->second};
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
  const MonoTime ends = loop_.now() + options.timeout - 30s;
  const auto version = form_field(address.query, "resourceVersion");
  auto next = version ? static_cast<std::size_t>(std::stoll(*version)) : store_.history().size();
  while (loop_.now() < ends) {
    if (next == store_.history().size()) {
      co_await changed_.wait_until(ends);
      continue;
    }
    const SimulatedStore::Change change = store_.history().at(next++);
    if (change.plural != address.plural ||
        !is_selected(address.query, change.name, change.object)) {
      continue;
    }
    co_await loop_.sleep(loop_.jitter(5ms + faults.watch_lag));
    if (fails() || !options.on_data(fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", change.type,
                                                change.object))) {
      co_return Error{"the stream was cut"};
    }
  }
  co_return http::Response();
}

}  // namespace autoscaler::test

#include "runners/gitlab_runner/render/config.h"

#include <algorithm>
#include <span>

#include "common/formats/json_text.h"
#include "common/formats/toml.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using json::Object;

// What a flag allows, and which runner it is, must be what the spec says. With an expiry,
// gitlab-runner would reset the token itself, and could not save the new one.
constexpr std::array reserved_keys{"name", "url", "token", "token_expires_at", "executor"};
constexpr std::array reserved_executor_keys{"namespace", "namespace_per_job",
                                            "namespace_overwrite_allowed"};
constexpr std::array global_keys{"concurrent",     "check_interval",   "listen_address",
                                 "log_level",      "log_format",       "sentry_dsn",
                                 "session_server", "shutdown_timeout", "connection_max_age"};

// gitlab-runner takes a key in any letter case.
bool is_among(std::string_view key, std::span<const char* const> keys) {
  return std::ranges::any_of(keys, [&](const char* each) { return equal_caseless(key, each); });
}

// It has no key with other letters, but takes some of them for a k or an s.
Result<> check_letters(json::Value table) {
  for (const auto& [key, value] : table.members()) {
    if (std::ranges::any_of(key, [](char c) { return static_cast<unsigned char>(c) > 0x7FU; })) {
      return failure("gitlab-runner has no key {}", printable(key, 100));
    }
  }
  return Ok{};
}

Result<> check_extra(json::Value extra) {
  for (const json::Value table : {extra, extra["kubernetes"]}) {
    if (auto checked = check_letters(table); !checked) {
      return checked;
    }
  }
  for (const auto& [key, value] : extra.members()) {
    if (is_among(key, global_keys)) {
      return failure("{} belongs to the whole of config.toml, and this is for one entry", key);
    }
    if (is_among(key, reserved_keys)) {
      return failure("it may not set {}", key);
    }
    if (!equal_caseless(key, "kubernetes")) {
      continue;
    }
    if (key != "kubernetes" || !value.is_object()) {
      return Error{"kubernetes must be a table, and in lower case"};
    }
    for (const auto& member : value.members()) {
      if (is_among(member.first, reserved_executor_keys)) {
        return failure("it may not set kubernetes.{}", member.first);
      }
    }
  }
  return Ok{};
}

std::string table_of(const Pool& pool, const Entry& entry, const Records& records) {
  const auto runner = records.runners.find(entry.name);
  const bool is_managed = runner != records.runners.end();
  Object access{
      {"url", is_managed ? runner->second.url : pool.url},
      {"token", (is_managed ? runner->second.token : records.own_tokens.at(entry.name)).reveal()}};
  if (!records.authorities.empty()) {
    access["tls-ca-file"] = std::string(config_folder) + data_key::authorities;
  }
  const auto extra = records.extras.find(entry.name);
  const std::string table = extra != records.extras.end()
                                ? json::merge(entry.table, extra->second.reveal())
                                : entry.table;
  return json::merge(table, json::Text(access).str());
}

}  // namespace

Result<Secret> render_config(const Pool& pool, const Inputs& inputs, const Records& records) {
  json::Writer tables;
  tables.begin_object().key("runners").begin_array();
  for (const Entry& entry : pool.entries) {
    if (records.serves(entry.name) && inputs.entries.at(entry.name).may_take_jobs()) {
      tables.encoded(table_of(pool, entry, records));
    }
  }
  const auto config =
      json::Document::parse(json::merge(pool.globals, tables.end_array().end_object().str()));
  return config ? Result<Secret>(Secret(write_toml(config->root()))) : config.error();
}

// People copy it from gitlab-runner's manual with or without `[[runners]]`, and the prefix
// `runners.`.
Result<Secret> parse_extra(const Secret& text) {
  const auto document = parse_toml(text.reveal());
  if (!document) {
    return document.error();
  }
  const json::Value runners = document->root()["runners"];
  const json::Value inner = runners.items().size() == 1 ? runners.items().front() : runners;
  if (inner.present() && !inner.is_object()) {
    return Error{"it must have at most one [[runners]]; each entry has a key of its own"};
  }
  Object outer = json::object_of(document->root());
  outer.erase("runners");
  std::string extra =
      json::merge(json::Text(outer).str(), json::Text(json::object_of(inner)).str());
  const auto checked = check_extra(json::Document::parse(extra)->root());
  return checked ? Result<Secret>(Secret(std::move(extra))) : checked.error();
}

}  // namespace autoscaler::runners::gitlab_runner

#include "runners/gitlab_runner/render/secret.h"

#include <algorithm>

#include "common/digest.h"
#include "common/formats/base64.h"
#include "common/http/message.h"
#include "gitlab/options.h"
#include "k8s/patches.h"
#include "runners/lifecycle/content.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using json::Object;

constexpr int format_version = 1;
constexpr std::size_t max_depth = 40;
constexpr std::string_view key_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

std::string token_key(const EntryName& entry) {
  return std::string(data_key::token_prefix) + key_for(entry);
}

std::string text_in(const k8s::SecretData& data, std::string_view key) {
  const auto found = data.find(key);
  return found != data.end() ? found->second.reveal() : "";
}

Secret token_from(std::string_view text) {
  return http::is_valid_token(trim(text)) ? Secret(std::string(trim(text))) : Secret();
}

Object encode_runner(const Registration& runner) {
  Object fields{{"id", runner.id.value()},
                {"url", runner.url},
                {"hash", runner.hash.str()},
                {"issued", format_timestamp(runner.issued)}};
  if (runner.options) {
    fields["options"] = json::Document::parse(gitlab::encode_options(*runner.options))->root();
  }
  if (runner.expires) {
    fields["expires"] = format_timestamp(*runner.expires);
  }
  return fields;
}

Registration decode_runner(json::Value fields, Secret token, Timestamp now) {
  return {.id = gitlab::RunnerId(fields["id"].integer().value_or(0)),
          .token = std::move(token),
          .url = fields["url"].text(),
          .hash = gitlab::OptionsHash(fields["hash"].text()),
          .options = fields["options"].present()
                         ? std::optional(gitlab::decode_options(fields["options"]))
                         : std::nullopt,
          .issued = k8s::decode_time(fields["issued"]).value_or(now),
          .expires = k8s::decode_time(fields["expires"])};
}

void decode_ours(json::Value root, const k8s::SecretData& data, Timestamp now, Records& records) {
  for (const auto& [name, fields] : root["runners"].members()) {
    const EntryName entry{std::string(name)};
    records.runners[entry] =
        decode_runner(fields, token_from(text_in(data, token_key(entry))), now);
  }
  for (const json::Value fields : root["retired"].items()) {
    records.retired.push_back({EntryName(fields["entry"].text()),
                               decode_runner(fields, token_from(fields["token"].text()), now),
                               k8s::decode_time(fields["since"]).value_or(now)});
  }
  for (const auto& [name, time] : root["intents"].members()) {
    records.intents[EntryName(std::string(name))] =
        std::min(k8s::decode_time(time).value_or(now), now);
  }
  for (const auto& [name, extra] : root["extras"].members()) {
    records.extras[EntryName(std::string(name))] = Secret(json::Text(json::object_of(extra)).str());
  }
}

void decode_theirs(const Pool& pool, const k8s::SecretData& data, Timestamp now, Records& records) {
  for (const auto& [name, runner] : pool.status.runners) {
    const Entry* entry = pool.find(name);
    const bool is_managed = entry != nullptr && entry->options;
    // The operator leaves the id behind when an entry turns to a token of the user's own.
    if (entry != nullptr && !is_managed && pool.status.observed_generation == pool.generation) {
      continue;
    }
    Secret token = token_from(text_in(data, token_key(name)));
    // An id alone may be of another GitLab, once its entry has changed.
    if (is_managed || !token.empty()) {
      records.runners[name] = {
          runner.id,
          std::move(token),
          pool.url,
          runner.hash,
          is_managed && entry->hash == runner.hash ? entry->options : std::nullopt,
          now,
          runner.expires};
    }
  }
}

bool is_our_key(std::string_view key) {
  return key == data_key::authorities || key.starts_with(data_key::token_prefix);
}

// Null for each that must go.
Object changes_to(const k8s::SecretData& stored, const k8s::SecretData& wanted) {
  Object changes;
  for (const auto& [key, value] : stored) {
    if (is_our_key(key) && !wanted.contains(key)) {
      changes[key] = json::Text();
    }
  }
  for (const auto& [key, value] : wanted) {
    if (text_in(stored, key) != value.reveal()) {
      changes[key] = encode_base64(value.reveal());
    }
  }
  return changes;
}

}  // namespace

std::string key_for(const EntryName& entry) {
  std::string key = entry.str().substr(0, k8s::max_name_length - data_key::token_prefix.size());
  std::ranges::replace_if(
      key, [](char c) { return key_characters.find(c) == std::string_view::npos; }, '_');
  return key == entry.str() ? key
                            : fmt::format("{}-{}", key.substr(0, 200), name_from(entry.str(), 8));
}

Result<Records> decode_records(const Pool& pool, const k8s::SecretData& data, Timestamp now) {
  Records records{.authorities = text_in(data, data_key::authorities)};
  if (data.contains(data_key::records)) {
    const auto document = json::Document::parse(text_in(data, data_key::records), max_depth);
    if (!document || document->root()["v"].integer() != format_version) {
      return failure(
          "its key {} is damaged, or is of a newer version; upgrade the service, or remove that "
          "key",
          data_key::records);
    }
    decode_ours(document->root(), data, now, records);
  } else {
    decode_theirs(pool, data, now, records);
  }
  for (const Entry& entry : pool.entries) {
    if (Secret token = token_from(text_in(data, token_key(entry.name)));
        !token.empty() && !records.runners.contains(entry.name)) {
      records.own_tokens[entry.name] = std::move(token);
    }
  }
  return records;
}

k8s::SecretData encode_records(const Records& records, const Secret& config) {
  k8s::SecretData data{{data_key::config, config},
                       {data_key::authorities, Secret(records.authorities)}};
  for (const auto& [entry, token] : records.own_tokens) {
    data[token_key(entry)] = token;
  }
  Object runners;
  for (const auto& [entry, runner] : records.runners) {
    runners[entry.str()] = encode_runner(runner);
    data[token_key(entry)] = runner.token;
  }
  json::Array retired;
  for (const Retired& each : records.retired) {
    Object fields = encode_runner(each.runner);
    fields.insert({{"entry", each.entry.str()},
                   {"token", each.runner.token.reveal()},
                   {"since", format_timestamp(each.since)}});
    retired.emplace_back(fields);
  }
  Object intents;
  for (const auto& [entry, time] : records.intents) {
    intents[entry.str()] = format_timestamp(time);
  }
  Object extras;
  for (const auto& [entry, extra] : records.extras) {
    extras[entry.str()] = json::Document::parse(extra.reveal())->root();
  }
  data[data_key::records] = Secret(json::Text(Object{{"v", format_version},
                                                     {"runners", runners},
                                                     {"retired", retired},
                                                     {"intents", intents},
                                                     {"extras", extras}})
                                       .str());
  std::erase_if(data, [](const auto& each) { return each.second.empty(); });
  return data;
}

json::Text secret_write(const Pool& pool, const std::optional<StoredSecret>& stored,
                        const k8s::SecretData& data) {
  Object metadata{{"name", pool.child().name.str()},
                  {"ownerReferences", k8s::owner_references(pool.kind->resource, pool)}};
  if (stored) {
    metadata["resourceVersion"] = stored->version.str();
  }
  return Object{{"metadata", metadata},
                {"data", changes_to(stored ? stored->data : k8s::SecretData(), data)}};
}

bool needs_write(const Pool& pool, const std::optional<StoredSecret>& stored,
                 const k8s::SecretData& data) {
  return !stored || !stored->is_owned_by(pool) || !changes_to(stored->data, data).empty();
}

std::string config_version_of(const k8s::SecretData& data) {
  const std::string authorities = text_in(data, data_key::authorities);
  return sha1_hex(text_in(data, data_key::config) +
                  (authorities.empty() ? "" : '\n' + authorities));
}

}  // namespace autoscaler::runners::gitlab_runner

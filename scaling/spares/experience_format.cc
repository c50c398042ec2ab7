#include "scaling/spares/experience_format.h"

#include <cmath>

#include "common/formats/json_text.h"
#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

using State = Experience::State;

constexpr std::int64_t format_version = 1;
constexpr std::size_t max_bytes = 8'192;
constexpr std::size_t max_depth = 3;

// Sums are stored in hundredths.
constexpr double scale = 100;
constexpr std::int64_t largest = 100'000'000'000;

constexpr auto sums = std::to_array<std::pair<const char*, double State::*>>(
    {{"thisHour", &State::this_hour},
     {"recentJobs", &State::recent_jobs},
     {"recentUsual", &State::recent_usual},
     {"usualInQuiet", &State::usual_in_quiet},
     {"jobs", &State::jobs},
     {"aheadInBurst", &State::ahead_in_burst},
     {"started", &State::started},
     {"startedAtOnce", &State::started_at_once}});

json::Text encode_sum(std::optional<double> sum) {
  return sum ? json::Text(std::int64_t{std::llround(*sum * scale)}) : json::Text();
}

std::optional<double> decode_sum(json::Value value) {
  const auto stored = value.integer();
  return stored ? std::optional(static_cast<double>(std::clamp<std::int64_t>(*stored, 0, largest)) /
                                scale)
                : std::nullopt;
}

}  // namespace

StoredExperience decode_experience(std::string_view text) {
  const auto document = json::Document::parse(text.substr(0, max_bytes), max_depth);
  const json::Value root = document ? document->root() : json::Value();
  const auto since = k8s::decode_time(root["since"]);
  const auto at = k8s::decode_time(root["at"]);
  const auto week = root["week"].items();
  const auto worths = root["worths"].items();
  if (root["v"].integer() != format_version || !since || !at || *at < *since ||
      week.size() != Experience::hours_in_week || worths.size() != Experience::worth_bins) {
    return {.is_newer = root["v"].integer() > format_version};
  }
  State state{*since, *at};
  std::ranges::transform(week, state.week.begin(), decode_sum);
  std::ranges::transform(worths, state.worths.begin(),
                         [](json::Value count) { return decode_sum(count).value_or(0); });
  for (const auto& [name, sum] : sums) {
    state.*sum = decode_sum(root[name]).value_or(0);
  }
  if (const auto taken = root["startMillis"].integer()) {
    state.start_time = std::clamp<Duration>(Duration(*taken), 1s, 15min);
  }
  return {state};
}

std::string encode_experience(const State& state) {
  json::Array week;
  json::Array worths;
  std::ranges::transform(state.week, std::back_inserter(week), encode_sum);
  std::ranges::transform(state.worths, std::back_inserter(worths), encode_sum);
  json::Object fields{{"v", format_version},
                      {"since", format_timestamp(state.since)},
                      {"at", format_timestamp(state.at)},
                      {"week", week},
                      {"worths", worths}};
  for (const auto& [name, sum] : sums) {
    fields[name] = encode_sum(state.*sum);
  }
  if (state.start_time) {
    fields["startMillis"] = std::int64_t{state.start_time->count()};
  }
  return json::Text(fields).str();
}

}  // namespace autoscaler::scaling

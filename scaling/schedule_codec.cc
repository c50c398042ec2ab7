#include "scaling/schedule_codec.h"

#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

std::chrono::seconds offset_in(const std::string& time) {
  constexpr std::size_t clock_length = sizeof "2006-01-02T15:04:05" - 1;
  const auto instant = parse_timestamp(time);
  const auto clock = parse_timestamp(time.substr(0, clock_length) + 'Z');
  return instant && clock ? *clock - *instant : 0s;
}

}  // namespace

ScheduledOverride decode_override(json::Value entry) {
  return {.start = k8s::decode_time(entry["startTime"]),
          .end = k8s::decode_time(entry["endTime"]),
          .min_replicas = k8s::decode_count(entry["minReplicas"]),
          .frequency = entry["recurrenceRule"]["frequency"].text(),
          .until = k8s::decode_time(entry["recurrenceRule"]["untilTime"]),
          .start_offset = offset_in(entry["startTime"].text())};
}

}  // namespace autoscaler::scaling

#include "scaling/health/verdict.h"

#include <algorithm>
#include <span>

#include "common/text.h"
#include "k8s/codec.h"
#include "scaling/health/health_json.h"

namespace autoscaler::scaling {
namespace {

// An HRA's annotations have little room beside its ledger.
constexpr std::size_t max_troubles = 4;
constexpr std::size_t max_bytes = 16'384;
constexpr std::size_t max_depth = 4;

std::span<const Trouble> stored_part(const std::vector<Trouble>& troubles) {
  return std::span(troubles).first(std::min(troubles.size(), max_troubles));
}

}  // namespace

bool Verdict::is_like(const Verdict& other) const {
  return waiting == other.waiting && oldest == other.oldest &&
         std::ranges::equal(stored_part(troubles), stored_part(other.troubles), &Trouble::is_like);
}

Verdict decode_verdict(std::string_view annotation) {
  if (annotation.empty() || annotation.size() > max_bytes) {
    return {};
  }
  const auto document = json::Document::parse(annotation, max_depth);
  const json::Value root = document ? document->root() : json::Value();
  Verdict verdict{.waiting =
                      std::clamp(k8s::decode_count(root["waiting"]).value_or(0), 0, 1'000'000)};
  for (const json::Value each : root["troubles"].items()) {
    // A later version may have more causes.
    const auto* name = std::ranges::find(cause_names, each["cause"].text());
    verdict.troubles.push_back({name != cause_names.end()
                                    ? static_cast<Cause>(name - cause_names.begin())
                                    : Cause::configuration,
                                printable(each["message"].text()), printable(each["fix"].text())});
  }
  for (const json::Value each : root["oldest"].items()) {
    if (const auto since = k8s::decode_time(each["since"])) {
      verdict.oldest.push_back({printable(each["job"].text()), *since});
    }
  }
  return verdict;
}

json::Text verdict_patch(const k8s::Uid& pool, const Verdict& verdict) {
  using json::Object;
  const Object fields{{"troubles", troubles_json(stored_part(verdict.troubles))},
                      {"waiting", verdict.waiting},
                      {"oldest", jobs_json(verdict.oldest)}};
  const json::Text value = verdict.empty() ? json::Text() : json::Text(json::Text(fields).str());
  return Object{{"metadata",
                 Object{{"uid", pool.str()}, {"annotations", Object{{health_annotation, value}}}}}};
}

}  // namespace autoscaler::scaling

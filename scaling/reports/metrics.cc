#include "scaling/reports/metrics.h"

#include <algorithm>

namespace autoscaler::scaling {

void Metrics::Family::add_each(const Tally& tally, const std::string& label, const Labels& others) {
  for (const auto& [word, count] : tally) {
    Labels labels = others;
    labels.emplace_back(label, word);
    add(count, labels);
  }
}

void Metrics::Family::add_up(std::uint64_t count, const Labels& labels) {
  const auto found =
      std::ranges::find(samples, share(labels), &std::pair<SharedLabels, double>::first);
  if (found != samples.end()) {
    found->second += static_cast<double>(count);
  } else {
    add(count, labels);
  }
}

Metrics::Family::SharedLabels Metrics::Family::share(const Labels& labels) const {
  SharedLabels shared(labels.size());
  std::ranges::transform(labels, shared.begin(),
                         [this](const auto& label) { return &*known->insert(label).first; });
  return shared;
}

void Metrics::Histogram::observe(double value) {
  counts.resize(bounds.size() + 1);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] += i == bounds.size() || value <= bounds[i] ? 1U : 0U;
  }
  sum += value;
}

Metrics::Family& Metrics::counter(std::string_view name, std::string_view help) {
  return family(std::string(prefix).append(name), help, Type::counter);
}

Metrics::Family& Metrics::gauge(std::string_view name, std::string_view help) {
  return family(std::string(prefix).append(name), help, Type::gauge);
}

Metrics::Family& Metrics::foreign_gauge(std::string name, std::string_view help) {
  return family(std::move(name), help, Type::gauge);
}

Metrics::Family& Metrics::family(std::string name, std::string_view help, Type type) {
  Family*& known = by_name_[name];
  if (known == nullptr) {
    known = &families_.emplace_back(labels_, std::move(name), std::string(help), type);
  }
  return *known;
}

Metrics::Labels labels_of(const PoolId& pool) {
  return {{"namespace", pool.key.ns.str()},
          {"pool", pool.key.name.str()},
          {"kind", std::string(pool.kind.str())}};
}

}  // namespace autoscaler::scaling

#include "scaling/reports/metrics.h"

namespace autoscaler::scaling {

void Metrics::Family::add_each(const Tally& tally, const std::string& label, const Labels& others) {
  for (const auto& [word, count] : tally) {
    Labels labels = others;
    labels.emplace_back(label, word);
    add(count, std::move(labels));
  }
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
    known = &families_.emplace_back(std::move(name), std::string(help), type);
  }
  return *known;
}

}  // namespace autoscaler::scaling

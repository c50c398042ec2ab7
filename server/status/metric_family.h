#pragma once

#include <map>
#include <string>
#include <vector>

#include <prometheus/metric_family.h>

#include "k8s/object.h"

namespace autoscaler::server {

// What the files that render metrics share.

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

inline void add_sample(prometheus::MetricFamily& family, MetricLabels labels, double value) {
  auto& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = metric.gauge.value = value;
}

// One of our own. `samples` maps the values of `label` to numbers. With no label it has one entry.
inline prometheus::MetricFamily family(
    prometheus::MetricType type, const std::string& name, std::string help,
    const std::string& label = "", const std::map<std::string_view, std::uint64_t>& samples = {}) {
  prometheus::MetricFamily family{
      .name = "runner_autoscaler_" + name, .help = std::move(help), .type = type};
  for (const auto& [label_value, number] : samples) {
    add_sample(family,
               label.empty() ? MetricLabels() : MetricLabels{{label, std::string(label_value)}},
               static_cast<double>(number));
  }
  return family;
}

inline MetricLabels labels_of(const k8s::ObjectKey& pool) {
  return {{"namespace", pool.ns.str()}, {"pool", pool.name.str()}};
}

}  // namespace autoscaler::server

// The metrics of ARC's listeners and controller, under their names and labels.
#pragma once

#include "runners/scale_set/rules/demand.h"
#include "scaling/reports/metrics.h"

namespace autoscaler::runners::scale_set {

void collect_gauges(scaling::Metrics& metrics, const Set& set, const Bounds& bounds,
                    const github::Statistics& statistics, int wanted);
void collect_controller_gauges(scaling::Metrics& metrics, const Set& set, bool is_listening);

// These have no label for the set, so all sets add to the same series.
class JobMetrics {
 public:
  // Whoever writes a workflow chooses its names. Past this many series of one metric, the labels
  // that come from a job read "other".
  static constexpr std::size_t max_series = 5'000;
  static constexpr std::size_t max_series_of_a_set = 300;

  void observe(const Set& set, const github::JobMessage& job);
  void collect(scaling::Metrics& metrics) const;

 private:
  // A counter is one with no bounds.
  using Series = std::map<scaling::Metrics::Labels, scaling::Metrics::Histogram>;

  void add(std::string_view name, const Set& set, const github::JobMessage& job, double value);

  std::map<std::string_view, Series> series_;
  std::map<std::pair<std::string_view, k8s::ObjectKey>, std::size_t> series_made_;
};

}  // namespace autoscaler::runners::scale_set

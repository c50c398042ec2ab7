#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scaling/rules/pool_id.h"

namespace autoscaler::scaling {

// The counters and gauges of one scrape. Any part may add samples to a family, by naming it.
class Metrics {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;
  // By the values of one label. They are words that are named in the code, never a payload's text.
  using Tally = std::map<std::string_view, std::uint64_t>;

  enum class Type : std::uint8_t { counter, gauge, histogram };

  struct Histogram {
    void observe(double value);

    std::vector<double> bounds;         // Rising.
    std::vector<std::uint64_t> counts;  // Up to each bound, and then of all. Empty at first.
    double sum = 0;
  };

  struct Family {
    // Thousands of samples have the same few labels, so each is kept once.
    using Known = std::set<Labels::value_type>;
    using SharedLabels = std::vector<const Labels::value_type*>;

    template <typename Number>
    void add(Number value, const Labels& labels = {}) {
      samples.emplace_back(share(labels), static_cast<double>(value));
    }
    void add(const Histogram& histogram, const Labels& labels) {
      histograms.emplace_back(share(labels), histogram);
    }
    // The same where two modules may each have a part of one count. It looks at every sample.
    void add_up(std::uint64_t count, const Labels& labels = {});
    void add_each(const Tally& tally, const std::string& label, const Labels& others = {});

    SharedLabels share(const Labels& labels) const;

    std::shared_ptr<Known> known;
    std::string name;
    std::string help;
    Type type;
    std::vector<std::pair<SharedLabels, double>> samples;
    std::vector<std::pair<SharedLabels, Histogram>> histograms;
  };

  static constexpr std::string_view prefix = "runner_autoscaler_";

  // `name` comes after our prefix.
  Family& counter(std::string_view name, std::string_view help);
  Family& gauge(std::string_view name, std::string_view help);

  // Under the whole name that another program gives it, so that its dashboards go on working.
  Family& foreign_gauge(std::string name, std::string_view help);
  Family& family(std::string name, std::string_view help, Type type);

  // In the order in which they were first named.
  const std::deque<Family>& families() const { return families_; }

 private:
  std::shared_ptr<Family::Known> labels_ = std::make_shared<Family::Known>();
  std::deque<Family> families_;
  std::map<std::string, Family*> by_name_;
};

// What tells one pool's samples from another's.
Metrics::Labels labels_of(const PoolId& pool);

}  // namespace autoscaler::scaling

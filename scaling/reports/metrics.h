#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace autoscaler::scaling {

// The counters and gauges of one scrape. Any part may add samples to a family, by naming it.
class Metrics {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;
  // By the values of one label. They are words that are named in the code, never a payload's text.
  using Tally = std::map<std::string_view, std::uint64_t>;

  enum class Type : std::uint8_t { counter, gauge };

  struct Family {
    template <typename Number>
    void add(Number value, Labels labels = {}) {
      samples.emplace_back(std::move(labels), static_cast<double>(value));
    }
    void add_each(const Tally& tally, const std::string& label, const Labels& others = {});

    std::string name;
    std::string help;
    Type type;
    std::vector<std::pair<Labels, double>> samples;
  };

  static constexpr std::string_view prefix = "runner_autoscaler_";

  // `name` comes after our prefix.
  Family& counter(std::string_view name, std::string_view help);
  Family& gauge(std::string_view name, std::string_view help);

  // Under the whole name that another program gives it, so that its dashboards go on working.
  Family& foreign_gauge(std::string name, std::string_view help);

  // In the order in which they were first named.
  const std::deque<Family>& families() const { return families_; }

 private:
  Family& family(std::string name, std::string_view help, Type type);

  std::deque<Family> families_;
  std::map<std::string, Family*> by_name_;
};

}  // namespace autoscaler::scaling

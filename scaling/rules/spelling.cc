#include "scaling/rules/spelling.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "common/text.h"

namespace autoscaler::scaling {
namespace {

constexpr std::size_t longest_compared = 100;
constexpr int most_tried = 4;

// How many letters must be added, removed, changed or swapped with a neighbour.
std::size_t slips_between(const std::string& a, const std::string& b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::vector<std::size_t> row(b.size() + 1, i);
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older = std::exchange(last, std::move(row));
  }
  return last.back();
}

// "" if none is near.
std::string nearest_to(const std::string& typed, const std::set<github::Label>& known) {
  std::size_t fewest = typed.size() > 4 ? 3 : 2;
  std::string nearest;
  for (const github::Label& label : known) {
    const std::size_t slips =
        slips_between(to_lower(typed), to_lower(label.str().substr(0, 2 * longest_compared)));
    nearest = slips < fewest ? label.str() : nearest;
    fewest = std::min(fewest, slips);
  }
  return nearest;
}

}  // namespace

std::string suggest_label(const std::vector<github::Label>& wanted,
                          const std::vector<PoolReport>& pools) {
  std::set<github::Label> known;
  for (const PoolReport& pool : pools) {
    known.insert(pool.labels.begin(), pool.labels.end());
  }
  for (int tried = 0; const github::Label& typed : wanted) {
    if (known.contains(typed) || typed.str().size() > longest_compared || ++tried > most_tried) {
      continue;
    }
    if (const std::string nearest = nearest_to(typed.str(), known); !nearest.empty()) {
      return fmt::format(R"(did you mean "{}" for "{}"?)", printable(nearest),
                         printable(typed.str()));
    }
  }
  return "";
}

}  // namespace autoscaler::scaling

#include "scaling/rules/shares.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <tuple>

#include "common/text.h"

namespace autoscaler::scaling {
namespace {

// Raises shares as water fills joined vessels: a pool stops rising once any of its caps is full.
class Sharing {
 public:
  Sharing(std::span<const Cap> caps, std::span<const Claim> claims)
      : caps_(caps), claims_(claims), caps_over_(claims.size()), shares_(claims.size()) {
    for (std::size_t cap = 0; cap < caps.size(); ++cap) {
      room_.push_back(caps[cap].concurrent);
      for (const std::size_t i : caps[cap].claims) {
        caps_over_.at(i).push_back(cap);
      }
    }
    for (std::size_t i = 0; i < claims.size(); ++i) {
      raise(i, claims[i].running);
    }
  }

  // Each round fills a cap, or meets every claim.
  void fill(int Claim::* wanted) {
    std::vector<std::size_t> rising(claims_.size());
    std::iota(rising.begin(), rising.end(), 0);
    while (true) {
      std::erase_if(rising, [&](std::size_t i) {
        return shares_[i] >= claims_[i].*wanted || full_cap_over(i);
      });
      if (rising.empty()) {
        return;
      }
      const int level = highest_level(rising, wanted);
      std::vector<std::size_t> tied;
      for (const std::size_t i : rising) {
        raise(i, rise_to(level, i, wanted));
        if (shares_[i] == level && claims_[i].*wanted > level) {
          tied.push_back(i);
        }
      }
      std::ranges::sort(tied, {}, [&](std::size_t i) {
        return std::pair(next_wait(claims_[i], level), std::tie(claims_[i].pool));
      });
      for (const std::size_t i : tied) {
        raise(i, full_cap_over(i) ? 0 : 1);
      }
    }
  }

  Ceiling ceiling(std::size_t i) const {
    const auto cap = shares_[i] < claims_[i].held ? full_cap_over(i) : std::nullopt;
    return {cap ? caps_[*cap].budget : k8s::ObjectName(), shares_[i]};
  }

 private:
  // A job that is not known yields to any that is.
  static Claim::Wait next_wait(const Claim& claim, int share) {
    const auto position = static_cast<std::size_t>(share - claim.running);
    if (share >= claim.jobs) {
      return {};
    }
    return position < claim.waiting.size() ? claim.waiting[position]
                                           : Claim::Wait(Timestamp::max(), {});
  }

  // The smallest, since that is the one to raise first.
  std::optional<std::size_t> full_cap_over(std::size_t i) const {
    std::optional<std::size_t> full;
    for (const std::size_t cap : caps_over_[i]) {
      if (room_[cap] <= 0 && (!full || caps_[cap].concurrent < caps_[*full].concurrent)) {
        full = cap;
      }
    }
    return full;
  }

  int rise_to(int level, std::size_t i, int Claim::* wanted) const {
    return std::max(0, std::min(claims_[i].*wanted, level) - shares_[i]);
  }

  // Counts can be huge, so places are not given one by one.
  int highest_level(const std::vector<std::size_t>& rising, int Claim::* wanted) const {
    const auto fits = [&](int level) {
      std::vector<std::int64_t> room = room_;
      return std::ranges::all_of(rising, [&](std::size_t i) {
        return std::ranges::all_of(caps_over_[i], [&](std::size_t cap) {
          return (room[cap] -= rise_to(level, i, wanted)) >= 0;
        });
      });
    };
    int most = 0;
    for (const std::size_t i : rising) {
      most = std::max(most, claims_[i].*wanted);
    }
    int level = 0;
    for (auto step = static_cast<int>(std::bit_floor(static_cast<unsigned>(most))); step > 0;
         step /= 2) {
      level += fits(level + step) ? step : 0;
    }
    return level;
  }

  void raise(std::size_t i, int places) {
    shares_[i] += places;
    for (const std::size_t cap : caps_over_[i]) {
      room_[cap] -= places;
    }
  }

  std::span<const Cap> caps_;
  std::span<const Claim> claims_;
  std::vector<std::vector<std::size_t>> caps_over_;  // For each claim.
  std::vector<int> shares_;
  std::vector<std::int64_t> room_;  // In each cap.
};

}  // namespace

Claim blind_claim(const k8s::ObjectKey& pool, int busy, int wanted) {
  wanted = std::max(wanted, 0);
  return {pool, std::min(busy, wanted), std::min(busy + 1, wanted), wanted, wanted};
}

Claim fixed_claim(const k8s::ObjectKey& pool, int runners) {
  return {pool, runners, runners, runners, runners};
}

void add_probe(Claim& claim) {
  claim.jobs = std::max(claim.jobs, std::min(claim.running + 1, claim.demand));
}

std::optional<Ceiling> stored_ceiling(const k8s::Labels& annotations) {
  const auto text_of = [&](std::string_view name) {
    const auto found = annotations.find(name);
    return found != annotations.end() ? trim(found->second) : std::string_view();
  };
  const auto places = parse_integer(text_of(places_annotation));
  if (!places || *places < 0 || *places > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  const std::string_view budget = text_of(budget_annotation);
  return Ceiling{k8s::ObjectName(std::string(k8s::is_valid_name(budget) ? budget : "")),
                 static_cast<int>(*places)};
}

std::string describe(const Ceiling& ceiling, int places) {
  return fmt::format("{} gives it {} of its {} places",
                     ceiling.budget.empty() ? "its budget" : "the budget " + ceiling.budget.str(),
                     ceiling.replicas, places);
}

std::vector<Ceiling> share_out(std::span<const Cap> caps, std::span<const Claim> claims) {
  Sharing sharing(caps, claims);
  for (const auto wanted : {&Claim::jobs, &Claim::demand, &Claim::held}) {
    sharing.fill(wanted);
  }
  std::vector<Ceiling> shares;
  shares.reserve(claims.size());
  for (std::size_t i = 0; i < claims.size(); ++i) {
    shares.push_back(sharing.ceiling(i));
  }
  return shares;
}

int ceiling_of(int share, int own, std::int64_t others, std::int64_t cap) {
  return static_cast<int>(std::min<std::int64_t>(share, std::max<std::int64_t>(own, cap - others)));
}

}  // namespace autoscaler::scaling

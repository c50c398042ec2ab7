#include "scaling/rules/shares.h"

#include <limits>
#include <numeric>
#include <random>

#include "scaling/hra/rules/ledger.h"
#include "scaling/hra/rules/replicas.h"
#include "tests/support/builders.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

using scaling::Claim;
using Shares = std::vector<int>;

struct Wants {
  int running = 0;
  std::vector<int> waited;  // In seconds, longest first.
  int idle = 0;
  int delayed = 0;
};

std::vector<Claim> claims_of(const std::vector<Wants>& pools) {
  std::vector<Claim> claims;
  for (const Wants& wants : pools) {
    const int jobs = wants.running + static_cast<int>(wants.waited.size());
    Claim claim{key_named(std::to_string(claims.size())), wants.running, jobs, jobs + wants.idle,
                jobs + wants.idle + wants.delayed};
    for (const int seconds : wants.waited) {
      claim.waiting.emplace_back(t0 - seconds * 1s, github::JobId());
    }
    claims.push_back(std::move(claim));
  }
  return claims;
}

Shares counts_of(const std::vector<scaling::Ceiling>& ceilings) {
  Shares counts;
  std::ranges::transform(ceilings, std::back_inserter(counts), &scaling::Ceiling::replicas);
  return counts;
}

// Under one cap.
Shares share_out(int concurrent, const std::vector<Claim>& claims) {
  scaling::Cap cap{k8s::ObjectName("all"), concurrent, std::vector<std::size_t>(claims.size())};
  std::iota(cap.claims.begin(), cap.claims.end(), 0);
  return counts_of(scaling::share_out({&cap, 1}, claims));
}

Shares shares(int cap, const std::vector<Wants>& pools) {
  return share_out(cap, claims_of(pools));
}

Wants waiting(std::size_t jobs) {
  return {.waited = std::vector(jobs, 0)};
}

TEST_CASE("waiting jobs share a cap max-min fairly") {
  CHECK(shares(6, {waiting(8), waiting(8)}) == Shares{3, 3});
  CHECK(shares(6, {waiting(8), waiting(2)}) == Shares{4, 2});
  CHECK(shares(9, {waiting(1), waiting(9), waiting(3), waiting(0)}) == Shares{1, 5, 3, 0});
  CHECK(shares(20, {waiting(1), waiting(9)}) == Shares{1, 9});
  CHECK(shares(0, {waiting(1)}) == Shares{0});
  CHECK(shares(5, {}).empty());
}

TEST_CASE("a tie goes to the job that has waited longest") {
  CHECK(shares(1, {{0, {10}}, {0, {20}}}) == Shares{0, 1});
  CHECK(shares(3, {{0, {90, 10}}, {0, {30, 20}}}) == Shares{1, 2});
  CHECK(shares(3, {{1, {10}}, {0, {30, 5}}}) == Shares{2, 1});

  auto same_second = claims_of({waiting(1), waiting(1)});
  same_second[0].waiting[0].second = github::JobId(7);
  CHECK(share_out(1, same_second) == Shares{0, 1});
}

TEST_CASE("running jobs keep their places, and count towards their pool's share") {
  CHECK(shares(2, {{3, {50}}, {1}, waiting(4)}) == Shares{3, 1, 0});
  CHECK(shares(6, {{4, {50, 50}}, waiting(5)}) == Shares{4, 2});
}

TEST_CASE("idle runners get what jobs leave, and the scale-down delay comes last") {
  CHECK(shares(4, {{.idle = 3}, waiting(3)}) == Shares{1, 3});
  CHECK(shares(4, {{.idle = 3}, {.idle = 3}}) == Shares{2, 2});
  CHECK(shares(4, {{.delayed = 4}, {.idle = 3}}) == Shares{1, 3});
  constexpr int most = std::numeric_limits<int>::max();
  CHECK(shares(most, {{.idle = most}, {.idle = most}}) == Shares{most / 2 + 1, most / 2});
  CHECK(shares(most, {{.idle = most}}) == Shares{most});
}

TEST_CASE("a pool's claim counts its live jobs, as far as its own bounds allow") {
  const auto job = [](std::int64_t id, scaling::JobState state, Timestamp queued,
                      Timestamp expiry = t0 + 1h) {
    return hra::Ledger::Entry{{"acme/app#1", 1, t0, expiry},
                              hra::JobRecord{github::JobId(id), queued, state}};
  };
  const hra::Ledger ledger{{job(1, scaling::JobState::running, t0),
                            job(2, scaling::JobState::backlog, t0 - 1s),
                            job(3, scaling::JobState::placed, t0 - 2s),
                            job(4, scaling::JobState::running, t0, t0),
                            {{"", 1, t0 - 3s, t0 + 1h}},
                            {{"extra", 5, t0, t0 + 1h}}}};
  const Claim claim = claim_of(key_named("ci"), ledger, 9, 10, t0);
  CHECK(std::tuple(claim.running, claim.jobs, claim.demand, claim.held) == std::tuple(1, 4, 9, 10));
  CHECK(claim.waiting.at(1).second == github::JobId(3));
  CHECK(claim_of(key_named("ci"), ledger, 2, 2, t0).jobs == 2);
  CHECK(claim_of(key_named("ci"), ledger, 0, 0, t0).running == 0);
}

TEST_CASE("a pool is lowered at once, and raised only into free places") {
  CHECK(scaling::ceiling_of(1, 5, 9, 6) == 1);
  CHECK(scaling::ceiling_of(4, 1, 3, 6) == 3);
  CHECK(scaling::ceiling_of(4, 2, 9, 6) == 2);
  CHECK(scaling::ceiling_of(4, 1, 0, 6) == 4);
}

std::vector<Claim> any_claims() {
  std::vector<Wants> pools(static_cast<std::size_t>(pick(0, 6)));
  for (Wants& wants : pools) {
    wants = {pick(0, 3), {}, pick(0, 3), pick(0, 2)};
    std::generate_n(std::back_inserter(wants.waited), pick(0, 6), [] { return pick(0, 5); });
    std::ranges::sort(wants.waited, std::greater());
  }
  return claims_of(pools);
}

int total(const std::vector<Claim>& claims, int Claim::* count) {
  return std::accumulate(claims.begin(), claims.end(), 0,
                         [&](int sum, const Claim& claim) { return sum + claim.*count; });
}

TEST_CASE(
    "any shares pass the cap only by running jobs, and leave no place idle while a job waits") {
  check_property([] {
    const auto claims = any_claims();
    const int cap = pick(0, 40);
    const Shares given = share_out(cap, claims);
    RC_ASSERT(std::reduce(given.begin(), given.end()) ==
              std::max(total(claims, &Claim::running), std::min(cap, total(claims, &Claim::held))));
    for (std::size_t i = 0; i < claims.size(); ++i) {
      RC_ASSERT(claims[i].running <= given[i] && given[i] <= claims[i].held);
      for (std::size_t other = 0; other < claims.size() && given[i] < claims[i].jobs; ++other) {
        RC_ASSERT(given[other] <= claims[other].jobs);
        RC_ASSERT(given[other] <= std::max(claims[other].running, given[i] + 1));
      }
    }
  });
}

TEST_CASE("any shares are the same in any order, and none falls when the cap rises") {
  check_property([] {
    auto claims = any_claims();
    const int cap = pick(0, 40);
    const auto by_pool = [&](int concurrent) {
      std::map<std::string, int> named;
      for (std::size_t i = 0; const int share : share_out(concurrent, claims)) {
        named[claims[i++].pool.str()] = share;
      }
      return named;
    };
    const auto before = by_pool(cap);
    std::ranges::shuffle(claims, std::minstd_rand(static_cast<unsigned>(pick(1, 1000))));
    RC_ASSERT(by_pool(cap) == before);
    for (const auto& [pool, share] : by_pool(cap + 1)) {
      RC_ASSERT(share >= before.at(pool));
    }
  });
}

TEST_CASE("what a small budget keeps from its pool goes to the others, and each names its budget") {
  const k8s::ObjectName company("company");
  const k8s::ObjectName team("team");
  const std::vector<scaling::Cap> caps{{company, 8, {0, 1, 2}}, {team, 2, {0}}};
  CHECK(scaling::share_out(caps, claims_of({waiting(9), waiting(9), waiting(1)})) ==
        std::vector<scaling::Ceiling>{{team, 2}, {company, 5}, {{}, 1}});
}

TEST_CASE("a pool that hears of no waiting jobs keeps one runner for them") {
  auto claims = claims_of({waiting(9)});
  claims.push_back(scaling::blind_claim(key_named("blind"), 0, 6));
  CHECK(share_out(4, claims) == Shares{3, 1});
  claims.back() = scaling::blind_claim(key_named("blind"), 1, 6);
  CHECK(share_out(4, claims) == Shares{2, 2});
  CHECK(share_out(3, claims) == Shares{2, 1});
}

TEST_CASE("a pool that is falling back keeps the pod that tries, beside others' jobs") {
  auto claims = claims_of({waiting(9)});
  claims.push_back({.pool = key_named("stalled"), .demand = 1, .held = 1});
  CHECK(share_out(4, claims) == Shares{4, 0});
  scaling::add_probe(claims.back());
  CHECK(share_out(4, claims) == Shares{3, 1});
}

TEST_CASE("under any caps, each holds, and a pool gets less than it wants only under a full one") {
  check_property([] {
    const auto claims = any_claims();
    std::vector<scaling::Cap> caps(static_cast<std::size_t>(pick(0, 4)));
    for (int number = 0; scaling::Cap & cap : caps) {
      cap = {k8s::ObjectName(std::to_string(number++)), pick(0, 20)};
      for (std::size_t i = 0; i < claims.size(); ++i) {
        cap.claims.insert(cap.claims.end(), static_cast<std::size_t>(pick(0, 1)), i);
      }
    }
    const auto given = scaling::share_out(caps, claims);
    std::set<k8s::ObjectName> full;
    for (const scaling::Cap& cap : caps) {
      int used = 0;
      int running = 0;
      for (const std::size_t i : cap.claims) {
        used += given[i].replicas;
        running += claims[i].running;
      }
      RC_ASSERT(used <= std::max(cap.concurrent, running));
      if (used >= cap.concurrent) {
        full.insert(cap.budget);
      }
    }
    for (std::size_t i = 0; i < claims.size(); ++i) {
      RC_ASSERT(claims[i].running <= given[i].replicas && given[i].replicas <= claims[i].held);
      RC_ASSERT(given[i].replicas == claims[i].held || full.contains(given[i].budget));
    }
  });
}

TEST_CASE("no share moves when a job that has a place starts") {
  check_property([] {
    auto claims = any_claims();
    const int cap = pick(0, 20);
    const Shares before = share_out(cap, claims);
    for (std::size_t i = 0; i < claims.size(); ++i) {
      if (claims[i].running < std::min(before[i], claims[i].jobs)) {
        ++claims[i].running;
        claims[i].waiting.erase(claims[i].waiting.begin());
        RC_ASSERT(share_out(cap, claims) == before);
      }
    }
  });
}

}  // namespace
}  // namespace autoscaler::test

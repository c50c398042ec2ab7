#include "scaling/hra/rules/job_index.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace autoscaler::scaling::hra {
namespace {

using Row = std::tuple<github::JobId, Standing, int>;

// Without the first `skipped` finished jobs.
std::vector<Row> rows_of(const Ledger& ledger, std::size_t skipped) {
  std::vector<Row> rows;
  rows.reserve(ledger.entries.size() + ledger.finished.size() - skipped);
  for (const Ledger::Entry& entry : ledger.entries) {
    if (entry.job) {
      const bool running = entry.job->state == JobState::running;
      rows.emplace_back(entry.job->id, running ? Standing::running : Standing::queued,
                        entry.job->moves);
    }
  }
  for (const FinishedJob& job : std::span(ledger.finished).subspan(skipped)) {
    rows.emplace_back(job.id, Standing::finished, 0);
  }
  std::ranges::sort(rows);
  return rows;
}

std::vector<Row> difference(const std::vector<Row>& a, const std::vector<Row>& b) {
  std::vector<Row> only_in_a;
  std::ranges::set_difference(a, b, std::back_inserter(only_in_a));
  return only_in_a;
}

}  // namespace

std::set<k8s::ObjectKey> JobIndex::update(const k8s::ObjectKey& pool, const Ledger& before,
                                          const Ledger& after) {
  // Most of a ledger is its finished jobs, and most changes only add to their end.
  const auto alike = static_cast<std::size_t>(
      std::ranges::mismatch(before.finished, after.finished).in1 - before.finished.begin());
  const auto old_rows = rows_of(before, alike);
  const auto new_rows = rows_of(after, alike);
  for (const Row& row : difference(old_rows, new_rows)) {
    const auto [first, last] = copies_.equal_range(std::get<github::JobId>(row));
    copies_.erase(std::find_if(first, last, [&](const auto& item) {
      const Copy& copy = item.second;
      return *copy.pool == pool && Row(item.first, copy.standing, copy.moves) == row;
    }));
  }

  std::set<k8s::ObjectKey> losing;
  const auto shared_key = std::make_shared<const k8s::ObjectKey>(pool);
  for (const auto& [job, standing, moves] : difference(new_rows, old_rows)) {
    copies_.emplace(job, Copy{shared_key, standing, moves});
    const auto ranked = copies(job);
    for (const JobCopy& copy : std::span(ranked).subspan(1)) {
      if (copy.standing != Standing::finished) {
        losing.insert(copy.pool);
      }
    }
  }
  return losing;
}

std::vector<JobCopy> JobIndex::copies(github::JobId job) const {
  std::vector<JobCopy> found;
  for (auto [it, last] = copies_.equal_range(job); it != last; ++it) {
    found.push_back({*it->second.pool, it->second.standing, it->second.moves});
  }
  std::ranges::sort(found, [](const JobCopy& a, const JobCopy& b) {
    return std::tie(a.standing, b.moves, a.pool) < std::tie(b.standing, a.moves, b.pool);
  });
  return found;
}

std::vector<github::JobId> JobIndex::losers(const k8s::ObjectKey& pool,
                                            const Ledger& ledger) const {
  std::vector<github::JobId> jobs;
  for (const Ledger::Entry& entry : ledger.entries) {
    if (entry.job && copies_.count(entry.job->id) > 1 &&
        copies(entry.job->id).front().pool != pool) {
      jobs.push_back(entry.job->id);
    }
  }
  return jobs;
}

}  // namespace autoscaler::scaling::hra

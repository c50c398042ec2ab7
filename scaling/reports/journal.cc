#include "scaling/reports/journal.h"

#include <algorithm>

namespace autoscaler::scaling {
namespace {

constexpr std::size_t max_entries_of_each_kind = 500;
constexpr std::size_t max_reason_bytes = 1000;

}  // namespace

void Journal::decided(const github::DeliveryId& delivery, std::string_view action,
                      const github::Job& job, const Decision& decision) {
  log_decision(delivery, action, job, decision);
  keep({.outcome = std::string(name_of(decision.outcome)),
        .action = printable(action, 40),
        .delivery = delivery.str(),
        .job = job.display_name(),
        .pool = decision.pool ? decision.pool->str() : "",
        .reason = decision.summary(),
        .is_self_hosted = std::ranges::count(job.labels, github::Label("self-hosted")) > 0});
}

void Journal::corrected(std::string_view what, std::string_view job, const k8s::ObjectKey& pool,
                        std::string_view reason) {
  log_correction(what, job, pool, reason);
  keep({.outcome = std::string(what),
        .job = printable(job, 250),
        .pool = pool.str(),
        .reason = std::string(reason)});
}

void Journal::keep(Entry entry) {
  entry.sequence = ++sequence_;
  entry.at = clock_ != nullptr ? clock_->wall_now() : WallTime();
  entry.reason = printable(entry.reason, max_reason_bytes);
  auto& without_pool = entry.is_self_hosted ? self_hosted_ : others_;
  auto& entries = entry.pool.empty() ? without_pool : about_pools_;
  if (entries.size() == max_entries_of_each_kind) {
    entries.pop_front();
  }
  entries.push_back(std::move(entry));
}

std::vector<const Journal::Entry*> Journal::recent() const {
  std::vector<const Entry*> entries;
  for (const auto* kept : {&about_pools_, &self_hosted_, &others_}) {
    for (const Entry& entry : *kept) {
      entries.push_back(&entry);
    }
  }
  std::ranges::sort(entries, std::greater(), &Entry::sequence);
  return entries;
}

}  // namespace autoscaler::scaling

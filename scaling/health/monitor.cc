#include "scaling/health/monitor.h"

#include <algorithm>

#include "common/log.h"
#include "scaling/health/diagnosis.h"

namespace autoscaler::scaling {
namespace {

using Type = k8s::EventRecorder::Type;

// Kubernetes forgets an Event after an hour.
constexpr Duration reminder_interval = 30min;
// One at a time and apart, or a trouble that all pools share would crowd out their jobs' writes.
constexpr Duration write_spacing = 50ms;
constexpr std::size_t max_namespaces_listed = 32;

Duration interval_of(const Settings& settings) {
  return examination_interval(settings.sync_period);
}

Duration survey_interval_of(const Settings& settings) {
  return std::min<Duration>(15s, settings.sync_period);
}

Verdict verdict_on(const PoolReport& pool, std::chrono::seconds patience) {
  Verdict verdict{pool.troubles};
  if (pool.only_leader_hears_jobs && pool.longest_wait >= patience) {
    verdict.waiting = pool.jobs.waiting + pool.jobs.backlog;
    verdict.oldest = pool.waiting_jobs;
  }
  return verdict;
}

// Where another controller makes the pods, no cache here has them.
std::optional<k8s::NamespaceSet> worth_a_survey(const std::vector<PoolReport>& pools,
                                                const Census& cached, const Settings& settings) {
  std::set<k8s::Namespace> namespaces;
  for (const PoolReport& pool : pools) {
    if (cached.find(pool.owner_of_pods) == nullptr &&
        (pool.replicas > 0 || pool.jobs.total() > 0 ||
         (pool.runners && pool.runners->total() > 0))) {
      namespaces.insert(pool.id.key.ns);
    }
  }
  if (namespaces.empty()) {
    return std::nullopt;
  }
  return namespaces.size() > max_namespaces_listed ? settings.namespaces
                                                   : k8s::NamespaceSet(namespaces);
}

}  // namespace

HealthMonitor::HealthMonitor(Manager& manager, std::function<std::string()> refused_deliveries)
    : manager_(manager),
      notes_(manager, std::move(refused_deliveries)),
      events_(manager.loop(), manager.kubernetes()),
      writer_(manager.kubernetes(), manager.leader_gate()),
      usage_(manager) {
  manager.leader_gate().run_while_open([this] { return run(); });
}

bool HealthMonitor::is_judge() const {
  return manager_.leader_gate().is_open() && !manager_.settings().dry_run;
}

Census HealthMonitor::with_surveyed(Census all) const {
  if (manager_.loop().now() <= surveyed_at_ + 5 * survey_interval_of(manager_.settings())) {
    for (const auto& [owner, pool] : surveyed_.pools) {
      if (!all.kinds.contains(owner.kind)) {
        all.pools.emplace(owner, pool);
      }
    }
    all.kinds.insert(surveyed_.kinds.begin(), surveyed_.kinds.end());
    all.namespaces = surveyed_.namespaces;
  }
  return all;
}

std::vector<PoolReport> HealthMonitor::pools() const {
  return pools(count_runners(manager_));
}

std::vector<PoolReport> HealthMonitor::pools(const Census& cached) const {
  return examine_pools(manager_, with_surveyed(cached),
                       {is_judge(), notes_.refused_deliveries(),
                        manager_.leader_gate().is_open() ? &lacking_since_ : nullptr});
}

Task<> HealthMonitor::survey(k8s::NamespaceSet where) {
  const std::set<k8s::Kind> cached = count_runners(manager_).kinds;
  Census found = co_await survey_runners(&manager_, std::move(where), {.kinds = cached});
  std::erase_if(found.kinds, [&](k8s::Kind kind) { return cached.contains(kind); });
  // After a failure, the last one stands for a while.
  if (!found.namespaces.empty()) {
    surveyed_ = std::move(found);
    surveyed_at_ = manager_.loop().now();
  }
}

Task<std::vector<PoolReport>> HealthMonitor::look_closely() {
  if (manager_.ready().is_set() && manager_.loop().now() >= next_close_look_) {
    next_close_look_ = manager_.loop().now() + interval_of(manager_.settings()) / 4;
    const Latch done(manager_.loop());
    manager_.loop().spawn([](HealthMonitor* self, Latch when_done) -> Task<> {
      co_await self->survey(self->manager_.settings().namespaces);
      when_done.set();
    }(this, done));
    // The page is wanted most when the API server is not well.
    co_await done.wait_until(manager_.loop().now() + 2s);
  }
  co_return pools();
}

Task<> HealthMonitor::run() {
  Loop& loop = manager_.loop();
  const Duration interval = interval_of(manager_.settings());
  records_.clear();
  to_write_.clear();
  lacking_since_.clear();
  co_await manager_.ready().wait();
  MonoTime sampled = loop.now();
  for (MonoTime next_survey = sampled;;) {
    co_await loop.sleep(interval);
    const auto elapsed = std::chrono::floor<Duration>(loop.now() - sampled);
    sampled += elapsed;
    auto where = examine(elapsed);
    co_await store_verdicts(loop.now() + interval);
    if (where && loop.now() >= next_survey) {
      next_survey = loop.now() + survey_interval_of(manager_.settings());
      co_await survey(std::move(*where));
    }
  }
}

std::optional<k8s::NamespaceSet> HealthMonitor::examine(Duration elapsed) {
  const Census cached = count_runners(manager_);
  const std::vector<PoolReport> all = pools(cached);
  auto before = std::exchange(lacking_since_, {});
  for (const PoolReport& pool : all) {
    if (lacks_runners(pool)) {
      lacking_since_.insert(before.extract(pool.id));
      lacking_since_.emplace(pool.id, manager_.loop().timestamp());
    }
  }
  if (is_judge()) {
    review(all);
    usage_.sample(all, elapsed);
  }
  return worth_a_survey(all, cached, manager_.settings());
}

void HealthMonitor::review(const std::vector<PoolReport>& pools) {
  const MonoTime now = manager_.loop().now();
  std::map<PoolId, Record> before = std::exchange(records_, {});
  to_write_.clear();
  for (const PoolReport& pool : pools) {
    Verdict verdict = verdict_on(pool, patience_for(manager_.settings().sync_period));
    auto known = before.extract(pool.id);
    const bool is_known = known && known.mapped().uid == pool.uid;
    if (!pool.is_in_charge || manager_.terminating().has(pool.id.key.ns) ||
        (!is_known && verdict.empty() && pool.stored_verdict.empty())) {
      continue;
    }
    Record& record = records_[pool.id] = is_known ? std::move(known.mapped()) : Record{pool.uid};
    tell(pool, record);
    record.wanted = std::move(verdict);
    // Processes with other controllers may each have a verdict, and must not take turns.
    const Verdict there = decode_verdict(pool.stored_verdict);
    const bool has_had_its_say = record.stored && record.stored->is_like(record.wanted) &&
                                 !there.empty() && now < record.next_write + reminder_interval;
    const bool is_due = now >= record.next_write || (record.stored && record.wanted.empty());
    if (is_due && !has_had_its_say && !record.wanted.is_like(there)) {
      to_write_.emplace(pool.id, pool.resource);
    }
  }
}

void HealthMonitor::tell(const PoolReport& pool, Record& record) {
  const MonoTime now = manager_.loop().now();
  const k8s::Object object{pool.id.key, pool.uid};
  if (pool.troubles.empty() && !record.told.empty()) {
    events_.record(pool.resource, object, Type::normal, "Healthy", "its troubles are gone");
  }
  const bool reminds = record.told.empty() || now >= record.next_reminder;
  record.next_reminder = reminds ? now + reminder_interval : record.next_reminder;
  for (const Trouble& trouble : pool.troubles) {
    if (reminds ||
        std::ranges::none_of(record.told, std::bind_front(&Trouble::is_like, &trouble))) {
      events_.record(pool.resource, object, Type::warning, "NeedsAttention",
                     fmt::format("{}{} Fix: {}", trouble.message,
                                 trouble.message.ends_with('.') ? "" : ".", trouble.fix));
    }
  }
  record.told = pool.troubles;
}

Task<> HealthMonitor::store_verdicts(MonoTime until) {
  Loop& loop = manager_.loop();
  while (!to_write_.empty() && loop.now() < until) {
    const auto next = to_write_.extract(to_write_.begin());
    Record& record = records_.at(next.key());  // Only this task changes them.
    const auto written = co_await writer_.patch(next.mapped(), next.key().key,
                                                verdict_patch(record.uid, record.wanted));
    const bool is_refused = !written && written.error().is_refusal();
    record.next_write =
        loop.now() + (is_refused ? reminder_interval : 2 * interval_of(manager_.settings()));
    record.stored = written ? std::optional(record.wanted) : std::nullopt;
    if (!written) {
      log::debug("cannot store a pool's health",
                 {{"pool", next.key().str()}, {"cause", written.error().message}});
    }
    co_await loop.sleep(write_spacing);
  }
}

void HealthMonitor::collect(Metrics& metrics) const {
  auto& writes = metrics.counter("writes_total", "Successful writes to the API server.");
  writes.add_up(events_.writes(), {{"kind", "event"}});
  writes.add(writer_.writes() + notes_.writes(), {{"kind", "health"}});
  usage_.collect(metrics);
}

}  // namespace autoscaler::scaling

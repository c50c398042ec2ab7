#include "scaling/spares/spares.h"

#include "common/log.h"
#include "scaling/spares/experience_format.h"

namespace autoscaler::scaling {
namespace {

constexpr std::chrono::seconds write_interval = 5min;

std::string age_of(Duration duration) {
  return format_age(std::chrono::round<std::chrono::seconds>(duration));
}

}  // namespace

struct Spares::Entry {
  int wanted() const {
    const auto& share = pool.tuning.start_at_once;
    return share ? std::min(experience.spares_for(*share),
                            pool.tuning.max_spare.value_or(most_spares))
                 : 0;
  }

  Experience experience;
  Pool pool;
  std::string stored;
  bool is_newer = false;
  bool has_news = false;  // Time alone is none, since any reader can let it pass.
  Timestamp written;
  int count = 0;
};

Spares::Spares(Loop& loop, k8s::Client& client, k8s::Gate& leader_gate, const Settings& settings)
    : loop_(loop),
      gate_(leader_gate),
      settings_(settings),
      writer_(client, leader_gate),
      has_pools_(loop) {}

Spares::~Spares() = default;

void Spares::start() {
  has_started_ = true;
  loop_.spawn(run());
}

void Spares::put(const PoolId& pool, const std::optional<Pool>& state) {
  // One that no longer asks stays until its annotation has been removed.
  if (!state || (!state->tuning.start_at_once && state->experience.empty())) {
    pools_.erase(pool);
    return;
  }
  const Timestamp now = loop_.timestamp();
  auto& entry = pools_[pool];
  const bool is_new = !entry || entry->pool.uid != state->uid;
  if (is_new) {
    entry = std::make_unique<Entry>(Entry{Experience(now)});
    has_pools_.set();
  }
  const bool is_retuned = std::exchange(entry->pool, *state).tuning != state->tuning;
  entry->pool.experience = {};
  const bool is_rewritten = entry->stored != state->experience;
  if (is_rewritten) {
    entry->stored = state->experience;
    const auto [found, is_newer] = decode_experience(entry->stored);
    entry->is_newer = is_newer;
    // A leader knows more than it has stored. A time to come would stop all learning until then.
    if (found && found->at <= now + 1h && (is_new || learner(pool) == nullptr)) {
      entry->experience = Experience(*found);
      entry->written = found->at;
    }
  }
  if (is_retuned || is_rewritten) {
    entry->experience.pass_time(now);
    entry->count = entry->wanted();
  }
}

Spares::Entry* Spares::learner(const PoolId& pool) {
  const auto found = pools_.find(pool);
  return found != pools_.end() && has_started_ && gate_.is_open() &&
                 found->second->pool.is_scaled_here
             ? found->second.get()
             : nullptr;
}

void Spares::on_job_queued(const PoolId& pool) {
  if (Entry* entry = learner(pool)) {
    entry->experience.note_arrival(loop_.timestamp());
    entry->has_news = true;
    recount(pool);
  }
}

void Spares::on_job_started(const PoolId& pool, Duration wait) {
  if (Entry* entry = learner(pool)) {
    entry->experience.note_job_start(wait);
    entry->has_news = true;
  }
}

void Spares::on_runner_ready(const PoolId& owner_of_pods, Duration start_time) {
  for (const auto& [pool, entry] : pools_) {
    if (entry->pool.owner_of_pods == owner_of_pods && learner(pool) != nullptr) {
      entry->experience.note_runner_start(start_time);
      entry->has_news = true;
    }
  }
}

int Spares::count_for(const PoolId& pool) const {
  const auto found = pools_.find(pool);
  return found != pools_.end() ? found->second->count : 0;
}

std::optional<SparePlan> Spares::plan_for(const PoolId& pool) const {
  const auto found = pools_.find(pool);
  const auto share =
      found != pools_.end() ? found->second->pool.tuning.start_at_once : std::nullopt;
  if (!share) {
    return std::nullopt;
  }
  const Entry& entry = *found->second;
  const Experience& known = entry.experience;
  const int uncapped = known.spares_for(*share);
  std::string reason = fmt::format(
      "for {:g}% of jobs to start at once, with {:.0f} jobs an hour expected and a start time of "
      "{}{}",
      100 * *share, known.jobs_per_hour(), age_of(known.start_time()),
      known.state().start_time ? "" : ", which is assumed");
  if (entry.pool.tuning.max_spare.value_or(uncapped) < uncapped) {
    reason += fmt::format("; max-spare holds it below {}", uncapped);
  }
  const auto reached = known.share_reached();
  reason += reached ? fmt::format("; {:.0f}% of recent jobs started within {}", 100 * *reached,
                                  age_of(known.at_once()))
                    : "; no job has started yet";
  return SparePlan{entry.count, *share, reached, std::move(reason)};
}

void Spares::recount(const PoolId& pool) {
  Entry& entry = *pools_.at(pool);
  entry.experience.pass_time(loop_.timestamp());
  if (const int wanted = entry.wanted(); std::exchange(entry.count, wanted) != wanted) {
    changed.emit(pool);
  }
}

Task<> Spares::run() {
  co_await has_pools_.wait();
  while (true) {
    co_await loop_.sleep(std::min<Duration>(1min, settings_.sync_period));
    std::vector<PoolId> all;
    all.reserve(pools_.size());
    for (const auto& [pool, entry] : pools_) {
      all.push_back(pool);
    }
    for (const PoolId& pool : all) {
      if (pools_.contains(pool)) {
        recount(pool);
        co_await store(pool);
      }
    }
  }
}

Task<> Spares::store(PoolId pool) {
  Entry* entry = learner(pool);
  const Timestamp now = loop_.timestamp();
  if (entry == nullptr || settings_.dry_run || entry->is_newer ||
      now < entry->written + write_interval) {
    co_return;
  }
  const bool is_wanted = entry->pool.tuning.start_at_once.has_value();
  if (is_wanted && !std::exchange(entry->has_news, false)) {
    co_return;
  }
  entry->written = now;
  using json::Object;
  const json::Text value =
      is_wanted ? json::Text(encode_experience(entry->experience.state())) : json::Text();
  const std::string name = fmt::format("{}{}", k8s::annotation_prefix, experience_annotation);
  const auto written = co_await writer_.patch(
      entry->pool.resource, pool.key,
      Object{{"metadata",
              Object{{"uid", entry->pool.uid.str()}, {"annotations", Object{{name, value}}}}}});
  if (entry = learner(pool); entry != nullptr && !written) {
    entry->has_news = true;
    log::warn("cannot store what a pool has learnt",
              {{"pool", pool.key.str()}, {"cause", written.error().message}});
  }
}

}  // namespace autoscaler::scaling

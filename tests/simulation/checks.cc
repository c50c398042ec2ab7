// What must hold in the simulation: at every write, and once things have settled.

#include <algorithm>

#include "k8s/codec.h"
#include "k8s/leadership/lease.h"
#include "tests/simulation/world.h"
#include "tests/support/kinds.h"

namespace autoscaler::test {
namespace {

std::int64_t job_of(const hra::Reservation& reservation) {
  return std::stoll(reservation.name.substr(reservation.name.find('#') + 1));
}

}  // namespace

void World::on_change(const SimulatedStore::Change& change) {
  const auto object = json::Document::parse(change.object);
  if (change.plural == hra::hra_resource.plural) {
    const hra::Hra before = std::exchange(hras_[change.name], read_hra(object->root()));
    check_ledger_write(before, hras_[change.name]);
    check_overflow(before, hras_[change.name]);
    most_running_[change.name] = std::max(most_running_[change.name], running(change.name));
    for (auto& [writer, least] : least_demand_[change.name]) {
      least = std::min(least, demand(change.name));
    }
  } else if (change.plural == summerwind::deployment_resource.plural) {
    const scaling::Target after = decode_runner_deployment(object->root());
    const scaling::Target before = std::exchange(targets_[change.name], after);
    if (before.effective_time > after.effective_time) {
      violation(fmt::format("the effectiveTime of {} went back", change.name));
    }
    if (setup_.elects && change.writer != 0 && std::to_string(change.writer) != leader_) {
      violation(fmt::format("{} wrote {} while {} led", change.writer, change.name, leader_));
    }
    if (after.replicas && !setup_.cap) {
      check_target_write(change.name, *after.replicas, change.writer);
    } else if (after.replicas > before.replicas.value_or(0)) {
      check_raise(change.name, *after.replicas);
    }
  } else if (change.plural == scaling::budget_resource.plural && change.name == "all") {
    budget_ = scaling::decode_budget(object->root());
    highest_cap_ = std::max(highest_cap_, budget_.concurrent);
  } else if (change.plural == k8s::lease_resource.plural) {
    leader_ = k8s::decode_lease(object->root()).holder.str();
  }
}

// A job that needs its reservation loses its last one only by expiry, whatever could not be read.
void World::check_ledger_write(const hra::Hra& before, const hra::Hra& after) {
  for (const hra::Reservation& reservation : before.reservations) {
    const std::int64_t job = job_of(reservation);
    if (!needs_reservation(job) || !holders(job).empty()) {
      continue;
    }
    if (reservation.live_at(to_timestamp(clock_.wall_now()))) {
      violation(fmt::format("job {} lost its last reservation, in {}", job, after.key.name.str()));
    } else if (!healed_ || *reservation.expiration_time < *healed_ + 90s) {
      // A fault may have kept recovery from renewing it.
      jobs_[job].may_have_expired = true;
    }
  }
}

// A replica may act on an HRA that has changed since, but never on one older than another replica
// has acted on.
void World::check_target_write(const std::string& pool, int replicas, int writer) {
  const hra::Hra& hra = hras_.at(pool);
  if (replicas < hra.min_replicas || replicas > hra.max_replicas) {
    violation(fmt::format("{} was set to {}, out of its bounds", pool, replicas));
  }
  if (replicas < std::min(least_demand_[pool].at(writer), demand(pool))) {
    violation(fmt::format("{} was lowered to {} while its HRA asked for {}", pool, replicas,
                          demand(pool)));
  }
  for (auto& [other, least] : least_demand_[pool]) {
    least = other == writer ? least : std::min(replicas, demand(pool));
  }
}

void World::check_promise() {
  for (const auto& [id, job] : jobs_) {
    const JobPayload& truth = github_.jobs.at(id);
    const auto pools = holders(id);
    const bool needed = needs_reservation(id);
    // Without pods, nothing shows that a running job is on another cluster.
    const bool undecidable = setup_.pods_forbidden && truth.action == "in_progress";
    const std::size_t least = needed && !job.may_have_expired ? 1 : 0;
    const std::size_t most = needed || undecidable ? 1 : 0;
    if (pools.size() < least || pools.size() > most) {
      violation(
          fmt::format("job {} is {}, and holds {} reservations", id, truth.action, pools.size()));
    } else if (!pools.empty() && !job.pool.empty() && pools[0] != job.pool) {
      violation(fmt::format("job {} runs in {}, but {} holds it", id, job.pool, pools[0]));
    } else if (!pools.empty() && pools[0] == "select" && truth.action == "queued" &&
               truth.repository != "acme/x" && setup_.recovery) {
      violation(fmt::format("job {} still waits in a pool that it may not use", id));
    }
  }
  if (setup_.cap) {
    check_shares();
    return;
  }
  for (const auto& [pool, hra] : hras_) {
    if (targets_.at(pool).replicas != demand(pool) || hra.status.desired_replicas != demand(pool)) {
      violation(fmt::format("{} has {} replicas, but needs {}", pool,
                            targets_.at(pool).replicas.value_or(-1), demand(pool)));
    }
  }
}

std::vector<std::string> World::holders(std::int64_t job) const {
  std::vector<std::string> pools;
  for (const auto& [pool, hra] : hras_) {
    pools.insert(pools.end(),
                 static_cast<std::size_t>(std::ranges::count(hra.reservations, job, job_of)), pool);
  }
  return pools;
}

bool World::needs_reservation(std::int64_t job) const {
  const JobPayload& truth = github_.jobs.at(job);
  return truth.action == "queued" ? truth.labels[0] != "ubuntu-latest"
                                  : truth.action == "in_progress" && !jobs_.at(job).pool.empty();
}

int World::demand(const std::string& pool) const {
  const hra::Hra& hra = hras_.at(pool);
  const auto live =
      std::ranges::count_if(hra.reservations, [this](const hra::Reservation& reservation) {
        return reservation.live_at(to_timestamp(clock_.wall_now()));
      });
  return std::min(std::max(*hra.min_replicas, hra.is_stalled() ? 1 : 0) + static_cast<int>(live),
                  *hra.max_replicas);
}

void World::violation(const std::string& text) {
  violated_ = true;
  note("VIOLATION: " + text);
}

}  // namespace autoscaler::test

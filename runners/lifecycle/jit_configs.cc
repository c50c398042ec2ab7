#include "runners/lifecycle/jit_configs.h"

#include "common/log.h"

namespace autoscaler::runners {
namespace {

using github::ApiError;

// GitHub does not say how long a config is good for, so no pod gets an old one.
constexpr Duration shelf_life = 30min;
constexpr Duration patience = 1h;
constexpr int name_is_taken = 409;

}  // namespace

JitConfigs::JitConfigs(Loop& loop, Access& access, k8s::Gate& gate, IsInUse is_in_use)
    : loop_(loop),
      access_(access),
      gate_(gate),
      is_in_use_(std::move(is_in_use)),
      groups_(loop),
      queues_(loop, std::bind_front(&JitConfigs::step, this)) {
  // Another leader may since have replaced any of them.
  gate.changed.subscribe([this] {
    orders_.clear();
    tickets_.clear();
    pauses_.clear();
  });
}

Result<github::JitConfig, JitConfigs::Pending> JitConfigs::get(const k8s::ObjectKey& runner,
                                                               const JitProfile& profile) {
  if (const auto ticket = tickets_.find(runner); ticket != tickets_.end()) {
    const Order& order = *orders_.at(ticket->second);
    if (order.profile == profile && !order.config) {
      return Pending{order.problem};
    }
    if (order.profile == profile && loop_.now() < order.issued + shelf_life) {
      return *order.config;
    }
    withdraw(runner);
  }
  tickets_[runner] = place({runner, profile});
  return Pending{};
}

void JitConfigs::spend(const k8s::ObjectKey& runner, std::optional<github::RunnerId> id) {
  const auto ticket = tickets_.find(runner);
  if (ticket == tickets_.end()) {
    return;
  }
  if (const auto& config = orders_.at(ticket->second)->config; config && config->id == id) {
    orders_.erase(ticket->second);
    tickets_.erase(ticket);
  } else {
    withdraw(runner);
  }
}

void JitConfigs::withdraw(const k8s::ObjectKey& runner) {
  if (const auto ticket = tickets_.extract(runner)) {
    Order& order = *orders_.at(ticket.mapped());
    order.withdrawn = loop_.now();
    queues_.add(order.profile.registration, ticket.mapped());
  }
}

void JitConfigs::withdraw(const k8s::ObjectKey& runner, const Issued& issued) {
  if (const auto ticket = tickets_.find(runner); ticket != tickets_.end()) {
    const auto& config = orders_.at(ticket->second)->config;
    if (config && config->id == issued.id) {
      withdraw(runner);
      return;
    }
  }
  // A tenant can write any such record.
  if (access_.has_part_of_scope(issued.registration)) {
    place({.runner = runner,
           .profile = {issued.registration},
           .config = github::JitConfig{issued.id},
           .may_be_registered = true,
           .withdrawn = loop_.now()});
  }
}

k8s::ObjectKey JitConfigs::place(Order order) {
  k8s::ObjectKey ticket{order.runner.ns, k8s::ObjectName(std::to_string(++last_ticket_))};
  queues_.add(order.profile.registration, ticket);
  orders_[ticket] = std::make_shared<Order>(std::move(order));
  return ticket;
}

Task<k8s::StepResult> JitConfigs::step(k8s::ObjectKey ticket) {
  const auto found = orders_.find(ticket);
  if (found == orders_.end()) {
    co_return k8s::Done{};
  }
  const OrderPtr order = found->second;
  if (!gate_.is_open()) {
    co_return k8s::Later{1s};
  }
  if (!order->withdrawn) {
    co_return order->config ? k8s::Done{} : co_await fill(order);
  }
  if (order->may_be_registered) {
    const auto freed = co_await free_name(order);
    if (!freed && loop_.now() < *order->withdrawn + patience) {
      co_return k8s::Later{order->backoff.next()};
    }
    if (!freed) {
      log::warn("leaving a runner that got no pod for GitHub to remove",
                {{"runner", order->runner.str()}, {"cause", freed.error().message}});
    }
  }
  orders_.erase(ticket);
  co_return k8s::Done{};
}

Task<k8s::StepResult> JitConfigs::fill(OrderPtr order) {
  if (const auto paused = pauses_.find(order->profile);
      paused != pauses_.end() && loop_.now() < paused->second.until) {
    report(*order, paused->second.problem);
    co_return k8s::requeue_at(loop_, paused->second.until);
  }
  auto config = co_await issue(order);
  if (!config && config.error().status == name_is_taken) {
    const auto obstacle = co_await free_name(order);
    if (obstacle && !obstacle->empty()) {
      report(*order, fmt::format("GitHub already has a runner named {}, which {}",
                                 order->name().str(), *obstacle));
      co_return k8s::Later{order->backoff.next()};
    }
    config = obstacle ? co_await issue(order) : obstacle.error();
  }
  if (!config) {
    groups_.forget(order->profile);
    pause(order->profile, config.error().message);
    co_return k8s::Later{};
  }
  pauses_.erase(order->profile);
  order->config = std::move(*config);
  order->issued = loop_.now();
  changed.emit(order->runner);
  co_return k8s::Done{};
}

Task<github::ApiResult<github::JitConfig>> JitConfigs::issue(OrderPtr order) {
  const JitProfile& profile = order->profile;
  const auto account = co_await access_.open_to_register(profile.registration, profile.group);
  if (!account) {
    co_return ApiError{.message = account.error().message};
  }
  const auto group = co_await groups_.find(&(*account)->client, profile);
  if (!group) {
    co_return group.error();
  }
  auto config = co_await github::generate_jit_config(
      &(*account)->client, profile.registration.scope,
      {order->name(), *group, profile.labels, profile.work_folder});
  order->may_be_registered |=
      config || (config.error().status / 100 != 4 && !config.error().rate_limited);
  co_return config;
}

Task<github::ApiResult<std::string>> JitConfigs::free_name(OrderPtr order) {
  const RegistrationScope& registration = order->profile.registration;
  const auto account = co_await access_.open(registration);
  if (!account) {
    co_return ApiError{.message = account.error().message};
  }
  github::Client* client = &(*account)->client;
  const auto listed = co_await github::find_runner(client, registration.scope, order->name());
  if (!listed) {
    co_return listed.error();
  }
  const std::optional<github::Runner>& runner = *listed;
  if (!runner || (order->config && order->config->id != runner->id)) {
    co_return std::string();
  }
  if (!runner->offline || runner->busy) {
    co_return std::string("is at work");
  }
  if (!gate_.is_open() || is_anothers(*order)) {
    co_return std::string("is another pod's");
  }
  const auto removal = co_await github::remove_runner(client, registration.scope, runner->id);
  if (!removal) {
    co_return removal.error();
  }
  if (*removal == github::Removal::postponed) {
    co_return ApiError{.message = "too many writes to GitHub in the last minute"};
  }
  co_return std::string(*removal == github::Removal::busy ? "is at work" : "");
}

// A runner is offline until its pod starts, and a tenant can give a Runner any name.
bool JitConfigs::is_anothers(const Order& order) const {
  const github::Scope& scope = order.profile.registration.scope;
  return is_in_use_(scope, order.name()) || std::ranges::any_of(tickets_, [&](const auto& each) {
           if (each.first.name != order.runner.name) {
             return false;
           }
           const Order& other = *orders_.at(each.second);
           // An id tells this order's registration from the other's.
           return &other != &order && other.config && !order.config &&
                  other.profile.registration.scope == scope;
         });
}

void JitConfigs::pause(const JitProfile& profile, const std::string& problem) {
  const MonoTime now = loop_.now();
  std::erase_if(pauses_, [&](const auto& each) { return each.second.until + patience < now; });
  Pause& paused = pauses_[profile];
  paused.problem = problem;
  if (now >= paused.until) {
    paused.until = now + paused.backoff.next();
  }
}

void JitConfigs::report(Order& order, const std::string& problem) const {
  if (std::exchange(order.problem, problem) != problem) {
    changed.emit(order.runner);
  }
}

}  // namespace autoscaler::runners

#include "runners/scale_set/controllers/listener.h"

#include "common/log.h"
#include "runners/scale_set/controllers/enrolment.h"
#include "runners/scale_set/manifests.h"

namespace autoscaler::runners::scale_set {
namespace {

using github::JobMessage;
using github::ServiceError;
using Cause = ServiceError::Cause;

// A proxy may answer a poll at once, and GitHub may go on sending a message.
constexpr Duration least_fruitless_poll = 1s;
constexpr Duration doubt_interval = 5s;
constexpr Duration storing_patience = 2s;
constexpr Duration storing_interval = 5ms;
constexpr Duration conflict_interval = 2s;

bool needs_new_session(const Set& before, const Set& now) {
  return before.uid != now.uid || before.endpoint->id != now.endpoint->id ||
         before.identity != now.identity || !now.fault.empty();
}

template <typename T>
Task<> deliver(Task<T> task, std::optional<T>* into, Latch done) {
  into->emplace(co_await std::move(task));
  done.set();
}

}  // namespace

Listener::Listener(Parts parts, SetPtr set, MonoTime not_before)
    : parts_(parts),
      loop_(parts.manager.loop()),
      set_(std::move(set)),
      not_before_(not_before),
      redirected_(loop_) {}

void Listener::direct(Goal goal, SetPtr set) {
  // The capacity goes out with each poll, so one that is under way has the old.
  if (goal != goal_ || set->generation != set_->generation || set->uid != set_->uid) {
    redirected_.set();
    backoff_.reset();
  }
  if (set->uid != set_->uid) {
    withdrawing_since_.reset();
    hearing_ = {.heard = loop_.now()};
  }
  goal_ = goal;
  set_ = std::move(set);
  if (goal != Goal::rest && !hearing_.is_withdrawn && !std::exchange(is_running_, true)) {
    hearing_ = {.heard = loop_.now()};
    loop_.spawn(run());
  }
}

void Listener::limit_capacity(std::optional<int> jobs) {
  if (std::exchange(capacity_, jobs) != jobs) {
    redirected_.set();
  }
}

Task<> Listener::run() {
  redirected_ = Latch(loop_);
  co_await redirected_.wait_until(not_before_);
  while (line_ || (goal_ != Goal::rest && !hearing_.is_withdrawn)) {
    redirected_ = Latch(loop_);
    const Outcome outcome = co_await advance();
    if (outcome) {
      continue;
    }
    report(outcome.error());
    const Duration pause = hearing_.is_contested ? conflict_interval : backoff_.next();
    co_await redirected_.wait_until(loop_.now() + loop_.jitter(pause / 4) +
                                    std::max(pause, outcome.error().retry_after));
  }
  is_running_ = false;
  hearing_ = {.is_withdrawn = hearing_.is_withdrawn};
  parts_.audience.hearing_changed.emit(set_->key);
}

void Listener::report(const ServiceError& error) {
  hearing_.problem = error.message;
  hearing_.is_contested = error.cause == Cause::session_conflict;
  if (hearing_.is_contested) {
    hearing_.jobs = {};
    hearing_.problem.insert(0, "another listener holds its session, or did not close it: ");
  } else if (error.is_from_sign_in) {
    parts_.connections.doubt(*set_->endpoint);
  }
  parts_.audience.hearing_changed.emit(set_->key);
}

// Only the queue can show that, since a session may open and be of no use.
void Listener::report_health() {
  if (!std::exchange(hearing_.problem, "").empty()) {
    parts_.audience.hearing_changed.emit(set_->key);
  }
}

Task<Listener::Outcome> Listener::advance() {
  if (line_ && (goal_ != Goal::listen || needs_new_session(*line_->set, *set_))) {
    co_await close();
    co_return Ok{};
  }
  if (goal_ == Goal::withdraw) {
    co_return co_await withdraw_set();
  }
  if (std::string refusal = refusal_of(*set_, parts_.manager.settings().tenancy);
      !refusal.empty()) {
    hearing_.jobs = {};
    co_return ServiceError{.message = std::move(refusal)};
  }
  if (goal_ == Goal::observe) {
    co_return co_await observe();
  }
  const SetPtr set = set_;
  const auto connection = co_await parts_.connections.connect(set->endpoint);
  if (redirected_.is_set()) {
    co_return Ok{};
  }
  if (!connection) {
    co_return ServiceError{.message = connection.error().message};
  }
  if (!line_) {
    co_return co_await open(*connection);
  }
  line_->connection = *connection;
  // `kubectl replace` drops annotations.
  if (const SetPtr stored = parts_.inventory.sets.find(set->key);
      stored && stored->record != line_->record) {
    std::ignore = co_await write_record();
  }
  co_return co_await receive();
}

Task<Listener::Outcome> Listener::observe() {
  const auto found = co_await survey(&parts_.connections, set_);
  if (!found) {
    co_return ServiceError{.message = found.error().message};
  }
  hearing_.heard = loop_.now();
  hearing_.jobs.take(found->value_or(github::ScaleSet()).statistics.value_or(github::Statistics()),
                     loop_.timestamp());
  report_health();
  backoff_.reset();
  co_await redirected_.wait_until(loop_.now() + parts_.manager.settings().sync_period);
  co_return Ok{};
}

Task<Listener::Outcome> Listener::withdraw_set() {
  const SetPtr set = set_;
  const scaling::Settings& settings = parts_.manager.settings();
  const MonoTime since = withdrawing_since_.emplace(withdrawing_since_.value_or(loop_.now()));
  const auto connection = co_await parts_.connections.connect_to_remove(set->endpoint);
  Outcome outcome = ServiceError{.message = connection ? "" : connection.error().message};
  if (connection) {
    outcome = co_await withdraw(*connection, set, settings.identity.str());
  }
  const bool was_registered = set->record.id != github::ScaleSetId();
  if (!outcome && was_registered) {
    // A set that is left at GitHub harms nothing, and GitHub drops it in time.
    if (loop_.now() < since + settings.sync_period) {
      co_return outcome;
    }
    log::warn("leaving a scale set for GitHub to remove",
              {{"pool", set->key.str()}, {"cause", outcome.error().message}});
  }
  hearing_.is_withdrawn = set->uid == set_->uid;
  co_return Ok{};
}

Task<Listener::Outcome> Listener::open(ConnectionPtr connection) {
  const SetPtr set = set_;
  auto there = co_await enrol(connection, set);
  if (!there) {
    co_return there.error();
  }
  const github::ScaleSetId id = there->id;
  github::ActionsService& service = connection->service;
  for (const github::SessionId& old : std::set{set->record.session, unrecorded_}) {
    if (!old.empty()) {
      std::ignore = co_await service.close_session(id, old);
    }
  }
  if (redirected_.is_set()) {
    co_return Ok{};
  }
  const auto session = co_await service.open_session(id, parts_.manager.settings().identity.str());
  if (!session) {
    co_return session.error();
  }
  unrecorded_ = session->id;
  // Only now is the set known to be ours to change.
  there = co_await conform(connection, set, *there);
  if (!there) {
    std::ignore = co_await service.close_session(id, session->id);
    co_return there.error();
  }
  line_ = {.set = set,
           .connection = connection,
           .record = {id, there->name, there->group_name, session->id},
           .session = *session,
           .renewed = loop_.now()};
  // No job is taken on a session that the next leader could not close.
  if (auto noted = co_await write_record(); !noted) {
    co_await close();
    co_return noted;
  }
  unrecorded_ = {};
  hearing_.endpoint = set->endpoint->id;
  hearing_.id = id;
  hearing_.has_session = true;
  hearing_.is_contested = false;
  hearing_.heard = loop_.now();
  hearing_.jobs.begin_session(session->statistics ? session->statistics : there->statistics,
                              loop_.timestamp());
  log::info("listening for jobs", {{"pool", set->key.str()}, {"id", std::to_string(id.value())}});
  parts_.audience.hearing_changed.emit(set->key);
  co_return Ok{};
}

Task<Listener::Outcome> Listener::write_record() {
  const SetPtr set = line_->set;
  const auto written = co_await parts_.record_writes.run(
      parts_.writer.patch(&parts_.inventory.sets, set->key, record_patch(*set, line_->record)));
  co_return written
      ? Outcome(Ok{})
      : ServiceError{.message = "cannot note its session: " + written.error().message};
}

void Listener::forget_line() {
  line_.reset();
  hearing_.has_session = false;
  parts_.audience.session_ended.emit(set_->key);
}

// If this fails, the next to open a session tries again.
Task<> Listener::close() {
  const Line line = *line_;
  forget_line();
  std::ignore = co_await line.connection->service.close_session(line.record.id, line.session.id);
}

Task<Listener::Outcome> Listener::receive() {
  const MonoTime began = loop_.now();
  const github::MessageId last = line_->last;
  Polled polled = co_await poll();
  Outcome outcome = polled ? Outcome(Ok{}) : polled.error();
  if (polled && *polled) {
    outcome = co_await handle(std::move(**polled));
  }
  if (outcome && hearing_.jobs.is_in_doubt() && goal_ == Goal::listen) {
    outcome = co_await check_statistics();
  }
  if (!outcome) {
    co_return co_await mend_session(outcome.error());
  }
  if (hearing_.heard >= began) {
    report_health();
    backoff_.reset();
  }
  if (line_->last == last && goal_ == Goal::listen) {
    co_await redirected_.wait_until(began + least_fruitless_poll);
  }
  co_return Ok{};
}

// A poll that is cut short loses nothing, since a message stays until it is acknowledged.
Task<Listener::Polled> Listener::poll() {
  const ConnectionPtr connection = line_->connection;
  const int most = set_->max_runners.value_or(std::numeric_limits<int>::max());
  const int capacity = std::min(capacity_.value_or(most), most);
  std::optional<Polled> polled;
  const Latch done = redirected_;
  const TaskHandle call = loop_.start(
      deliver(connection->service.poll(line_->session, line_->last, capacity), &polled, done));
  // A poll that is not refused at once is a good sign, unless the last went unanswered too.
  if (!hearing_.problem.empty() && !was_cut_off_ &&
      !co_await done.wait_until(loop_.now() + least_fruitless_poll)) {
    report_health();
  }
  co_await done.wait_until(hearing_.jobs.is_in_doubt() ? loop_.now() + doubt_interval
                                                       : MonoTime::max());
  call.cancel();
  co_await call.join();
  if (!polled) {
    co_return std::optional<github::QueueMessage>();
  }
  redirected_ = Latch(loop_);
  was_cut_off_ = !*polled && polled->error().status == 0;
  hearing_.heard = *polled ? loop_.now() : hearing_.heard;
  co_return std::move(*polled);
}

Task<Listener::Outcome> Listener::handle(github::QueueMessage message) {
  const Line line = *line_;
  const SetPtr set = set_;
  std::vector<github::RequestId> available;
  for (const JobMessage& job : message.jobs) {
    if (job.type == JobMessage::Type::available) {
      available.push_back(job.request);
    } else if (hearing_.jobs.take(job, loop_.timestamp())) {
      parts_.audience.job_heard.emit(*set, job);
    }
  }
  // One that comes again has older statistics than we do.
  if (message.statistics && message.id > line.last) {
    hearing_.jobs.take(*message.statistics, loop_.timestamp());
  }
  parts_.audience.hearing_changed.emit(set->key);
  if (!available.empty()) {
    if (auto won =
            co_await line.connection->service.acquire(line.record.id, line.session, available);
        !won) {
      co_return won;
    }
  }
  // The rest needs no storing: each session begins with the statistics.
  const MonoTime limit = loop_.now() + storing_patience;
  for (const JobMessage& job : message.jobs) {
    while (job.type == JobMessage::Type::started && goal_ == Goal::listen && loop_.now() < limit &&
           !parts_.audience.has_stored(*set, job)) {
      co_await loop_.sleep(storing_interval);
    }
  }
  if (goal_ != Goal::listen) {
    co_return Ok{};
  }
  auto acknowledged = co_await line.connection->service.acknowledge(line.session, message.id);
  if (acknowledged) {
    line_->last = std::max(line.last, message.id);
  }
  co_return acknowledged;
}

Task<Listener::Outcome> Listener::check_statistics() {
  const Line line = *line_;
  const auto there = co_await line.connection->service.get_set(line.record.id);
  if (!there) {
    co_return there.error();
  }
  if (!*there) {
    co_return ServiceError{404, "GitHub has dropped the set", Cause::set_not_found};
  }
  if (const auto& statistics = (*there)->statistics) {
    hearing_.jobs.take(*statistics, loop_.timestamp());
  }
  co_return Ok{};
}

// A token that runs out and a session that GitHub forgets are routine, unless they come at once.
Task<Listener::Outcome> Listener::mend_session(ServiceError error) {
  const Line line = *line_;
  const bool was_young = loop_.now() < line.renewed + least_fruitless_poll;
  if (error.status == 401 && !error.is_from_sign_in) {
    const auto renewed =
        co_await line.connection->service.renew_session(line.record.id, line.session.id);
    if (renewed) {
      line_->session = *renewed;
      line_->renewed = loop_.now();
      co_return was_young ? Outcome(error) : Ok{};
    }
    error = renewed.error();
  }
  if (!error.is_refusal() || error.is_from_sign_in) {
    co_return error;
  }
  forget_line();
  const bool is_routine = error.cause == Cause::session_expired ||
                          (error.status == 404 && error.cause != Cause::set_not_found);
  co_return is_routine && !was_young ? Outcome(Ok{}) : error;
}

}  // namespace autoscaler::runners::scale_set

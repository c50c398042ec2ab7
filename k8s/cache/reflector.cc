#include "k8s/cache/reflector.h"

#include "common/http/url.h"
#include "common/log.h"
#include "k8s/cache/watch_framer.h"
#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

// A quiet watch and a stalled one look alike, except that the server ends the first on time. So
// watches are short, and a stall shows within 40 s. Jitter keeps them from all ending together.
constexpr Duration watch_length = 20s;
constexpr Duration watch_jitter = 10s;
constexpr Duration overdue_after = 10s;
constexpr Duration echo_patience = 5s;
constexpr Duration answer_patience = 10s;
constexpr Duration list_timeout = 1min;
constexpr Duration unavailable_interval = 30s;
// An API server that is starting may deny a kind for a moment, though never for this long.
constexpr Duration refusal_patience = 1min;
// A stream that ends sooner than this counts as a failure, or we would reconnect in a tight loop.
constexpr Duration healthy_stream = 1s;

// 410 means that our version is too old. 504 means too new: etcd was restored, or this server lags.
bool needs_list(const ApiError& error) {
  return error.status == 410 || error.not_found() ||
         (error.status == 504 && error.message.find("resource version") != std::string::npos);
}

}  // namespace

Reflector::Reflector(Loop& loop, Client& client, const WatchOptions& options, Namespace ns,
                     WatchSink& sink)
    : loop_(loop),
      client_(client),
      options_(options),
      ns_(std::move(ns)),
      sink_(sink),
      synced_(loop),
      listed_(loop),
      following_(loop) {
  following_.set();
}

Reflector::~Reflector() {
  std::erase(client_.watches_, this);
}

void Reflector::start() {
  if (std::ranges::count(client_.watches_, this) == 0) {
    client_.watches_.push_back(this);
    heard_ = loop_.now();
  }
  if (synced_.is_set()) {
    synced_ = Latch(loop_);
  }
  must_list_ = true;
  restart();
}

void Reflector::reconnect() {
  if (watching_) {
    restart();
  }
}

void Reflector::list_again() {
  if (!unavailable_ && !version_.empty()) {
    fall_behind();
    must_list_ = true;
    restart();
  }
}

void Reflector::restart() {
  watching_ = false;
  run_.cancel();
  run_ = loop_.start(follow(run_));
}

void Reflector::expect(const ResourceVersion& version) {
  if (version.newer_than(expected_)) {
    expected_ = version;
  }
  if (!echo_deadline_) {
    await_echo();
  }
}

// A watch that brings anything is only behind.
void Reflector::await_echo() {
  echo_deadline_.reset();
  if (version_.empty() || !expected_.newer_than(version_)) {
    return;
  }
  echo_deadline_ = loop_.clock().call_at(loop_.now() + echo_patience, [this, before = version_] {
    if (watching_ && version_ == before) {
      expected_ = {};
      on_stall("the watch has stalled: a change that we know of has not come");
    }
    await_echo();
  });
}

void Reflector::on_stall(std::string cause) {
  on_failure({.message = std::move(cause)}, false);
  restart();
  client_.reconnect();
}

Task<> Reflector::follow(TaskHandle earlier_run) {
  co_await earlier_run.join();
  if (std::exchange(must_list_, false)) {
    version_ = {};
  }
  while (true) {
    const bool listing = version_.empty();
    if (const auto outcome = co_await (listing ? list() : watch()); !outcome) {
      co_await loop_.sleep(on_failure(outcome.error(), listing));
    }
  }
}

Task<ApiResult<>> Reflector::list() {
  sink_.begin_list();
  expected_ = {};
  answer_deadline_.reset();
  const auto version = co_await client_.list(options_.resource.collection_path(ns_),
                                             [this](json::Value object) { sink_.put(object); },
                                             {.selectors = selectors(),
                                              .metadata_only = options_.metadata_only,
                                              .page_size = options_.page_size,
                                              .timeout = list_timeout});
  if (!version) {
    co_return version.error();
  }
  version_ = *version;
  last_list_ = heard_ = loop_.now();
  refused_since_.reset();
  unavailable_ = false;
  sink_.end_list();
  listed_.set();
  synced_.set();
  log::debug("listed", {{"kind", options_.resource.plural}, {"version", version_.str()}});
  co_return Ok{};
}

Task<ApiResult<>> Reflector::watch() {
  const Duration length = watch_length + loop_.jitter(watch_jitter);
  const MonoTime started = loop_.now();
  // The deadline outlasts reconnect(), or a server that answers nothing would never miss it.
  if (!answer_deadline_) {
    answer_deadline_ = loop_.clock().call_at(started + answer_patience, [this] {
      must_list_ = true;
      on_stall("the API server does not answer a watch");
    });
  }
  // A quiet kind sends nothing to show that its watch works, so lasting has to be the proof.
  std::unique_ptr<Timer> proof;
  const auto on_open = [&] {
    answer_deadline_.reset();
    proof = loop_.clock().call_at(loop_.now() + healthy_stream, [this] { on_success(); });
  };

  WatchFramer framer;
  ApiResult<> handled = Ok{};
  const auto on_event = [&](std::string_view line) {
    handled = handle_event(line);
    return static_cast<bool>(handled);
  };
  watching_ = true;
  const auto ended = co_await client_.stream(
      fmt::format("{}?watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}{}",
                  options_.resource.collection_path(ns_), percent_encode(version_.str()),
                  length / 1s, selectors().query()),
      options_.metadata_only ? "PartialObjectMetadata" : "", length + overdue_after, on_open,
      [&](std::string_view bytes) { return framer.feed(bytes, on_event); });
  watching_ = false;
  answer_deadline_.reset();
  if (!ended && ended.error().code == std::errc::timed_out) {
    client_.reconnect();
  }

  if (framer.overflowed()) {
    version_ = {};
    co_return ApiError{.message = "a watch event is too long"};
  }
  if (!handled || !ended) {
    co_return handled ? ended.error() : handled.error();
  }
  if (loop_.now() - started < healthy_stream) {
    co_return ApiError{.message = "the watch ended as soon as it began"};
  }
  co_return Ok{};
}

ApiResult<> Reflector::handle_event(std::string_view line) {
  const auto event = json::Document::parse(line);
  if (!event) {
    version_ = {};  // Resuming would bring the same event again.
    return ApiError{.message = "a watch event is " + event.error().message};
  }
  const auto type = event->root()["type"].string();
  const json::Value object = event->root()["object"];
  if (type == "ERROR") {
    return ApiError{.status = static_cast<int>(object["code"].integer().value_or(0)),
                    .message = "the watch failed: " + printable(object["message"].text(), 400)};
  }
  if (type == "ADDED" || type == "MODIFIED") {
    sink_.put(object);
  } else if (type == "DELETED") {
    sink_.erase(object);
  }
  // A bookmark brings only this.
  version_ = version_of(object);
  heard_ = loop_.now();
  return Ok{};
}

Selectors Reflector::selectors() const {
  return {options_.label_selector, options_.name};
}

// Returns how long to wait.
Duration Reflector::on_failure(const ApiError& error, bool was_listing) {
  const std::string_view kind = options_.resource.plural;
  // Only a list tells a right that was taken away from one that never covered watching.
  const bool may_have_lost_rights = (options_.optional || is_one_of_several()) &&
                                    error.forbidden() &&
                                    last_list_ < loop_.now() - unavailable_interval;
  // A server that was away may come back from a backup. Its watch would then skip every change up
  // to our version, and say nothing.
  const bool is_outage = (error.status == 0 || error.status >= 500) && !problem().empty();
  if (needs_list(error) || may_have_lost_rights || is_outage) {
    version_ = {};
  }
  const bool was_unavailable = unavailable_;
  if (proves_unavailable(error, was_listing)) {
    do_without();
  } else {
    fall_behind();
  }
  if (error.status == 410) {
    log::debug("our version has expired; listing again", {{"kind", kind}});
    return retry_.delay(loop_, error);
  }
  const log::Level level =
      retry_.record(fmt::format("cannot read {}: {}{}", kind, error.message,
                                error.not_found() ? " (is its CRD installed?)" : ""));
  const bool is_news = level == log::Level::warn || unavailable_ != was_unavailable;
  log::write(is_news && !options_.best_effort ? log::Level::warn : log::Level::debug,
             unavailable_ ? "doing without a kind" : "cannot follow a kind; retrying",
             {{"kind", kind}, {"cause", problem()}});
  // A kind that has only just gone may be back at once, so it is tried as after any failure.
  const bool just_gone = !was_unavailable || (last_list_ && refused_since_ &&
                                              loop_.now() < *refused_since_ + refusal_patience);
  const bool is_in_no_hurry = refused_since_ && (options_.best_effort || !just_gone);
  return retry_.delay(loop_, error, unavailable_ && is_in_no_hurry ? unavailable_interval : 0s);
}

// Deleting a CRD deletes its objects first, so an empty kind is given up at once. One that still
// has objects is kept for a while, since a wrong guess would lose them.
bool Reflector::proves_unavailable(const ApiError& error, bool was_listing) {
  const bool is_refusal =
      error.not_found() || (error.forbidden() && (was_listing || options_.best_effort));
  const bool can_do_without =
      options_.optional || options_.best_effort || (is_one_of_several() && error.forbidden());
  if (!is_refusal || !can_do_without) {
    refused_since_.reset();
    return false;
  }
  refused_since_ = refused_since_.value_or(loop_.now());
  return sink_.empty() || options_.best_effort || loop_.now() >= *refused_since_ + refusal_patience;
}

void Reflector::fall_behind() {
  if (following_.is_set()) {
    following_ = Latch(loop_);
  }
}

void Reflector::do_without() {
  version_ = {};
  unavailable_ = true;
  if (listed_.is_set()) {
    listed_ = Latch(loop_);
  }
  sink_.begin_list();
  sink_.end_list();
  synced_.set();
  following_.set();
}

void Reflector::on_success() {
  heard_ = loop_.now();
  following_.set();
  if (retry_.reset()) {
    log::info("following a kind again", {{"kind", options_.resource.plural}});
  }
}

}  // namespace autoscaler::k8s

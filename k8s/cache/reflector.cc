#include "k8s/cache/reflector.h"

#include "common/http/url.h"
#include "common/log.h"
#include "k8s/cache/watch_framer.h"
#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

// Watches last between one and two of these, so that replicas do not all reconnect together.
constexpr Duration watch_length = 5min;
constexpr Duration list_timeout = 1min;
constexpr Duration absent_kind_interval = 30s;
// A stream that ends sooner than this counts as a failure, or we would reconnect in a tight loop.
constexpr Duration healthy_stream = 1s;

// 410 means that our version is too old. 504 means too new: etcd was restored, or this server lags.
bool needs_list(const ApiError& error) {
  return error.status == 410 || error.not_found() ||
         (error.status == 504 && error.message.find("resource version") != std::string::npos);
}

}  // namespace

Reflector::Reflector(Loop& loop, Client& client, WatchOptions options, WatchSink& sink)
    : loop_(loop),
      client_(client),
      options_(std::move(options)),
      sink_(sink),
      synced_(loop),
      listed_(loop),
      following_(loop) {
  following_.set();
}

Task<> Reflector::run() {
  version_ = {};
  if (synced_.is_set()) {
    synced_ = Latch(loop_);
  }
  return follow(++run_);
}

Task<> Reflector::follow(int run) {
  while (run == run_) {
    const auto outcome = co_await (version_.empty() ? list(run) : watch(run));
    if (!outcome && run == run_) {
      co_await loop_.sleep(on_failure(outcome.error()));
    }
  }
}

Task<ApiResult<>> Reflector::list(int run) {
  sink_.begin_list();
  const auto version = co_await client_.list(
      path_with(fmt::format("limit={}", options_.page_size)),
      [this, run](json::Value object) {
        if (run == run_) {
          sink_.put(object);
        }
      },
      options_.metadata_only ? "PartialObjectMetadataList" : "", list_timeout);
  if (run != run_) {
    co_return Ok{};
  }
  if (!version) {
    if (is_unavailable(version.error())) {
      synced_.set();
      following_.set();
    }
    co_return version.error();
  }
  version_ = *version;
  heard_ = loop_.now();
  sink_.end_list();
  listed_.set();
  synced_.set();
  log::debug("listed", {{"kind", options_.resource.plural}, {"version", version_.str()}});
  co_return Ok{};
}

Task<ApiResult<>> Reflector::watch(int run) {
  const Duration length = watch_length + loop_.jitter(watch_length);
  const MonoTime started = loop_.now();
  // A quiet kind sends nothing to show that its watch works, so lasting has to be the proof.
  const auto proof = loop_.clock().call_at(started + healthy_stream, [this] { on_success(); });

  WatchFramer framer;
  ApiResult<> handled = Ok{};
  const auto on_event = [&](std::string_view line) {
    handled = handle_event(line);
    return static_cast<bool>(handled);
  };
  const auto ended = co_await client_.stream(
      path_with(
          fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                      percent_encode(version_.str()), length / 1s)),
      options_.metadata_only ? "PartialObjectMetadata" : "", length + 30s,
      [&](std::string_view bytes) { return run == run_ && framer.feed(bytes, on_event); });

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

std::string Reflector::path_with(const std::string& query) const {
  const std::string& selector = options_.label_selector;
  return fmt::format("{}?{}{}{}", options_.resource.collection_path(options_.ns), query,
                     selector.empty() ? "" : "&labelSelector=", percent_encode(selector));
}

// Once a kind has been read, its objects are kept: an API server that is starting may give either
// of these answers for a moment.
bool Reflector::is_unavailable(const ApiError& error) const {
  return options_.optional && !listed_.is_set() && (error.not_found() || error.forbidden());
}

Duration Reflector::on_failure(const ApiError& error) {
  const std::string_view kind = options_.resource.plural;
  if (needs_list(error)) {
    version_ = {};
  }
  if (following_.is_set() && !is_unavailable(error)) {
    following_ = Latch(loop_);
  }
  const bool first = problem_.empty();
  if (error.status == 410) {
    log::debug("our version has expired; listing again", {{"kind", kind}});
  } else {
    problem_ = fmt::format("cannot read {}: {}{}", kind, error.message,
                           error.not_found() ? " (is its CRD installed?)" : "");
    log::write(first ? log::Level::warn : log::Level::debug,
               is_unavailable(error) ? "doing without a kind" : "cannot follow a kind; retrying",
               {{"kind", kind}, {"cause", problem_}});
  }
  return error.retry_delay(
      loop_, is_unavailable(error) && !first ? absent_kind_interval : backoff_.next());
}

void Reflector::on_success() {
  heard_ = loop_.now();
  backoff_.reset();
  following_.set();
  if (!std::exchange(problem_, {}).empty()) {
    log::info("following a kind again", {{"kind", options_.resource.plural}});
  }
}

}  // namespace autoscaler::k8s

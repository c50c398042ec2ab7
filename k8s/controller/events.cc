#include "k8s/controller/events.h"

#include <algorithm>
#include <vector>

#include "common/log.h"

namespace autoscaler::k8s {
namespace {

// As in client-go: within the window, messages past this many of one reason share an Event.
constexpr std::ptrdiff_t max_distinct = 10;
constexpr Duration window = 10min;

// Events wait this long, so that they never compete with the write that they tell of.
constexpr Duration first_delay = 1s;
constexpr Duration quiet = 1min;
// One object at a time, with a rest for each write, or those of many pools would crowd out the
// deliveries' writes.
constexpr std::size_t max_concurrent_writes = 1;
constexpr Duration spacing = 100ms;
constexpr std::size_t max_message_bytes = 900;  // The newer Events API allows 1 kB.

}  // namespace

EventRecorder::EventRecorder(Loop& loop, Client& client)
    : loop_(loop),
      client_(client),
      queue_(loop, {"write Events", max_concurrent_writes},
             std::bind_front(&EventRecorder::step, this)) {}

void EventRecorder::record(const Resource& kind, const Object& object, Type type,
                           std::string reason, std::string_view message) {
  Story& story = stories_[object.key];
  if (story.series.empty() || story.next_write + quiet < loop_.now()) {
    story.pace.reset();
    story.next_write = loop_.now() + first_delay;
  }
  const Timestamp now = loop_.timestamp();
  Series& series = series_for(story, {.uid = object.uid,
                                      .kind = kind,
                                      .type = type,
                                      .reason = std::move(reason),
                                      .message = printable(message, max_message_bytes),
                                      .first = now});
  series.last = now;
  ++series.count;
  if (series.name.empty()) {
    // kubectl lists the Events of one second by name, so names rise with time. The jitter keeps
    // them apart from another recorder's.
    const Duration suffix = loop_.wall_now().time_since_epoch() * 1000 + loop_.jitter(999ms);
    last_suffix_ = std::max(last_suffix_ + 1, suffix.count());
    const std::string& subject = object.key.name.str();
    series.name = ObjectName(fmt::format(
        "{}-{:x}", subject.substr(0, std::min<std::size_t>(subject.find('.'), 200)), last_suffix_));
  }
  queue_.add(object.key);
}

EventRecorder::Series& EventRecorder::series_for(Story& story, Series wanted) {
  const auto alike = [&](const Series& each) {
    return each.uid == wanted.uid && each.reason == wanted.reason;
  };
  auto found = std::ranges::find_if(story.series, [&](const Series& each) {
    return alike(each) && each.message == wanted.message;
  });
  if (found == story.series.end() && std::ranges::count_if(story.series, alike) >= max_distinct) {
    wanted.combined = true;
    found = std::ranges::find_if(story.series,
                                 [&](const Series& each) { return alike(each) && each.combined; });
  }
  if (found == story.series.end()) {
    return story.series.emplace_back(std::move(wanted));
  }
  found->message = std::move(wanted.message);
  return *found;
}

Task<StepResult> EventRecorder::step(ObjectKey key) {
  Story& story = stories_.at(key);
  if (loop_.now() < story.next_write) {
    co_return requeue_at(loop_, story.next_write);
  }
  std::erase_if(story.series,
                [this](const Series& series) { return series.last + window <= loop_.wall_now(); });
  if (story.series.empty()) {
    stories_.erase(key);
    co_return Done{};
  }
  // More may be added during a write, which would end an iterator but not these.
  std::vector<Series*> due;
  for (Series& series : story.series) {
    if (series.count != series.saved_count) {
      due.push_back(&series);
    }
  }
  if (due.empty()) {
    co_return Later{window};
  }
  story.next_write = loop_.now() + story.pace.next();
  // The rests come after the last write, since waking for each would cost more than the write.
  ApiResult<> saved = Ok{};
  Duration rest = 0s;
  for (auto series = due.begin(); series != due.end() && saved; ++series, rest += spacing) {
    saved = co_await save(key, *series);
  }
  co_await loop_.sleep(rest);
  co_return saved ? StepResult(Later{window}) : saved.error();
}

Task<ApiResult<>> EventRecorder::save(ObjectKey key, Series* series) {
  const std::int64_t count = series->count;
  const std::string body = encode(key, *series);
  ApiResult<std::string> reply = ApiError{.status = 404};
  if (series->created) {
    reply = co_await client_.merge_patch(event_resource.object_path({key.ns, series->name}), body);
  }
  if (!reply && reply.error().not_found()) {
    reply = co_await client_.create(event_resource.collection_path(key.ns), body, MonoTime::max());
  }
  // A conflict means that an earlier try was stored after all.
  series->created = reply || reply.error().conflict() || series->created;
  if (reply) {
    ++writes_;
  } else if (!reply.error().is_refusal()) {
    co_return reply.error();
  } else if (!reply.error().namespace_is_terminating && !reply.error().not_found() &&
             !std::exchange(warned_, true)) {
    log::warn("doing without a kind", {{"kind", event_resource.plural},
                                       {"cause", "cannot write events: " + reply.error().message}});
  }
  series->saved_count = count;
  co_return Ok{};
}

std::string EventRecorder::encode(const ObjectKey& key, const Series& series) {
  json::Writer out;
  out.begin_object()
      .key("metadata")
      .begin_object()
      .key("name")
      .string(series.name.str())
      .end_object();
  out.key("involvedObject").begin_object().key("apiVersion").string(series.kind.api_version());
  out.key("kind").string(series.kind.kind.str()).key("uid").string(series.uid.str());
  out.key("namespace").string(key.ns.str()).key("name").string(key.name.str()).end_object();
  out.key("source").begin_object().key("component").string(field_manager).end_object();
  out.key("type").string(series.type == Type::warning ? "Warning" : "Normal");
  out.key("reason").string(series.reason).key("count").integer(series.count);
  out.key("message").string((series.combined ? "(combined from similar events): " : "") +
                            series.message);
  out.key("firstTimestamp").string(format_timestamp(series.first));
  return out.key("lastTimestamp").string(format_timestamp(series.last)).end_object().str();
}

}  // namespace autoscaler::k8s

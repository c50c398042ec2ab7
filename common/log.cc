#include "common/log.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include "common/formats/json.h"
#include "common/text.h"
#include "common/time.h"

namespace autoscaler::log {
namespace {

std::atomic<std::uint64_t> unwritten_lines = 0;

constexpr std::size_t queued_records = 1024;

// Writes all the records that are waiting at once, and then lets more gather. Under load, waking
// this thread and a system call for each record would cost as much as a delivery's parse.
class BatchingSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit BatchingSink(spdlog::details::thread_pool& thread) : thread_(thread) {}
  ~BatchingSink() override { write_batch(); }
  BatchingSink(const BatchingSink&) = delete;
  BatchingSink& operator=(const BatchingSink&) = delete;

  enum class Hurry : std::uint8_t { no, once, from_now_on };

  // Ends the present pause, or else the next.
  void hurry(Hurry how_long) {
    const std::scoped_lock lock(mutex_);
    hurry_ = how_long;
    hurried_.notify_one();
  }

 private:
  static constexpr std::size_t max_batch_bytes = 64U << 10U;
  static constexpr Duration pause = 100ms;

  void sink_it_(const spdlog::details::log_msg& record) override {
    formatter_->format(record, batch_);
    const auto gap = record.time - std::exchange(last_record_, record.time);
    if (thread_.queue_size() == 0) {
      write_batch();
      // After a lone record, a pause would only cost one more waking.
      if (gap < pause) {
        std::unique_lock lock(mutex_);
        hurried_.wait_for(lock, pause, [this] { return hurry_ != Hurry::no; });
        hurry_ = hurry_ == Hurry::once ? Hurry::no : hurry_;
      }
    } else if (batch_.size() >= max_batch_bytes) {
      write_batch();
    }
  }

  void flush_() override { write_batch(); }

  void write_batch() {
    // Not through stdio, whose lock the program would wait for at its exit.
    for (std::string_view rest(batch_.data(), batch_.size()); !rest.empty();) {
      const ssize_t written = ::write(STDERR_FILENO, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) {
        unwritten_lines += static_cast<std::uint64_t>(std::ranges::count(rest, '\n'));
        break;
      }
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    batch_.clear();
  }

  spdlog::details::thread_pool& thread_;
  spdlog::memory_buf_t batch_;
  spdlog::log_clock::time_point last_record_;
  std::mutex mutex_;
  std::condition_variable hurried_;
  Hurry hurry_ = Hurry::no;
};

struct Destination {
  Level threshold;
  Format format;
  std::shared_ptr<spdlog::details::thread_pool> thread;
  std::shared_ptr<BatchingSink> sink;
  std::shared_ptr<spdlog::logger> logger;
  std::string mode;
  std::atomic<std::size_t> records = 0;
};

std::unique_ptr<Destination> destination;

std::string_view name_of(Level level) {
  constexpr std::array<std::string_view, 4> names{"debug", "info", "warn", "error"};
  return names.at(static_cast<std::size_t>(level));
}

void append(std::string& line, Format format, Field field) {
  const std::string value = printable(field.value);
  const bool bare =
      format == Format::text && !value.empty() &&
      std::ranges::none_of(value, [](char c) { return c == ' ' || c == '"' || c == '='; });
  if (!line.empty()) {
    line += format == Format::text ? ' ' : ',';
  }
  const std::string_view quote = format == Format::text ? "" : "\"";
  line.append(quote).append(field.key).append(quote) += format == Format::text ? '=' : ':';
  if (bare) {
    line += value;
  } else if (std::ranges::none_of(value, [](char c) { return c == '"' || c == '\\'; })) {
    line.append("\"").append(value).append("\"");  // It has no control character either.
  } else {
    line += json::Writer().string(value).str();
  }
}

}  // namespace

Output::Output(Level threshold, Format format, std::string_view mode) {
  auto thread = std::make_shared<spdlog::details::thread_pool>(queued_records, 1);
  auto sink = std::make_shared<BatchingSink>(*thread);
  auto logger = std::make_shared<spdlog::async_logger>(
      "", sink, thread, spdlog::async_overflow_policy::overrun_oldest);
  logger->set_pattern(
      format == Format::text ? "%Y-%m-%dT%H:%M:%S.%eZ %v" : R"({"ts":"%Y-%m-%dT%H:%M:%S.%eZ",%v})",
      spdlog::pattern_time_type::utc);
  destination =
      std::make_unique<Destination>(threshold, format, thread, sink, logger, std::string(mode));
}

Output::~Output() {
  destination->sink->hurry(BatchingSink::Hurry::from_now_on);
  // If nobody reads the log, its thread never ends.
  std::packaged_task<void()> flush([old = std::move(destination)]() mutable { old.reset(); });
  const std::future<void> flushed = flush.get_future();
  std::thread flusher(std::move(flush));
  flushed.wait_for(1s) == std::future_status::ready ? flusher.join() : flusher.detach();
}

std::uint64_t dropped_lines() {
  return unwritten_lines + (destination ? destination->thread->overrun_counter() : 0);
}

void write(Level level, std::string_view message, Fields fields) {
  if (destination && level >= destination->threshold) {
    std::string line = render(destination->format, level, message, fields);
    if (!destination->mode.empty()) {
      append(line, destination->format, {"mode", destination->mode});
    }
    destination->logger->info(line);
    // A warning may be the last thing before a crash, and a burst must not fill the queue.
    if (level >= Level::warn || ++destination->records % (queued_records / 8) == 0) {
      destination->sink->hurry(BatchingSink::Hurry::once);
    }
  }
}

std::string render(Format format, Level level, std::string_view message, Fields fields) {
  std::string line;
  line.reserve(512);
  append(line, format, {"level", name_of(level)});
  append(line, format, {"msg", message});
  for (const Field field : fields) {
    append(line, format, field);
  }
  return line;
}

}  // namespace autoscaler::log

#include "scaling/hra/ledger_format.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "common/formats/json.h"
#include "scaling/hra/codec.h"

namespace autoscaler::scaling::hra {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::size_t max_depth = 8;

// A state's position here is its stored number.
constexpr std::array stored_states{JobState::placed, JobState::backlog, JobState::running};

constexpr std::int64_t max_id = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t max_seconds = 253'402'300'799;  // The end of the year 9999.

struct Records {
  std::map<github::JobId, JobRecord> held;
  std::vector<FinishedJob> finished;
};

// Reads the columns of one row. After any bad column, `ok` is false and the values mean nothing.
struct RowReader {
  // A missing column is 0.
  std::int64_t number(std::size_t column, std::int64_t limit, std::int64_t relative_to = 0) {
    const auto stored = column < columns.size() ? columns[column].integer() : 0;
    ok = ok && stored && *stored >= -relative_to && *stored <= limit - relative_to;
    return ok ? relative_to + stored.value_or(0) : 0;
  }

  std::vector<json::Value> columns;
  bool ok = columns.size() >= 2;
};

bool read_held(json::Value rows, Records& records) {
  JobRecord job;
  std::string last_runner;
  for (const json::Value row : rows.items()) {
    RowReader in{row.items()};
    job.id = github::JobId(in.number(0, max_id, job.id.value()));
    job.queued_at = Timestamp(
        std::chrono::seconds(in.number(1, max_seconds, job.queued_at.time_since_epoch().count())));
    job.state = stored_states.at(static_cast<std::size_t>(in.number(2, stored_states.size() - 1)));
    job.moves = static_cast<int>(in.number(3, max_moves));
    job.guessed = in.number(4, 1) == 1;
    job.runner = {};
    if (in.columns.size() > 6) {
      last_runner.resize(static_cast<std::size_t>(in.number(5, std::ssize(last_runner))));
      last_runner += in.columns[6].text();
      job.runner = github::RunnerName(last_runner);
      in.ok = in.ok && k8s::is_valid_name(last_runner);
    }
    if (!in.ok) {
      return false;
    }
    records.held.emplace(job.id, job);
  }
  return rows.is_array() || !rows.present();
}

bool read_finished(json::Value rows, Records& records) {
  std::int64_t id = 0;
  std::int64_t seconds = 0;
  for (const json::Value row : rows.items()) {
    RowReader in{row.items()};
    seconds = in.number(0, max_seconds, seconds);
    for (std::size_t column = 1; column < in.columns.size(); ++column) {
      id = in.number(column, max_id, id);
      records.finished.push_back({github::JobId(id), Timestamp(std::chrono::seconds(seconds))});
    }
    if (!in.ok) {
      return false;
    }
  }
  return rows.is_array() || !rows.present();
}

// Fills `stored` with all but the entries, and returns the records of held jobs.
std::map<github::JobId, JobRecord> read_annotation(std::string_view text, StoredLedger& stored) {
  const auto document = json::Document::parse(text, max_depth);
  const json::Value root = document ? document->root() : json::Value();
  const auto version = root["v"].integer();
  static const std::string name = fmt::format("{}{}", k8s::annotation_prefix, ledger_annotation);
  if (version > format_version) {
    stored.ledger.list_only = true;
    stored.problem = name +
                     " is from a newer version and is left as it is; until this service is "
                     "upgraded, it keeps no backlog and remembers no finished job here";
    return {};
  }
  Records records;
  if (version != format_version || !read_held(root["jobs"], records) ||
      !read_finished(root["done"], records)) {
    stored.problem =
        name + " is damaged; every reservation is kept, and the next write replaces it";
    return {};
  }
  stored.ledger.finished = std::move(records.finished);
  return std::move(records.held);
}

// The id in a name of ours, which is "owner/repo#id".
std::optional<github::JobId> job_named(std::string_view name) {
  const auto hash = name.rfind('#');
  if (hash == std::string_view::npos || std::ranges::count(name, '/') != 1) {
    return std::nullopt;
  }
  const auto id = parse_integer(name.substr(hash + 1));
  return id && *id > 0 ? std::optional(github::JobId(*id)) : std::nullopt;
}

void write_held(json::Writer& out, const std::vector<Ledger::Entry>& entries, bool with_runners) {
  JobRecord last;
  std::string_view last_runner;
  out.key("jobs").begin_array();
  for (const Ledger::Entry& entry : entries) {
    if (!entry.job) {
      continue;
    }
    const JobRecord& job = *entry.job;
    const std::string_view runner = job.runner.str();
    const auto shared = std::ranges::mismatch(runner, last_runner).in1 - runner.begin();
    const std::array<std::int64_t, 6> columns{
        job.id.value() - last.id.value(),
        (job.queued_at - last.queued_at).count(),
        std::ranges::find(stored_states, job.state) - stored_states.begin(),
        job.moves,
        job.guessed ? 1 : 0,
        shared};
    const bool named = with_runners && !runner.empty();
    std::size_t width = named ? columns.size() : columns.size() - 1;
    while (!named && width > 2 && columns.at(width - 1) == 0) {
      --width;
    }
    out.begin_array();
    for (const std::int64_t column : std::span(columns).first(width)) {
      out.integer(column);
    }
    if (named) {
      out.string(runner.substr(static_cast<std::size_t>(shared)));
      last_runner = runner;
    }
    out.end_array();
    last.id = job.id;
    last.queued_at = job.queued_at;
  }
  out.end_array();
}

void write_finished(json::Writer& out, std::span<const FinishedJob> finished) {
  FinishedJob last;
  out.key("done").begin_array();
  for (auto job = finished.begin(); job != finished.end();) {
    out.begin_array().integer((job->at - last.at).count());
    for (last.at = job->at; job != finished.end() && job->at == last.at; ++job) {
      out.integer(job->id.value() - std::exchange(last.id, job->id).value());
    }
    out.end_array();
  }
  out.end_array();
}

}  // namespace

StoredLedger read_ledger(const Hra& hra) {
  StoredLedger stored;
  const auto text = hra.annotation(ledger_annotation);
  const auto records = text ? read_annotation(*text, stored) : std::map<github::JobId, JobRecord>();

  std::vector<github::JobId> held;
  stored.ledger.entries.reserve(hra.reservations.size());
  for (const Reservation& reservation : hra.reservations) {
    Ledger::Entry& entry = stored.ledger.entries.emplace_back(Ledger::Entry{reservation});
    if (const auto id = job_named(reservation.name)) {
      const auto record = records.find(*id);
      const Timestamp since =
          std::max(reservation.effective_time.value_or(hra.created), Timestamp());
      entry.job =
          record != records.end() ? record->second : JobRecord{.id = *id, .queued_at = since};
      held.push_back(*id);
    }
  }
  std::ranges::sort(held);
  std::erase_if(stored.ledger.finished,
                [&](const FinishedJob& job) { return std::ranges::binary_search(held, job.id); });
  return stored;
}

std::string encode_annotation(const Ledger& ledger, std::size_t room) {
  const bool holds_jobs =
      std::ranges::any_of(ledger.entries, [](const auto& entry) { return entry.job.has_value(); });
  std::span<const FinishedJob> finished = ledger.finished;
  for (bool with_runners = true; holds_jobs || !finished.empty(); with_runners = false) {
    json::Writer out;
    out.begin_object().key("v").integer(format_version);
    if (holds_jobs) {
      write_held(out, ledger.entries, with_runners);
    }
    if (!finished.empty()) {
      write_finished(out, finished);
    }
    if (std::string text = out.end_object().str(); text.size() <= room) {
      return text;
    }
    if (!with_runners && finished.empty()) {
      break;
    }
    finished = with_runners ? finished : finished.last(finished.size() / 2);
  }
  return "";
}

std::string empty_annotation() {
  return json::Writer().begin_object().key("v").integer(format_version).end_object().str();
}

std::string ledger_patch(const Hra& hra, const Ledger& ledger) {
  std::vector<Reservation> reservations;
  reservations.reserve(ledger.entries.size());
  for (const Ledger::Entry& entry : ledger.entries) {
    reservations.push_back(entry.reservation);
  }
  std::optional<k8s::AnnotationChange> annotation;
  if (!ledger.list_only) {
    const std::size_t others =
        hra.annotation_bytes - hra.annotation(ledger_annotation).value_or("").size();
    annotation = {
        ledger_annotation,
        encode_annotation(ledger, max_annotation_bytes - std::min(others, max_annotation_bytes))};
  }
  return reservations_patch(hra.version, reservations, annotation);
}

}  // namespace autoscaler::scaling::hra

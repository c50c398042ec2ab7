#include "scaling/rules/schedule.h"

#include <algorithm>
#include <array>

namespace autoscaler::scaling {
namespace {

namespace chrono = std::chrono;

struct Frequency {
  std::string_view name;
  chrono::days longest;  // A period is this long, unless it is counted in months.
  chrono::months months;
};

constexpr std::array frequencies{Frequency{"Daily", chrono::days(1)},
                                 Frequency{"Weekly", chrono::days(7)},
                                 Frequency{"Monthly", chrono::days(31), chrono::months(1)},
                                 Frequency{"Yearly", chrono::days(366), chrono::months(12)}};

// It includes its start, and not its end.
struct Window {
  Timestamp start;
  Timestamp end;
  std::optional<int> minimum;
};

// A sound entry.
struct Rule {
  Window first;
  const Frequency* frequency = nullptr;  // Null if it happens once.
  Timestamp last_start = Timestamp::max();
  chrono::seconds length_on_clock{};
};

struct Occurrences {
  std::optional<Window> active;
  std::optional<Window> next;
};

chrono::year_month_day date_of(LocalTime time) {
  return chrono::year_month_day{chrono::floor<chrono::days>(time)};
}

// A day that the month lacks runs over into the next.
LocalTime periods_after(LocalTime time, const Frequency& frequency, int count) {
  if (frequency.months == chrono::months::zero()) {
    return time + count * frequency.longest;
  }
  return chrono::local_days(date_of(time) + count * frequency.months) +
         (time - chrono::floor<chrono::days>(time));
}

// To within one.
int periods_between(LocalTime from, LocalTime to, const Frequency& frequency) {
  if (frequency.months == chrono::months::zero()) {
    return static_cast<int>((to - from) / frequency.longest);
  }
  const auto month_of = [](LocalTime time) { return date_of(time).year() / date_of(time).month(); };
  return static_cast<int>((month_of(to) - month_of(from)) / frequency.months);
}

Result<Rule> rule_of(const ScheduledOverride& entry, const TimeZone& zone) {
  if (!entry.start || !entry.end) {
    return Error{"it needs a startTime and an endTime in RFC 3339"};
  }
  if (*entry.end <= *entry.start) {
    return Error{"its endTime is not after its startTime"};
  }
  Rule rule{.first = {*entry.start, *entry.end, entry.min_replicas}};
  if (entry.frequency.empty()) {
    return rule;
  }
  rule.frequency = std::ranges::find(frequencies, entry.frequency, &Frequency::name);
  if (rule.frequency == frequencies.end()) {
    return Error{"its frequency must be Daily, Weekly, Monthly or Yearly"};
  }
  rule.last_start = entry.until.value_or(Timestamp::max());
  const chrono::seconds elapsed = *entry.end - *entry.start;
  const chrono::seconds on_clock = zone.to_local(*entry.end) - zone.to_local(*entry.start);
  rule.length_on_clock = on_clock > 0s ? on_clock : elapsed;  // The clock may go back within it.
  if (std::min(elapsed, rule.length_on_clock) > rule.frequency->longest) {
    return failure("its window is longer than its {} period", rule.frequency->name);
  }
  return rule;
}

// Nothing if its month lacks the day.
std::optional<Window> occurrence(const Rule& rule, const TimeZone& zone, int number) {
  if (number == 0) {
    return rule.first;
  }
  const LocalTime first = zone.to_local(rule.first.start);
  const LocalTime start = periods_after(first, *rule.frequency, number);
  if (rule.frequency->months != chrono::months::zero() &&
      date_of(start).day() != date_of(first).day()) {
    return std::nullopt;
  }
  return Window{zone.to_instant(start), zone.to_instant(start + rule.length_on_clock),
                rule.first.minimum};
}

Occurrences occurrences_around(const Rule& rule, const TimeZone& zone, Timestamp now) {
  // A window from 31 January can reach into March, and 29 February can be eight years away.
  constexpr int look_back = 2;
  constexpr int look_ahead = 9;
  int first = 0;
  int last = 0;
  if (rule.frequency != nullptr) {
    const int passed =
        periods_between(zone.to_local(rule.first.start), zone.to_local(now), *rule.frequency);
    first = std::max(passed - look_back, 0);
    last = std::max(passed + look_ahead, 0);
  }
  Occurrences found;
  for (int number = first; number <= last && !found.next; ++number) {
    const auto window = occurrence(rule, zone, number);
    if (window && window->start <= rule.last_start && window->end > now) {
      (window->start <= now ? found.active : found.next) = window;
    }
  }
  return found;
}

std::string summary_of(int minimum, Timestamp from) {
  const std::string time = format_timestamp(from);
  return fmt::format("min={} time={} {} +0000 UTC", minimum, time.substr(0, 10),
                     time.substr(11, 8));
}

// The minimum that comes next, and when.
std::string summarise(const Occurrences& found, int own_minimum) {
  const auto& [active, next] = found;
  if (active && (!next || active->end < next->start)) {
    return summary_of(own_minimum, active->end);
  }
  if (next && next->minimum && (!active || active->end > next->start)) {
    return summary_of(*next->minimum, next->start);
  }
  return "";
}

}  // namespace

ScheduleState schedule_at(std::span<const ScheduledOverride> schedule, int own_minimum,
                          const TimeZone& zone, Timestamp now) {
  ScheduleState state;
  Occurrences shown;
  for (const ScheduledOverride& entry : schedule) {
    const auto rule = rule_of(entry, zone);
    if (!rule) {
      continue;
    }
    const auto [active, next] = occurrences_around(*rule, zone, now);
    if (active && !shown.active) {
      shown.active = active;
      state.minimum = active->minimum;
      keep_earliest(state.changes_at, active->end);
    }
    if (!next) {
      continue;
    }
    keep_earliest(state.changes_at, next->start);
    // The summary looks only one period ahead for a recurrence.
    const Frequency* frequency = rule->frequency;
    if (frequency != nullptr &&
        zone.to_local(next->start) > periods_after(zone.to_local(now), *frequency, 1)) {
      keep_earliest(state.changes_at, std::max(next->start - frequency->longest - 1h, now + 1min));
    } else if (!shown.next || next->start < shown.next->start) {
      shown.next = next;
    }
  }
  state.summary = summarise(shown, own_minimum);
  return state;
}

std::vector<std::string> schedule_problems(std::span<const ScheduledOverride> schedule,
                                           const TimeZone& zone) {
  std::vector<std::string> problems;
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    if (const auto rule = rule_of(schedule[i], zone); !rule) {
      problems.push_back(
          fmt::format("scheduledOverrides[{}] is skipped: {}", i, rule.error().message));
    }
  }
  return problems;
}

}  // namespace autoscaler::scaling

#pragma once

// The parts of the status page. Every text that is not a literal passes through escaped().

#include <string>

#include "common/formats/html.h"
#include "server/status/status.h"

namespace autoscaler::server {

// Everything up to the body's content.
extern const std::string_view page_head;

// Such as "20 min".
std::string plain_duration(std::chrono::seconds duration);
// Such as "20 min ago", with the exact time for a pointer that rests on it.
std::string time_ago(Timestamp time, Timestamp now);
// Such as "1 job" or "2 jobs".
std::string count_of(std::int64_t count, std::string_view noun);

std::string pools_in_trouble(const Status& status);
std::string other_pools(const Status& status);
std::string unmatched_jobs(const Status& status);
std::string recent_decisions(const Status& status);

}  // namespace autoscaler::server

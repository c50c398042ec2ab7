#pragma once

#include <string>
#include <vector>

#include "common/http/message.h"
#include "scaling/manager.h"

namespace autoscaler::server {

// What /status shows. It does not last across a wait.
struct Status {
  Timestamp now;
  bool leads = false;
  bool dry_run = false;
  std::vector<std::string> notices;   // What bears on every pool.
  std::vector<std::string> failures;  // Of the process itself.
  std::vector<scaling::PoolReport> pools;
  std::vector<scaling::UnmatchedJob> unmatched;
  std::string repository;  // These two filter the decisions.
  std::string job;
  std::vector<const scaling::Journal::Entry*> decisions;  // Newest first.
};

std::string status_json(const Status& status);
std::string status_page(const Status& status);

// The page, or JSON if the request asks for that. `found` has the failures, the pools and the
// unmatched jobs.
http::Response serve_status(scaling::Manager& manager, Status found, const http::Request& request);

}  // namespace autoscaler::server

#pragma once

// The things of the Actions service, as plain values. Rules include this, so it includes no I/O.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/http/url.h"
#include "common/time.h"
#include "github/types.h"

namespace autoscaler::github {

using ScaleSetId = Id<struct ScaleSetIdTag>;
using ScaleSetName = CaselessName<struct ScaleSetNameTag>;
using RunnerGroupNumber = Id<struct RunnerGroupNumberTag>;
using RequestId = Id<struct RequestIdTag>;
using MessageId = Id<struct MessageIdTag>;
using SessionId = Name<struct SessionIdTag>;
using JobUuid = Name<struct JobUuidTag>;  // It is not the job's id in the REST API.

// What a githubConfigUrl says.
struct ScaleSetAddress {
  // With `is_server`, even github.com's names are an Enterprise Server's.
  static Result<ScaleSetAddress> parse(std::string_view text, bool is_server = false);

  Url url;
  Url api_root;
  Scope scope;
};

struct Statistics {
  int assigned_jobs = 0;  // Those that wait, and those that run.
  int running_jobs = 0;
  int registered_runners = 0;
  int busy_runners = 0;
  int idle_runners = 0;
};

struct ScaleSet {
  ScaleSetId id;
  ScaleSetName name;
  RunnerGroupNumber group;
  GroupName group_name;
  std::vector<Label> labels;
  std::optional<Statistics> statistics;
};

// Its text is printable, and short.
struct JobMessage {
  enum class Type : std::uint8_t { available, assigned, started, completed };

  Type type = Type::available;
  JobUuid job;
  RequestId request;
  RunId run;
  std::string owner;
  std::string repository;
  std::string workflow_ref;
  std::string display_name;
  std::string event_name;
  std::string result;
  RunnerName runner;                // Empty until it has one.
  std::optional<Timestamp> queued;  // GitHub often leaves it unset.
  std::optional<Timestamp> assigned_to_set;
  std::optional<Timestamp> assigned_to_runner;
  std::optional<Timestamp> finished;
};

struct QueueMessage {
  MessageId id;
  std::optional<Statistics> statistics;
  std::vector<JobMessage> jobs;
};

}  // namespace autoscaler::github

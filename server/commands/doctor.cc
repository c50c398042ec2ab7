#include "server/commands/doctor.h"

#include <algorithm>
#include <map>

#include "server/commands/commands.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using Severity = Checkup::Severity;

std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

std::int64_t count_of(const Checkup& checkup, Severity severity) {
  return std::ranges::count(checkup.findings, severity, &Checkup::Finding::severity);
}

std::string as_text(const Checkup& checkup) {
  std::string text;
  for (const auto& [check, message] : checkup.passed) {
    text += fmt::format("ok       {}: {}\n", check, shown(message));
  }
  // The errors come last, where a terminal leaves them in sight.
  for (const Severity severity : {Severity::warning, Severity::error}) {
    for (const Checkup::Finding& finding : checkup.findings) {
      if (finding.severity == severity) {
        text += fmt::format("\n{:<9}{}: {}\n         fix: {}\n", name_of(severity),
                            shown(finding.subject), shown(finding.message), shown(finding.fix));
      }
    }
  }
  return text + fmt::format("\nErrors: {}. Warnings: {}.\n", count_of(checkup, Severity::error),
                            count_of(checkup, Severity::warning));
}

std::string as_json(const Checkup& checkup) {
  json::Writer out;
  out.begin_object().key("errors").integer(count_of(checkup, Severity::error));
  out.key("warnings").integer(count_of(checkup, Severity::warning)).key("findings").begin_array();
  for (const Checkup::Finding& finding : checkup.findings) {
    out.begin_object()
        .key("severity")
        .string(name_of(finding.severity))
        .key("check")
        .string(finding.check);
    out.key("subject").string(shown(finding.subject)).key("message").string(shown(finding.message));
    out.key("fix").string(shown(finding.fix)).end_object();
  }
  out.end_array().key("passed").begin_array();
  for (const auto& [check, message] : checkup.passed) {
    out.begin_object()
        .key("check")
        .string(check)
        .key("message")
        .string(shown(message))
        .end_object();
  }
  return out.end_array().end_object().str() + '\n';
}

void check_health(const std::vector<scaling::PoolReport>& pools, Checkup& checkup) {
  checkup.begin("health");
  // The other checks give a closer fix for much of what is wrong with a spec.
  std::multimap<std::string, std::string> known;
  for (const Checkup::Finding& finding : checkup.findings) {
    known.emplace(finding.subject.substr(finding.subject.rfind(' ') + 1), finding.message);
  }
  for (const scaling::PoolReport& pool : pools) {
    const auto [first, last] = known.equal_range(pool.id.key.str());
    for (const scaling::Trouble& trouble : pool.troubles) {
      const auto says_the_same = [&](const auto& each) {
        return each.second.find(trouble.message) != std::string::npos ||
               trouble.message.ends_with(each.second);
      };
      if (std::any_of(first, last, says_the_same)) {
        continue;
      }
      trouble.is_a_limit() ? checkup.warn(pool.id.key.str(), trouble.message, trouble.fix)
                           : checkup.fail(pool.id.key.str(), trouble.message, trouble.fix);
    }
  }
  if (std::ranges::all_of(pools, [](const auto& pool) { return pool.troubles.empty(); })) {
    checkup.pass("no pool is in trouble");
  }
}

// Our own calls may work while the service's are refused: it may have started with other variables.
void check_service(Invocation& invocation, Checkup& checkup) {
  auto address = invocation.config().metrics_address;
  if (!address || address->port == 0) {
    return;
  }
  address->host = address->host.empty() ? "127.0.0.1" : address->host;
  const auto direct =
      std::make_shared<http::ConnectionOptions>(http::ConnectionOptions{.direct = true});
  const auto reply = invocation.wait(invocation.transport().send(
      {.url = fmt::format("http://{}/status?format=json", address->str())},
      {.connection = direct, .timeout = 3s}));
  const auto status = json::Document::parse(reply ? reply->body : "");
  if (!status || !status->root()["failures"].is_array()) {
    return;  // No service runs beside us.
  }
  checkup.begin("service");
  for (const json::Value failure : status->root()["failures"].items()) {
    checkup.fail("the running service", failure.text(),
                 "mend what it names; a file applies by itself, and a variable at a restart");
  }
  checkup.pass(fmt::format("the one at {} reports no failure", address->str()));
}

}  // namespace

Result<Report> doctor(Invocation& invocation) {
  Checkup checkup;
  checkup.begin("settings");
  for (const std::string& name : invocation.config().unknown_variables) {
    checkup.warn(name, "this variable sets no flag",
                 "correct its spelling; --help lists the flags");
  }
  if (const auto chosen = require_tenancy(invocation.config()); !chosen) {
    checkup.fail("settings", "the service will not start: " + chosen.error().message,
                 "the findings about runners give the grants that the present pools need");
  }
  checkup.note(invocation.config().status_open
                   ? "/status is served to all, and names private repositories"
                   : "/status is served to loopback, and to tokens that may get it");
  std::vector<scaling::PoolReport> pools;
  if (check_cluster(invocation, checkup)) {
    for (const auto& module : invocation.manager().modules()) {
      module->examine(checkup);
    }
    pools = invocation.examine_pools();
    check_health(pools, checkup);
  }
  check_github(invocation, pools, checkup);
  check_service(invocation, checkup);
  return Report{invocation.wants_json() ? as_json(checkup) : as_text(checkup),
                count_of(checkup, Severity::error) > 0 ? 1 : 0};
}

}  // namespace autoscaler::server

#include "k8s/leadership/lease.h"
#include "scaling/health/verdict.h"
#include "server/commands/commands.h"
#include "server/commands/invocation.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using scaling::Handback;

// A service that still runs would write its state again. Only one that holds a Lease can be seen.
std::string running_service(Invocation& invocation) {
  const k8s::ObjectName name(std::string(trim(invocation.flags()["leader-election-id"].value)));
  auto leases = invocation.wait(k8s::list_leases_named(&invocation.kubernetes(), name, 5s));
  if (!leases) {
    const auto& elected = invocation.settings().leader_lease;
    const k8s::ObjectKey key{
        elected && !elected->ns.empty() ? elected->ns : invocation.settings().own_namespace, name};
    const auto own = invocation.wait(k8s::read_lease(&invocation.kubernetes(), key, 5s));
    leases = std::vector{own ? own->value_or(k8s::Lease()) : k8s::Lease()};
  }
  for (const k8s::Lease& lease : *leases) {
    if (!lease.holder.empty() &&
        parse_timestamp(lease.renew_time) >= invocation.now() - lease.duration) {
      return fmt::format(
          "{} still holds the Lease {}; if it serves these pools, stop the service, then run this "
          "again",
          lease.holder.str(), lease.key.str());
    }
  }
  return "";
}

// Nothing would keep them true.
void remove_verdicts(Invocation& invocation, Handback& done) {
  for (const scaling::PoolReport& pool : invocation.manager().pools()) {
    if (pool.stored_verdict.empty() || invocation.settings().dry_run) {
      continue;
    }
    const auto removed = invocation.wait(invocation.kubernetes().merge_patch(
        pool.resource.object_path(pool.id.key), scaling::verdict_patch(pool.uid, {}).str()));
    if (!removed && !removed.error().not_found()) {
      done.runners.push_back({pool.id.str(), removed.error().message});
    }
  }
}

// Adds them to both forms of the report, and returns whether none failed.
bool report_runners(const std::vector<Handback::Object>& objects, std::string_view changed_word,
                    std::vector<std::vector<std::string>>& rows, json::Writer& out) {
  out.begin_array();
  for (const auto& [object, error, advice] : objects) {
    const std::string outcome = advice.empty() ? std::string(changed_word) : advice;
    rows.push_back({object, "", error.empty() ? outcome : error});
    out.begin_object().key("object").string(object);
    out.key("done").boolean(advice.empty() && error.empty()).key("error");
    (error.empty() ? out.null() : out.string(shown(error))).end_object();
  }
  out.end_array();
  return std::ranges::all_of(objects, &std::string::empty, &Handback::Object::error);
}

}  // namespace

Result<Report> handback(Invocation& invocation) {
  if (const auto prepared = invocation.prepare_to_edit(); !prepared) {
    return prepared.error();
  }
  Handback done;
  for (const auto& module : invocation.manager().modules()) {
    module->hand_back(done);
  }
  remove_verdicts(invocation, done);

  const bool dry_run = invocation.settings().dry_run;
  const std::string_view changed_word = dry_run ? "would be handed back" : "handed back";
  Report report;
  std::vector<std::vector<std::string>> rows{{"POOL", "RESERVATIONS", "RESULT"}};
  json::Writer out;
  out.begin_object().key("dryRun").boolean(dry_run).key("pools").begin_array();
  for (const auto& [pool, kept, changed, error] : done.pools) {
    const std::string result(changed ? changed_word : "needs no change");
    rows.push_back({pool.key.str(), std::to_string(kept), error.empty() ? result : error});
    out.begin_object().key("pool").string(pool.key.str()).key("kind").string(pool.kind.str());
    out.key("reservations").integer(kept).key("changed").boolean(changed).key("error");
    (error.empty() ? out.null() : out.string(shown(error))).end_object();
    report.exit_code = error.empty() ? report.exit_code : 2;
  }
  if (!report_runners(done.runners, changed_word, rows, out.end_array().key("runners"))) {
    report.exit_code = 2;
  }
  const std::string warning = shown(running_service(invocation));
  out.key("warning");
  warning.empty() ? out.null() : out.string(warning);
  report.text = invocation.wants_json()
                    ? out.end_object().str() + '\n'
                    : table(rows) + (warning.empty() ? "" : "\nWarning: " + warning + '\n');
  return report;
}

}  // namespace autoscaler::server

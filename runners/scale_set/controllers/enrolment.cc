#include "runners/scale_set/controllers/enrolment.h"

namespace autoscaler::runners::scale_set {
namespace {

using github::ScaleSet;
using github::ServiceResult;

}  // namespace

Task<ServiceResult<std::optional<ScaleSet>>> locate(ConnectionPtr connection, SetPtr set) {
  github::ActionsService& service = connection->service;
  if (set->record.id.value() > 0) {
    auto found = co_await service.get_set(set->record.id);
    // After a change of githubConfigUrl, that id may be a stranger's.
    if (!found ||
        (*found && ((*found)->name == set->record.name || (*found)->name == set->identity.name))) {
      co_return found;
    }
  }
  const auto group = co_await service.find_group(set->identity.group);
  if (!group) {
    co_return group.error();
  }
  co_return co_await service.find_set(*group, set->identity.name);
}

Task<ServiceResult<ScaleSet>> enrol(ConnectionPtr connection, SetPtr set) {
  const auto found = co_await locate(connection, set);
  if (!found) {
    co_return found.error();
  }
  if (*found) {
    co_return **found;
  }
  co_return co_await conform(connection, set, {});
}

Task<ServiceResult<ScaleSet>> conform(ConnectionPtr connection, SetPtr set, ScaleSet there) {
  const auto group = co_await connection->service.find_group(set->identity.group);
  if (!group) {
    co_return group.error();
  }
  const Identity& wanted = set->identity;
  if (there.name == wanted.name && there.group == *group &&
      std::ranges::is_permutation(there.labels, wanted.labels)) {
    co_return there;
  }
  co_return co_await connection->service.put_set(
      {.id = there.id, .name = wanted.name, .group = *group, .labels = wanted.labels});
}

Task<ServiceResult<>> withdraw(ConnectionPtr connection, SetPtr set, std::string owner) {
  github::ActionsService& service = connection->service;
  const auto found = co_await locate(connection, set);
  if (!found || !*found) {
    co_return found ? ServiceResult<>(Ok{}) : found.error();
  }
  const github::ScaleSetId id = (*found)->id;
  if (!set->record.session.empty()) {
    std::ignore = co_await service.close_session(id, set->record.session);
  }
  // A copy in another cluster or namespace may be using it, and only a session can tell.
  const auto session = co_await service.open_session(id, std::move(owner));
  if (!session) {
    const bool is_in_use = session.error().cause == github::ServiceError::Cause::session_conflict;
    co_return is_in_use ? ServiceResult<>(Ok{}) : session.error();
  }
  std::ignore = co_await service.close_session(id, session->id);
  co_return co_await service.remove_set(id);
}

Task<Result<std::optional<ScaleSet>>> survey(Connections* connections, SetPtr set) {
  const auto connection = co_await connections->connect(set->endpoint);
  if (!connection) {
    co_return connection.error();
  }
  const auto group = co_await (*connection)->service.find_group(set->identity.group);
  if (!group) {
    co_return Error{group.error().message};
  }
  const auto found = co_await locate(*connection, set);
  co_return found ? Result<std::optional<ScaleSet>>(*found) : Error{found.error().message};
}

std::string refusal_of(const Set& set, const scaling::Tenancy& tenancy) {
  return set.fault.empty()
             ? tenancy.refusal(set.key.ns, set.endpoint->address.scope, set.identity.group)
             : set.fault;
}

}  // namespace autoscaler::runners::scale_set

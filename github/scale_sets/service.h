#pragma once

#include "github/scale_sets/caller.h"

namespace autoscaler::github {

// The Actions service of one scope: its scale sets, their sessions and their runners. Its arguments
// must outlive it.
class ActionsService {
 public:
  struct IssuedRunner {
    RunnerId id;
    Secret config;
  };

  ActionsService(Loop& loop, http::Transport& transport, Client& client, ScaleSetAddress address)
      : caller_(loop, transport, client, std::move(address)) {}

  bool idle() const { return caller_.idle(); }

  // An empty name is the default group's.
  Task<ServiceResult<RunnerGroupNumber>> find_group(GroupName name);

  // These two give nothing if there is no such set.
  Task<ServiceResult<std::optional<ScaleSet>>> find_set(RunnerGroupNumber group, ScaleSetName name);
  Task<ServiceResult<std::optional<ScaleSet>>> get_set(ScaleSetId id);
  // Creates it if it has no id, and otherwise gives it this name, group and labels.
  Task<ServiceResult<ScaleSet>> put_set(ScaleSet set);
  // For this and the other removals, what is gone already counts as removed.
  Task<ServiceResult<>> remove_set(ScaleSetId id);

  Task<ServiceResult<Session>> open_session(ScaleSetId set, std::string owner);
  Task<ServiceResult<Session>> renew_session(ScaleSetId set, SessionId id);
  Task<ServiceResult<>> close_session(ScaleSetId set, SessionId id);

  // These three give a 401 once the session needs renewing. The first waits for about 50 s, and
  // then gives nothing. `capacity` is how many runners the set may have in all.
  Task<ServiceResult<std::optional<QueueMessage>>> poll(Session session, MessageId last,
                                                        int capacity);
  Task<ServiceResult<>> acknowledge(Session session, MessageId message);
  Task<ServiceResult<>> acquire(ScaleSetId set, Session session, std::vector<RequestId> requests);

  // Registers a runner. If one of this set has the name, as after a lost reply, that is replaced.
  Task<ServiceResult<IssuedRunner>> issue_runner(ScaleSetId set, RunnerName name,
                                                 std::string work_folder);
  // Both fail with the cause runner_is_busy while it has a job.
  Task<ServiceResult<>> remove_runner(RunnerId id);
  Task<ServiceResult<>> remove_runner_named(ScaleSetId set, RunnerName name);

 private:
  Task<ServiceResult<json::Document>> fetch(ServiceCaller::Call call);
  Task<ServiceResult<>> remove(std::string path, bool (*means_gone)(const ServiceError&));

  ServiceCaller caller_;
};

}  // namespace autoscaler::github

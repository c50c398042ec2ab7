#pragma once

#include "github/client.h"
#include "github/webhooks/workflow_job.h"

namespace autoscaler::github {

// The job's present state, as the event that would bring it there. Its labels are GitHub's, and the
// rest is as given. One that waits for its concurrency group counts as queued. It needs the
// permission "Actions: read".
Task<ApiResult<JobEvent>> fetch_job(Client* client, Job job, Urgency urgency);

Task<ApiResult<bool>> fetch_is_public(Client* client, Repository repository);
// The job, with whether it is public. A repository that is out of reach counts as private, which
// admits more groups rather than fewer.
Task<ApiResult<Job>> with_visibility(Client* client, Job job);

}  // namespace autoscaler::github

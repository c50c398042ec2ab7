#pragma once

// Whose a job is.

#include <span>

#include "runners/gitlab_runner/records.h"
#include "scaling/reports/tag_search.h"

namespace autoscaler::runners::gitlab_runner {

// As gitlab-runner makes a label's value of an entry's name.
std::string label_for(const EntryName& entry);

TokenMark mark_of(const Secret& token);
// Empty if the name is not that of a job's pod.
TokenMark mark_in(const k8s::ObjectName& pod);

// Whether a pod's label and namespace are those of one of the pool's entries. Another pool may have
// the same.
bool looks_like_its_job(const Pool& pool, const JobPod& pod);

// One that may have been started with that runner's token, or null. The manager reads a new config
// by `reloaded`.
const JobPod* job_of(const Retired& retired, const Records& records, std::span<const JobPod> jobs,
                     Timestamp reloaded);

// Whether GitLab would give a job with these tags to an entry's runner.
scaling::TagSearch::Candidate match(const Pool& pool, const Entry& entry,
                                    const std::vector<std::string>& tags);

}  // namespace autoscaler::runners::gitlab_runner

#pragma once

#include "tests/runners/fleet.h"

namespace autoscaler::test {

// Waits until the pool "ci" has that trouble, and checks that every view has the same words and
// fix. `job` are the arguments that make `explain` choose the pool. It returns the trouble's
// message.
std::string check_every_view(Scenario& scenario, const ServiceProcess::Options& options,
                             const std::string& cause, const Names& job);

// As a scheduler or a kubelet would.
void hold_up_first_pod(Scenario& scenario, const std::string& status,
                       const std::string& selector = "");

// The causes that any kind of GitHub pool can have.
inline const Names common_causes{"Unschedulable", "ImagePull",      "Quota", "Policy",
                                 "InitContainer", "NotRegistering", "GitHub"};

// Brings one of them about. `start` must make the pool want a pod. It returns words that the
// trouble's message must have.
std::string bring_about(Fleet& fleet, const std::string& cause, const std::function<void()>& start);

inline const std::string unschedulable =
    R"({"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable","message":"0/3 nodes are available: 3 Insufficient cpu."}]})";
inline const std::string cannot_pull =
    R"({"containerStatuses":[{"name":"runner","image":"i","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"ImagePullBackOff","message":"Back-off pulling image"}}}]})";

}  // namespace autoscaler::test

#pragma once

#include "tests/runners/fleet.h"

// A snapshot is JSON: the objects that one version of the service stored, and the runners that
// GitHub listed at that moment.
namespace autoscaler::test {

// Stands for the namespace's name, also in the names of objects that have no namespace.
inline const std::string snapshot_namespace = "SNAPSHOT";

// Every object of the fleet, owners before what they own.
json::Document stored_objects(const Fleet& fleet);

std::string take_snapshot(Fleet& fleet);

// Puts the cluster, the kubelet and GitHub's runners back as they were, as if the snapshot had just
// been taken. A pod that had not started waits for FakeKubelet::set_fate().
void restore_snapshot(Fleet& fleet, const std::string& snapshot);

}  // namespace autoscaler::test

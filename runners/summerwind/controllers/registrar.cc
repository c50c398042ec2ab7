#include "runners/summerwind/controllers/registrar.h"

namespace autoscaler::runners::summerwind {

Registrar::Registrar(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      configs_(parts.loop, parts.access, gate, std::bind_front(&Registrar::is_in_use, this)) {
  configs_.changed.subscribe(
      [this](const k8s::ObjectKey& key) { parts_.tracker.runner_changed.emit(key); });
  parts.tracker.runner_changed.subscribe(std::bind_front(&Registrar::on_runner_change, this));
}

void Registrar::withdraw(const k8s::ObjectKey& runner, const TokenSecret& secret) {
  // The lifecycle has seen to one that had a pod.
  if (secret.issued && secret.issued->id != parts_.tracker.note(runner).last_issued) {
    configs_.withdraw(runner, *secret.issued);
  }
}

// This goes by the pod, since the reply to its creation may be lost.
void Registrar::on_runner_change(const k8s::ObjectKey& key) {
  if (const auto pod = parts_.inventory.pods.find(key)) {
    parts_.tracker.note(key).last_issued = pod->issued_id;
    configs_.spend(key, pod->issued_id);
  }
}

bool Registrar::is_in_use(const github::Scope& scope, const github::RunnerName& name) const {
  return std::ranges::any_of(parts_.inventory.pods.keys(), [&](const k8s::ObjectKey& key) {
    const auto pod = parts_.inventory.pods.find(key);
    return pod->runner_name == name && !pod->stopped && pod->registration &&
           pod->registration->scope == scope && parts_.access.refusal(*pod).empty();
  });
}

}  // namespace autoscaler::runners::summerwind

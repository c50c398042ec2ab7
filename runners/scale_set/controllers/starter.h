#pragma once

#include "runners/scale_set/controllers/parts.h"

namespace autoscaler::runners::scale_set {

// Makes a runner that has been ordered: its object, its registration, its Secret and its pod. The
// object comes first, so that whatever is left half made has a name by which to remove it.
class Starter {
 public:
  explicit Starter(Parts parts) : parts_(parts) {}

  // It goes on from where the last try stopped.
  Task<k8s::StepResult> start(k8s::ObjectKey key);

 private:
  struct Order {
    k8s::ObjectKey key;
    SetPtr set;
    std::shared_ptr<Start> progress;
  };
  using HeldUp = std::optional<k8s::StepResult>;

  bool stands(const Order& order) const;
  Task<k8s::StepResult> make(Order order);
  Task<HeldUp> admit(Order order, ConnectionPtr connection, std::string work_folder);
  k8s::StepResult refused(const Order& order, std::string_view what, const k8s::ApiError& error);
  k8s::StepResult pause(const Order& order, const std::string& cause, Duration least = {});

  Parts parts_;
};

}  // namespace autoscaler::runners::scale_set

#pragma once

#include "k8s/controller/controller.h"
#include "runners/gitlab_runner/controllers/registrar.h"

namespace autoscaler::runners::gitlab_runner {

// Takes each pool from its spec to its runners, its Secret and its manager, and apart again.
class PoolController {
 public:
  PoolController(Parts parts, Notes& notes);

  // Whether this replica may act, on lists that were read since it last could not.
  bool ready() const { return ready_ && parts_.gate.is_open(); }
  // Whether every token that GitLab has given is stored.
  bool idle() const;
  void stop_calling() { registrar_.stop_calling(); }
  Task<> wind_down();

 private:
  Task<> begin_term();
  void add(const PoolId& pool) { controllers_.at(pool.kind).add(pool.key); }
  void forget(const PoolId& pool);
  Task<k8s::StepResult> step(k8s::Kind kind, k8s::ObjectKey key);
  Turn begin_turn(Draft draft, Note& note) const;
  k8s::Writer::Written serve(Turn* turn);
  Task<k8s::ApiResult<bool>> take_apart(Turn* turn);
  k8s::Writer::Written finish(Turn* turn);

  Parts parts_;
  Notes& notes_;
  Registrar registrar_;
  bool ready_ = false;
  std::map<k8s::Kind, k8s::Controller> controllers_;
};

}  // namespace autoscaler::runners::gitlab_runner

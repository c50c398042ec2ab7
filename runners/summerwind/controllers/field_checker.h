#pragma once

#include <memory>

#include "common/async/future.h"
#include "k8s/schema.h"
#include "runners/lifecycle/event_recorder.h"
#include "runners/summerwind/views.h"

namespace autoscaler::runners::summerwind {

// Warns of the fields of a template that will have no effect. It holds up no runner. Its arguments
// must outlive it.
class FieldChecker {
 public:
  FieldChecker(Loop& loop, k8s::Client& client, EventRecorder& events)
      : loop_(loop), client_(client), events_(events) {}

  // `outer` are the unknown fields around the template.
  void check(const PoolId& pool, const Template& source, std::vector<std::string> outer = {}) {
    loop_.spawn(report(pool, source, std::move(outer)));
  }

 private:
  Task<> report(PoolId pool, Template source, std::vector<std::string> outer);
  Task<Ok> read_schema();

  Loop& loop_;
  k8s::Client& client_;
  EventRecorder& events_;
  k8s::Schema schema_;
  MonoTime schema_expires_ = MonoTime::min();
  SingleFlight<Ok> reading_;
};

}  // namespace autoscaler::runners::summerwind

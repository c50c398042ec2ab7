#pragma once

#include <map>
#include <set>

#include "k8s/cache/namespaces.h"
#include "k8s/controller/controller.h"
#include "k8s/controller/writer.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::runners {

inline constexpr std::string_view disruption_budget_name = "runner-autoscaler-busy-runners";

// Keeps a PodDisruptionBudget for busy runners in each namespace that has a protected pool.
class DisruptionBudgets {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    k8s::Client& client;
    k8s::Writer& writer;
    k8s::TerminatingNamespaces& terminating;
  };

  // Unless `is_wanted`, it only removes them, and a missing right is no
  // news.
  DisruptionBudgets(Parts parts, k8s::Gate& gate, const k8s::NamespaceSet& namespaces,
                    std::string_view maker, bool is_wanted);

  void start() { budgets_.start(); }

  void set(const scaling::PoolId& pool, bool is_protected);
  // It acts only between these two. Call the first once every pool has been set.
  void begin_term();
  void end_term();

 private:
  struct Budget : k8s::Object {
    std::string maker;
  };

  static Budget decode(json::Value object);
  Task<k8s::StepResult> step(k8s::ObjectKey key);

  Parts parts_;
  std::string_view maker_;
  k8s::Store<Budget> budgets_;
  std::map<k8s::Namespace, std::set<scaling::PoolId>> pools_;
  bool knows_all_pools_ = false;
  bool has_warned_ = false;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners

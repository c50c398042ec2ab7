#pragma once

#include "k8s/cache/store.h"
#include "k8s/controller/work_queue.h"
#include "tests/support/fake_actions.h"

namespace autoscaler::test {

// Stands in for the scheduler, the kubelet and the runner's image, for the runner pods of one
// namespace. A pod starts once its claims are bound and its Secret exists, and registers as its
// variables say. Deleting it kills its job at once. Make it with TestLoop::make().
class FakeKubelet {
 public:
  enum class Fate : std::uint8_t {
    runs,
    stays_pending,    // It gets no node.
    stuck,            // It gets one, and its containers are never created.
    looks_unstarted,  // It runs, but its status says so only once the fate is another.
    init_fails,
    crashes,
    gives_up,
    never_registers,
    outdated,  // It registers, and exits with 0.
  };

  // It runs the pods that have `label`.
  FakeKubelet(Loop& loop, k8s::Client& client, const k8s::Namespace& ns, FakeActions& actions,
              const std::string& label = "actions-runner");

  // It applies to every pod that has not yet started.
  void set_fate(Fate fate);
  // While this is set, runners that have started wait to register.
  void set_offline(bool offline);

  // No more pods than this are on nodes at once.
  void set_capacity(std::size_t pods);

  // These are for a pod that runs.
  void exit(const std::string& pod, int code);
  void restart(const std::string& pod, int code);  // In the same pod, after a minute's life.
  void stop_docker(const std::string& pod);
  void hang(const std::string& pod);  // Its runner will not exit after its job.

  // Takes a pod that was running before this stand-in was made, and whose runner has `id` and
  // perhaps a `job`. False if its Secret is missing.
  Task<bool> resume(k8s::ObjectKey key, std::int64_t id, std::int64_t job);

  // The names of the pods that exist.
  std::vector<std::string> pods() const;

  std::string node = "stand-in";  // Where the next pods go.
  int created = 0;                // These three count pods.
  std::size_t peak = 0;
  int refused_tokens = 0;

 private:
  using Outcome = k8s::StepResult;
  using Variables = std::map<std::string, std::string>;

  struct Pod : k8s::Object {
    std::shared_ptr<const json::Document> document;
  };
  struct Process {
    k8s::Uid uid;
    std::optional<Timestamp> bound;
    Fate fate = Fate::runs;
    std::optional<Timestamp> started;
    Variables variables;
    bool will_register = false;
    bool hangs = false;
    bool has_docker = true;
    std::optional<int> exit_code;
    Timestamp exited;
    int restarts = 0;
    int last_exit_code = 0;
    std::string reported;  // The status that was last written.
  };

  static Pod decode(json::Value object);
  void reconsider();
  Task<Outcome> step(k8s::ObjectKey key);
  Task<Outcome> start(Pod pod, Process* process);
  Task<bool> report(k8s::ObjectKey key, std::string status, Process* process);
  Task<std::optional<Variables>> read_variables(Pod pod);
  FakeActions::Applicant applicant_of(const k8s::ObjectKey& key, Variables given);
  void enroll(const k8s::ObjectKey& key, Process& process);
  void end(Process& process, int code);
  Process& running(const std::string& pod);
  bool is_full() const;
  static std::string status_of(const Pod& pod, const Process& process);

  Loop& loop_;
  k8s::Client& client_;
  k8s::Namespace ns_;
  FakeActions& actions_;
  k8s::Store<Pod> pods_;
  k8s::WorkQueue queue_;
  std::map<k8s::ObjectKey, Process> processes_;
  Fate fate_ = Fate::runs;
  bool offline_ = false;
  std::optional<std::size_t> capacity_;
};

}  // namespace autoscaler::test

#pragma once

#include "runners/scale_set/names.h"
#include "tests/runners/fleet.h"
#include "tests/support/fake_scale_sets.h"

namespace autoscaler::test {

namespace scale_set = runners::scale_set;

// A Fleet for scale sets. The service lives in the test's namespace, under the role that the chart
// gives it for that one alone. The Secret "github" holds a token.
struct SetFleet : Fleet {
  SetFleet();

  // Every scenario also checks that no job was killed, and that no credential was logged.
  ~SetFleet();
  SetFleet(const SetFleet&) = delete;
  SetFleet& operator=(const SetFleet&) = delete;

  // Signs in as an account of this namespace, and serves only scale sets.
  ServiceProcess::Options options(const Names& flags = {},
                                  const std::string& account = "runner-autoscaler") const;
  // Starts a replica. Unless it takes part in an election, this waits until it manages the sets.
  ServiceProcess& serve(const Names& flags = {});

  // `spec` is a JSON merge patch's members, over a set of acme's with one container.
  void add_set(const std::string& spec = "", const std::string& name = "ci");
  void edit_set(const std::string& spec, const std::string& name = "ci");
  void set_runner_image(const std::string& image);

  FakeScaleSets::Set& await_session(const std::string& name = "ci");
  // Queues a job, and returns its runner once that has it.
  std::string run(std::int64_t job, const std::string& label = "ci");

  // Waits for no runner to be left, here or at GitHub, and returns what is.
  std::string remains();

  FakeScaleSets& sets = loop.make<FakeScaleSets>(loop, github, actions);
  std::string github_url;
  std::size_t expected_kills = 0;
};

inline const std::string the_set = "autoscalingrunnerset/ci";

}  // namespace autoscaler::test

#pragma once

// What a pool's Secret remembers.

#include <map>
#include <vector>

#include "runners/gitlab_runner/views.h"

namespace autoscaler::runners::gitlab_runner {

// A runner that we have created at GitLab, and must delete there.
struct Registration {
  bool operator==(const Registration&) const = default;

  gitlab::RunnerId id;
  Secret token;     // Empty if it has been lost.
  std::string url;  // Its token goes to no other GitLab.
  gitlab::OptionsHash hash;
  std::optional<gitlab::Options> options;  // Absent if only their hash is known.
  Timestamp issued;                        // Or when we first saw the token.
  std::optional<Timestamp> expires;
};

// One that no entry uses any more.
struct Retired {
  bool operator==(const Retired&) const = default;

  EntryName entry;
  Registration runner;
  Timestamp since;
};

struct Records {
  bool serves(const EntryName& entry) const {
    const auto runner = runners.find(entry);
    return runner != runners.end() ? !runner->second.token.empty() : own_tokens.contains(entry);
  }
  bool operator==(const Records&) const = default;

  std::map<EntryName, Registration> runners;
  std::vector<Retired> retired;
  // When a creation began whose outcome is not recorded.
  std::map<EntryName, Timestamp> intents;

  // The last that could be read, so that an entry goes on while one of its Secrets is broken.
  std::map<EntryName, Secret> own_tokens;
  std::map<EntryName, Secret> extras;  // JSON.
  std::string authorities;
};

}  // namespace autoscaler::runners::gitlab_runner

#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "common/async/future.h"
#include "k8s/auth/config.h"

namespace autoscaler::k8s {

// Credentials, ready for a call.
struct Identity {
  Secret authorization;
  std::shared_ptr<const http::ConnectionOptions> connection;
  std::optional<Timestamp> expires;
};

// Reads the files and runs the plugin that `config` names. It blocks.
Result<Identity> load_identity(const Config& config, const std::stop_token& stop = {});

// Keeps the identity current without blocking the loop: files are read again every minute, and a
// plugin runs again shortly before its credentials expire.
class Authenticator {
 public:
  Authenticator(Loop& loop, Config config, Identity first);

  // Waits only when the identity has expired; otherwise it renews in the background.
  Task<Result<Identity>> identity();

  // For when the server refuses the identity. Callers within a second share one reload.
  Task<Result<Identity>> reload();

  // For when the server cannot be reached: its authority may have been rotated. The file is read in
  // the background, at most once a second.
  void check_authority();

 private:
  Task<Result<Identity>> load();
  Task<Ok> load_authority();
  bool due_for_renewal() const;

  Loop& loop_;
  const Config config_;  // Read from the blocking thread.
  Identity identity_;
  MonoTime loaded_;
  MonoTime last_attempt_ = MonoTime::min();
  std::optional<Error> last_error_;
  SingleFlight<Result<Identity>> loading_;
  MonoTime next_authority_check_ = MonoTime::min();
  SingleFlight<Ok> checking_authority_;
};

struct Access {
  Config config;
  Identity identity;
};
// find_config(), then load_identity(). It blocks.
Result<Access> find_access(const ConfigSearch& search);

}  // namespace autoscaler::k8s

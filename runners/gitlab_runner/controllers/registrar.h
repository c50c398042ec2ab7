#pragma once

#include "gitlab/client.h"
#include "runners/gitlab_runner/controllers/notes.h"
#include "runners/gitlab_runner/controllers/parts.h"

namespace autoscaler::runners::gitlab_runner {

// Keeps a pool's runners at GitLab as its entries want them, and stores each token before it does
// anything else. Its errors are those of storing; GitLab's become the turn's problems.
class Registrar {
 public:
  explicit Registrar(Parts parts) : parts_(parts), loop_(parts.loop) {}

  k8s::Writer::Written serve(Turn* turn);
  // Tells of the creations that a crash has cut short, and forgets them.
  void warn_of_intents(Turn& turn) const;
  // Deletes the retired runners that no job needs. It stores nothing.
  Task<> remove_retired(Turn* turn);
  // Deletes the new runners whose tokens could not be stored, since nobody else can.
  Task<> undo(std::vector<Registration> unstored, std::optional<http::Route> route);

  // Whether no call is under way whose reply may hold a token.
  bool idle() const { return issuing_ == 0; }
  void stop_calling() { has_stopped_ = true; }

 private:
  using ClientPtr = std::shared_ptr<gitlab::Client>;

  bool may_call(Turn& turn, MonoTime due, MonoTime began) const;
  gitlab::ApiResult<ClientPtr> client_for(const std::optional<http::Route>& route,
                                          const std::string& url) const;
  k8s::Writer::Written make(Call call, Turn* turn, const Entry* entry);
  k8s::Writer::Written create(ClientPtr client, Turn* turn, const Entry* entry);
  Task<gitlab::ApiResult<>> change(Call call, ClientPtr client, Turn* turn, const Entry* entry);
  Task<gitlab::ApiResult<>> check(Call call, ClientPtr client, Turn* turn, const Entry* entry);
  Task<gitlab::ApiResult<>> remove(Turn* turn, Retired retired);
  bool is_in_use(Turn& turn, const Retired& retired) const;
  void take_token(Turn& turn, const Entry& entry, gitlab::RunnerToken token) const;
  // Returns when to try again.
  MonoTime back_off(Turn& turn, Retry& retry, const gitlab::ApiError& error) const;
  void warn_of_orphan(const Turn& turn, const EntryName& entry, Timestamp began,
                      const std::string& cause) const;

  Parts parts_;
  Loop& loop_;
  int issuing_ = 0;
  bool has_stopped_ = false;
};

}  // namespace autoscaler::runners::gitlab_runner

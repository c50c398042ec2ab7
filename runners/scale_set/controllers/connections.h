#pragma once

#include "common/http/confined_transport.h"
#include "github/scale_sets/service.h"
#include "runners/lifecycle/access.h"
#include "runners/scale_set/views.h"
#include "scaling/manager.h"

namespace autoscaler::runners::scale_set {

// One scope at one GitHub, under one set of credentials. Hold the pointer during a call.
struct Connection {
  Connection(Loop& loop, http::Transport& network, http::Route by, const github::Config& config,
             const github::ScaleSetAddress& address);

  std::string url;
  http::Route route;
  http::ConfinedTransport transport;
  github::Client client;
  scaling::Account account;
  github::ActionsService service;
};
using ConnectionPtr = std::shared_ptr<Connection>;

// Turns endpoints into connections, by reading the Secrets and ConfigMaps that they name. Those
// that come to the same share one, and so their sign-in and their lists of runners. The service's
// own credentials are never used. `manager` must outlive it.
class Connections final : public Access {
 public:
  explicit Connections(scaling::Manager& manager)
      : Access(manager.accounts(), manager.settings()), manager_(manager), loop_(manager.loop()) {}

  Task<Result<ConnectionPtr>> connect(EndpointPtr endpoint);
  // The same, but the last that worked will do. Runners must be able to leave without the Secret.
  Task<Result<ConnectionPtr>> connect_to_remove(EndpointPtr endpoint);

  // From now on, removals for the first go through the second, if both have one URL.
  void supersede(const Endpoint& old, EndpointPtr successor);

  // Its credentials have been refused, so they may have been replaced.
  void doubt(const Endpoint& endpoint);

  // The lifecycle knows an endpoint only by its id, so it can use only those that were added.
  void add(EndpointPtr endpoint);
  Task<Result<scaling::AccountPtr>> open(RegistrationScope registration) override;
  Task<Result<github::Removal>> remove(RegistrationScope registration,
                                       github::RunnerId id) override;

 private:
  struct Entry {
    EndpointPtr endpoint;
    EndpointPtr successor;
    ConnectionPtr last_good;
    std::string problem;
    MonoTime read_again = MonoTime::min();
    MonoTime used;
    SingleFlight<Ok> reading;
  };

  Task<Result<ConnectionPtr>> find(RegistrationScope registration);
  Task<Ok> refresh(Entry* entry);
  Task<k8s::ApiResult<ConnectionPtr>> read(EndpointPtr endpoint);
  Task<k8s::ApiResult<http::Route>> read_route(EndpointPtr endpoint);
  Task<k8s::ApiResult<Secret>> read_proxy(k8s::Namespace ns, Endpoint::Proxy proxy);
  bool is_allowed(const Url& url) const;
  void close_unused();

  scaling::Manager& manager_;
  Loop& loop_;
  std::map<k8s::ObjectKey, Entry> entries_;  // By their endpoint's id.
  std::vector<ConnectionPtr> opened_;
  MonoTime next_sweep_ = MonoTime::min();
};

}  // namespace autoscaler::runners::scale_set

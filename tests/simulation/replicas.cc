#include "tests/simulation/replicas.h"

#include <boost/asio/io_context.hpp>

#include "github/api_url.h"

namespace autoscaler::test {
namespace {

scaling::Settings placed(scaling::Settings settings, int writer) {
  settings.namespaces = settings.own_namespace = k8s::Namespace("sim");
  settings.identity = k8s::HolderIdentity(std::to_string(writer));
  return settings;
}

}  // namespace

Task<Result<http::Response>> GitHubLink::send(http::Request request, http::CallOptions options) {
  co_await loop.sleep(loop.jitter(latency));
  // A poll is held here, since a replica may be killed while it waits.
  const MonoTime limit = loop.now() + 50s;
  auto response = co_await github.send(request, options);
  while (response && response->status == 202 && loop.now() < limit) {
    co_await loop.sleep(500ms);
    response = co_await github.send(request, options);
  }
  co_await loop.sleep(loop.jitter(latency));
  co_return response;
}

Replica::Replica(Surroundings around, std::uint32_t seed, int writer, scaling::Settings settings)
    : loop(around.clock, seed),
      store(loop, around.store, writer),
      github(loop, around.github),
      kubernetes(loop, store, {.server = "https://store.invalid"}, {}),
      api(loop, github,
          {*github::api_root("https://github.invalid"), "",
           github::FixedCredentials{Secret("Bearer t")}}),
      engine(loop, kubernetes, &api, placed(std::move(settings), writer), {}, &github) {}

Task<scaling::Decision> Replica::take(JobPayload event) {
  const auto parsed = github::parse_workflow_job(json::Document::parse(event.json())->root());
  co_return co_await engine.job_sink()->dispatch({}, *parsed);
}

bool run_a_handler(const Replicas& replicas, std::size_t first) {
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    const auto& replica = replicas[(first + i) % replicas.size()];
    if (replica && replica->loop.context().poll_one() > 0) {
      return true;
    }
  }
  return false;
}

}  // namespace autoscaler::test

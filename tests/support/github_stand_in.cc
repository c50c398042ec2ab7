// The GitHub stand-in as a program, for the demo. It serves HTTPS on a free loopback port, and
// prints its URL. Given a kubeconfig, it also stands in for that cluster's kubelet.
//
// To queue a job for a scale set: POST /jobs?repository=acme/app&labels=builders&seconds=10

#include <cstdio>

#include "common/http/curl_transport.h"
#include "common/http/url.h"
#include "k8s/auth/kubeconfig.h"
#include "runners/scale_set/names.h"
#include "server/http/listener.h"
#include "tests/support/fake_kubelet.h"
#include "tests/support/fake_scale_sets.h"
#include "tests/support/system.h"

namespace autoscaler::test {
namespace {

Task<http::Response> serve(FakeGitHub* github, FakeActions* actions, http::Request request) {
  constexpr std::string_view path = "/jobs?";
  if (request.method != "POST" || !request.url.starts_with(path)) {
    co_return co_await github->handle(std::move(request));
  }
  const auto field = [&](std::string_view name) {
    return form_field(request.url.substr(path.size()), name).value_or("");
  };
  // Far from the ids that people give `send`.
  const JobPayload job{.id = 1'000'001 + std::ssize(github->jobs),
                       .labels = split(field("labels"), ','),
                       .repository = field("repository")};
  const std::int64_t seconds = parse_integer(field("seconds")).value_or(-1);
  if (job.labels.empty() || split(job.repository, '/').size() != 2 || seconds < 0 ||
      seconds > 86'400) {
    co_return FakeGitHub::error(400,
                                "give repository=OWNER/NAME, labels=A,B and seconds=0 to 86400");
  }
  actions->queue(job, seconds * 1s);
  co_return http::Response{.status = 201, .body = fmt::format("queued job {}\n", job.id)};
}

int run(std::vector<std::string> arguments) {
  constexpr std::string_view flag = "--kubeconfig=";
  std::string kubeconfig;
  if (arguments.back().starts_with(flag)) {
    kubeconfig = arguments.back().substr(flag.size());
    arguments.pop_back();
  }
  if (arguments.size() < 5) {
    std::fputs(
        "usage: github-stand-in CERT KEY APP_PUBLIC_KEY ORG [GROUP=REPO,REPO...]... "
        "[--kubeconfig=FILE]\n",
        stderr);
    return 2;
  }
  prepare_process();
  Loop loop;
  FakeGitHub github(loop, file_content(arguments[3]));
  auto& organization = github.organizations[arguments[4]];
  organization = {.installation = 1, .groups = {{.name = "Default", .is_default = true}}};
  for (std::size_t i = 5; i < arguments.size(); ++i) {
    const auto parts = split(arguments[i], '=');
    const auto repositories = split(parts.at(1), ',');
    organization.groups.push_back({parts[0], std::set(repositories.begin(), repositories.end())});
  }

  FakeActions actions(loop, github);
  FakeScaleSets sets(loop, github, actions);
  server::Listener listener(loop, {}, std::bind_front(serve, &github, &actions));
  listener.set_tls(
      *server::make_tls_context(file_content(arguments[1]), file_content(arguments[2])));
  std::printf("https://%s\n", listener.listen({"127.0.0.1"})->str().c_str());
  std::fflush(stdout);
  if (kubeconfig.empty()) {
    loop.run();
    return 0;
  }
  const k8s::Config config = *k8s::load_kubeconfig({kubeconfig}, "", {});
  const auto transport = http::make_curl_transport(loop);
  k8s::Client client(loop, *transport, config, *k8s::load_identity(config));
  const k8s::Namespace ns("default");
  FakeKubelet for_pools(loop, client, ns, actions);
  FakeKubelet for_sets(loop, client, ns, actions, runners::scale_set::label::runner);
  loop.run();
  return 0;
}

}  // namespace
}  // namespace autoscaler::test

int main(int argc, char** argv) {
  try {
    return autoscaler::test::run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "github-stand-in: %s\n", error.what());
    return 1;
  }
}

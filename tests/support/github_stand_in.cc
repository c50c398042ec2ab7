// The GitHub stand-in as a program, for the demo. It serves HTTPS on a free loopback port, and
// prints its URL. Given a kubeconfig, it also stands in for that cluster's kubelet.

#include <cstdio>

#include "common/http/curl_transport.h"
#include "k8s/auth/kubeconfig.h"
#include "server/http/listener.h"
#include "tests/support/fake_kubelet.h"
#include "tests/support/system.h"

namespace autoscaler::test {
namespace {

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

  server::Listener listener(loop, {}, std::bind_front(&FakeGitHub::handle, &github));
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
  FakeActions actions(loop, github);
  FakeKubelet kubelet(loop, client, k8s::Namespace("default"), actions);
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

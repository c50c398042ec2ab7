// The GitHub stand-in as a program, for the demo. It serves HTTPS on a free loopback port, and
// prints its URL.

#include <cstdio>

#include "server/listener.h"
#include "tests/support/fake_github.h"
#include "tests/support/system.h"

namespace autoscaler::test {
namespace {

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 5) {
    std::fputs("usage: github-stand-in CERT KEY APP_PUBLIC_KEY ORG [GROUP=REPO,REPO...]...\n",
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

#include <filesystem>

#include "server/http/listener.h"
#include "tests/support/catch.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

// A machine with none of the tools and no micromamba, and their makers' releases on loopback.
struct InstallFixture {
  InstallFixture() {
    std::filesystem::create_directory(dir / "path");
    for (const char* tool : {"awk", "bash", "chmod", "curl", "dirname", "gzip", "ln", "mkdir",
                             "mktemp", "mv", "realpath", "rm", "sha256sum", "tar"}) {
      run_command({"sh", "-c", R"sh(ln -s "$(command -v "$0")" "$1")sh", tool, dir / "path"});
    }
    dir.write_script("path/uname", "echo x86_64");
    const std::string etcd = "etcd-v3.6.5-linux-amd64";
    dir.write_script("source/" + etcd + "/etcd", "echo etcd");
    run_command({"tar", "-czf", dir / "etcd.tar.gz", "-C", dir / "source", etcd});
    const std::string archive = file_content(dir / "etcd.tar.gz");
    files["/etcd/v3.6.5/" + etcd + ".tar.gz"] = archive;
    files["/etcd/v3.6.5/SHA256SUMS"] =
        fmt::format("{}  other.zip\n{}  {}.tar.gz\n", digest("other"), digest(archive), etcd);
    for (const std::string tool : {"kubectl", "kube-apiserver"}) {
      files[kubernetes + tool] = "#!/bin/sh\necho " + tool;
      files[kubernetes + tool + ".sha256"] = digest(files[kubernetes + tool]);
    }
  }

  std::string digest(const std::string& bytes) const {
    return run_command({"sha256sum", dir.write("digested", bytes)}).substr(0, 64);
  }

  Task<http::Response> serve(http::Request request) {
    ++downloads;
    co_return files.contains(request.url) ? http::Response{.body = files[request.url]}
                                          : http::Response{.status = 404};
  }

  int install(const std::string& assets = "") {
    Child script({source_path("scripts/install-cluster-tools")},
                 {{"PATH", dir / "path"},
                  {"CLUSTER_TOOLS_DIR", dir / "tools"},
                  {"KUBEBUILDER_ASSETS", assets},
                  {"KUBERNETES_RELEASES_URL", origin + "/k8s"},
                  {"ETCD_RELEASES_URL", origin + "/etcd"}});
    loop.eventually([&] { return script.exit_code().has_value(); });
    output = script.output();
    return script.wait();
  }

  std::string run(const std::string& tool) const {
    return run_command({dir / ("tools/bin/" + tool)});
  }

  TestLoop loop{TestLoop::Time::flowing};
  TempDir dir;
  const std::string kubernetes = "/k8s/v1.34.3/bin/linux/amd64/";
  std::map<std::string, std::string> files;
  int downloads = 0;
  std::string output;
  server::Listener& listener = loop.make<server::Listener>(
      loop, server::Limits(), std::bind_front(&InstallFixture::serve, this));
  std::string origin = "http://" + must(listener.listen({"127.0.0.1"})).str();
};

TEST_CASE_METHOD(InstallFixture, "the cluster tools are downloaded once, and announced") {
  REQUIRE(install() == 0);
  CHECK_THAT(output, has("Downloading etcd"));
  for (const std::string tool : {"etcd", "kubectl", "kube-apiserver"}) {
    CHECK(run(tool) == tool + '\n');
  }
  CHECK(install() == 0);
  CHECK(downloads == 6);
}

TEST_CASE_METHOD(InstallFixture, "a download that fails its checksum installs nothing") {
  files.at(GENERATE(true, false) ? kubernetes + "kubectl"
                                 : "/etcd/v3.6.5/etcd-v3.6.5-linux-amd64.tar.gz") += "x";
  CHECK(install() == 1);
  CHECK_THAT(output, has("does not match its checksum"));
  CHECK(std::filesystem::is_empty(dir / "tools/bin"));
}

TEST_CASE_METHOD(InstallFixture, "tools in KUBEBUILDER_ASSETS come before those on the PATH") {
  for (const std::string tool : {"etcd", "kubectl", "kube-apiserver"}) {
    dir.write_script("path/" + tool, "echo path");
    dir.write_script("assets/" + tool, "echo assets");
  }
  REQUIRE(install() == 0);
  CHECK(run("etcd") == "path\n");
  REQUIRE(install(dir / "assets") == 0);
  CHECK(run("etcd") == "assets\n");
  CHECK(downloads == 0);
}

}  // namespace
}  // namespace autoscaler::test

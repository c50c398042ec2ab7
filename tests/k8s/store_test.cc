#include "k8s/cache/store.h"

#include <algorithm>

#include "common/formats/base64.h"
#include "common/http/url.h"
#include "k8s/auth/kubeconfig.h"
#include "k8s/codec.h"
#include "tests/support/catch.h"
#include "tests/support/local_cluster.h"
#include "tests/support/tcp.h"

namespace autoscaler::test {
namespace {

// Records calls on their way to the real API server, and may change or answer them.
struct Tap final : http::Transport {
  Tap(Loop& on, http::Transport& real) : loop(on), inner(real) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override {
    urls.push_back(request.url);
    if (is_silent) {
      co_await Latch(loop).wait();
    }
    if (const auto response = intercept ? intercept(request, options) : std::nullopt) {
      co_return *response;
    }
    if (options.on_open) {
      options.on_open = [this, pass_on = options.on_open] {
        ++open_watches;
        pass_on();
      };
    }
    co_return co_await inner.send(std::move(request), std::move(options));
  }

  void drop_idle_connections() override { inner.drop_idle_connections(); }

  std::ptrdiff_t count(const std::string& text) const {
    return std::ranges::count_if(
        urls, [&](const auto& url) { return url.find(text) != std::string::npos; });
  }

  Loop& loop;
  http::Transport& inner;
  bool is_silent = false;
  int open_watches = 0;  // So far.
  std::vector<std::string> urls;
  std::function<std::optional<http::Response>(http::Request&, http::CallOptions&)> intercept;
};

bool is_watch(const http::Request& request) {
  return request.url.find("watch=true") != std::string::npos;
}

struct StoreFixture {
  k8s::Client& connect(k8s::Config config) {
    config.server = fmt::format("https://127.0.0.1:{}", relay.port());
    return loop.make<k8s::Client>(loop, tap, config, must(load_identity(config)));
  }

  void start() {
    store.start();
    REQUIRE(loop.eventually([&] { return store.synced().is_set() && tap.open_watches > 0; }));
  }

  bool comes_to_hold(const std::string& name, bool held = true) {
    return loop.eventually([&] { return (store.find(ns.key(name)) != nullptr) == held; });
  }

  TestLoop loop{TestLoop::Time::flowing};
  TestNamespace ns{loop};
  LocalCluster& cluster = LocalCluster::instance();
  Relay& relay = loop.make<Relay>(loop, port_of(cluster.config().server));
  Tap& tap = loop.make<Tap>(loop, ns.transport());
  k8s::Store<hra::Hra>& store = loop.make<k8s::Store<hra::Hra>>(
      loop, connect(cluster.config()),
      k8s::WatchOptions{.resource = hra::hra_resource, .namespaces = ns.name(), .page_size = 2},
      read_hra);
};

TEST_CASE_METHOD(StoreFixture, "a kind is listed in pages, then followed") {
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    ns.add_hra({.name = name});
  }
  start();
  CHECK(tap.count("limit=2") == 3);
  CHECK(store.find(ns.key("e")) != nullptr);

  ns.add_hra({.name = "f"});
  ns.patch(hra::hra_resource, "a", R"({"spec":{"maxReplicas":7}})");
  ns.remove(hra::hra_resource, "b");
  CHECK(comes_to_hold("b", false));
  CHECK(store.find(ns.key("a"))->max_replicas == 7);
  CHECK(store.find(ns.key("f")) != nullptr);
  CHECK(tap.urls.size() == 4);
}

TEST_CASE_METHOD(StoreFixture, "a watch backs off in an outage, and lists again after it") {
  ns.add_hra({.name = "old"});
  start();
  relay.set_open(false);
  ns.remove(hra::hra_resource, "old");
  ns.add_hra({.name = "new"});
  const MonoTime cut = loop->now();
  REQUIRE(loop.eventually([&] { return tap.urls.size() == 6; }));
  CHECK(loop->now() - cut > 700ms);
  CHECK_THAT(store.problem(), has("no answer"));

  relay.set_open(true);
  CHECK(comes_to_hold("new"));
  CHECK(store.find(ns.key("old")) == nullptr);
  CHECK(tap.count("watch=true") <= 3);
  CHECK(loop.eventually([&] { return store.problem().empty(); }));
}

TEST_CASE_METHOD(StoreFixture, "a cut watch resumes without a list") {
  start();
  REQUIRE(loop.eventually([&] { return !relay.destinations().empty(); }));
  ns.add_hra({.name = "old"});
  REQUIRE(comes_to_hold("old"));
  relay.set_open(false);
  relay.set_open(true);
  ns.add_hra({.name = "new"});
  CHECK(comes_to_hold("new"));
  CHECK(tap.count("limit=") == 1);
}

TEST_CASE_METHOD(StoreFixture, "a watch whose own write does not come back is replaced") {
  ns.add_hra({});
  start();
  ns.add_hra({.name = "seen"});
  REQUIRE(comes_to_hold("seen"));
  relay.stall();
  ns.add_hra({.name = "unseen"});
  const MonoTime stalled = loop->now();
  const auto hra = store.find(ns.key("ci"));
  REQUIRE(loop.run(store.patch(hra->key, hra::status_patch(hra->version, {3}), k8s::Part::status)));
  CHECK(comes_to_hold("unseen"));
  CHECK(loop->now() - stalled < 10s);
  CHECK_THAT(store.problem(), has("stalled"));
}

TEST_CASE_METHOD(StoreFixture, "a reply that is older than what we had brings a new list") {
  ns.add_hra({});
  // What a store holds after a restore that it slept through: versions that no longer exist.
  tap.intercept = [&](http::Request&, http::CallOptions&) {
    return tap.urls.size() > 1 ? std::nullopt
                               : std::optional(http::Response{
                                     .body = fmt::format(
                                         R"({{"metadata":{{"resourceVersion":"900000000"}},"items":[
            {{"metadata":{{"namespace":"{0}","name":"ci","resourceVersion":"899999999"}}}},
            {{"metadata":{{"namespace":"{0}","name":"lost","resourceVersion":"899999998"}}}}]}})",
                                         ns.name().str())});
  };
  start();
  REQUIRE(loop.run(store.refresh(ns.key("ci"))));
  CHECK(store.find(ns.key("ci"))->version == ns.hra().version);
  CHECK(comes_to_hold("lost", false));
}

TEST_CASE_METHOD(StoreFixture, "objects too large for one reply come in smaller pages") {
  for (int i = 0; i < 12; ++i) {
    ns.add_hra({.name = fmt::format("p{}", i),
                .annotations = fmt::format(R"("a":"{}")", std::string(200'000, 'x'))});
  }
  tap.intercept = [](http::Request&, http::CallOptions& options) {
    options.max_body_bytes = 1U << 20U;
    return std::nullopt;
  };
  int listed = 0;
  CHECK(loop.run(
      connect(cluster.config())
          .list(hra::hra_resource.collection_path(ns.name()), [&](json::Value) { ++listed; })));
  CHECK(listed == 12);
  CHECK(tap.urls.size() == 6);
}

TEST_CASE_METHOD(StoreFixture, "a write that a sign-in page answers has failed") {
  tap.intercept = [](http::Request&, http::CallOptions&) {
    return http::Response{.body = "<html>"};
  };
  CHECK_THAT(error_of(loop.run(store.remove(ns.key("ci"), "{}", MonoTime::max()))),
             has("not the API server's"));
}

TEST_CASE_METHOD(StoreFixture, "a rotated authority is picked up") {
  const TempDir account;
  account.write("ca.crt", make_certificate().certificate);
  account.write("token", file_content(cluster.file("service.token")));
  auto& client =
      connect(must(k8s::find_config({.environment = {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"}},
                                     .service_account_folder = account.path()})));
  CHECK_THAT(error_of(loop.run(client.get("/version"))), has("certificate"));
  account.write("ca.crt", file_content(cluster.file("ca.crt")));
  CHECK(loop.eventually([&] { return static_cast<bool>(loop.run(client.get("/version"))); }));
  loop.advance(2min);  // The token is read again, which must not bring the old authority back.
  for (int i = 0; i < 3; ++i) {
    CHECK(loop.run(client.get("/version")));
  }
}

TEST_CASE_METHOD(StoreFixture, "a version that the server no longer has brings a new list") {
  start();
  ns.add_hra({.name = "old"});
  REQUIRE(comes_to_hold("old"));
  // The server's own 410: its history starts long after version 1.
  tap.intercept = [&](http::Request& request, http::CallOptions&) {
    if (is_watch(request) && tap.count("limit=") == 1) {
      request.url.insert(request.url.find('?') + 1, "resourceVersion=1&");
    }
    return std::nullopt;
  };
  relay.stall();
  ns.remove(hra::hra_resource, "old");
  ns.add_hra({.name = "new"});
  relay.set_open(false);
  relay.set_open(true);
  CHECK(comes_to_hold("old", false));
  CHECK(store.find(ns.key("new")) != nullptr);
  CHECK(tap.count("limit=") == 2);
}

TEST_CASE_METHOD(StoreFixture, "a bookmark moves the point at which a watch resumes") {
  // The server sends a bookmark just before a watch times out.
  tap.intercept = [](http::Request& request, http::CallOptions&) {
    if (is_watch(request)) {
      request.url.insert(request.url.find('?') + 1, "timeoutSeconds=4&");
    }
    return std::nullopt;
  };
  start();
  TestNamespace elsewhere(loop);
  elsewhere.add_hra({});
  const k8s::ResourceVersion latest = elsewhere.hra().version;
  CHECK(loop.eventually([&] {
    const auto resumed = form_field(must(Url::parse(tap.urls.back())).query, "resourceVersion");
    return !latest.newer_than(k8s::ResourceVersion(resumed.value_or("")));
  }));
  CHECK(tap.count("limit=") == 1);
}

TEST_CASE_METHOD(StoreFixture, "a list waits as long as a 429 asks") {
  tap.intercept = [&](http::Request&, http::CallOptions&) {
    return tap.urls.size() == 1 ? std::optional(http::Response{429, {{"Retry-After", "20"}}})
                                : std::nullopt;
  };
  store.start();
  loop.advance(19s);
  CHECK(tap.urls.size() == 1);
  CHECK(loop.eventually([&] { return store.synced().is_set(); }));
}

TEST_CASE_METHOD(StoreFixture, "a patch is conditional, and its result is in the store at once") {
  ns.add_hra({});
  tap.intercept = [](http::Request& request, http::CallOptions& options) {
    if (is_watch(request)) {
      options.on_data = [](std::string_view) { return true; };
    }
    return std::nullopt;
  };
  start();
  const auto set_status = [&] {
    const auto hra = store.find(ns.key("ci"));
    return loop.run(store.patch(hra->key, hra::status_patch(hra->version, {3}), k8s::Part::status));
  };
  ns.patch(hra::hra_resource, "ci", R"({"spec":{"maxReplicas":7}})");
  CHECK(set_status().error().conflict());
  CHECK(store.find(ns.key("ci"))->max_replicas == 7);
  CHECK(set_status());
  CHECK(store.find(ns.key("ci"))->status.desired_replicas == 3);
  CHECK_THAT(ns.get(hra::hra_resource, "ci"), has(R"("manager":"runner-autoscaler")"));
  CHECK(relay.destinations().size() == 2);  // The watch has one to itself.
}

TEST_CASE_METHOD(StoreFixture, "an optional kind without its CRD counts as empty") {
  const auto follow = [&](bool optional) -> k8s::ObjectStore& {
    auto& absent = loop.make<k8s::Store<hra::Hra>>(
        loop, ns.client(),
        k8s::WatchOptions{{summerwind::legacy_api, "absents"}, ns.name(), optional}, read_hra);
    absent.start();
    REQUIRE(loop.eventually([&] { return !absent.problem().empty(); }));
    return absent;
  };
  CHECK(follow(true).synced().is_set());
  const auto& required = follow(false);
  CHECK_FALSE(required.synced().is_set());
  CHECK_THAT(required.problem(), has("is its CRD installed?"));
}

TEST_CASE_METHOD(StoreFixture,
                 "an optional kind may go and come back, and is not given up lightly") {
  const int status = GENERATE(403, 404);
  const bool has_objects = GENERATE(false, true);
  CAPTURE(status, has_objects);
  if (has_objects) {
    ns.add_hra({});
  }
  auto& optional = loop.make<k8s::Store<hra::Hra>>(
      loop, connect(cluster.config()), k8s::WatchOptions{hra::hra_resource, ns.name(), true},
      read_hra);
  optional.start();
  REQUIRE(loop.eventually([&] { return tap.open_watches > 0; }));
  loop.advance(1min);

  tap.intercept = [&](http::Request&, http::CallOptions&) { return http::Response{status}; };
  relay.set_open(false);
  REQUIRE(loop.eventually([&] { return tap.count("limit=") > 1; }));
  if (has_objects) {
    loop.advance(50s);
    CHECK(optional.find(ns.key("ci")) != nullptr);
    CHECK_FALSE(optional.following().is_set());
    loop.advance(20s);
  }
  REQUIRE(loop.eventually([&] { return optional.unavailable(); }, 1s));
  CHECK(optional.following().is_set());
  CHECK(optional.keys().empty());

  ns.add_hra({.name = "new"});
  tap.intercept = nullptr;
  relay.set_open(true);
  CHECK(loop.eventually([&] { return optional.find(ns.key("new")) != nullptr; }, 1min));
  CHECK_FALSE(optional.unavailable());
}

TEST_CASE_METHOD(StoreFixture, "starting again drops the old watch's connection") {
  int delivered = 0;
  tap.intercept = [&](http::Request& request, http::CallOptions& options) {
    if (is_watch(request) && tap.count("watch=true") == 1) {
      options.on_data = [&delivered](std::string_view) { return ++delivered > 0; };
    }
    return std::nullopt;
  };
  start();
  ns.add_hra({.name = "first"});
  REQUIRE(loop.eventually([&] { return delivered > 0; }));
  store.start();
  REQUIRE(loop.eventually([&] { return tap.count("watch=true") == 2; }));
  const int before = delivered;
  for (const char* name : {"second", "third"}) {
    ns.add_hra({.name = name});
    CHECK(comes_to_hold(name));
  }
  CHECK(delivered == before);
}

TEST_CASE_METHOD(StoreFixture, "every kind of credential is accepted by a real API server") {
  const TempDir dir;
  run_command({"openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj",
               "/O=system:masters/CN=me", "-CA", cluster.file("ca.crt"), "-CAkey",
               cluster.file("ca.key"), "-keyout", dir / "key", "-out", dir / "crt"});
  const std::string token = file_content(cluster.file("admin.token"));
  dir.write_script("plugin", fmt::format(R"(echo '{{"status":{{"token":"{}"}}}}')", token));
  const auto data = [](const std::string& path) { return encode_base64(file_content(path)); };
  const auto read_as = [&](const std::string& user) {
    const auto file = dir.write(
        "config",
        fmt::format(
            R"({{current-context: x, contexts: [{{name: x, context: {{cluster: c, user: u}}}}],
        clusters: [{{name: c, cluster: {{server: "{}", certificate-authority-data: {}, tls-server-name: kubernetes.default}}}}],
        users: [{{name: u, user: {{{}}}}}]}})",
            cluster.config().server, data(cluster.file("ca.crt")), user));
    return loop.run(connect(must(k8s::load_kubeconfig({file}, "", {}))).get("/api/v1/namespaces"));
  };
  CHECK(read_as("token: " + token));
  CHECK(read_as("client-certificate: crt, client-key: key"));
  CHECK(read_as(fmt::format("client-certificate-data: {}, client-key-data: {}", data(dir / "crt"),
                            data(dir / "key"))));
  CHECK(read_as("exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin}"));
  CHECK(read_as("token: wrong").error().status == 401);
  CHECK(read_as("as: nobody, token: " + token).error().status == 403);
}

TEST_CASE_METHOD(StoreFixture, "a pod's rotated token is picked up at the first 401") {
  const TempDir account;
  account.write("ca.crt", file_content(cluster.file("ca.crt")));
  account.write("token", "expired");
  auto& client =
      connect(must(k8s::find_config({.environment = {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"}},
                                     .service_account_folder = account.path()})));
  account.write("token", file_content(cluster.file("service.token")));
  CHECK(loop.run(client.get(hra::hra_resource.collection_path({}))));
  CHECK(tap.urls.size() == 2);
}

TEST_CASE_METHOD(StoreFixture, "a watch of metadata brings only the selected pods, and no spec") {
  std::string streamed;
  tap.intercept = [&](http::Request& request, http::CallOptions& options) {
    if (is_watch(request)) {
      options.on_data = [&streamed, deliver = options.on_data](std::string_view bytes) {
        streamed += bytes;
        return deliver(bytes);
      };
    }
    return std::nullopt;
  };
  auto& pods =
      loop.make<k8s::Store<k8s::Object>>(loop, connect(cluster.config("service")),
                                         k8s::WatchOptions{.resource = k8s::pod_resource,
                                                           .namespaces = ns.name(),
                                                           .label_selector = "runnerset-name",
                                                           .metadata_only = true},
                                         k8s::with_metadata<k8s::Object>);
  pods.start();
  REQUIRE(loop.eventually([&] { return pods.synced().is_set(); }));
  ns.add_pod("other", "ci");
  ns.add_pod("wanted", "ci", kinds::runner_set);
  REQUIRE(loop.eventually([&] { return pods.find(ns.key("wanted")) != nullptr; }));
  scaling::Targets targets(loop, ns.client(), ns.name());
  targets.add_kind(summerwind::runner_deployment_target);
  targets.add_kind(summerwind::runner_set_target);
  const auto event = must(json::Document::parse(split(streamed, '\n').front()));
  CHECK(targets.target_of_pod(event.root()["object"]) ==
        scaling::TargetRef{kinds::runner_set, ns.key("ci")});
  CHECK_THAT(streamed, has("PartialObjectMetadata") && !has(R"("spec")") && !has(R"("other")"));
}

TEST_CASE_METHOD(StoreFixture,
                 "a server that answers nothing is noticed, however often we reconnect") {
  auto& client = connect(cluster.config());
  auto& hras = loop.make<k8s::Store<hra::Hra>>(
      loop, client, k8s::WatchOptions{hra::hra_resource, ns.name()}, read_hra);
  hras.start();
  ns.add_hra({});
  REQUIRE(loop.eventually([&] { return hras.find(ns.key("ci")) != nullptr; }));
  loop.advance(2s);

  tap.is_silent = true;
  for (int i = 0; i < 12; ++i) {
    client.reconnect();
    loop.advance(5s);
    CHECK(hras.following().is_set() == (i == 0));
  }
  CHECK_THAT(hras.problem(), has("does not answer"));
  CHECK(tap.count("limit=") == 2);
}

}  // namespace
}  // namespace autoscaler::test

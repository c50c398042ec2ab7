#include "github/auth/credentials.h"

#include "common/formats/base64.h"
#include "github/api_url.h"
#include "tests/support/catch.h"
#include "tests/support/system.h"

namespace autoscaler::test {
namespace {

using Keys = std::map<std::string, std::string>;

Result<github::Config> from_secret(const Keys& keys) {
  const github::Site site{
      must(github::enterprise_api_root("https://ghe.invalid")),
      "",
      {must(Url::parse("https://other.invalid")), must(Url::parse("https://one-port.invalid:8443")),
       must(Url::parse("https://acme.ghe.com"))}};
  std::map<std::string, Secret, std::less<>> data;
  for (const auto& [key, value] : keys) {
    data.emplace(key, Secret(value));
  }
  return config_from_secret(data, site);
}

TEST_CASE("a Secret holds a token or an App, as people store them") {
  const std::string& key = app_key().private_key;
  const auto token = must(from_secret({{"github_token", "hunter2\r\n"}, {"github_app_id", "1"}}));
  CHECK(std::get<github::FixedCredentials>(token.credentials).authorization.reveal() ==
        "Bearer hunter2");
  CHECK(token.api_root.str() == "https://ghe.invalid/api/v3/");
  for (const std::string& stored : {key, encode_base64(key)}) {
    const auto app = must(from_secret({{"github_token", ""},
                                       {"github_app_id", "4242\n"},
                                       {"github_app_installation_id", "7\n"},
                                       {"github_app_private_key", stored}}));
    CHECK(std::get<github::AppCredentials>(app.credentials).installation ==
          github::InstallationId(7));
  }
}

TEST_CASE("a bad Secret's error names the key and no secret, and no key is a path") {
  const TempDir files;
  const std::vector<std::pair<Keys, std::string>> rows{
      {{{"token", "hunter2"}}, "neither github_token nor github_app_id"},
      {{{"github_token", "hunter2 x"}}, "github_token: it must be one token"},
      {{{"github_app_id", "hunter2"}}, "github_app_id: it must be the App ID"},
      {{{"github_app_id", "1"}, {"github_app_installation_id", "hunter2"}},
       "github_app_installation_id"},
      {{{"github_app_id", "1"},
        {"github_app_private_key", files.write("hunter2", app_key().private_key)}},
       "not a path"},
      {{{"github_token", "t"}, {"github_url", "https://me:hunter2@ghe.invalid"}}, "github_url"}};
  for (const auto& [keys, message] : rows) {
    CHECK_THAT(error_of(from_secret(keys)), has(message) && !has("hunter2"));
  }
}

TEST_CASE("a Secret's token is never read from a file of ours") {
  const TempDir files;
  const std::string path = files.write("token", "hunter2");
  CHECK(std::get<github::FixedCredentials>(must(from_secret({{"github_token", path}})).credentials)
            .authorization.reveal() == "Bearer " + path);
}

TEST_CASE("a Secret's URL is on the service's GitHub or an allowed host") {
  const auto root = [](const std::string& key, const std::string& url) {
    const auto config = from_secret({{"github_token", "t"}, {key, url}});
    return config ? config->api_root.str() : config.error().message;
  };
  CHECK(root("github_enterprise_url", "https://GHE.invalid:443\n") ==
        "https://ghe.invalid/api/v3/");
  CHECK(root("github_url", "https://other.invalid:9/api") == "https://other.invalid:9/api/");
  CHECK(root("github_url", "https://one-port.invalid:8443") == "https://one-port.invalid:8443/");
  CHECK(root("github_enterprise_url", "https://acme.ghe.com") == "https://api.acme.ghe.com/");
  for (const char* url :
       {"http://ghe.invalid", "https://ghe.invalid:8443", "https://one-port.invalid",
        "https://ghe.invalid.other", "https://sub.other.invalid"}) {
    CHECK_THAT(root("github_url", url), has("--allowed-github-hosts"));
    CHECK_THAT(root("github_enterprise_url", url), has("--allowed-github-hosts"));
  }
}

}  // namespace
}  // namespace autoscaler::test

#pragma once

#include <functional>

#include "github/app_manifest.h"
#include "server/http/listener.h"

namespace autoscaler::server {

// The page on loopback that takes a person's browser to GitHub, and that GitHub sends it back to.
// `loop` must not run once it is gone.
class SetupPage {
 public:
  // Takes GitHub's code, and returns where the browser goes next.
  using OnCode = std::function<Task<Result<std::string>>(Secret code)>;

  SetupPage(Loop& loop, github::Site site, github::AppWish wish, OnCode on_code);

  // Returns the address to open.
  Result<std::string> listen();

 private:
  Task<http::Response> handle(http::Request request);
  http::Response invitation() const;

  github::Site site_;
  github::AppWish wish_;
  OnCode on_code_;
  std::string state_;  // Other users of this machine, and other sites, can reach the port too.
  std::string origin_;
  Listener listener_;
};

}  // namespace autoscaler::server

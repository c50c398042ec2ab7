#include "server/commands/setup_page.h"

#include "common/digest.h"
#include "common/formats/html.h"

namespace autoscaler::server {
namespace {

http::Response page(int status, const std::string& body) {
  return {
      status,
      {{"Content-Type", "text/html; charset=utf-8"},
       {"Cache-Control", "no-store"},
       {"Referrer-Policy", "no-referrer"}},
      R"(<!doctype html><html lang="en"><meta charset="utf-8"><title>runner-autoscaler setup</title>)"
      R"(<body style="color-scheme: light dark; font: 16px/1.5 system-ui; margin: 3rem auto; max-width: 40rem">)" +
          body + "</body></html>"};
}

}  // namespace

SetupPage::SetupPage(Loop& loop, github::Site site, github::AppWish wish, OnCode on_code)
    : site_(std::move(site)),
      wish_(std::move(wish)),
      on_code_(std::move(on_code)),
      state_(random_hex(16)),
      listener_(loop, Limits(), std::bind_front(&SetupPage::handle, this)) {}

Result<std::string> SetupPage::listen() {
  const auto address = listener_.listen({"127.0.0.1"});
  if (!address) {
    return address.error();
  }
  origin_ = "http://" + address->str();
  return origin_ + "/?state=" + state_;
}

// GitHub asks before it creates anything, so the form may go by itself.
http::Response SetupPage::invitation() const {
  return page(
      200,
      fmt::format(
          R"(<form method="post" action="{}"><input type="hidden" name="manifest" value="{}">)"
          "<p>GitHub will ask you to create an App for {}.</p><button>Go to GitHub</button></form>"
          "<script>document.forms[0].submit()</script>",
          escaped(github::registration_page(site_, wish_.organization, state_)),
          escaped(github::app_manifest(site_, wish_, origin_ + "/created")),
          escaped(wish_.organization.str())));
}

Task<http::Response> SetupPage::handle(http::Request request) {
  const std::string query = request.url.substr(request.url.find('?') + 1);
  if (request.method != "GET" || form_field(query, "state") != state_) {
    co_return page(403, "<p>Open the address that the command has printed.</p>");
  }
  const auto code = form_field(query, "code");
  if (!code) {
    co_return invitation();
  }
  const auto next = co_await on_code_(Secret(*code));
  co_return next ? http::Response{303, {{"Location", *next}, {"Referrer-Policy", "no-referrer"}}}
                 : page(502, fmt::format("<p>The App's key could not be fetched: {}</p><p>Reload "
                                         "this page to try again.</p>",
                                         escaped(next.error().message)));
}

}  // namespace autoscaler::server

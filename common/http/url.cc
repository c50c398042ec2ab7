#include "common/http/url.h"

#include <algorithm>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

#include "common/text.h"

namespace autoscaler {

namespace urls = boost::urls;

// The errors do not quote the text, which may hold a password.
Result<Url> Url::parse(std::string_view text) {
  const auto parsed = urls::parse_uri(text);
  if (!parsed || parsed->encoded_host().empty() ||
      (parsed->scheme_id() != urls::scheme::http && parsed->scheme_id() != urls::scheme::https)) {
    return Error{"not a URL of the form https://HOST[:PORT][/PATH]"};
  }
  if (parsed->has_userinfo()) {
    return Error{"the URL holds a user name or password; give credentials separately"};
  }
  Url url{.scheme = to_lower(parsed->scheme()),
          .host = to_lower(std::string(parsed->encoded_host())),
          .port = parsed->port(),
          .path = std::string(parsed->encoded_path()),
          .query = std::string(parsed->encoded_query())};
  if (url.port == (url.scheme == "https" ? "443" : "80")) {
    url.port.clear();
  }
  return url;
}

std::string Url::origin() const {
  return fmt::format("{}://{}{}{}", scheme, host, port.empty() ? "" : ":", port);
}

std::string Url::str() const {
  return origin() + path + (query.empty() ? "" : "?") + query;
}

Result<Url> resolve_url(const Url& base, std::string_view reference) {
  const std::string base_text = base.str();
  const auto parsed_base = urls::parse_uri(base_text);
  const auto parsed_reference = urls::parse_uri_reference(reference);
  urls::url resolved;
  if (!parsed_base || !parsed_reference ||
      !urls::resolve(*parsed_base, *parsed_reference, resolved)) {
    return Error{"not a URL"};
  }
  return Url::parse(resolved.buffer());
}

std::string percent_encode(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

std::optional<std::string> form_field(std::string_view form, std::string_view name) {
  urls::encoding_opts as_form;
  as_form.space_as_plus = true;
  // Not parse_query(): in Boost 1.81 it reads on past the end of the text, looking for a NUL.
  while (!form.empty()) {
    const std::string_view field = form.substr(0, form.find('&'));
    if (field.starts_with(name) && field.substr(name.size()).starts_with('=')) {
      const auto value = urls::make_pct_string_view(field.substr(name.size() + 1));
      return value ? std::optional(value->decode(as_form)) : std::nullopt;
    }
    form.remove_prefix(std::min(field.size() + 1, form.size()));
  }
  return std::nullopt;
}

}  // namespace autoscaler

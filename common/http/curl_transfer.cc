#include "common/http/curl_transfer.h"

#include <algorithm>

#include <openssl/ssl.h>

#include "common/http/link_local.h"
#include "common/http/url.h"

namespace autoscaler::http {
namespace {

// Many replies that are each within their limit must not add up to all of the memory. Small ones
// always get through.
constexpr std::size_t max_buffered_bytes = 48U << 20U;
constexpr std::size_t small_reply_bytes = 256U << 10U;

constexpr std::array failures_to_connect{CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_RESOLVE_HOST,
                                         CURLE_COULDNT_CONNECT, CURLE_SSL_CONNECT_ERROR,
                                         CURLE_PEER_FAILED_VERIFICATION};

const ConnectionOptions& connection_of(const CallOptions& options) {
  static const ConnectionOptions defaults;
  return options.connection ? *options.connection : defaults;
}

// By now the name has been looked up, so it cannot lead elsewhere afterwards.
curl_socket_t open_unless_link_local(void* /*data*/, curlsocktype /*purpose*/, curl_sockaddr* to) {
  return is_link_local(to->addr) ? CURL_SOCKET_BAD
                                 : ::socket(to->family, to->socktype, to->protocol);
}

}  // namespace

template <typename T>
void CurlTransfer::set(CURLoption option, T value) {
  curl_easy_setopt(handle(), option, value);
}

CurlTransfer::CurlTransfer(std::shared_ptr<CurlContext> context, Request request,
                           CallOptions options)
    : context_(std::move(context)), request_(std::move(request)), options_(std::move(options)) {
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // One call a connection: a stalled connection then costs one call, not every watch and write.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_NOSIGNAL, 1L);
  // Without this, giving up on a call waits for its DNS lookup, which blocks the loop.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(options_.timeout.count()));
  // It includes the lookup, which waits for each name server that is silent.
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  // A quiet watch looks like a dead peer; only probes tell them apart.
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, 15L);
  set(CURLOPT_TCP_KEEPINTVL, 3L);
  // The least that curl takes, and as much as one TLS record holds.
  set(CURLOPT_UPLOAD_BUFFERSIZE, 16'384L);
  if (options_.is_long_poll) {
    set(CURLOPT_BUFFERSIZE, 1'024L);
  }
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_WRITEFUNCTION, &CurlTransfer::on_body);
  set(CURLOPT_WRITEDATA, this);
  if (options_.on_open) {
    set(CURLOPT_HEADERFUNCTION, &CurlTransfer::on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  }
  set_message();
  set_connection(connection_of(options_));
}

void CurlTransfer::set_message() {
  set(CURLOPT_URL, request_.url.c_str());
  if (request_.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  std::string line;
  const auto add = [&](std::string_view name, std::string_view value) {
    line.assign(name).append(": ").append(value);
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  };
  add("User-Agent", user_agent());
  add("Expect", "");  // curl then sends none, which saves a round trip on large bodies.
  for (const auto& [name, value] : request_.headers) {
    add(name, value);
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void CurlTransfer::set_connection(const ConnectionOptions& connection) {
  const char* const none = nullptr;
  set(CURLOPT_CAINFO, none);
  set(CURLOPT_CAPATH, none);

  set_blob(CURLOPT_CAINFO_BLOB, connection.authorities);
  set(CURLOPT_SSL_CTX_FUNCTION, &CurlTransfer::on_tls_context);
  set(CURLOPT_SSL_CTX_DATA, this);
  if (!connection.verify_server) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  set_blob(CURLOPT_SSLCERT_BLOB, connection.client_certificate);
  set_blob(CURLOPT_SSLKEY_BLOB, connection.client_key.reveal());
  set_proxy(connection);
  if (connection.refuses_link_local) {
    set(CURLOPT_OPENSOCKETFUNCTION, &open_unless_link_local);
  }
  if (!connection.server_name.empty()) {
    set_server_name(connection.server_name);
  }
}

CURLcode CurlTransfer::on_tls_context(CURL* /*handle*/, void* tls_context, void* transfer) {
  const auto& self = *static_cast<CurlTransfer*>(transfer);
  // Most connections wait or are idle, and their buffers would be most of what they cost.
  SSL_CTX_set_mode(static_cast<SSL_CTX*>(tls_context), SSL_MODE_RELEASE_BUFFERS);
  if (const ConnectionOptions& connection = connection_of(self.options_);
      connection.trust_system_authorities) {
    SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(tls_context),
                            self.context_->trust.with(connection.authorities).get());
  }
  return CURLE_OK;
}

// curl finds the proxy in the environment, and we say whether the host is exempt.
void CurlTransfer::set_proxy(const ConnectionOptions& connection) {
  bool is_exempt = connection.direct;
  if (!connection.proxy_url.empty()) {
    set(CURLOPT_PROXY, connection.proxy_url.reveal().c_str());
  } else if (!is_exempt && !context_->no_proxy.empty()) {
    const auto url = Url::parse(request_.url);
    is_exempt = url && context_->no_proxy.covers(*url);
  }
  set(CURLOPT_NOPROXY, is_exempt ? "*" : "");
}

// curl verifies the name in the URL, so put that name there and connect to the real host.
void CurlTransfer::set_server_name(const std::string& name) {
  auto url = Url::parse(request_.url);
  if (!url) {
    return;  // curl refuses the URL too, and says why.
  }
  connect_to_.reset(curl_slist_append(nullptr, fmt::format("::{}:", url->host).c_str()));
  set(CURLOPT_CONNECT_TO, connect_to_.get());
  url->host = name;
  set(CURLOPT_URL, url->str().c_str());
}

void CurlTransfer::set_blob(CURLoption option, const std::string& bytes) {
  if (!bytes.empty()) {
    curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_NOCOPY};
    set(option, &blob);
  }
}

int CurlTransfer::status() const {
  long code = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

std::size_t CurlTransfer::on_header(char* data, std::size_t size, std::size_t count,
                                    void* transfer) {
  const auto& self = *static_cast<CurlTransfer*>(transfer);
  if (trim({data, size * count}).empty() && self.status() == 200) {
    self.options_.on_open();
  }
  return size * count;
}

std::size_t CurlTransfer::on_body(char* data, std::size_t size, std::size_t count, void* transfer) {
  auto& self = *static_cast<CurlTransfer*>(transfer);
  const std::string_view piece(data, size * count);
  if (!self.options_.on_data || self.status() != 200) {
    return self.keep(piece) ? piece.size() : 0;
  }
  self.stopped_by_caller_ = !self.options_.on_data(piece);
  return self.stopped_by_caller_ ? 0 : piece.size();
}

bool CurlTransfer::keep(std::string_view piece) {
  buffered_bytes_ += piece.size();
  context_->buffered_bytes += piece.size();
  if (buffered_bytes_ > options_.max_body_bytes) {
    refusal_ = {fmt::format("the reply is larger than {} MiB", options_.max_body_bytes >> 20U),
                std::errc::message_size};
  } else if (context_->buffered_bytes > max_buffered_bytes && buffered_bytes_ > small_reply_bytes) {
    refusal_ = {fmt::format("more than {} MiB of replies came at once", max_buffered_bytes >> 20U),
                std::errc::message_size};
  } else {
    response_.body += piece;
  }
  return !refusal_;
}

Result<Response> CurlTransfer::finish(CURLcode code) {
  if (refusal_) {
    return *refusal_;
  }
  if (code != CURLE_OK && !stopped_by_caller_) {
    Error error{error_.front() != '\0' ? error_.data() : curl_easy_strerror(code)};
    if (code == CURLE_OPERATION_TIMEDOUT) {
      error.code = std::errc::timed_out;
    } else if (std::ranges::count(failures_to_connect, code) > 0) {
      error.code = std::errc::not_connected;
    }
    return error;
  }
  response_.status = status();
  constexpr std::size_t usual_headers = 8;
  response_.headers.reserve(usual_headers);
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, header)) != nullptr) {
    response_.headers.emplace_back(header->name, header->value);
  }
  return std::move(response_);
}

}  // namespace autoscaler::http

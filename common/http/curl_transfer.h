#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <curl/curl.h>

#include "common/http/message.h"
#include "common/http/no_proxy.h"
#include "common/http/trust_stores.h"
#include "common/result.h"

namespace autoscaler::http {

// What the transfers of one transport share.
struct CurlContext {
  NoProxy no_proxy;
  TrustStores trust;
  std::size_t buffered_bytes = 0;  // Of the replies that are arriving.
};

// One request as a curl easy handle, and the reply as it arrives. Only the transport uses it.
class CurlTransfer {
 public:
  CurlTransfer(std::shared_ptr<CurlContext> context, Request request, CallOptions options);
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;
  ~CurlTransfer() { context_->buffered_bytes -= buffered_bytes_; }

  CURL* handle() const { return handle_.get(); }

  // Call once, with the code that curl finished with.
  Result<Response> finish(CURLcode code);

 private:
  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  template <typename T>
  void set(CURLoption option, T value);
  void set_blob(CURLoption option, const std::string& bytes);
  void set_message();
  void set_connection(const ConnectionOptions& connection);
  void set_proxy(const ConnectionOptions& connection);
  void set_server_name(const std::string& name);
  bool keep(std::string_view piece);
  int status() const;

  static std::size_t on_header(char* data, std::size_t size, std::size_t count, void* transfer);
  static std::size_t on_body(char* data, std::size_t size, std::size_t count, void* transfer);
  static CURLcode on_tls_context(CURL* handle, void* tls_context, void* transfer);

  std::shared_ptr<CurlContext> context_;
  Request request_;
  CallOptions options_;
  Response response_;
  bool stopped_by_caller_ = false;
  std::size_t buffered_bytes_ = 0;
  std::optional<Error> refusal_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  List headers_{nullptr, curl_slist_free_all};
  List connect_to_{nullptr, curl_slist_free_all};
  // Last, because it points into the members above.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace autoscaler::http

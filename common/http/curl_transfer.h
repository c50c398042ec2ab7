#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include <curl/curl.h>

#include "common/http/message.h"
#include "common/result.h"

namespace autoscaler::http {

// One request as a curl easy handle, and the reply as it arrives. Only the transport uses it.
class CurlTransfer {
 public:
  CurlTransfer(Request request, CallOptions options);
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;
  ~CurlTransfer() = default;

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
  void set_server_name(const std::string& name);
  int status() const;

  static std::size_t on_body(char* data, std::size_t size, std::size_t count, void* transfer);

  Request request_;
  CallOptions options_;
  Response response_;
  bool stopped_by_caller_ = false;
  bool too_large_ = false;
  std::array<char, CURL_ERROR_SIZE> error_{};
  List headers_{nullptr, curl_slist_free_all};
  List connect_to_{nullptr, curl_slist_free_all};
  // Last, because it points into the members above.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace autoscaler::http

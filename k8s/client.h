#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/formats/json.h"
#include "common/http/transport.h"
#include "k8s/auth/authenticator.h"
#include "k8s/namespace_set.h"
#include "k8s/object.h"

namespace autoscaler::k8s {

struct ApiError {
  int status = 0;  // 0 when no reply came, in which case a write may still have happened.
  std::string message;
  Duration retry_after{};
  bool already_exists = false;  // A quota that is being updated also answers a creation with 409.
  bool namespace_is_terminating = false;
  std::errc code{};  // The transport's, when no reply came.

  // Whether asking again would get the same answer.
  bool is_refusal() const { return status / 100 == 4 && status != 429 && !conflict(); }
  bool conflict() const { return status == 409; }
  bool forbidden() const { return status == 403; }
  bool not_found() const { return status == 404; }
};

template <typename T = Ok>
using ApiResult = Result<T, ApiError>;

// Which objects of a collection are wanted. By default, all.
struct Selectors {
  // Each begins with '&'.
  std::string query() const;

  std::string labels;
  ObjectName name;
};

struct ListOptions {
  Selectors selectors;
  bool metadata_only = false;
  // Takes the server's cache, which may be a moment behind. Otherwise the server reads and decodes
  // the whole collection, however few objects the labels select.
  bool from_cache = false;
  int page_size = 250;  // At most. Large objects come in smaller pages.
  Duration timeout = 10s;
};

class Reflector;

// REST calls to the API server. Paths start with a slash and are already escaped, and a result is
// the body of the reply. `transport` must outlive it.
class Client {
 public:
  Client(Loop& loop, http::Transport& transport, Config config, Identity identity);

  // From now on it sends no write, and the stores that use it keep their changes in memory.
  void set_read_only() { read_only_ = true; }
  bool read_only() const { return read_only_; }

  // `as` asks for another representation, such as "PartialObjectMetadataList".
  Task<ApiResult<std::string>> get(std::string path, std::string_view as = {},
                                   Duration timeout = 10s);

  // Passes on each object of a collection, page by page, and returns the list's version. The JSON
  // lasts only for the call.
  Task<ApiResult<ResourceVersion>> list(std::string path,
                                        std::function<void(json::Value)> on_object,
                                        ListOptions options = {});

  // The same in each of `namespaces`. It stops at the first failure.
  Task<ApiResult<>> list_in(Resource resource, NamespaceSet namespaces,
                            std::function<void(json::Value)> on_object, ListOptions options = {});

  // A write takes at most `write_timeout`. It is not sent after `deadline`, and the server is told
  // to give it up by then.
  static constexpr Duration write_timeout = 10s;
  Task<ApiResult<std::string>> merge_patch(std::string path, std::string patch,
                                           MonoTime deadline = MonoTime::max());
  Task<ApiResult<std::string>> create(std::string path, std::string object, MonoTime deadline);
  Task<ApiResult<std::string>> replace(std::string path, std::string object, MonoTime deadline);
  // `options` is a DeleteOptions.
  Task<ApiResult<std::string>> remove(std::string path, std::string options, MonoTime deadline);

  // Passes the body to `on_data` as it comes, until that returns false or the stream ends.
  // `on_open` comes first, with the header.
  Task<ApiResult<std::string>> stream(std::string path, std::string_view as, Duration timeout,
                                      std::function<void()> on_open,
                                      std::function<bool(std::string_view)> on_data);

  // Posts a question that stores nothing, so a read-only client asks it too. With `bearer`, it goes
  // as that token's owner, and carries none of our own credentials.
  Task<ApiResult<std::string>> review(std::string path, std::string question,
                                      std::optional<Secret> bearer);

  // Every kind that is followed through this client. Each adds itself, so none can be left out.
  std::vector<const Reflector*> watches() const { return {watches_.begin(), watches_.end()}; }

  // Moves every watch to a new connection, since one connection has stalled.
  void reconnect();

  // Has every kind listed again, since the server has gone back to older data.
  void list_again();

 private:
  friend class Reflector;

  struct Page {
    std::shared_ptr<const json::Document> document;
    int size;  // That was asked for.
  };

  Task<ApiResult<Page>> get_page(std::string path, ListOptions options, std::string token);
  Task<ApiResult<std::string>> write(std::string method, std::string path, std::string body,
                                     MonoTime deadline);
  Task<ApiResult<std::string>> send(http::Request request, http::CallOptions options,
                                    MonoTime deadline = MonoTime::max());

  Loop& loop_;

  http::Transport& transport_;
  std::string server_;
  http::Headers impersonation_;
  Authenticator authenticator_;
  bool read_only_ = false;
  std::vector<Reflector*> watches_;
  MonoTime next_reconnect_ = MonoTime::min();
};

}  // namespace autoscaler::k8s

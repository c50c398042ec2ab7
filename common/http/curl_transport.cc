#include "common/http/curl_transport.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <curl/curl.h>

#include "common/async/alarm.h"
#include "common/http/curl_transfer.h"

namespace autoscaler::http {
namespace {

using Descriptor = boost::asio::posix::stream_descriptor;

// One of curl's sockets. curl opens and closes it; we only wait on it.
struct Socket {
  Socket(boost::asio::io_context& context, curl_socket_t fd) : descriptor(context, fd) {}
  ~Socket() { descriptor.release(); }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  Descriptor descriptor;
  // Both are sets of CURL_POLL_IN and CURL_POLL_OUT.
  int wanted = 0;
  int awaited = 0;
};

CurlContext context_for(const Environment& environment) {
  const std::string_view no_proxy = value_of(environment, "NO_PROXY");
  const char* bundle = curl_version_info(CURLVERSION_NOW)->cainfo;
  return {NoProxy(no_proxy.empty() ? value_of(environment, "no_proxy") : no_proxy),
          TrustStores(environment, bundle != nullptr ? bundle : "")};
}

class CurlTransport final : public Transport {
 public:
  CurlTransport(Loop& loop, const Environment& environment)
      : loop_(loop),
        context_(std::make_shared<CurlContext>(context_for(environment))),
        multi_(curl_multi_init()) {
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &CurlTransport::on_socket_change);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &CurlTransport::on_timeout_change);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }

  ~CurlTransport() override {
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, nullptr);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, nullptr);
    sockets_.clear();
    for (const auto& [handle, call] : calls_) {
      curl_multi_remove_handle(multi_, handle);
    }
    curl_multi_cleanup(multi_);
  }

  CurlTransport(const CurlTransport&) = delete;
  CurlTransport& operator=(const CurlTransport&) = delete;

  Task<Result<Response>> send(Request request, CallOptions options) override {
    const Duration timeout = options.timeout;
    const auto call =
        std::make_shared<Call>(loop_, context_, std::move(request), std::move(options));
    CURL* const handle = call->transfer.handle();
    if (dropped_) {
      // curl has no call to empty its pool, but closes the connections that are older than this.
      const auto age = (std::chrono::steady_clock::now() - *dropped_) / 1s;
      curl_easy_setopt(handle, CURLOPT_MAXLIFETIME_CONN, std::max(static_cast<long>(age), 1L));
    }
    // curl counts those in use too, and long polls would leave room for none to stay open.
    constexpr std::size_t idle_connections = 64;
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS,
                      static_cast<long>(calls_.size() + idle_connections));
    if (const CURLMcode code = curl_multi_add_handle(multi_, handle); code != CURLM_OK) {
      co_return Error{curl_multi_strerror(code)};
    }
    calls_.emplace(handle, call);
    drive(CURL_SOCKET_TIMEOUT, 0);  // Sends now, rather than after a turn of the loop.
    const OnCancel drop([this, handle] {
      if (calls_.erase(handle) > 0) {
        curl_multi_remove_handle(multi_, handle);
        alarm_.set(deadline_);
      }
    });
    co_await call->done.wait();
    // A proxy or NAT that has lost one connection has most likely lost the idle ones too.
    if (call->code == CURLE_OPERATION_TIMEDOUT && timeout >= least_stall) {
      drop_idle_connections();
    }
    co_return call->transfer.finish(call->code);
  }

  void drop_idle_connections() override { dropped_ = std::chrono::steady_clock::now(); }

 private:
  struct Call {
    Call(Loop& loop, std::shared_ptr<CurlContext> context, Request request, CallOptions options)
        : transfer(std::move(context), std::move(request), std::move(options)), done(loop) {}

    CurlTransfer transfer;
    Latch done;
    CURLcode code = CURLE_OK;
  };

  static int on_socket_change(CURL* /*handle*/, curl_socket_t fd, int wanted, void* transport,
                              void* /*socket*/) {
    auto& self = *static_cast<CurlTransport*>(transport);
    if (wanted == CURL_POLL_REMOVE) {
      self.sockets_.erase(fd);
      return 0;
    }
    auto& socket = self.sockets_[fd];
    if (!socket) {
      socket = std::make_shared<Socket>(self.loop_.context(), fd);
    }
    socket->wanted = wanted;
    self.await_wanted(socket);
    return 0;
  }

  static int on_timeout_change(CURLM* /*multi*/, long milliseconds, void* transport) {
    auto& self = *static_cast<CurlTransport*>(transport);
    self.deadline_ = milliseconds < 0 ? MonoTime::max() : self.loop_.now() + Duration(milliseconds);
    return 0;
  }

  void await_wanted(const std::shared_ptr<Socket>& socket) {
    for (const int event : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket->wanted & ~socket->awaited & event) == 0) {
        continue;
      }
      socket->awaited |= event;
      socket->descriptor.async_wait(
          event == CURL_POLL_IN ? Descriptor::wait_read : Descriptor::wait_write,
          [this, event, weak = std::weak_ptr(socket)](boost::system::error_code /*error*/) {
            on_ready(weak, event);
          });
    }
  }

  void on_ready(const std::weak_ptr<Socket>& weak, int event) {
    curl_socket_t fd = CURL_SOCKET_BAD;
    if (const auto socket = weak.lock()) {
      socket->awaited &= ~event;
      fd = socket->descriptor.native_handle();
    } else {
      return;
    }
    // No reference is held here: curl may close the socket and open another with the same number.
    drive(fd, event == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
    if (const auto socket = weak.lock()) {
      await_wanted(socket);
    }
  }

  // Lets curl work, and wakes the calls that it finished.
  void drive(curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, fd, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      const auto call = calls_.extract(message->easy_handle);
      call.mapped()->code = message->data.result;
      call.mapped()->done.set();
      curl_multi_remove_handle(multi_, call.key());
    }
    alarm_.set(deadline_);
  }

  Loop& loop_;
  std::shared_ptr<CurlContext> context_;
  CURLM* multi_;
  std::optional<MonoTime> dropped_;  // By the real clock, as curl's ages are.
  std::unordered_map<CURL*, std::shared_ptr<Call>> calls_;
  std::unordered_map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
  // When curl next wants to be driven. The alarm hears of it only once curl returns, since each
  // call first asks for no wait at all.
  MonoTime deadline_ = MonoTime::max();
  Alarm alarm_{loop_.clock(), [this] {
                 deadline_ = MonoTime::max();
                 drive(CURL_SOCKET_TIMEOUT, 0);
               }};
};

}  // namespace

std::unique_ptr<Transport> make_curl_transport(Loop& loop, const Environment& environment) {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  return std::make_unique<CurlTransport>(loop, environment);
}

}  // namespace autoscaler::http

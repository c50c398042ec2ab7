#pragma once

#include <map>
#include <optional>

#include "common/http/transport.h"

namespace autoscaler::github {

// Counts the calls to GitHub that pass through it. `inner` must outlive it.
class CallMeter final : public http::Transport {
 public:
  struct Quota {
    std::int64_t limit = 0;
    std::int64_t remaining = 0;
  };

  explicit CallMeter(http::Transport& inner) : inner_(inner) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override;

  // By how they ended: ok, not_modified, refused or failed.
  const std::map<std::string_view, std::uint64_t>& calls() const { return calls_; }

  // From the latest reply that named one, whichever credentials it was for.
  const std::optional<Quota>& quota() const { return quota_; }

 private:
  http::Transport& inner_;
  std::map<std::string_view, std::uint64_t> calls_{
      {"ok", 0}, {"not_modified", 0}, {"refused", 0}, {"failed", 0}};
  std::optional<Quota> quota_;
};

}  // namespace autoscaler::github

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/http/url.h"

namespace autoscaler::http {

// The hosts that NO_PROXY exempts, read as Go programs such as ARC and kubectl read it. curl knows
// neither wildcards nor ports.
class NoProxy {
 public:
  explicit NoProxy(std::string_view list);

  bool empty() const { return entries_.empty(); }
  bool covers(const Url& url) const;

 private:
  struct Entry {
    std::string host;  // A name, an address, a range of addresses, or "*".
    std::string port;  // Empty for any.
  };

  std::vector<Entry> entries_;
};

}  // namespace autoscaler::http

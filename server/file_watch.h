#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/async/loop.h"
#include "common/result.h"

namespace autoscaler::server {

// Applies a set of files that belong together, now and whenever they change. It polls, because
// Kubernetes renews a mounted Secret by swapping links, which inotify on the file does not see.
class FileWatch {
 public:
  // Gets each file's content. If it fails, it must leave what it applied before in place.
  using Apply = std::function<Result<>(const std::vector<std::string>&)>;

  enum class Missing : std::uint8_t { is_a_fault, is_empty };

  // `what` names the files in the log.
  FileWatch(Loop& loop, std::string what, std::vector<std::string> paths, Apply apply,
            Missing missing = Missing::is_a_fault);

  // Blocks to apply the files for the first time, and then watches them.
  Result<> start();

  // Why the files as they are now do not apply, or "".
  std::string problem() const;

 private:
  using Contents = std::vector<std::string>;

  Result<Contents> read_all() const;
  Task<> watch();
  void consider(const Result<Contents>& contents);

  Loop& loop_;
  std::string what_;
  const std::vector<std::string> paths_;  // Read from the blocking thread.
  Apply apply_;
  const Missing missing_;
  Contents applied_;
  Contents last_seen_;
  std::string problem_;
};

}  // namespace autoscaler::server

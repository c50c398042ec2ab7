#pragma once

#include <optional>

#include <fcntl.h>
#include <unistd.h>

#include "common/log.h"
#include "common/text.h"
#include "tests/support/system.h"

namespace autoscaler::test {

// What this process logs while this lasts.
class CapturedLog {
 public:
  explicit CapturedLog(log::Level threshold)
      : output_(std::in_place, threshold, log::Format::text) {
    const int file = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    ::dup2(file, STDERR_FILENO);
    ::close(file);
  }
  ~CapturedLog() {
    output_.reset();
    ::dup2(standard_error_, STDERR_FILENO);
    ::close(standard_error_);
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;

  std::string so_far() const { return file_content(path_); }

  std::vector<std::string> finish() {
    output_.reset();
    return split(trim(so_far()), '\n');
  }

 private:
  TempDir folder_;
  std::string path_ = folder_.write("log", "");
  int standard_error_ = ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  std::optional<log::Output> output_;
};

}  // namespace autoscaler::test

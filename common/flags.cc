#include "common/flags.h"

#include "common/files.h"
#include "common/text.h"

namespace autoscaler {

Result<std::string> Setting::value_or_file() const {
  const std::string path(trim(value));
  if (!path.starts_with('/')) {
    return value;
  }
  // A path is easy to guess, so it must never stand in for the file that is missing.
  auto text = read_file(path);
  return text ? text
              : blame(failure("{}; a value that begins with / is a path, so if the secret itself "
                              "begins with /, put it in a file and give that file's path",
                              text.error().message));
}

Result<bool> Setting::as_switch() const {
  const std::string word = to_lower(trim(value));
  if (word == "true" || word == "t" || word == "1") {
    return true;
  }
  if (word == "false" || word == "f" || word == "0") {
    return false;
  }
  return blame({"it must be true or false"});
}

Result<Duration> Setting::as_duration() const {
  const auto duration = parse_duration(trim(value));
  if (!duration) {
    return blame(duration.error());
  }
  if (*duration < Duration::zero()) {
    return blame({"it must not be negative; use 0 for none"});
  }
  return *duration;
}

}  // namespace autoscaler

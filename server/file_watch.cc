#include "server/file_watch.h"

#include "common/files.h"
#include "common/log.h"

namespace autoscaler::server {
namespace {

constexpr Duration poll_interval = 1s;

}  // namespace

FileWatch::FileWatch(Loop& loop, std::string what, std::vector<std::string> paths, Apply apply,
                     Missing missing)
    : loop_(loop),
      what_(std::move(what)),
      paths_(std::move(paths)),
      apply_(std::move(apply)),
      missing_(missing) {}

std::string FileWatch::problem() const {
  return problem_.empty() ? "" : fmt::format("{} cannot be reloaded: {}", what_, problem_);
}

Result<> FileWatch::start() {
  const auto contents = read_all();
  auto applied = contents ? apply_(*contents) : contents.error();
  if (applied) {
    applied_ = last_seen_ = *contents;
    loop_.spawn(watch());
  }
  return applied;
}

Result<FileWatch::Contents> FileWatch::read_all() const {
  Contents contents;
  for (const std::string& path : paths_) {
    auto content =
        missing_ == Missing::is_empty && !file_exists(path) ? std::string() : read_file(path);
    if (!content) {
      return content.error();
    }
    contents.push_back(std::move(*content));
  }
  return contents;
}

Task<> FileWatch::watch() {
  Result<Contents> contents = Contents();
  while (true) {
    co_await loop_.sleep(poll_interval);
    co_await loop_.run_blocking([&] { contents = read_all(); });
    consider(contents);
  }
}

void FileWatch::consider(const Result<Contents>& contents) {
  if (contents) {
    // A file that is half written can look valid, so a change must hold for two polls.
    if (std::exchange(last_seen_, *contents) != *contents) {
      return;
    }
    if (*contents == applied_) {
      problem_.clear();
      return;
    }
  }
  if (const auto applied = contents ? apply_(*contents) : contents.error()) {
    applied_ = *contents;
    problem_.clear();
    log::info("reloaded", {{"files", what_}});
  } else if (std::exchange(problem_, applied.error().message) != applied.error().message) {
    log::warn("cannot reload; keeping what was loaded", {{"files", what_}, {"cause", problem_}});
  }
}

}  // namespace autoscaler::server

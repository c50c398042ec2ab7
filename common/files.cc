#include "common/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include <unistd.h>

#include "common/text.h"

namespace autoscaler {
namespace {

Result<std::string> read_bytes(const std::string& path) {
  constexpr std::size_t max_bytes = 16U << 20U;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) {
    return Error{std::generic_category().message(errno)};
  }
  std::string content;
  std::array<char, 4096> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t length = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) {
      return Error{std::generic_category().message(errno)};
    }
    content.append(block.data(), length);
    if (content.size() > max_bytes) {
      return Error{"it is larger than 16 MiB"};
    }
  }
  return content;
}

Error unreadable(const std::string& path, std::string_view cause) {
  return failure("cannot read {}: {}", describe_path(path), cause);
}

}  // namespace

Result<std::string> read_any_text(const std::string& path) {
  auto content = read_bytes(path);
  return content ? content : unreadable(path, content.error().message);
}

Result<std::string> read_file(const std::string& path) {
  auto content = read_any_text(path);
  // Windows PowerShell's ">" writes UTF-16, which would otherwise pass for a different secret.
  if (content && (content->starts_with("\xFF\xFE") || content->starts_with("\xFE\xFF"))) {
    return unreadable(path, "it is UTF-16 text; save it as UTF-8");
  }
  return content;
}

std::string describe_path(const std::string& path) {
  constexpr std::size_t longest_path = 200;
  constexpr std::size_t longest_extension = 4;
  const auto dot = path.rfind('.');
  const bool has_extension = dot != std::string::npos && path.size() - dot - 1 <= longest_extension;
  const bool shaped = path.find_first_of("/.~") == 0 || has_extension;
  const std::string folder = path.substr(0, path.rfind('/'));
  if (file_exists(path) || file_exists(folder) ||
      (shaped && path.size() <= longest_path && path.find_first_of("\n=+{") == std::string::npos)) {
    return printable(path);
  }
  return "the file (its name is not shown, as it looks like content; give a path)";
}

Result<> write_private_file(const std::string& path, std::string_view content) {
  std::string draft = path + ".XXXXXX";
  const int file = mkstemp(draft.data());
  const bool is_written = file >= 0 &&
                          write(file, content.data(), content.size()) == std::ssize(content) &&
                          fsync(file) == 0 && rename(draft.c_str(), path.c_str()) == 0;
  const std::error_code cause(errno, std::generic_category());
  if (file >= 0) {
    close(file);
    unlink(draft.c_str());
  }
  return is_written ? Result<>(Ok{}) : failure("cannot write {}: {}", path, cause.message());
}

bool file_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

}  // namespace autoscaler

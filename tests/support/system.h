#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sys/types.h>

#include "common/environment.h"
#include "common/time.h"

// Files and processes for tests. Failures throw.
namespace autoscaler::test {

// Ignores SIGPIPE, allows many descriptors, and unsets proxies so that loopback stays loopback.
void prepare_process();

// A path in the repository.
std::string source_path(const std::string& relative);

// A path in the optional folder of public test data; nothing if it is not there.
std::optional<std::string> external_data(const std::string& relative);

std::string file_content(const std::string& path);

class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

  // These replace the file in one step, and return its path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string write_script(const std::string& name, const std::string& body) const;

 private:
  std::string path_;
};

// A process in a group of its own, with its output in a file. It ends with this object, or with us.
class Child {
 public:
  // It gets our PATH, a HOME of its own, and no other variable of ours.
  explicit Child(std::vector<std::string> command, Environment environment = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // Signals its whole group, as a terminal does.
  void signal_group(int number) const;

  // Standard output and standard error so far.
  std::string output() const { return file_content(folder_ / "output"); }

  // The exit code, or 128 plus the signal; nothing while it runs.
  std::optional<int> exit_code();
  int wait(Duration limit = 60s);

 private:
  TempDir folder_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

// Runs a command that must succeed, and returns its output.
std::string run_command(std::vector<std::string> command);

// The path of helm, prometheus or promtool, which are installed on first use.
std::string deploy_tool(const std::string& name);

// Headless Chromium, which reaches only loopback, and prints the page at which it ends.
std::vector<std::string> browser_command(const TempDir& profile, const std::string& url);

// The blocks of shell commands in a page of docs/, with their placeholders filled in.
std::vector<std::string> commands_in(const std::string& page,
                                     const std::map<std::string, std::string>& placeholders);

std::size_t count_of(const std::string& part, const std::string& text);
// What the pattern's first group matches, anywhere in the text.
std::set<std::string> matches_of(const std::string& pattern, const std::string& text);

struct KeyPair {
  std::string private_key;
  std::string public_key;
};
// An RSA key in PKCS#1, as GitHub issues them. It is the same for the whole run.
const KeyPair& app_key();

struct Certificate {
  std::string certificate;
  std::string key;
};
// Self-signed, for 127.0.0.1 and github.test.
Certificate make_certificate();

}  // namespace autoscaler::test

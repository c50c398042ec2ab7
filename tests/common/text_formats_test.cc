#include <filesystem>

#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/formats/base64.h"
#include "common/formats/json.h"
#include "common/formats/pem.h"
#include "common/http/url.h"
#include "common/log.h"
#include "common/process.h"
#include "k8s/leadership/lease.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/system.h"

namespace autoscaler::test {
namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST_CASE("durations follow Go's syntax") {
  CHECK(must(parse_duration("10m")) == 10min);
  CHECK(must(parse_duration("1h30m15s")) == 90min + 15s);
  CHECK(must(parse_duration("1.5h")) == 90min);
  CHECK(must(parse_duration(".3s")) == 300ms);
  CHECK(must(parse_duration("2500\u00b5s")) == 2ms);
  CHECK(must(parse_duration("-1m")) == -1min);
  CHECK(must(parse_duration("0")) == 0s);
  for (const char* bad : {"", "10", "1d", "m", "1 m", "1e3s", "1..5s", "--1s", "1M", "infs", "."}) {
    CAPTURE(bad);
    CHECK_THAT(error_of(parse_duration(bad)), has("is not a duration"));
  }
  CHECK_THAT(error_of(parse_duration("2562048h")), has("too long"));
}

TEST_CASE("timestamps follow RFC 3339") {
  CHECK(parse_timestamp("2030-01-01T00:00:00Z") == t0);
  CHECK(parse_timestamp("2030-01-01T09:00:00.999+09:00") == t0);
  CHECK(parse_timestamp("2029-12-31t18:30:00-05:30") == t0);
  CHECK(format_timestamp(t0 + 61s) == "2030-01-01T00:01:01Z");
  CHECK(format_timestamp(*parse_timestamp("9999-12-31T23:59:59-01:00")) == "9999-12-31T23:59:59Z");
  CHECK(parse_timestamp("2030-01-01T00:00:00.999999999999999999999z") == t0);
  CHECK(parse_timestamp("2029-12-31T23:59:60Z") == t0);
  for (const char* text : {"0000-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "1969-12-31T23:59:59Z",
                           "2028-02-29T12:34:56Z", "9999-12-31T23:59:59Z"}) {
    CHECK(format_timestamp(parse_timestamp(text).value()) == text);
  }
  CHECK(parse_timestamp("1969-12-31T23:59:59.5Z") == Timestamp(-1s));
  CHECK(k8s::format_micro_time(t0 + 61s + 7ms) == "2030-01-01T00:01:01.007000Z");
  for (const char* bad : {"", "30-01-01T00:00:00Z", "12030-01-01T00:00:00Z", "2030-01-01 00:00:00Z",
                          "2030-01-01T00:00Z", "2030-01-01", "2030-02-30T00:00:00Z",
                          "2030-01-01T24:00:00Z", "2030-01-01T00:00:00", "2030-01-01T00:00:00Zx"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_timestamp(bad));
  }
}

TEST_CASE("text from outside stays on one line of valid UTF-8") {
  CHECK(printable("a\nb\x1b[31m \xff \u009b caf\u00e9") ==
        "a\\x0ab\\x1b[31m \\xff \\xc2\\x9b caf\u00e9");
  CHECK(printable("\xf0") == "\\xf0");
  CHECK(printable("abcdef", 3) == "abc...");

  const auto line = [](log::Format format) {
    return log::render(format, log::Level::warn, "no pool",
                       {{"job", "a/b#1"}, {"why", "x=\"1\"\n"}});
  };
  CHECK(line(log::Format::text) == R"(level=warn msg="no pool" job=a/b#1 why="x=\"1\"\\x0a")");
  const auto record = must(json::Document::parse('{' + line(log::Format::json) + '}'));
  CHECK(record.root()["why"].text() == R"(x="1"\x0a)");
}

TEST_CASE("URLs are normalised, resolved and escaped") {
  const Url url = must(Url::parse("HTTPS://GHE.example:443/api/v3/?a=1"));
  CHECK(url.str() == "https://ghe.example/api/v3/?a=1");
  CHECK(must(Url::parse("http://[::1]:8080")).origin() == "http://[::1]:8080");
  CHECK(must(resolve_url(url, "/x?page=2")).str() == "https://ghe.example/x?page=2");
  CHECK_THAT(error_of(Url::parse("https://me:hunter2@host")), !has("hunter2"));
  CHECK_FALSE(Url::parse("ghe.example"));
  CHECK_FALSE(Url::parse("file:///etc/passwd"));
  CHECK(percent_encode("a/b c+") == "a%2Fb%20c%2B");
  CHECK(form_field("x=1&payload=%7B+a%2B%7D", "payload") == "{ a+}");
  CHECK_FALSE(form_field("payload=%7", "payload"));
  CHECK_FALSE(form_field({}, "payload"));
  CHECK(form_field(std::string_view("ab=1&a=2beyond").substr(0, 8), "a") == "2");
}

TEST_CASE("base64 round-trips with any padding") {
  for (const std::string text : {"", "a", "ab", "abc"}) {
    CHECK(decode_base64(encode_base64(text) + "\r\n") == text);
  }
  CHECK_FALSE(decode_base64("not base64!"));
}

std::vector<std::string> as_people_store(const std::string& pem) {
  std::vector<std::string> forms{"\xEF\xBB\xBF" + pem,
                                 "Bag Attributes\n  name: x\n" + pem + "# end",
                                 '"' + pem.substr(0, pem.size() - 1) + '"'};
  for (const char* line_break : {"\r\n", "\r", "\\n", "\\r\\n", " ", "", "\n\n", " \n", "\n\t"}) {
    forms.push_back(replaced(pem, "\n", line_break));
  }
  forms.push_back(replaced(pem, "\n", '\n' + std::string(300, ' ')));
  return forms;
}

TEST_CASE("certificates are read as people store them") {
  const Certificate first = make_certificate();
  const std::string second = make_certificate().certificate;
  for (const std::string& form : as_people_store(first.certificate + first.key + second)) {
    CAPTURE(form);
    CHECK(must(pem::certificates(form)) == first.certificate + second);
  }
  // OpenSSL reads a long line in pieces, which may end anywhere. Bytes after the DER are ignored.
  const auto lines = split(second, '\n');
  std::string der = decode_base64(join({lines.begin() + 1, lines.end() - 1}, "")).value();
  for (int extra = 0; extra < 800; ++extra, der += '\0') {
    CHECK(must(pem::certificates(lines.front() + encode_base64(der) + lines.back())) == second);
  }
  CHECK(must(pem::certificates(replaced(second, " CERT", " TRUSTED CERT"))) == second);
  CHECK_THAT(error_of(pem::certificates(first.certificate + second.substr(0, 200))),
             has("cut short"));
  CHECK_THAT(error_of(pem::certificates(first.certificate.substr(0, 200) + second)),
             has("damaged"));
  CHECK_THAT(error_of(pem::certificates(second.substr(0, 99) + "!?" + second.substr(99))),
             has("damaged"));
  CHECK_THAT(error_of(pem::certificates(first.key)), has("no PEM block of type CERTIFICATE"));
}

TEST_CASE("private keys are read as people store them") {
  const std::string& pkcs1 = app_key().private_key;
  const std::string pkcs8 = must(pem::private_key(pkcs1, pem::KeyType::rsa)).reveal();
  CHECK_THAT(pkcs8, has("BEGIN PRIVATE KEY"));
  CHECK(must(pem::private_key(pkcs8)).reveal() == pkcs8);
  CHECK(must(pem::private_key(make_certificate().certificate + pkcs1)).reveal() == pkcs8);
  CHECK(pem::private_key(run_command({"openssl", "ecparam", "-genkey", "-name", "prime256v1"})));
  for (const std::string& form : as_people_store(pkcs1)) {
    CAPTURE(form);
    CHECK(must(pem::private_key(form)).reveal() == pkcs8);
  }
}

TEST_CASE("a bad private key is refused with its cause") {
  const TempDir dir;
  const std::string& key = app_key().private_key;
  const std::string encrypted = run_command(
      {"openssl", "pkey", "-aes128", "-passout", "pass:word", "-in", dir.write("key", key)});
  CHECK_THAT(error_of(pem::private_key(encrypted)), has("passphrase"));
  CHECK_THAT(error_of(pem::private_key(key.substr(0, 500))), has("cut short"));
  CHECK_THAT(error_of(pem::private_key(key.substr(0, 97) + key.substr(162))), has("damaged"));
  CHECK_THAT(error_of(pem::private_key(app_key().public_key)), has("no PEM block"));
  CHECK_THAT(error_of(pem::private_key(make_certificate().key, pem::KeyType::rsa)),
             has("not an RSA"));
}

TEST_CASE("an unreadable file is refused with its cause") {
  const TempDir dir;
  CHECK_THAT(error_of(read_file(dir / "absent")), has("absent: No such file"));
  CHECK_THAT(error_of(read_file(dir.path())), has("Is a directory"));
  CHECK_THAT(error_of(read_file(dir.write("wide", "\xFF\xFEs"))), has("UTF-16"));
  for (const std::string& content :
       {app_key().private_key, encode_base64(make_certificate().key), std::string("hunter2")}) {
    CHECK_THAT(error_of(read_file(content)), has("give a path") && !has(content.substr(0, 7)));
  }
}

TEST_CASE("a program's output is captured, and its failure named") {
  CHECK(must(capture_output({"sh", "-c", "echo $A"}, {{"A", "b"}}, 10s)) == "b\n");
  CHECK(error_of(capture_output({"sh", "-c", "exit 3"}, {}, 10s)) == "exited with status 3");
  CHECK(error_of(capture_output({"sleep", "60"}, {}, 50ms)) == "did not finish in time");
  CHECK_THAT(error_of(capture_output({"no-such-program"}, {}, 10s)), has("No such file"));
  CHECK_THAT(error_of(capture_output({"/no/such/program"}, {}, 10s)), has("No such file"));
  CHECK(error_of(capture_output({"sh", "-c", "kill -9 $$"}, {}, 10s)) == "was killed by signal 9");
  CHECK(error_of(capture_output({"sh", "-c", "exec sleep 60 >&-"}, {}, 50ms)) ==
        "did not finish in time");
  const TempDir dir;
  CHECK_THAT(error_of(capture_output({dir.write("plain", "")}, {}, 10s)), has("Permission denied"));
  CHECK(::waitpid(-1, nullptr, WNOHANG) <= 0);  // No zombie is left.
}

TEST_CASE("a program gets its arguments and variables as they are, and nothing else of ours") {
  CHECK(must(capture_output({"printf", "[%s]", "a b", "", "$A\"'"}, {}, 10s)) == "[a b][][$A\"']");
  CHECK(must(capture_output({"env"}, {{"A", "b=c d"}, {"E", ""}}, 10s)) == "A=b=c d\nE=\n");
  CHECK(must(capture_output({"env"}, {}, 10s)).empty());
  CHECK(must(capture_output({"cat"}, {}, 10s)).empty());
  CHECK(must(capture_output({"head", "-c", "300000", "/dev/zero"}, {}, 10s)).size() == 300'000);
  const TempDir dir;
  const std::string script = dir.write_script("plugin", "echo ran");
  CHECK(must(capture_output({std::filesystem::relative(script)}, {}, 10s)) == "ran\n");

  // Like Asio's sockets, this is not close-on-exec.
  const int listener = ::dup(STDERR_FILENO);
  CHECK(capture_output({"test", "!", "-e", fmt::format("/proc/self/fd/{}", listener)}, {}, 10s));
  ::close(listener);
}

}  // namespace
}  // namespace autoscaler::test

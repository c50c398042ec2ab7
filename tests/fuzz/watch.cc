#include "k8s/cache/watch_framer.h"
#include "k8s/codec.h"
#include "runners/summerwind/codec.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/kinds.h"

namespace autoscaler::fuzz {
namespace {

std::vector<std::string> events_of(std::string_view input, std::size_t piece) {
  k8s::WatchFramer framer(1000);
  std::vector<std::string> events;
  const auto keep = [&](std::string_view event) {
    events.emplace_back(event);
    return true;
  };
  for (std::size_t at = 0; at < input.size() && framer.feed(input.substr(at, piece), keep);) {
    at += piece;
  }
  return events;
}

}  // namespace

// How the network divides the bytes makes no difference, and any object can be decoded.
void try_input(std::string_view input) {
  const auto events = events_of(input, input.size());
  require(events == events_of(input, 1 + (input.size() % 17)));
  for (const std::string& text : events) {
    if (const auto event = json::Document::parse(text)) {
      const json::Value object = event->root()["object"];
      const hra::Hra hra = test::read_hra(object);
      require(summerwind::runner_set_target.decode(object).key == hra.key &&
              summerwind::decode_runner_state(object).name == hra.key.name);
    }
  }
}

}  // namespace autoscaler::fuzz

#include "common/formats/toml.h"
#include "runners/evryfs/codec.h"
#include "runners/gitlab_runner/codec.h"
#include "runners/gitlab_runner/render/config.h"
#include "runners/gitlab_runner/render/secret.h"
#include "runners/gitlab_runner/rules/registrations.h"
#include "tests/fuzz/fuzz.h"

namespace autoscaler::fuzz {

// The input is in turn a user's TOML, a pool of either operator's, and a pool's records.
void try_input(std::string_view input) {
  using namespace runners::gitlab_runner;
  const Secret text{std::string(input)};
  if (const auto extra = parse_extra(text)) {
    const std::string toml = write_toml(json::Document::parse(extra->reveal())->root());
    require(toml.size() > max_toml_bytes || static_cast<bool>(parse_toml(toml)));
  }
  const auto document = json::Document::parse(input, 100);
  if (!document) {
    return;
  }
  runners::evryfs::decode_pool(document->root());
  runners::evryfs::decode_pod(document->root());
  const Pool pool = decode_pool(
      document->root()["spec"]["entries"].present() ? &multi_kind : &single_kind, document->root());
  Inputs inputs;
  for (const Entry& entry : pool.entries) {
    inputs.entries[entry.name] = {.token = Secret("t"), .extra = Secret()};
  }
  const auto stored = decode_records(pool, {{data_key::records, text}}, {});
  if (const Records records = settle(stored ? *stored : Records(), pool, inputs, {});
      pool.fault.empty()) {
    const auto config = render_config(pool, inputs, records);
    require(config && decode_records(pool, encode_records(records, *config), {}));
  }
}

}  // namespace autoscaler::fuzz

#include "sim/cli/cluster_options.hpp"

#include "sim/cli/scenario_options.hpp"
#include "sim/import/nccl_tests/nccl_log.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

/// So that a message about the text names the option.
Node option_value(const std::string& option, const std::string& text) {
  Node value = parse_document("0", option);
  value.text = text;
  return value;
}

}  // namespace

Cluster cluster_of(const Arguments& arguments) {
  Node scenario = Node::mapping();
  apply_setting(scenario, {"cluster", "dgx-h100", "the default cluster"});
  for (const Setting& setting : settings_of(arguments, false)) {
    if (!setting.key.starts_with("cluster")) {
      throw InputError(setting.origin + ": this command reads only a cluster; use a key such as cluster.nic_bandwidth");
    }
    apply_setting(scenario, setting);
  }
  check_keys(scenario, {"cluster"});
  return read_cluster(scenario.at("cluster"));
}

Collective parse_collective_option(const std::string& text) {
  if (const auto collective = collective_named(text)) return *collective;
  return as::choice<Collective>().read(option_value("--op", text));
}

int parse_gpus_option(const std::string& option, const std::string& text, int least) {
  return as::integer(least, 1 << 20).read(option_value(option, text));
}

}  // namespace ringsim

#include "ringsim/ringsim.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/sweep_outputs.hpp"

namespace ringsim {
namespace {

ExitStatus merge_sweep(const Arguments& arguments) {
  const std::vector<std::string> shards = arguments.all("SHARD");
  checked_outputs(arguments);
  return deliver_sweep(merge_sweeps({shards.begin(), shards.end()}), arguments);
}

}  // namespace

Command merge_command() {
  std::vector<Option> options = sweep_output_options();
  options.insert(options.begin(), {"SHARD", "the JSON of each shard", Arity::many, true});
  return {{"merge"},
          "join the shards of a sweep into one result",
          "ringsim merge shards/*.json --csv sweep.csv",
          options,
          merge_sweep};
}

}  // namespace ringsim

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/sweep_outputs.hpp"

namespace ringsim {
namespace {

Answer merge_sweep(const Arguments& arguments, const Caller& caller) {
  const std::vector<std::string> shards = arguments.all("SHARD");
  checked_outputs(arguments);
  return deliver_sweep(merge_sweeps({shards.begin(), shards.end()}), arguments, caller);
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

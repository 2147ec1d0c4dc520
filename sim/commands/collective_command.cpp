#include <fmt/core.h>

#include "sim/commands/options/number_options.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/core/units.hpp"
#include "sim/import/nccl_tests/nccl_runs.hpp"
#include "sim/report/collective_report.hpp"

namespace ringsim {
namespace {

/// With a unit, or as nccl-tests takes it: 64M is 64 MiB.
double parse_message_size(const std::string& text) {
  double bytes = 0;
  try {
    const std::size_t last_digit = text.find_last_of("0123456789");
    const std::string unit = lower_case(text.substr(last_digit + 1));
    const bool is_prefix = unit == "k" || unit == "m" || unit == "g";
    bytes = unit.empty() ? static_cast<double>(parse_count(text)) : parse_bytes(is_prefix ? text + "iB" : text);
  } catch (const InputError&) {
    bytes = 0;
  }
  if (bytes >= 1 && bytes <= 1e15) return bytes;
  throw InputError(fmt::format("--bytes: '{:.60}' is not a size from 1 B to 1,000 TB, such as 64MiB or 4096", text));
}

Answer run_collective(const Arguments& arguments, const Caller& caller) {
  const auto presets = presets_of(caller);
  const Cluster cluster = cluster_of(*presets, arguments);
  const Collective collective = parse_collective(*arguments.one("--op"));
  const int gpus = parse_gpus_option("--gpus", *arguments.one("--gpus"), 2);
  int gpus_per_node = cluster.fabric.gpus_per_node;
  if (const auto text = arguments.one("--gpus-per-node"))
    gpus_per_node = parse_gpus_option("--gpus-per-node", *text, 1);
  const CollectiveResult result =
      predict_collective(cluster, collective, gpus, gpus_per_node, parse_message_size(*arguments.one("--bytes")));
  return caller.answer([&] { return collective_text(result); }, [&] { return collective_json(*presets, result); });
}

}  // namespace

Command collective_command() {
  return {{"collective"},
          "predict the time of one NCCL operation, as nccl-tests would measure it",
          "ringsim collective --cluster dgx-h100 --op sendrecv --gpus 16 --bytes 64MiB",
          {{"--cluster", "a preset or a file (default dgx-h100)"},
           {"--set", "cluster.KEY=VALUE, such as cluster.oversubscription=4; repeatable", Arity::many},
           {"--op", "sendrecv, all_reduce, all_gather, reduce_scatter or all_to_all", Arity::one, true},
           {"--gpus", "ranks", Arity::one, true},
           {"--gpus-per-node", "ranks in each node (default: all its GPUs)"},
           {"--bytes", "the larger of one rank's send and receive buffers, such as 64MiB", Arity::one, true}},
          run_collective};
}

}  // namespace ringsim

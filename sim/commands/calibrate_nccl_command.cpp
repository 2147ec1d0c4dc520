#include <fmt/core.h>

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/number_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

/// An option is given once for all the files, or once for each.
std::optional<std::string> option_for_file(const Arguments& arguments, const std::string& option, std::size_t file) {
  const std::vector<std::string> values = arguments.all(option);
  const std::size_t files = arguments.given.at("FILE").size();
  if (values.size() <= 1) return arguments.one(option);
  if (values.size() == files) return values[file];
  throw InputError(fmt::format("{} is given {} times for {} files; give it once for all of them, or once for each",
                               option, values.size(), files));
}

std::vector<NcclLogFile> logs_of(const Arguments& arguments) {
  std::vector<NcclLogFile> logs;
  const std::optional<std::string> output = arguments.one("--output");
  for (const std::string& file : arguments.all("FILE")) {
    if (output && is_same_file(*output, file)) {
      throw InputError(fmt::format("-o {}: that is one of the logs; name another file", *output));
    }
    const auto count = [&](const std::string& option, int least) {
      const std::optional<std::string> text = option_for_file(arguments, option, logs.size());
      return text ? parse_gpus_option(option, *text, least) : 0;
    };
    logs.push_back(
        {file, option_for_file(arguments, "--op", logs.size()), count("--gpus", 2), count("--gpus-per-node", 1)});
  }
  return logs;
}

Answer run_calibrate_nccl(const Arguments& arguments, const Caller& caller) {
  const std::optional<std::string> output = arguments.one("--output");
  if (output.has_value() == arguments.has("--no-fit")) {
    throw InputError("give either -o FILE for the fitted cluster, or --no-fit to compare the logs with the cluster");
  }
  const auto on_note = [&](const std::string& note) { caller.on_note("note: " + note); };
  const ClusterProfile profile = caller.workspace.calibrate_nccl(logs_of(arguments),
                                                                 {.cluster = settings_of(arguments, false),
                                                                  .fit = output.has_value(),
                                                                  .on_note = on_note,
                                                                  .fit_bandwidths = arguments.has("--fit-bandwidths")},
                                                                 caller.control);
  write_output(arguments, "--output", [&] { return profile.yaml(); });
  const std::string written = output ? fmt::format("\nWrote {0}. Use it with --cluster {0}\n", *output) : "";
  return caller.answer([&] { return profile.text() + written; }, [&] { return profile.json(); });
}

}  // namespace

Command calibrate_nccl_command() {
  return {{"calibrate", "nccl"},
          "fit a cluster to nccl-tests logs",
          "ringsim calibrate nccl logs/*.log --cluster dgx-h100 -o my-cluster.yaml",
          {{"FILE", "output of nccl-tests, as text or JSON, or a CSV of link timings", Arity::many, true},
           {"--cluster", "the preset or file that describes the hardware", Arity::one, true},
           {"--set", "cluster.KEY=VALUE, such as cluster.nics_per_node=4; repeatable", Arity::many},
           {"-o,--output", "the fitted cluster"},
           {"--no-fit", "only compare the logs with the cluster as it is", Arity::flag},
           {"--fit-bandwidths", "also change the links' rated bandwidths, where the logs contradict them", Arity::flag},
           {"--op", "the collective, where a log does not name it; once, or once for each file", Arity::many},
           {"--gpus", "the ranks, where a log does not list them all; likewise", Arity::many},
           {"--gpus-per-node", "the ranks in each node, with --gpus; likewise", Arity::many}},
          run_calibrate_nccl};
}

}  // namespace ringsim

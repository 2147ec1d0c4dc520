#include <fmt/core.h>

#include <algorithm>

#include "sim/cli/cluster_options.hpp"
#include "sim/core/files.hpp"
#include "sim/report/nccl_calibration_report.hpp"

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

NcclHints hints_for_file(const Arguments& arguments, std::size_t file) {
  NcclHints hints;
  if (const auto text = option_for_file(arguments, "--op", file)) hints.collective = parse_collective_option(*text);
  if (const auto text = option_for_file(arguments, "--gpus", file)) hints.gpus = parse_gpus_option("--gpus", *text, 2);
  if (const auto text = option_for_file(arguments, "--gpus-per-node", file)) {
    hints.gpus_per_node = parse_gpus_option("--gpus-per-node", *text, 1);
  }
  return hints;
}

std::vector<NcclRun> read_nccl_runs(const Arguments& arguments, std::vector<std::string>& notes) {
  std::vector<NcclRun> runs;
  const std::vector<std::string> files = arguments.all("FILE");
  const std::optional<std::string> output = arguments.one("--output");
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (std::error_code absent; output && std::filesystem::equivalent(*output, files[i], absent)) {
      throw InputError(fmt::format("-o {}: that is one of the logs; name another file", *output));
    }
    std::vector<NcclTable> tables = parse_nccl_log(read_text_file(files[i]), files[i]);
    for (NcclRun& run : nccl_runs_of(std::move(tables), files[i], hints_for_file(arguments, i), notes)) {
      runs.push_back(std::move(run));
    }
  }
  return runs;
}

ExitStatus run_calibrate_nccl(const Arguments& arguments) {
  const std::optional<std::string> output = arguments.one("--output");
  if (output.has_value() == arguments.has("--no-fit")) {
    throw InputError("give either -o FILE for the fitted cluster, or --no-fit to compare the logs with the cluster");
  }
  NcclCalibration calibration{.cluster = cluster_of(arguments), .is_fitted = output.has_value()};
  NcclModel& nccl = calibration.cluster.nccl;
  calibration.before = nccl;
  calibration.runs = place_runs(calibration.cluster, read_nccl_runs(arguments, calibration.notes), calibration.notes);
  for (const std::string& note : calibration.notes) fmt::print(stderr, "note: {}\n", note);
  if (calibration.runs.empty()) throw InputError("no table is left to use; the notes above say why");
  if (output) {
    nccl = fit_nccl(calibration.before, calibration.runs);
    nccl.fitted_gpus = 0;
    for (const PlacedRun& placed : calibration.runs) nccl.fitted_gpus = std::max(nccl.fitted_gpus, placed.run.ranks());
    nccl.source = fmt::format("fitted to {} nccl-tests run{} on up to {} GPUs", calibration.runs.size(),
                              calibration.runs.size() > 1 ? "s" : "", nccl.fitted_gpus);
    write_file(*output, fitted_cluster_yaml(calibration));
  }
  fmt::print("{}", arguments.wants_json() ? nccl_calibration_json(calibration) : nccl_calibration_text(calibration));
  if (output && !arguments.wants_json()) fmt::print("\nWrote {0}. Use it with --cluster {0}\n", *output);
  return ExitStatus::done;
}

}  // namespace

Command calibrate_nccl_command() {
  return {{"calibrate", "nccl"},
          "fit a cluster to nccl-tests logs",
          "ringsim calibrate nccl logs/*.log --cluster dgx-h100 -o my-cluster.yaml",
          {{"FILE", "output of nccl-tests, as text or JSON", Arity::many, true},
           {"--cluster", "the preset or file that describes the hardware", Arity::one, true},
           {"--set", "cluster.KEY=VALUE, such as cluster.nics_per_node=4; repeatable", Arity::many},
           {"-o,--output", "the fitted cluster"},
           {"--no-fit", "only compare the logs with the cluster as it is", Arity::flag},
           {"--op", "the collective, where a log does not name it; once, or once for each file", Arity::many},
           {"--gpus", "the ranks, where a log does not list them all; likewise", Arity::many},
           {"--gpus-per-node", "the ranks in each node, with --gpus; likewise", Arity::many}},
          run_calibrate_nccl};
}

}  // namespace ringsim

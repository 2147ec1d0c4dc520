#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/cli/command.hpp"
#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/report/kernel_calibration_report.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/gpu_section.hpp"

namespace ringsim {
namespace {

using TimingColumn = std::string KernelTiming::*;

std::string distinct_cells(const std::vector<KernelTiming>& rows, TimingColumn column) {
  std::set<std::string> cells;
  for (const KernelTiming& row : rows) cells.insert(row.*column);
  std::string text;
  for (const std::string& cell : cells) text += fmt::format("{}'{:.60}'", text.empty() ? "" : ", ", cell);
  return fmt::format("{:.1000}", text);
}

void keep_chosen_rows(std::vector<KernelTiming>& rows, TimingColumn column, const Arguments& arguments,
                      const std::string& option) {
  std::set<std::string> chosen;
  for (const std::string& name : arguments.all(option)) {
    const std::string wanted = *chosen.insert(lower_case(name)).first;
    if (std::ranges::none_of(rows, [&](const KernelTiming& row) { return lower_case(row.*column) == wanted; })) {
      throw InputError(
          fmt::format("{}: no row has '{:.60}'; there are {}", option, name, distinct_cells(rows, column)));
    }
  }
  if (chosen.empty()) return;
  std::erase_if(rows, [&](const KernelTiming& row) { return !chosen.contains(lower_case(row.*column)); });
}

KernelTimings chosen_timings(const Arguments& arguments) {
  KernelTimings all;
  for (const std::string& file : arguments.all("FILE")) {
    if (std::error_code absent; std::filesystem::equivalent(file, *arguments.one("--output"), absent)) {
      throw InputError(fmt::format("--output: {} holds the timings; choose another file", file));
    }
    const KernelTimings timings = read_kernel_timings(file);
    if (timings.rows.empty() && timings.unmodelled.empty()) throw InputError(file + ": the file has no timings");
    all.rows.insert(all.rows.end(), timings.rows.begin(), timings.rows.end());
    for (const auto& [reason, count] : timings.unmodelled) all.unmodelled[reason] += count;
  }
  if (all.rows.empty())
    throw InputError("the files time only what ringsim has no model of: " + all.unmodelled.begin()->first);

  keep_chosen_rows(all.rows, &KernelTiming::device, arguments, "--device");
  const auto is_another_device = [&](const KernelTiming& row) {
    return lower_case(row.device) != lower_case(all.rows.front().device);
  };
  if (!arguments.has("--device") && std::ranges::any_of(all.rows, is_another_device)) {
    throw InputError("a profile is of one GPU, but the rows are of " + distinct_cells(all.rows, &KernelTiming::device) +
                     "; choose with --device");
  }
  keep_chosen_rows(all.rows, &KernelTiming::source, arguments, "--source");
  keep_chosen_rows(all.rows, &KernelTiming::implementation, arguments, "--implementation");
  return all;
}

Gpu calibration_base_gpu(const Arguments& arguments, const std::string& device) {
  const std::string base = arguments.one("--base").value_or(gpu_preset_for_device(device));
  if (base.empty()) {
    throw InputError(fmt::format(
        "no preset is known for the device '{:.60}'. Name one with --base, or give its datasheet figures: --base "
        "'{{base: h100, peak_flops: 756TFLOP/s, memory: 79GiB, memory_bandwidth: 2TB/s, sms: 114}}'",
        device));
  }
  return read_gpu(parse_document(base.starts_with('{') ? base : json_text(Node::string(base)), "--base"));
}

std::string gpu_profile_text(const Gpu& gpu) {
  const std::string text =
      fmt::format("format_version: {}\n{}", scenario_format_version, yaml_of(write_gpu_profile(gpu)));
  if (std::ssize(text) > max_document_bytes) {
    throw InputError(
        fmt::format("with every measured shape the profile would be over {}; use --model-only, or fewer rows",
                    format_bytes(max_document_bytes)));
  }
  return text;
}

ExitStatus run_calibrate_kernels(const Arguments& arguments) {
  const KernelTimings timings = chosen_timings(arguments);
  const Gpu base = calibration_base_gpu(arguments, timings.rows.front().device);
  const ProfileKind kind = arguments.has("--model-only") ? ProfileKind::model_only : ProfileKind::exact;
  KernelCalibrationReport report{calibrate_kernels(base, timings.rows, kind), kind, base.name,
                                 *arguments.one("--output")};
  for (const auto& [reason, count] : timings.unmodelled)
    report.calibration.left_out[reason + ", of any device"] = count;
  report.calibration.gpu.name = std::filesystem::path(report.output).stem().string();
  write_file(report.output, gpu_profile_text(report.calibration.gpu));
  fmt::print("{}", arguments.wants_json() ? kernel_calibration_json(report) : kernel_calibration_text(report));
  return ExitStatus::done;
}

}  // namespace

Command calibrate_kernels_command() {
  return {{"calibrate", "kernels"},
          "fit a GPU profile to kernel timings",
          "ringsim calibrate kernels timings.csv -o my-gpu.yaml",
          {{"FILE", "timing CSVs, as ringsim-bench writes them", Arity::many, true},
           {"-o,--output", "the profile to write", Arity::one, true},
           {"--base",
            "the GPU that was timed: a preset, a profile or {base: h100, sms: 114}; default: by the device's name"},
           {"--device", "only the rows of this device; repeat it to treat several as one", Arity::many},
           {"--source", "only the rows from this source; repeatable", Arity::many},
           {"--implementation", "only the rows of this implementation; repeatable", Arity::many},
           {"--model-only", "keep the fitted models but no measured shapes, and slow bursts to the sustained clock",
            Arity::flag}},
          run_calibrate_kernels};
}

}  // namespace ringsim

#include "sim/calibrate/gpu_calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/core/units.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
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

void keep_chosen_rows(std::vector<KernelTiming>& rows, TimingColumn column, const std::vector<std::string>& names,
                      const std::string& option) {
  std::set<std::string> chosen;
  for (const std::string& name : names) {
    const std::string wanted = *chosen.insert(lower_case(name)).first;
    if (std::ranges::none_of(rows, [&](const KernelTiming& row) { return lower_case(row.*column) == wanted; })) {
      throw InputError(
          fmt::format("{}: no row has '{:.60}'; there are {}", option, name, distinct_cells(rows, column)));
    }
  }
  if (chosen.empty()) return;
  std::erase_if(rows, [&](const KernelTiming& row) { return !chosen.contains(lower_case(row.*column)); });
}

KernelTimings chosen_timings(const KernelTimingFiles& files) {
  if (files.files.empty()) throw InputError("give one or more files of timings");
  KernelTimings all;
  for (const std::filesystem::path& file : files.files) {
    const KernelTimings timings = read_kernel_timings(file);
    if (timings.rows.empty() && timings.unmodelled.empty())
      throw InputError(file.string() + ": the file has no timings");
    all.rows.insert(all.rows.end(), timings.rows.begin(), timings.rows.end());
    for (const auto& [reason, count] : timings.unmodelled) all.unmodelled[reason] += count;
  }
  if (all.rows.empty())
    throw InputError("the files time only what ringsim has no model of: " + all.unmodelled.begin()->first);

  keep_chosen_rows(all.rows, &KernelTiming::device, files.devices, "--device");
  const auto is_another_device = [&](const KernelTiming& row) {
    return lower_case(row.device) != lower_case(all.rows.front().device);
  };
  if (files.devices.empty() && std::ranges::any_of(all.rows, is_another_device)) {
    throw InputError("a profile is of one GPU, but the rows are of " + distinct_cells(all.rows, &KernelTiming::device) +
                     "; choose with --device");
  }
  keep_chosen_rows(all.rows, &KernelTiming::source, files.sources, "--source");
  keep_chosen_rows(all.rows, &KernelTiming::implementation, files.implementations, "--implementation");
  return all;
}

Gpu calibration_base_gpu(const Presets& presets, const std::optional<std::string>& given, const std::string& device) {
  const std::string base = given ? *given : gpu_preset_for_device(presets, device);
  if (base.empty()) {
    throw InputError(fmt::format(
        "no preset is known for the device '{:.60}'. Name one with --base, or give its datasheet figures: --base "
        "'{{base: h100, peak_flops: 756TFLOP/s, memory: 79GiB, memory_bandwidth: 2TB/s, sms: 114}}'",
        device));
  }
  return read_gpu(presets, parse_document(base.starts_with('{') ? base : json_text(Node::string(base)), "--base"));
}

}  // namespace

GpuCalibration calibrate_gpu(const Presets& presets, const KernelTimingFiles& files,
                             const std::optional<std::string>& base, ProfileKind kind, const Runtime& runtime) {
  const KernelTimings timings = chosen_timings(files);
  const Gpu gpu = calibration_base_gpu(presets, base, timings.rows.front().device);
  GpuCalibration fit{calibrate_kernels(gpu, timings.rows, kind, runtime), kind, gpu.name};
  for (const auto& [reason, count] : timings.unmodelled) fit.calibration.left_out[reason + ", of any device"] = count;
  return fit;
}

std::string gpu_profile_yaml(const Gpu& gpu) {
  const std::string text =
      fmt::format("format_version: {}\n{}", scenario_format_version, yaml_of(write_gpu_profile(gpu)));
  if (std::ssize(text) > max_document_bytes) {
    throw InputError(
        fmt::format("with every measured shape the profile would be over {}; use --model-only, or fewer rows",
                    format_bytes(max_document_bytes)));
  }
  return text;
}

}  // namespace ringsim

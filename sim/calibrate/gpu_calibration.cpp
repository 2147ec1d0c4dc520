#include "sim/calibrate/gpu_calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "sim/core/units.hpp"
#include "sim/import/traces/trace_files.hpp"
#include "sim/import/traces/trace_timings.hpp"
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

struct ChosenTimings {
  std::vector<KernelTiming> rows;
  std::map<std::string, int> left_out;
};

bool is_traced(const KernelTiming& row) { return row.source == trace_source; }

ChosenTimings all_timings(const std::vector<std::filesystem::path>& files, const Runtime& runtime) {
  if (files.empty()) throw InputError("give one or more files of timings");
  ChosenTimings all;
  std::vector<std::filesystem::path> traces;
  std::string unmodelled;
  for (const std::filesystem::path& file : files) {
    if (looks_like_trace(file)) {
      traces.push_back(file);
      continue;
    }
    const KernelTimings timings = read_kernel_timings(file);
    if (timings.rows.empty() && timings.unmodelled.empty())
      throw InputError(file.string() + ": the file has no timings");
    all.rows.insert(all.rows.end(), timings.rows.begin(), timings.rows.end());
    for (const auto& [reason, count] : timings.unmodelled) {
      all.left_out[reason + ", of any device"] += count;
      if (unmodelled.empty()) unmodelled = reason;
    }
  }
  if (traces.empty()) {
    if (all.rows.empty()) throw InputError("the files time only what ringsim has no model of: " + unmodelled);
    return all;
  }

  const KernelTimings traced = read_trace_timings(traces, runtime);
  all.rows.insert(all.rows.end(), traced.rows.begin(), traced.rows.end());
  all.left_out.insert(traced.unmodelled.begin(), traced.unmodelled.end());
  if (all.rows.empty()) {
    std::string reasons;
    for (const auto& [reason, count] : all.left_out)
      reasons += fmt::format("{} {} ({})", reasons.empty() ? ". Left out:" : ";", reason, format_count(count));
    throw InputError("no product or attention kernel of the traces has a certain shape and ran alone" + reasons);
  }
  return all;
}

ChosenTimings chosen_timings(const KernelTimingFiles& files, const Runtime& runtime) {
  ChosenTimings all = all_timings(files.files, runtime);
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
  if (base.empty() && device.empty())
    throw InputError("the files do not name their GPU. Name it with --base, as in --base h100");
  if (base.empty()) {
    throw InputError(fmt::format(
        "no preset is known for the device '{:.60}'. Name one with --base, or give its datasheet figures: --base "
        "'{{base: h100, peak_flops: 756TFLOP/s, memory: 79GiB, memory_bandwidth: 2TB/s, sms: 114}}'",
        device));
  }
  return read_gpu(presets, parse_document(base.starts_with('{') ? base : json_text(Node::string(base)), "--base"));
}

/// A family that both have keeps the errors of the benchmark's rows.
void add_adjustment(KernelCalibration& calibration, const KernelCalibration& adjusted) {
  calibration.gpu = adjusted.gpu;
  calibration.notes = adjusted.notes;
  for (const auto& [reason, count] : adjusted.left_out) calibration.left_out[reason] += count;
  for (const FamilyCalibration& family : adjusted.families) {
    const auto known = std::ranges::find(calibration.families, family.family, &FamilyCalibration::family);
    if (known == calibration.families.end()) {
      calibration.families.push_back(family);
    } else {
      known->rows += family.rows;
    }
  }
}

}  // namespace

GpuCalibration calibrate_gpu(const Presets& presets, const KernelTimingFiles& files,
                             const std::optional<std::string>& base, ProfileKind kind, const Runtime& runtime) {
  const double reading_share = std::ranges::any_of(files.files, looks_like_trace) ? 0.95 : 0;
  ChosenTimings timings = chosen_timings(files, runtime.for_span(0, reading_share));
  const Gpu gpu = calibration_base_gpu(presets, base, timings.rows.front().device);
  const auto in_a_job = std::ranges::stable_partition(timings.rows, std::not_fn(is_traced));
  const std::span<const KernelTiming> benchmarked(timings.rows.begin(), in_a_job.begin());

  KernelCalibration calibration{.gpu = gpu};
  if (!benchmarked.empty())
    calibration =
        calibrate_kernels(gpu, benchmarked, kind, reading_share > 0 ? runtime.for_span(reading_share, 1) : runtime);
  if (!in_a_job.empty())
    add_adjustment(calibration,
                   calibrate_kernels(calibration.gpu, in_a_job, kind, runtime.for_part(), TimingOrigin::job));
  calibration.left_out.insert(timings.left_out.begin(), timings.left_out.end());
  return {calibration, kind, gpu.name};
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

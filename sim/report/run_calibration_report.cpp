#include "sim/report/run_calibration_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"
#include "sim/scenario/sections/calibration_section.hpp"
#include "sim/workload/import_marks.hpp"

namespace ringsim {
namespace {

/// What the runs say of one constant.
enum class ConstantFinding { determined, not_told_apart, not_seen };
constexpr std::array constant_finding_names{"determined", "not_told_apart", "not_seen"};

constexpr ByConstant<const char*> constant_labels{
    {"all kernels", "products", "attention", "memory-bound kernels", "transfers in an NVLink domain",
     "transfers over the network", "latency of transfers", "the host's launches", "fixed waits", "offloading"}};

/// Which run would show each best.
constexpr ByConstant<const char*> revealing_runs{{"", "", "a much longer context", "", "exposed traffic in one node",
                                                  "exposed traffic between nodes", "", "short micro-batches",
                                                  "a much shorter step", ""}};

std::string describe_cause(const CommonCause& cause) {
  return fmt::format("a time ratio of {:.2f} for {}", cause.ratio,
                     cause.constant ? constant_labels[*cause.constant] : "all the work alike");
}

ConstantFinding finding_on(const FittedSetup& fit, Constant constant) {
  constexpr double least_seen_effect = 0.002;
  // The widths take a common cause for granted, and another cause would give other ratios.
  const bool rests_on_a_cause = fit.cause.ratio != 1 && fit.cause.constant != constant;
  if (fit.widths[constant] <= prior_width(constant) / 2 && !rests_on_a_cause) return ConstantFinding::determined;
  return fit.effects[constant] < least_seen_effect ? ConstantFinding::not_seen : ConstantFinding::not_told_apart;
}

std::string signed_error(double predicted, double measured) {
  return fmt::format("{:+.1f}%", 100 * (predicted / measured - 1));
}

struct MemoryReading {
  const char* key;
  const char* label;
  double measured_bytes = 0;
  double predicted_bytes = 0;
};

std::vector<MemoryReading> memory_readings(const MeasuredJob& job) {
  std::vector<MemoryReading> readings;
  const Memory& memory = job.uncalibrated.memory;
  if (job.measured.peak_bytes)
    readings.push_back({"peak_memory", "allocated", *job.measured.peak_bytes, memory.tensor_bytes()});
  if (job.measured.reserved_bytes)
    readings.push_back({"reserved_memory", "reserved", *job.measured.reserved_bytes, memory.reserved_bytes()});
  return readings;
}

std::string measured_runs_table(const RunCalibration& fit) {
  std::vector<TableRow> rows{{"run", "GPUs", "context", "layout", "measured", "before", "error", "after", "error"}};
  for (const auto& [given, setup, fitted] : fit.runs) {
    const Job& job = given.uncalibrated.job;
    rows.push_back({one_line(given.name), format_count(job.gpus), format_tokens(job.workload.context),
                    layout_shorthand(job.layout), format_seconds(fitted.measured_s),
                    format_seconds(fitted.uncalibrated_s), signed_error(fitted.uncalibrated_s, fitted.measured_s),
                    format_seconds(fitted.calibrated_s), signed_error(fitted.calibrated_s, fitted.measured_s),
                    is_explained(fitted) ? "" : "not explained"});
  }
  return format_table(rows, "lrrlrrrrr");
}

std::string measured_memory_table(const RunCalibration& fit) {
  std::vector<TableRow> rows{{"run", "figure", "measured", "predicted", "error"}};
  for (const RunCalibration::Run& run : fit.runs) {
    for (const MemoryReading& reading : memory_readings(run.given)) {
      rows.push_back({one_line(run.given.name), reading.label, format_bytes(reading.measured_bytes),
                      format_bytes(reading.predicted_bytes),
                      signed_error(reading.predicted_bytes, reading.measured_bytes)});
    }
  }
  return rows.size() == 1 ? "" : "\nMemory, which is not fitted\n" + format_table(rows, "llrrr", 2);
}

std::string constants_text(const JobSetup& setup, const FittedSetup& fit) {
  constexpr std::array findings{"determined", "not told apart from the others", "not seen in these runs"};
  std::vector<TableRow> rows{{"constant", "time ratio", "likely", "before the runs"}};
  const auto spread = [](double centre, double shift, double width) {
    return fmt::format("{:.2f} to {:.2f}", centre * ratio_at(shift - width), centre * ratio_at(shift + width));
  };
  for (const Constant constant : enum_values<Constant>) {
    rows.push_back({constant_labels[constant], fmt::format("{:.2f}", fit.ratios[constant]),
                    spread(fit.cause.ratios()[constant], fit.shifts[constant], fit.widths[constant]),
                    spread(1, 0, prior_width(constant)), findings[static_cast<int>(finding_on(fit, constant))]});
  }
  const std::string cause =
      fit.cause.ratio == 1
          ? ""
          : fmt::format("  These take the likeliest common cause for granted: {}.\n", describe_cause(fit.cause));
  return fmt::format("\n{} in {} on {} with {} ({})\n{}{}", one_line(setup.model), name_of(setup.precision),
                     one_line(setup.cluster), setup.software, name_of(setup.kind), format_table(rows, "lrrr", 2),
                     cause);
}

std::string undetermined_text(const RunCalibration& fit) {
  std::vector<std::string> wanted;
  for (const Constant constant : enum_values<Constant>) {
    const auto determines = [&](const FittedSetup& one) {
      return finding_on(one, constant) == ConstantFinding::determined;
    };
    if (*revealing_runs[constant] != 0 && std::ranges::none_of(fit.fits, determines))
      wanted.push_back(fmt::format("{} ({})", revealing_runs[constant], constant_labels[constant]));
  }
  const std::string text =
      "\nConstants that are not told apart share the correction by their priors, so their ratios are no diagnosis.\n";
  return wanted.empty() ? text : text + fmt::format("Runs that would tell more: {}.\n", fmt::join(wanted, "; "));
}

void add_run_notes(std::vector<std::string>& notes, const RunCalibration::Run& run) {
  const std::string name = one_line(run.given.name);
  if (!is_explained(run.fitted)) {
    notes.push_back(fmt::format(
        "{} took {:.2f} times its calibrated prediction, which the constants do not explain. It has little weight, "
        "and only widens the range of jobs like it. Check its batch, layout and step time, and see `ringsim explain`.",
        name, run.fitted.measured_s / run.fitted.calibrated_s));
  }
  if (const auto& marks = run.given.uncalibrated.job.import_marks) {
    for (const std::string& note : import_notes(*marks)) notes.push_back(fmt::format("{}: {}", name, one_line(note)));
  }
  if (!run.given.uncalibrated.fits)
    notes.push_back(fmt::format("{} ran, but is predicted not to fit. Check its recomputation and sharding.", name));
  constexpr double usual_memory_error = 0.1;
  for (const MemoryReading& reading : memory_readings(run.given)) {
    if (std::abs(reading.predicted_bytes / reading.measured_bytes - 1) <= usual_memory_error) continue;
    const bool is_low = reading.predicted_bytes < reading.measured_bytes;
    if (!is_low &&
        is_marked_assumed(run.given.uncalibrated.job.import_marks.get(), std::string("measured.") + reading.key))
      continue;
    notes.push_back(fmt::format("{}: the predicted {} memory is off by {}, so the scenario may not describe the job.{}",
                                name, reading.label, signed_error(reading.predicted_bytes, reading.measured_bytes),
                                is_low ? " If it does, raise software.headroom in plans." : ""));
  }
}

Json constants_json(const FittedSetup& fit) {
  Json constants;
  for (const Constant constant : enum_values<Constant>) {
    constants[name_of(constant)] = {{"time_ratio", fit.ratios[constant]},
                                    {"width", fit.widths[constant]},
                                    {"prior_width", prior_width(constant)},
                                    {"finding", constant_finding_names[static_cast<int>(finding_on(fit, constant))]}};
  }
  return constants;
}

}  // namespace

std::vector<std::string> run_calibration_notes(const RunCalibration& fit) {
  std::vector<std::string> notes;
  for (std::size_t index = 0; index < fit.fits.size(); ++index) {
    const CalibratedSetup& own = fit.calibration->setups[index];
    const CommonCause& cause = fit.fits[index].cause;
    if (cause.ratio == 1 || std::ranges::none_of(own.runs, needed_a_large_correction)) continue;
    const std::string note = fmt::format(
        "What ran on {} with {} is far from its uncalibrated prediction, so the fit assumes {}. If that is a fault, or "
        "a "
        "wrong scenario, every calibrated prediction inherits it. `ringsim explain` lists the causes to check, and a "
        "run "
        "with another context or number of nodes would test this one.",
        one_line(own.setup.cluster), own.setup.software, describe_cause(cause));
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  for (const RunCalibration::Run& run : fit.runs) add_run_notes(notes, run);
  return notes;
}

std::string run_calibration_text(const RunCalibration& fit) {
  std::string text = measured_runs_table(fit);
  for (std::size_t index = 0; index < fit.fits.size(); ++index)
    text += constants_text(fit.calibration->setups[index].setup, fit.fits[index]);
  text += undetermined_text(fit);
  text += measured_memory_table(fit);
  const std::vector<std::string> notes = run_calibration_notes(fit);
  if (!notes.empty()) text += fmt::format("\nNotes\n  - {}\n", fmt::join(notes, "\n  - "));
  return fit.explains_a_run()
             ? text
             : text + "\nThe constants explain no run, so the calibration does little but widen ranges.\n";
}

std::string run_calibration_json(const RunCalibration& fit) {
  Json runs = Json::array();
  for (const auto& [given, setup, fitted] : fit.runs) {
    Json run{{"name", given.name},
             {"setup", setup},
             {"measured_s", fitted.measured_s},
             {"uncalibrated_s", fitted.uncalibrated_s},
             {"calibrated_s", fitted.calibrated_s},
             {"explained", is_explained(fitted)}};
    for (const MemoryReading& reading : memory_readings(given))
      run[reading.key] = {{"measured_bytes", reading.measured_bytes}, {"predicted_bytes", reading.predicted_bytes}};
    runs.push_back(std::move(run));
  }
  const Json calibration = json_of(write_calibration(fit.calibration));
  Json setups = Json::array();
  for (std::size_t index = 0; index < fit.fits.size(); ++index) {
    Json setup = calibration.at("setups").at(index).at("of");
    const CommonCause& cause = fit.fits[index].cause;
    setup["common_cause"] = value_if(
        cause.ratio != 1, Json{{"of", cause.constant ? name_of(*cause.constant) : "all"}, {"time_ratio", cause.ratio}});
    setup["constants"] = constants_json(fit.fits[index]);
    setups.push_back(std::move(setup));
  }
  return json_document({{"format_version", result_format_version},
                        {"runs", runs},
                        {"setups", setups},
                        {"notes", run_calibration_notes(fit)},
                        {"calibration", calibration}});
}

std::string calibration_yaml(const std::shared_ptr<const Calibration>& calibration) {
  return "# From `ringsim calibrate runs`, for a scenario's `calibration`. A time ratio above 1 is slower than the "
         "presets.\n" +
         yaml_of(write_calibration(calibration));
}

}  // namespace ringsim

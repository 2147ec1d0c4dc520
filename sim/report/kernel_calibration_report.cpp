#include "sim/report/kernel_calibration_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/report/text/table.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {
namespace {

std::vector<std::string> untimed_families(const KernelCalibration& calibration) {
  std::vector<std::string> names;
  for (const KernelFamily family : kernel_families()) {
    if (std::ranges::count(calibration.families, family, &FamilyCalibration::family) == 0) {
      names.push_back(name_of(family));
    }
  }
  return names;
}

std::vector<std::string> kernel_calibration_notes(const KernelCalibrationReport& report) {
  const KernelCalibration& calibration = report.calibration;
  std::vector<std::string> notes = calibration.notes;
  if (calibration.burst_rows > 0 && report.kind == ProfileKind::exact && calibration.gpu.sustained_clock < 1) {
    notes.push_back(fmt::format(
        "{} rows are not marked as sustained, and are taken as they are. If they were short bursts, a long job runs "
        "slower; --model-only allows for that.",
        format_count(calibration.burst_rows)));
  }
  for (const FamilyCalibration& family : calibration.families) {
    if (family.against_base > 3 || family.against_base < 1.0 / 3) {
      notes.push_back(
          fmt::format("{} takes {:.3g} times as long as on {}. If that is a surprise, check time_us and --base.",
                      name_of(family.family), family.against_base, report.base));
    }
  }
  return notes;
}

}  // namespace

std::string kernel_calibration_text(const KernelCalibrationReport& report) {
  const KernelCalibration& calibration = report.calibration;
  std::vector<TableRow> rows{{"kernels", "rows", "time against base", "median error", "90th percentile", "fitted to"}};
  for (const auto& [family, count, against_base, errors] : calibration.families) {
    rows.push_back({name_of(family), format_count(count), fmt::format("{:.2f}x", against_base),
                    errors ? fmt::format("{:.1f}%", 100 * errors->median) : "-",
                    errors ? fmt::format("{:.1f}%", 100 * errors->percentile_90) : "-",
                    kernel_fits(calibration.gpu)[family].source});
  }
  std::string text = fmt::format("Wrote {}, based on {}. Use it with --set cluster.gpu={}\n\n{}\n", report.output,
                                 report.base, report.output, format_table(rows, "lrrrr", 2));
  text += fmt::format("Errors are of kernels over {:.0f} us, on shapes left out of the fit.\n", long_kernel_s * 1e6);

  std::string untimed;
  for (const std::string& name : untimed_families(calibration)) untimed += (untimed.empty() ? "" : ", ") + name;
  if (!untimed.empty()) text += fmt::format("Not timed, so taken from the base or the nearest kernel: {}.\n", untimed);
  for (const auto& [reason, count] : calibration.left_out) {
    text += fmt::format("Left out, {} row{}: {}.\n", format_count(count), count == 1 ? "" : "s", reason);
  }
  for (const std::string& note : kernel_calibration_notes(report)) text += fmt::format("Note: {}\n", note);
  return text;
}

std::string kernel_calibration_json(const KernelCalibrationReport& report) {
  const KernelCalibration& calibration = report.calibration;
  Node fits = Node::list();
  for (const auto& [family, count, against_base, errors] : calibration.families) {
    fits.children.push_back(Node::mapping({{"kernels", Node::string(name_of(family))},
                                           {"source", Node::string(kernel_fits(calibration.gpu)[family].source)},
                                           {"rows", Node::number(count)},
                                           {"time_against_base", Node::number(against_base)},
                                           {"held_out_rows", Node::number(errors ? errors->rows : 0)},
                                           {"median_error", errors ? Node::number(errors->median) : Node()},
                                           {"p90_error", errors ? Node::number(errors->percentile_90) : Node()}}));
  }
  Node left_out = Node::list();
  for (const auto& [reason, count] : calibration.left_out) {
    left_out.children.push_back(Node::mapping({{"reason", Node::string(reason)}, {"rows", Node::number(count)}}));
  }
  const auto strings = [](const std::vector<std::string>& texts) {
    Node list = Node::list();
    for (const std::string& text : texts) list.children.push_back(Node::string(text));
    return list;
  };
  return json_text(Node::mapping({{"format_version", Node::number(1)},
                                  {"output", Node::string(report.output)},
                                  {"device", Node::string(calibration.gpu.device)},
                                  {"base", Node::string(report.base)},
                                  {"fits", fits},
                                  {"not_timed", strings(untimed_families(calibration))},
                                  {"left_out", left_out},
                                  {"notes", strings(kernel_calibration_notes(report))}}));
}

}  // namespace ringsim

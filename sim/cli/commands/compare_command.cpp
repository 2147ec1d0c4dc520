#include <fmt/core.h>

#include <algorithm>

#include "sim/cli/outputs.hpp"
#include "sim/cli/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/report/compare_report.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/json_values.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_compared_cases = 16;

/// The file's stem, unless another file has the same.
std::string case_name(const std::string& file, const std::vector<std::string>& files) {
  const auto stem_of = [](const std::string& path) { return std::filesystem::path(path).stem().string(); };
  return std::ranges::count(files, stem_of(file), stem_of) == 1 ? stem_of(file) : file;
}

std::vector<NamedScenario> compared_scenarios(const Arguments& arguments) {
  const std::vector<std::string> files = arguments.all("SCENARIO");
  SweepPoints points{.settings = settings_of(arguments), .axes = parse_axes(arguments.all("--vary"))};
  const std::size_t sources = std::max<std::size_t>(files.size(), 1);
  const std::size_t count = sources * point_count(points.axes);
  if (count < 2) throw InputError("give two or more scenarios, or one with --vary KEY=a,b");
  if (count > max_compared_cases) {
    throw InputError(
        fmt::format("{} cases are more than the {} that compare takes; use ringsim sweep", count, max_compared_cases));
  }
  std::vector<NamedScenario> scenarios;
  for (std::size_t source = 0; source < sources; ++source) {
    if (!files.empty()) points.document = load_document(files[source]);
    for (int point = 0; point < point_count(points.axes); ++point) {
      std::string name = files.size() > 1 ? case_name(files[source], files) : "";
      if (!points.axes.empty()) name += (name.empty() ? "" : " ") + describe_point(points.axes, point);
      scenarios.push_back({name, points.scenario_at(point)});
    }
  }
  return scenarios;
}

ExitStatus compare_scenarios(const Arguments& arguments) {
  checked_outputs(arguments);
  const Comparison comparison = compare(compared_scenarios(arguments));
  if (const auto file = arguments.one("--html")) write_file(*file, compare_page(comparison, arguments.command_line));
  fmt::print("{}", arguments.wants_json() ? json_document(compare_json(comparison)) : compare_text(comparison));
  const bool all_fit = std::ranges::all_of(comparison.cases, [](const auto& one) { return one.prediction.fits; });
  return all_fit ? ExitStatus::done : ExitStatus::negative_answer;
}

}  // namespace

Command compare_command() {
  std::vector<Option> options = scenario_options();
  options.front() = {"SCENARIO", "scenario files; the first is the baseline, and the options apply to all",
                     Arity::many};
  options.push_back({"--vary", "KEY=a,b: a case for each value; repeatable", Arity::many});
  options.push_back(html_option());
  return {{"compare"},
          "set scenarios side by side, and account for the difference",
          "ringsim compare --model llama-3.1-70b --gpus 64 --context 128K --vary cluster=dgx-h100,dgx-b200",
          options,
          compare_scenarios};
}

}  // namespace ringsim

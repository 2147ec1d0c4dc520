#include <fmt/core.h>

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {
namespace {

/// A scenario can name any file as its model, cluster or lengths, so only an earlier calibration is safe to replace.
bool is_safe_to_replace(const std::filesystem::path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent) || std::filesystem::is_empty(file, absent)) return true;
  try {
    const Node document = load_document(file);
    return document.is_mapping() && document.find("setups") != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

Answer run_calibrate_runs(const Arguments& arguments, const Caller& caller) {
  for (const std::filesystem::path& file : checked_outputs(arguments)) {
    if (!is_safe_to_replace(file))
      throw InputError(fmt::format("-o {}: that file exists and is not a calibration; name another", file.string()));
  }
  std::vector<Setting> settings = settings_of(arguments);
  settings.push_back({"calibration", "null"});  // a scenario may already name the file that is about to be written
  std::vector<MeasuredRun> runs;
  for (const std::string& name : arguments.all("SCENARIO")) {
    for (const MeasuredRun& earlier : runs) {
      if (is_same_file(earlier.name, name)) throw InputError(name + ": given twice, so that it would count double");
    }
    runs.push_back({name, caller.workspace.load(source_named(arguments, name, settings))});
  }
  const RunFit fit = caller.workspace.calibrate_runs(runs, caller.control);
  std::string written;
  if (const auto output = arguments.one("--output")) {
    write_output(arguments, "--output", [&] { return fit.yaml(); });
    written = fmt::format("\nWrote {0}. Use it with --calibration {0}\n", *output);
  }
  return caller.answer([&] { return fit.text() + written; }, [&] { return fit.json(); }, fit.explains_a_run());
}

}  // namespace

Command calibrate_runs_command() {
  return {{"calibrate", "runs"},
          "fit a few constants to the step times of your own jobs",
          "ringsim calibrate runs job-8k.yaml job-32k.yaml -o fit.yaml",
          {{"SCENARIO", "scenario files, each with its layout and measured.step_time", Arity::many, true},
           {"--set", "KEY=VALUE for every scenario, such as measured.step_time=12.4s; repeatable", Arity::many},
           {"-o,--output", "the calibration, for --calibration; without it, the fit is only shown"}},
          run_calibrate_runs};
}

}  // namespace ringsim

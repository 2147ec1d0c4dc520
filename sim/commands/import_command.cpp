#include "ringsim/ringsim.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

Answer run_job_import(const Arguments& arguments, const Caller& caller) {
  const std::string output = *arguments.one("--output");
  const std::vector<std::string> names = arguments.all("FILE");
  const std::vector<std::filesystem::path> files(names.begin(), names.end());
  checked_outputs(arguments, files);
  const ImportedJob job =
      caller.workspace.import_job({files, settings_of(arguments), std::filesystem::path(output).parent_path()});
  write_output(arguments, "--output", [&] { return job.yaml(); });
  return caller.answer([&] { return job.text(output); }, [&] { return job.json(output); });
}

}  // namespace

Command import_command() {
  std::vector<Option> options{
      {"FILE", "a log or a command line of Megatron, torchtitan or vLLM; a config of torchtitan, DeepSpeed or axolotl",
       Arity::many, true},
      {"-o,--output", "the scenario to write", Arity::one, true}};
  for (Option& option : scenario_options()) {
    if (option.name == "--cluster")
      option.help = "a preset, a GPU's name or a file; default: by the GPU that a log names";
    if (option.name != "SCENARIO" && option.name != "--calibration") options.push_back(std::move(option));
  }
  return {{"import"},
          "write the scenario of a real job, from its log or config",
          "ringsim import train.log -o job.yaml",
          options,
          run_job_import};
}

}  // namespace ringsim

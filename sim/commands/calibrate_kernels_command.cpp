#include <fmt/core.h>

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/outputs.hpp"

namespace ringsim {
namespace {

Answer run_calibrate_kernels(const Arguments& arguments, const Caller& caller) {
  const std::string output = *arguments.one("--output");
  const std::vector<std::string> files = arguments.all("FILE");
  for (const std::string& file : files) {
    if (is_same_file(file, output))
      throw InputError(fmt::format("--output: {} holds the timings; choose another file", file));
  }
  const GpuProfile profile = caller.workspace.calibrate_kernels({.files = {files.begin(), files.end()},
                                                                 .devices = arguments.all("--device"),
                                                                 .sources = arguments.all("--source"),
                                                                 .implementations = arguments.all("--implementation")},
                                                                {.base = arguments.one("--base"),
                                                                 .name = std::filesystem::path(output).stem().string(),
                                                                 .model_only = arguments.has("--model-only")},
                                                                caller.control);
  write_output(arguments, "--output", [&] { return profile.yaml(); });
  return caller.answer([&] { return profile.text(output); }, [&] { return profile.json(output); });
}

}  // namespace

Command calibrate_kernels_command() {
  return {
      {"calibrate", "kernels"},
      "fit a GPU profile to kernel timings or traces",
      "ringsim calibrate kernels timings.csv -o my-gpu.yaml",
      {{"FILE", "timing CSVs, as ringsim-bench writes them, or PyTorch profiler traces with shapes", Arity::many, true},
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

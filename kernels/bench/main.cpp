#include <fmt/core.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "kernels/bench/cpu_backend.hpp"
#include "kernels/bench/gpu/gpu_backend.hpp"
#include "kernels/bench/grid.hpp"
#include "kernels/bench/run_trials.hpp"
#include "kernels/device/errors.hpp"
#include "sim/core/errors.hpp"

namespace ringsim::bench {
namespace {

enum ExitCode { done = 0, check_failed = 1, cannot_run = 2, internal_error = 3 };

/// A CPU's clock needs no second to settle.
constexpr double cpu_seconds = 0.3;

struct BenchOptions {
  std::string job;
  std::string output;
  std::string backend = "gpu";
  double seconds = 0;  // 0: the back end's default
  bool list = false;
};

void show(const std::string& text) { std::fputs(text.c_str(), stderr); }

Backend open_backend(const BenchOptions& options, const KernelRequests& requests) {
  if (options.backend == "cpu") {
    if (requests.gemms.size() + requests.decodes.size() + requests.experts.size() + requests.scans.size() > 0) {
      show("note: the cpu back end times only the job's attention and merges\n");
    }
    return cpu_backend(requests);
  }
#ifdef RINGSIM_HAVE_CUDA
  Backend backend = gpu_backend(requests, options.job.empty());
  if (!requests.scans.empty()) show("note: Mamba's scans are left to `python -m ringsim.bench`\n");
  return backend;
#else
  throw cuda::DeviceError("no GPU can be used: ringsim-bench was built without CUDA (see docs/gpu-kernels.md)");
#endif
}

ExitCode run(const BenchOptions& options) {
  const bool on_cpu = options.backend == "cpu";
  const KernelRequests grid = on_cpu ? cpu_grid() : gpu_grid();
  const KernelRequests requests = options.job.empty() ? grid : read_kernel_requests(options.job);
  if (options.list) {
    fmt::print("{}", format_kernel_requests(requests));
    if (std::fflush(stdout) != 0) throw InputError("cannot write to standard output");
    return done;
  }
  if (std::isnan(options.seconds)) throw InputError("--seconds: must be a number");
  if (options.output.empty()) throw InputError("say where the timings go, as in -o timings.csv");
  if (std::error_code absent; std::filesystem::equivalent(options.job, options.output, absent)) {
    throw InputError(options.output + ": is the job; write the timings to another file");
  }
  const Backend backend = open_backend(options, requests);

  // A line is flushed whole, so the file is valid whenever the program is stopped.
  std::ofstream file(options.output, std::ios::binary);
  const auto write_line = [&](const std::string& line) {
    if (file << line << std::flush) return;
    throw InputError(fmt::format("{}: cannot write: {}", options.output, std::strerror(errno)));
  };
  write_line(kernel_timings_header());

  show(fmt::format("Timing {} kernels on {} ({})\n", backend.trials.size(), backend.device, backend.versions));
  const double default_seconds = on_cpu ? cpu_seconds : sustained_seconds;
  const Tally tally = run_trials(backend, options.seconds > 0 ? options.seconds : default_seconds, write_line, show);
  show(fmt::format("{} timed, {} skipped, {} wrong\n", tally.timed, tally.skipped, tally.wrong));
  if (tally.timed > 0) show(fmt::format("Next: ringsim calibrate kernels {} -o profile.yaml\n", options.output));
  return tally.wrong > 0 || tally.timed == 0 ? check_failed : done;
}

ExitCode parse_and_run(int argc, char** argv) {
  BenchOptions options;
  CLI::App app("Checks and times the kernels on this machine's first visible GPU.", "ringsim-bench");
  app.set_version_flag("--version", "ringsim-bench " RINGSIM_VERSION);
  app.add_option("job", options.job, "from `ringsim export`; without one, a grid of shapes");
  app.add_option("-o,--output", options.output, "the timing CSV, which grows a row at a time");
  app.add_option("--backend", options.backend, "gpu (default), or the kernels of ringsim-ring's cpu back end")
      ->transform(CLI::IsMember({"gpu", "cpu"}, CLI::ignore_case));
  app.add_option("--seconds", options.seconds, "of load for each kernel (default: 1.5, or 0.3 on the CPU)")
      ->check(CLI::Range(0.001, 3600.0));
  app.add_flag("--list", options.list, "print the shapes as a job, and time nothing");
  app.footer("Example:\n  ringsim-bench job.json -o timings.csv");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : cannot_run;
  }
  return run(options);
}

}  // namespace
}  // namespace ringsim::bench

int main(int argc, char** argv) {
  try {
    return ringsim::bench::parse_and_run(argc, argv);
  } catch (const ringsim::InputError& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return ringsim::bench::cannot_run;
  } catch (const ringsim::cuda::DeviceError& error) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::fprintf(stderr, "error: on %s: %s\n", host.data(), error.what());
    return ringsim::bench::cannot_run;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "internal error (a bug in ringsim, please report it): %s\n", error.what());
    return ringsim::bench::internal_error;
  }
}

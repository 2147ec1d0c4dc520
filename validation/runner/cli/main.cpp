#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <cstdio>

#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "validation/runner/in_process_backend.hpp"
#include "validation/runner/launch.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/run_files.hpp"

#ifdef RINGSIM_HAVE_CUDA
#include "validation/runner/gpu/gpu_device.hpp"
#include "validation/runner/gpu/nccl_backend.hpp"
#endif
#ifdef RINGSIM_HAVE_MPI
#include "validation/runner/mpi/mpi_backend.hpp"
#endif

namespace ringsim::runner {
namespace {

enum Status { done = 0, check_failed = 1, bad_input = 2, fault = 3 };

struct Request {
  std::string job_file;
  std::string output;
  std::string backend = "nccl";
  std::string layer = "attention";
  std::string warm_up = "1s";
  std::string timeout = "120s";
  std::string rendezvous = ".";
  RunOptions options;
};

void declare_options(CLI::App& app, Request& request) {
  app.option_defaults()->always_capture_default();
  app.add_option("JOB", request.job_file, "a job from `ringsim export`")->required();
  app.add_option("-o,--output", request.output, "the measurement, for `ringsim validate`");
  app.add_option("--backend", request.backend, "nccl: a GPU a rank; local: all ranks on one GPU; cpu: over MPI")
      ->transform(CLI::IsMember({"nccl", "local", "cpu"}, CLI::ignore_case));
  app.add_option("--layer", request.layer, "which of the job's layers to run")
      ->transform(CLI::IsMember({"attention", "moe"}, CLI::ignore_case));
  app.add_flag("--check", request.options.check, "first compare the results with those of one rank");
  app.add_option("--iterations", request.options.iterations, "timed runs; the median counts")
      ->check(CLI::Range(1, 1000));
  app.add_option("--warm-up", request.warm_up, "how long to run before timing");
  app.add_option("--timeout", request.timeout, "give up when one kernel, transfer or start-up takes longer");
  app.add_option("--rendezvous", request.rendezvous, "nccl: a folder that all ranks can write to")
      ->check(CLI::ExistingDirectory);
  app.footer("Example:\n  mpirun -n 8 ringsim-ring job.json -o measured.json --check");
}

void complain(const Launch& launch, const std::string& problem) {
  fmt::print(stderr, "error: rank {} on {}: {}\n", launch.rank, host_name(), problem);
}

double seconds_of(const char* option, const std::string& text) {
  try {
    return parse_seconds(text);
  } catch (const InputError& error) {
    throw KeyError(option, error.what());
  }
}

RunnerJob chosen_layer(const Request& request) {
  RunnerJob job = read_layer(request.job_file, request.layer, request.backend != "cpu");
  if (job.attention) job.attention->kernel = AttentionKernel::cudnn;
  return job;
}

void require_launch_of(int ranks, BackendKind kind, const Launch& launch, const std::string& job_file) {
  if (kind == BackendKind::local && launch.ranks > 1) {
    throw InputError("--backend local runs all ranks in one process; start it without a launcher");
  }
  if (kind == BackendKind::local || launch.ranks == ranks) return;
  throw InputError(
      fmt::format("{0} is for {1} ranks, and this launch has {2}; start it as `mpirun -n {1} ringsim-ring "
                  "...`, or export it again with --gpus {2}",
                  job_file, ranks, launch.ranks));
}

std::unique_ptr<Backend> open_backend(BackendKind kind, [[maybe_unused]] int ranks,
                                      [[maybe_unused]] const Launch& launch, [[maybe_unused]] const Request& request,
                                      [[maybe_unused]] Watchdog& watchdog) {
#ifdef RINGSIM_HAVE_MPI
  if (kind == BackendKind::cpu) return mpi_backend(watchdog);
#endif
#ifdef RINGSIM_HAVE_CUDA
  if (kind == BackendKind::nccl) return nccl_backend(launch, request.rendezvous, watchdog);
  if (kind == BackendKind::local) return in_process_backend(std::make_unique<GpuDevice>(0), ranks, watchdog);
#endif
  throw RunError(kind == BackendKind::cpu ? "this build has no MPI; install Open MPI and build again"
                                          : "no GPU can be used: this build has no CUDA; try --backend cpu");
}

Status run_request(Request request, const Launch& launch) {
  request.options.warm_up_s = seconds_of("--warm-up", request.warm_up);
  const double timeout_s = seconds_of("--timeout", request.timeout);
  if (timeout_s == 0) throw KeyError("--timeout", "must be above 0");
  const RunnerJob job = chosen_layer(request);
  const int ranks = job.moe ? job.moe->ranks : job.attention->ranks;
  const auto kind = parse_enum<BackendKind>(request.backend);
  require_launch_of(ranks, kind, launch, request.job_file);
  if (launch.rank == 0 && !request.output.empty()) require_writable(request.output, request.job_file);

  Watchdog watchdog(timeout_s, [&](const std::string& activity) {
    complain(launch, fmt::format("no progress for {} while {}. A peer may be dead; if the run is only slow, raise "
                                 "--timeout",
                                 format_seconds(timeout_s), activity));
    std::_Exit(fault);
  });
  const std::unique_ptr<Backend> backend = open_backend(kind, ranks, launch, request, watchdog);
  if (backend->ranks() != ranks)
    throw InputError("MPI does not know this launcher; start the cpu back end with mpirun");
  try {
    Measurement measurement = measure(job, *backend, request.options, watchdog);
    watchdog.expect("closing the connections");
    if (launch.rank > 0) return done;
    measurement.backend = kind;
    if (kind == BackendKind::nccl) measurement.environment = nccl_environment();
    if (!request.output.empty()) write_file(request.output, format_measurement(measurement));
    fmt::print("{}", summary_of(measurement));
    return done;
  } catch (const CheckFailure& failure) {
    // All ranks reach the same verdict, so they can still leave together.
    if (launch.rank == 0) complain(launch, failure.what());
    return check_failed;
  }
}

}  // namespace
}  // namespace ringsim::runner

int main(int argc, char** argv) {
  using namespace ringsim::runner;
  Launch launch;
  try {
    CLI::App app("Runs a job's schedule on real tensors, and times it.", "ringsim-ring");
    Request request;
    declare_options(app, request);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? done : bad_input;
    }
    launch = read_launch();
    return run_request(request, launch);
  } catch (const ringsim::InputError& error) {
    complain(launch, error.what());
    return bad_input;
  } catch (const std::bad_alloc&) {
    complain(launch, "too little memory on the host; export a shorter context");
    return fault;
  } catch (const std::exception& error) {
    complain(launch, error.what());
    return fault;
  }
}

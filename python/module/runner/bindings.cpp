#include "python/module/runner/bindings.hpp"

#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <cstdio>
#include <cstdlib>

#include "kernels/bench/grid.hpp"
#include "python/module/runner/torch_backend.hpp"
#include "sim/core/files.hpp"
#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "validation/runner/launch.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/run_files.hpp"

namespace ringsim::runner {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* module, const char* name, const std::exception& error) {
    const nb::object type = nb::module_::import_(module).attr(name);
    PyErr_SetString(type.ptr(), printable(error.what()).c_str());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("ringsim", "InputError", error);
  } catch (const RunError& error) {
    raise("ringsim._torch.errors", "RunError", error);
  } catch (const CheckFailure& error) {
    raise("ringsim._torch.errors", "CheckFailure", error);
  }
}

/// It needs no GIL, which a library that hangs may hold.
void make_watchdog(Watchdog* watchdog, double timeout_s, int rank) {
  new (watchdog) Watchdog(timeout_s, [=](const std::string& activity) {
    fmt::print(stderr, "error: rank {} on {}: no progress for {} while {}\n", rank, host_name(),
               format_seconds(timeout_s), activity);
    std::_Exit(3);
  });
}

std::tuple<int, int, int> launched_as() {
  const Launch launch = read_launch();
  return {launch.rank, launch.ranks, launch.local_rank};
}

std::optional<std::string> kernel_of(const RunnerJob& job) {
  return job.attention ? std::optional(name_of(job.attention->kernel)) : std::nullopt;
}

void set_kernel(RunnerJob& job, const std::string& name) {
  job.attention.value().kernel = parse_enum<AttentionKernel>(name);
}

std::pair<std::string, std::string> measure_with(nb::handle executor, Watchdog& watchdog, const RunnerJob& job,
                                                 bool check, double warm_up_s, int iterations) {
  TorchBackend backend(executor, watchdog);
  const bool has_gpus = nb::cast<bool>(executor.attr("world").attr("has_gpus"));
  const nb::gil_scoped_release released;
  Measurement measurement = measure(job, backend, {check, warm_up_s, iterations}, watchdog);
  measurement.runner = RunnerKind::pytorch;
  measurement.backend = has_gpus ? BackendKind::nccl : BackendKind::cpu;
  if (has_gpus) measurement.environment = nccl_environment();
  return {format_measurement(measurement), printable(summary_of(measurement), "\n")};
}

}  // namespace

void bind_runner(nb::module_& module) {
  nb::register_exception_translator(&raise_in_python);
  nb::class_<Watchdog>(module, "Watchdog")
      .def("__init__", &make_watchdog)
      .def("expect", &Watchdog::expect)
      .def("activity", &Watchdog::activity);
  nb::class_<RunnerJob>(module, "Layer")
      .def_prop_ro("ranks", [](const RunnerJob& job) { return job.moe ? job.moe->ranks : job.attention->ranks; })
      .def_prop_rw("kernel", &kernel_of, &set_kernel);
  module.def("read_launch", &launched_as)
      .def("set_launch_order_defaults", &set_launch_order_defaults)
      .def("read_layer", &read_layer)
      .def("measure", &measure_with)
      .def("require_writable", &require_writable)
      .def("write_file", [](const std::filesystem::path& path, const std::string& text) { write_file(path, text); })
      .def("read_kernels",
           [](const std::filesystem::path& job) { return format_kernel_requests(read_kernel_requests(job)); })
      .def("gpu_grid", [] { return format_kernel_requests(bench::gpu_grid()); })
      .def("parse_seconds", &parse_seconds);
}

}  // namespace ringsim::runner

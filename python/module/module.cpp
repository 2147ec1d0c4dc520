// ringsim.lib._core; python/ringsim/lib/_core.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/module/call.hpp"
#include "python/module/runner/bindings.hpp"

namespace ringsim {
namespace {

namespace nb = nanobind;

/// Values come as bytes, since a file's name need not be UTF-8.
auto run_call(Call& call, const Workspace& workspace, const std::vector<std::string>& words,
              const std::vector<std::pair<std::string, nb::bytes>>& options,
              const std::map<std::string, std::string>& scenarios) {
  Arguments arguments{.scenarios = scenarios};
  for (const auto& [name, value] : options) arguments.given[name].emplace_back(value.c_str(), value.size());
  const nb::gil_scoped_release released;
  auto [answer, error] = call.run(workspace, words, std::move(arguments));
  return std::tuple(static_cast<int>(answer.status), std::move(answer.text), std::move(answer.json), std::move(error));
}

void make_workspace(Workspace* workspace, const std::map<std::string, nb::bytes>& model_configs) {
  WorkspacePaths paths;
  for (const auto& [name, file] : model_configs) paths.model_configs[name] = std::string(file.c_str(), file.size());
  new (workspace) Workspace(workspace_at(paths));
}

std::pair<int, int> progress_of(const Call& call) {
  const auto [done, total] = call.progress();
  return {done, total};
}

}  // namespace
}  // namespace ringsim

NB_MODULE(_core, module) {  // NOLINT(readability-identifier-naming,performance-unnecessary-value-param)
  namespace nb = nanobind;
  using ringsim::Call;
  module.attr("version") = RINGSIM_VERSION;
  nb::set_leak_warnings(false);  // a daemon thread rightly holds its objects to the end
  nb::class_<ringsim::Workspace>(module, "Workspace").def("__init__", &ringsim::make_workspace);
  nb::class_<Call>(module, "Call")
      .def(nb::init<>())
      .def("run", &ringsim::run_call)
      .def("stop", &Call::stop)
      .def("progress", &ringsim::progress_of)
      .def("take_notes", &Call::take_notes);
  ringsim::runner::bind_runner(module);
}

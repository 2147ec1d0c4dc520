#include <fmt/core.h>

#include <functional>

#include "sim/api/states.hpp"
#include "sim/core/installation.hpp"

namespace ringsim {

detail::WorkspaceState::WorkspaceState(const WorkspacePaths& paths) {
  namespace fs = std::filesystem;
  std::error_code absent;
  // Absolute, since the program may change its working folder.
  data_dir_ = paths.data_dir.empty() ? installed_data_dir() : fs::absolute(paths.data_dir, absent);
  if (!fs::is_directory(data_dir_, absent)) {
    throw InputError(fmt::format("there is no folder {} to read the presets from", data_dir_.string()));
  }
  for (const auto& [name, file] : paths.model_configs) model_configs_[name] = fs::absolute(file, absent);
  if (paths.simgrid_module.empty()) return;
  simgrid_module_ = fs::absolute(paths.simgrid_module, absent);
  if (!fs::is_regular_file(simgrid_module_, absent)) {
    throw InputError(fmt::format("simgrid_module: there is no file {}", simgrid_module_.string()));
  }
}

detail::SharedPresets detail::WorkspaceState::presets() const {
  const std::scoped_lock lock(mutex_);
  if (!presets_ || !presets_->is_current()) presets_ = std::make_shared<const Presets>(data_dir_, model_configs_);
  return presets_;
}

Runtime detail::WorkspaceState::runtime(const Control& control) const {
  Runtime runtime{simgrid_module_, {control.stop}};
  // By reference, since a runtime is copied and the callback may have state.
  if (control.on_progress) runtime.control.on_progress = std::cref(control.on_progress);
  return runtime;
}

Workspace::Workspace(const WorkspacePaths& paths) : Shared(std::make_shared<const detail::WorkspaceState>(paths)) {}

const std::filesystem::path& Workspace::data_dir() const { return state()->data_dir(); }

LoadedScenario Workspace::load(const std::filesystem::path& file, const std::vector<Setting>& overrides) const {
  return load(ScenarioSource{.file = file, .overrides = overrides});
}

LoadedScenario Workspace::load_text(const std::string& yaml_or_json, const std::vector<Setting>& overrides) const {
  return load(ScenarioSource{.text = yaml_or_json, .overrides = overrides});
}

LoadedScenario Workspace::load(const ScenarioSource& source) const {
  const detail::SharedPresets presets = state()->presets();
  return LoadedScenario(detail::shared(detail::ScenarioState{presets, read_scenario(*presets, source)}));
}

const std::string& LoadedScenario::model() const { return state()->scenario.job.model.name; }
const std::string& LoadedScenario::cluster() const { return state()->scenario.job.cluster.name; }

std::optional<int> LoadedScenario::gpus() const {
  const int gpus = state()->scenario.job.gpus;
  return detail::only_if(gpus > 0, gpus);
}

std::optional<std::int64_t> LoadedScenario::context() const {
  const std::int64_t context = state()->scenario.job.workload.context;
  return detail::only_if(context > 0, context);
}

}  // namespace ringsim

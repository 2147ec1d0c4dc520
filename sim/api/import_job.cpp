#include "sim/api/states.hpp"
#include "sim/report/job_import_report.hpp"

namespace ringsim {

struct detail::ImportedJobState {
  SharedPresets presets;
  JobImport imported;
};

ImportedJob Workspace::import_job(const JobImportRequest& request) const {
  const detail::SharedPresets presets = state()->presets();
  return ImportedJob(detail::shared(detail::ImportedJobState{
      presets, import_job_record(*presets, read_job_files(request.files), request.overrides, request.folder)}));
}

const std::string& ImportedJob::yaml() const { return state()->imported.yaml; }

LoadedScenario ImportedJob::scenario() const {
  return LoadedScenario(detail::shared(detail::ScenarioState{state()->presets, state()->imported.scenario}));
}

std::vector<std::string> ImportedJob::assumed() const {
  std::vector<std::string> keys;
  for (const DraftEntry& entry : state()->imported.assumed) keys.push_back(entry.key);
  return keys;
}

std::vector<std::string> ImportedJob::not_modelled() const {
  std::vector<std::string> settings;
  for (const DraftEntry& entry : state()->imported.not_modelled) settings.push_back(entry.value);
  return settings;
}

const std::vector<std::string>& ImportedJob::notes() const { return state()->imported.notes; }

std::string ImportedJob::text(const std::string& saved_as) const {
  return job_import_text(state()->imported, saved_as);
}

std::string ImportedJob::json(const std::string& saved_as) const {
  return job_import_json(*state()->presets, state()->imported, saved_as);
}

}  // namespace ringsim

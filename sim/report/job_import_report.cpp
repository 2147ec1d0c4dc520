#include "sim/report/job_import_report.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/import/jobs/job_yaml.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/wording.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

std::string describe_measures(const Measured& measured) {
  std::vector<std::string> parts;
  if (measured.step_s) parts.push_back(format_seconds(*measured.step_s) + " a step");
  if (measured.peak_bytes) parts.push_back(format_bytes(*measured.peak_bytes) + " allocated");
  if (measured.reserved_bytes) parts.push_back(format_bytes(*measured.reserved_bytes) + " reserved");
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string job_import_text(const JobImport& imported, const std::string& output) {
  const Job& job = imported.scenario.job;
  Layout layout = job.layout;
  layout.data = replicas_of(job.gpus, layout);
  std::vector<std::string> files;
  files.reserve(imported.files.size());
  for (const JobRecord::File& file : imported.files) files.push_back(fmt::format("{} ({})", file.name, file.kind));
  std::string text = fmt::format("Wrote {} from {}.\n\n", one_line(output), fmt::join(files, ", "));
  text += fmt::format("  job       {}, in {}\n", describe_job(job), name_of(job.workload.precision));
  text += fmt::format("  layout    {} GPU{}: {}\n", format_count(job.gpus), job.gpus == 1 ? "" : "s",
                      layout_shorthand(layout));
  if (job.workload.batch && job.workload.context > 0) {
    text += fmt::format("  batch     {} sequence{} of {} tokens\n", format_count(*job.workload.batch),
                        *job.workload.batch == 1 ? "" : "s", format_count(job.workload.context));
  }
  if (job.workload.kind == WorkloadKind::train) text += fmt::format("  software  {}\n", describe_choices(job));
  text += fmt::format("  measured  {}\n", describe_measures(imported.scenario.measured));
  if (!imported.assumed.empty()) text += "\nAssumed; check these\n";
  for (const DraftEntry& entry : imported.assumed)
    text += fmt::format("  {}{}{} ({})\n", entry.key, entry.value.empty() ? "" : ": ", entry.value, reason_for(entry));
  if (!imported.not_modelled.empty()) text += "\nIn the job, but not modelled\n";
  for (const DraftEntry& entry : imported.not_modelled)
    text += fmt::format("  {} ({})\n", entry.value, reason_for(entry));
  text += "\n";
  for (const std::string& note : imported.notes) text += fmt::format("Note: {}\n", note);
  return text +
         fmt::format("Next: ringsim {} {}\n", imported.scenario.measured.step_s ? "explain" : "run", one_line(output));
}

std::string job_import_json(const Presets& presets, const JobImport& imported, const std::string& output) {
  const Measured& measured = imported.scenario.measured;
  Json json{{"format_version", result_format_version},
            {"output", output},
            {"files", Json::array()},
            {"scenario", scenario_json(presets, imported.scenario.job)},
            {"measured",
             {{"step_time_s", or_null(measured.step_s)},
              {"peak_memory_bytes", or_null(measured.peak_bytes)},
              {"reserved_memory_bytes", or_null(measured.reserved_bytes)}}},
            {"assumed", Json::array()},
            {"not_modelled", Json::array()},
            {"notes", imported.notes}};
  for (const JobRecord::File& file : imported.files)
    json["files"].push_back({{"name", file.name}, {"kind", file.kind}});
  for (const DraftEntry& entry : imported.assumed)
    json["assumed"].push_back({{"key", entry.key}, {"why", reason_for(entry)}});
  for (const DraftEntry& entry : imported.not_modelled)
    json["not_modelled"].push_back({{"setting", entry.value}, {"source", reason_for(entry)}});
  return json_document(json);
}

}  // namespace ringsim

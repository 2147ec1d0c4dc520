#include "sim/import/jobs/job_import.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/file_bytes.hpp"
#include "sim/core/files.hpp"
#include "sim/import/jobs/job_reading.hpp"
#include "sim/import/jobs/job_yaml.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/length_sample.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/scenario/settings.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

void draft_features(const Presets& presets, JobDraft& draft) {
  const Software preset = read_software(presets, Node::string(draft.find("software")->value), "");
  std::vector<Feature> features = preset.features;
  for (const Feature feature : draft.features) {
    if (std::ranges::count(features, feature) == 0) features.push_back(feature);
  }
  if (features.size() == preset.features.size()) return;
  std::vector<std::string> names;
  names.reserve(features.size());
  for (const Feature feature : features) names.push_back(name_of(feature));
  draft.imply("software.features", names, "the preset's, and those that this job shows");
}

bool contradicts_entry(const JobDraft& draft, const DraftEntry& entry) {
  if (entry.is_assumed || entry.origin.file.empty() || !draft.is_given(entry.key)) return false;
  // draft_model and draft_cluster compare their own, a measure may be corrected, and no step depends on the traffic.
  for (const char* section : {"model", "cluster", "measured.", "traffic."}) {
    if (entry.key.starts_with(section)) return false;
  }
  if (const auto tokens = draft.count_at("workload.batch_tokens"); tokens && entry.key == "workload.batch")
    return *tokens != *number_of(entry.value) * draft.count_at("workload.context").value_or(0);
  if (!entry.key.starts_with("software.") && number_of(entry.value))
    return draft.count_at(entry.key).value_or(1) != *number_of(entry.value);
  return std::ranges::none_of(draft.given, [&](const Setting& setting) {
    const Node value = parse_document(setting.value, setting.origin, setting.key);
    const Node* own = setting.key == entry.key ? &value : nullptr;
    if (value.is_mapping() && entry.key.starts_with(setting.key + "."))
      own = value.find(entry.key.substr(setting.key.size() + 1));
    return own != nullptr && flow_yaml(*own) == entry.value;
  });
}

/// An option against what the files say makes it another job than the one that was measured.
void drop_measures_of_other_job(JobDraft& draft) {
  const auto entry =
      std::ranges::find_if(draft.entries, [&](const DraftEntry& one) { return contradicts_entry(draft, one); });
  if (entry != draft.entries.end())
    draft.other_job = fmt::format("{} is {} in {}", entry->key, entry->value, entry->origin.text());
  if (draft.other_job.empty()) return;
  const bool had_measures =
      std::erase_if(draft.entries, [](const DraftEntry& one) { return one.key.starts_with("measured."); }) > 0;
  draft.notes.push_back(fmt::format("The options describe another job than the files: {}.{}", draft.other_job,
                                    had_measures ? " What was measured is left out." : ""));
}

/// The user's paths start from the working folder, and a scenario's from its own.
void rebase_paths(const Presets& presets, Node& node, const std::filesystem::path& folder) {
  for (Node& child : node.children) rebase_paths(presets, child, folder);
  if (!node.is_scalar()) return;
  const std::string key = node.name == "base" && !node.key.ends_with(".base") ? node.key + ".base" : node.key;
  const auto names = [&](const std::string& section, PresetKind kind) {
    return (key == section || key == section + ".base") && names_file(presets, kind, node);
  };
  const bool names_lengths = (key == "traffic.prompt" || key == "traffic.output") && !looks_like_count(node.text);
  if (key == "workload.documents" || key == "calibration" || key == "traffic.file" || names_lengths ||
      names("cluster", PresetKind::cluster) || names("cluster.gpu", PresetKind::gpu) ||
      names("software", PresetKind::software)) {
    std::error_code unknown;
    const std::filesystem::path path = std::filesystem::proximate(node.path(), folder.empty() ? "." : folder, unknown);
    node.text = path.has_parent_path() ? path.string() : "./" + path.string();
  }
}

/// To name a cluster or a software keeps what the files say of its parts, so each key of it is a setting of its own.
std::vector<Setting> settings_by_key(const std::vector<Setting>& given) {
  std::vector<Setting> settings;
  for (const Setting& setting : given) {
    const Node value = parse_document(setting.value, setting.origin, setting.key);
    const bool has_parts = setting.key == "software" || (setting.key == "cluster" && names_a_base(value));
    if (!has_parts || value.is_list()) {
      settings.push_back(setting);
    } else if (value.is_scalar()) {
      settings.push_back({setting.key + ".base", setting.value, setting.origin});
    } else {
      for (const Node& entry : value.children)
        settings.push_back({setting.key + "." + entry.name, flow_yaml(entry), setting.origin});
    }
  }
  return settings;
}

Node document_of_draft(const Presets& presets, const JobDraft& draft) {
  Node root = Node::mapping();
  for (const char* section : {"model", "cluster", "gpus", "workload", "layout", "software", "traffic", "measured"})
    root.set(section, Node()).key = section;
  for (const DraftEntry& entry : draft.entries) {
    if (entry.value.empty() || (entry.key == "workload.batch" && draft.is_given(entry.key))) continue;
    apply_setting(presets, root,
                  {entry.key, entry.value, entry.origin.file.empty() ? entry.remark : entry.origin.text()});
  }
  for (const Setting& setting : draft.given) apply_setting(presets, root, setting);
  return root;
}

}  // namespace

JobRecord read_job_files(const std::vector<std::filesystem::path>& files) {
  if (files.empty() || files.size() > max_job_files) throw InputError("give from 1 to 256 logs, configs or scripts");
  JobRecord record;
  for (const std::filesystem::path& file : files)
    read_job_file(job_text_of(file.filename().string(), read_file_bytes(file, max_data_file_bytes)), record);
  return record;
}

JobImport import_job_record(const Presets& presets, const JobRecord& record, const std::vector<Setting>& given,
                            const std::filesystem::path& folder) {
  if (!record.framework) throw InputError("the files only launch a job; give its log or config too");
  JobDraft draft{.given = settings_by_key(given), .notes = record.notes};
  if (record.has_damaged_start) draft.defaults_doubt = "the framework's default, but the log's start is damaged";
  const JobReading reading{presets, record, record.settings, draft};
  constexpr std::array drafters{draft_megatron_job, draft_torchtitan_job, draft_trainer_job, draft_vllm_job};
  drafters.at(static_cast<std::size_t>(*record.framework))(reading);
  // Printed settings round the context up to what the framework can split.
  if (const auto context = record.launcher.count("context"); context.is_given()) draft.set("workload.context", context);
  draft_environment(reading);
  draft_features(presets, draft);
  drop_measures_of_other_job(draft);

  JobImport imported{.files = record.files, .not_modelled = draft.not_modelled, .notes = record.settings.conflicts()};
  Node root = document_of_draft(presets, draft);
  std::ranges::copy_if(draft.entries, std::back_inserter(imported.assumed),
                       [&](const DraftEntry& entry) { return entry.is_assumed && !draft.is_given(entry.key); });
  for (const auto& [key, marks, text] : {std::tuple{"assumed", &imported.assumed, &DraftEntry::key},
                                         {"not_modelled", &imported.not_modelled, &DraftEntry::value}}) {
    if (marks->empty() || root.find(key) != nullptr) continue;
    Node& list = root.set(key, Node::list());
    for (const DraftEntry& mark : *marks) list.children.push_back(Node::string(mark.*text));
  }
  imported.scenario = scenario_from_document(presets, root, {});
  if (imported.scenario.job.workload.context > 0) {
    imported.scenario.locating_errors([&] { return partition_of(imported.scenario.job); });
  } else {
    draft.notes.emplace_back("The files do not give the context, so later commands need --context.");
  }
  rebase_paths(presets, root, folder);
  imported.yaml = job_yaml(root, draft, record.files);
  imported.notes.insert(imported.notes.end(), draft.notes.begin(), draft.notes.end());
  return imported;
}

}  // namespace ringsim

#include "sim/scenario/scenario.hpp"

#include <nlohmann/json.hpp>

#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/import_marks_field.hpp"
#include "sim/scenario/open_choices.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/calibration_section.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/measured_section.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/scenario/sections/service_section.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/scenario/sections/workload_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

/// The workload and the traffic come before the software, whose default depends on them.
const Fields<Job, Presets>& scenario_fields() {
  static const Format<int> gpus = as::integer(1, max_gpus);
  static const Fields<Job, Presets> fields{
      Field<Job>{"format_version", "of this file", as::one_of({scenario_format_version}).schema,
                 [](const Node&, Job&) {}, [](const Job&) { return Node::number(scenario_format_version); }},
      Field<Job>{"description", "for people; ringsim ignores it", as::text().schema, [](const Node&, Job&) {}},
      {"model", "a preset, a file, a Hugging Face config.json or its folder, or a mapping", Node(),
       [](const Node& node, Job& job, const Presets& presets) { job.model = read_model(presets, node); },
       [](const Job& job, const Presets& presets) { return write_model(presets, job.model); }},
      {"cluster", "a preset, a file or a mapping; default: dgx-h100", Node(),
       [](const Node& node, Job& job, const Presets& presets) { job.cluster = read_cluster(presets, node); },
       [](const Job& job, const Presets& presets) { return write_cluster(presets, job.cluster); }},
      Field<Job>{"gpus", "GPUs that the job uses", gpus.schema,
                 [](const Node& node, Job& job) { job.gpus = gpus.read(node); },
                 [](const Job& job) { return job.gpus == 0 ? Node() : gpus.write(job.gpus); }},
      Field<Job>{"workload", "what one step does", fields_schema(workload_fields()),
                 [](const Node& node, Job& job) { job.workload = read_workload(node, job.model, job.gpus); },
                 [](const Job& job) { return write_fields(job.workload, workload_fields()); }},
      nested("layout", "how the job is split over GPUs; default: the fastest that fits", &Job::layout, layout_fields()),
      traffic_field(),
      prefill_pool_field(),
      {"software", "a preset, a file or a mapping; default: megatron, serving for inference, or vllm with traffic",
       Node(),
       [](const Node& node, Job& job, const Presets& presets) {
         job.software = read_software(presets, node, job.service ? "vllm" : default_software(job.workload.kind));
       },
       [](const Job& job, const Presets& presets) { return write_software(presets, job.software); }},
      Field<Job>{"calibration", "a file from `ringsim calibrate runs`, or its keys", calibration_schema(),
                 [](const Node& node, Job& job) { job.calibration = read_calibration(node); },
                 [](const Job& job) { return write_calibration(job.calibration); }},
      Field<Job>{"measured", "what this job really took; no prediction reads it", fields_schema(measured_fields()),
                 [](const Node&, Job&) {}},
      search_field(),
      assumed_field(),
      not_modelled_field(),
  };
  return fields;
}

/// An empty section counts as left out.
void fill_default_sections(Node& root) {
  std::erase_if(root.children, [](const Node& entry) {
    return entry.is_null() && std::ranges::count(scenario_fields(), entry.name, &Field<Job, Presets>::key) > 0;
  });
  if (root.find("cluster") == nullptr) root.set("cluster", Node::string(default_cluster)).key = "cluster";
  if (root.find("software") == nullptr) root.set("software", Node::mapping()).key = "software";
}

bool runs_on_serving_engine(const Presets& presets, const Node& root) {
  return std::ranges::any_of(resolve_bases(presets, root.at("software"), PresetKind::software), [](const Tier& tier) {
    return tier.is_preset && (tier.file.stem() == "vllm" || tier.file.stem() == "sglang");
  });
}

/// Traffic or a serving engine makes it a job of inference.
void fill_default_kind(const Presets& presets, Node& root) {
  const Node* given = root.find("workload");
  if (given != nullptr && given->find("kind") != nullptr) return;
  if (root.find("traffic") == nullptr && !runs_on_serving_engine(presets, root)) return;
  Node workload = given != nullptr ? *given : Node::mapping();
  workload.set("kind", Node::string(name_of(WorkloadKind::decode)));
  root.set("workload", std::move(workload));
}

void note_origins(const Node& node, const std::string& key, Scenario& scenario) {
  if (node.source && !key.empty()) {
    scenario.origins[key] = node.origin();
    if (!node.source->has_lines) scenario.overridden.insert(key);
  }
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    if (node.is_mapping()) {
      note_origins(child, key.empty() ? child.name : key + "." + child.name, scenario);
    } else if (child.is_mapping()) {
      note_origins(child, key + "[" + std::to_string(i) + "]", scenario);
    }
  }
}

void note_all_origins(const Presets& presets, const Node& root, Scenario& scenario) {
  for (const PresetKind kind : {PresetKind::cluster, PresetKind::software}) {
    for (const Tier& tier : resolve_bases(presets, root.at(name_of(kind)), kind)) {
      if (!tier.is_preset) note_origins(tier.keys, name_of(kind), scenario);
    }
  }
  note_origins(root, "", scenario);
}

}  // namespace

InputError Scenario::locate(const KeyError& error) const {
  for (std::string key = error.key(); !key.empty();) {
    if (const auto found = origins.find(key); found != origins.end()) {
      return InputError{found->second + ": " + error.what()};
    }
    const std::size_t last_part = key.find_last_of(".[");
    key.resize(last_part == std::string::npos ? 0 : last_part);
  }
  return InputError{error.what()};
}

Node document_of(const ScenarioSource& source) {
  if (source.text.empty()) return source.file ? load_document(*source.file) : Node::mapping();
  if (source.file) throw InputError("give a scenario as a file or as text, not both");
  return document_of(source.text, {"<text>"});
}

Scenario read_scenario(const Presets& presets, const ScenarioSource& source) {
  return scenario_from_document(presets, document_of(source), source.overrides);
}

Scenario scenario_from_document(const Presets& presets, Node root, const std::vector<Setting>& settings) {
  check_format_version(root);
  fill_default_sections(root);
  for (const Setting& setting : settings) {
    apply_setting(presets, root, setting);
    fill_default_sections(root);
  }
  check_format_version(root);
  reopen_choices(root);
  fill_default_kind(presets, root);

  Scenario scenario;
  read_fields(root, scenario_fields(), scenario.job, presets);
  if (root.find("model") == nullptr) {
    throw root.error("no model: set 'model' in the scenario or give --model; `ringsim list` shows the presets");
  }
  if (const Node* measured = root.find("measured")) read_fields(*measured, measured_fields(), scenario.measured);
  drop_replaced_assumptions(scenario.job, settings);
  note_all_origins(presets, root, scenario);
  const auto is_set = [&](const char* key) { return scenario.origins.contains(key); };
  scenario.pinned = {.layout = is_set("layout"),
                     .layout_in_file = is_set("layout") && !scenario.overridden.contains("layout"),
                     .zero = is_set("software.zero"),
                     .recompute = is_set("software.recompute"),
                     .chunked_loss = is_set("software.chunked_loss"),
                     .blockwise_ffn = is_set("software.blockwise_ffn"),
                     .shard_group = is_set("software.shard_group"),
                     .micro_batch = is_set("workload.micro_batch"),
                     .chunk = is_set("workload.chunk"),
                     .overlap_tensor = is_set("software.overlap_tensor"),
                     .recomputed_parts = is_set("software.recompute_layers") || is_set("software.recompute_modules"),
                     .dispatcher = is_set("software.dispatcher"),
                     .overlap_dispatch = is_set("software.overlap_dispatch"),
                     .cuda_graphs = is_set("software.cuda_graphs"),
                     .context_by_sample = is_set("software.context_by_sample")};
  fill_layout_defaults(root.find("layout"), scenario.job, scenario.job.layout);
  scenario.locating_errors([&] { check_service_limits(scenario.job); });
  return scenario;
}

nlohmann::ordered_json scenario_json(const Presets& presets, const Job& job) {
  return json_of(write_fields(job, scenario_fields(), presets));
}

Node scenario_schema(const Presets& presets) {
  Node schema = Node::mapping({{"$schema", Node::string("http://json-schema.org/draft-07/schema#")},
                               {"title", Node::string("ringsim scenario")},
                               {"format_version", Node::number(scenario_format_version)}});
  const Node keys = fields_schema(scenario_fields(), Node::mapping({{"model", model_schema(presets)},
                                                                    {"cluster", cluster_schema(presets)},
                                                                    {"software", software_schema(presets)}}));
  for (const Node& entry : keys.entries()) schema.set(entry.name, entry);
  return schema;
}

}  // namespace ringsim

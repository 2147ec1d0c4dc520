#include <nlohmann/json.hpp>

#include <cmath>

#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/advice/site_link.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/launch/launch_settings.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/wording.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/workload/documents/documents.hpp"

namespace ringsim {
namespace {

void add_memory(Json& json, const Prediction& prediction) {
  const Memory& memory = prediction.memory;
  json["peak_memory_bytes"] = memory.tensor_bytes();
  json["reserved_memory_bytes"] = memory.reserved_bytes();
  for (std::size_t item = 0; item < memory.item_bytes.size(); ++item) {
    json["memory"][name_of(static_cast<MemoryItem>(item)) + "_bytes"] = memory.item_bytes[item];
  }
  json["fragmentation_bytes"] = memory.fragmentation_bytes;
  json["runtime_reserve_bytes"] = memory.reserve_bytes;
  json["overlap_buffer_bytes"] = memory.overlap_buffer_bytes;
  json["dispatch_buffer_bytes"] = memory.dispatch_buffer_bytes;
  json["needed_memory_bytes"] = memory.needed_bytes();
  json["available_memory_bytes"] = memory.limit_bytes;
  json["host_memory_bytes"] = memory.host_bytes;
  json["fullest_stage"] = memory.stage;
  json["remedies"] = prediction.remedies;
}

void add_inference(Json& json, const Prediction& prediction) {
  const WorkloadKind kind = prediction.job.workload.kind;
  if (!is_inference(kind)) return;
  json[kind == WorkloadKind::prefill ? "time_to_first_token_s" : "time_per_token_s"] =
      value_if(prediction.fits, prediction.step_s);
  json["kv_capacity_tokens"] = prediction.memory.cache_tokens;
  json["max_concurrent_sequences"] = prediction.memory.most_sequences;
}

Json gains_json(const Gains& gains) {
  return {{"compute", gains.compute},
          {"memory_bandwidth", gains.memory_bandwidth},
          {"nvlink", gains.nvlink},
          {"nics", gains.nics},
          {"memory", gains.memory}};
}

Json documents_json(const Workload& workload) {
  const SampleSummary sample = sample_summary(workload);
  return {{"column", value_if(!workload.document_column.empty(), workload.document_column)},
          {"count_column", value_if(!workload.document_count_column.empty(), workload.document_count_column)},
          {"count", sample.count},
          {"mean_tokens", sample.mean_tokens}};
}

Json launch_json(const Presets& presets, const Prediction& prediction) {
  const std::optional<LaunchSettings> launch = launch_settings(presets, prediction);
  if (!launch) return nullptr;
  return {{"framework", launch->framework},
          {"environment", launch->environment},
          {"settings", launch->settings},
          {"slurm", launch->slurm},
          {"unmatched", launch->unmatched}};
}

Json calibration_json(const Job& job, const std::vector<RunDistance>& distances) {
  const RunDistance& nearest = distances.front();
  Json json{{"runs", distances.size()},
            {"nearest_run", describe_run(nearest.setup->setup, nearest.run->outline)},
            {"closeness", nearest.closeness},
            {"differences", nearest.differences}};
  const TimeRatios ratios = ratios_of(job);
  for (const Constant constant : enum_values<Constant>) json["time_ratios"][name_of(constant)] = ratios[constant];
  return json;
}

}  // namespace

Json time_parts_json(const TimeParts& time) {
  Json json;
  for (std::size_t part = 0; part < time.seconds.size(); ++part) {
    json[name_of(static_cast<TimePart>(part)) + "_s"] = time.seconds[part];
  }
  return json;
}

Json run_json(const Presets& presets, const Prediction& prediction) {
  Json json{{"format_version", result_format_version},
            {"verdict", name_of(prediction.verdict())},
            {"fits", prediction.fits},
            {"step_time_s", value_if(prediction.fits, prediction.step_s)}};
  if (!prediction.fits) json["step_time_if_it_fit_s"] = prediction.step_s;
  json["step_time_range_s"] = value_if(prediction.fits, or_null(likely_seconds(prediction.job, prediction.step_s)));
  json["outside_validation"] = prediction.outside_validation;
  if (const auto distances = distances_to_runs(prediction.job); !distances.empty())
    json["calibration"] = calibration_json(prediction.job, distances);
  json["tokens_per_s"] = value_if(prediction.fits, prediction.tokens_per_s());
  json["tokens_per_s_per_gpu"] = value_if(prediction.fits, prediction.tokens_per_s() / prediction.job.gpus);
  json["tflops_per_gpu"] = value_if(prediction.fits, flops_per_s_per_gpu(prediction) / 1e12);
  json["mfu"] = value_if(prediction.fits, prediction.mfu());
  json["bottleneck"] = bottleneck_of(prediction);
  add_inference(json, prediction);
  json["batch"] = *prediction.job.workload.batch;
  json["batch_tokens"] = std::llround(prediction.step_tokens);
  json["layout_shorthand"] = layout_shorthand(prediction.job.layout);
  json["micro_batches"] = prediction.micro_batches;
  json["padding_tokens"] = prediction.padding;
  json["model_flops"] = prediction.useful_flops;
  json["time"] = time_parts_json(prediction.time);
  if (prediction.site_link_time) json["site_link_s"] = site_link_seconds(prediction);
  add_memory(json, prediction);

  json["ring_hidden_from_tokens_per_gpu"] = or_null(prediction.ring_hidden_from_tokens);
  json["busiest_link"] = nullptr;
  if (const auto& link = prediction.busiest_link)
    json["busiest_link"] = {{"name", link->name}, {"utilization", link->utilization}};
  if (const auto& gains = prediction.gains) {
    json["speedup_if_doubled"] = gains_json(*gains);
    json["longest_context_in_layout"] = or_null(gains->longest_context);
    json["longest_context_with_twice_the_memory"] = or_null(gains->longest_context_with_twice_the_memory);
  }
  json["method"] = name_of(prediction.method);
  json["contention_uncertainty_s"] = prediction.contention_uncertainty_s;
  for (int category = 0; category < kernel_category_count; ++category) {
    if (const auto basis = prediction.kernel_bases[category])
      json["kernel_times"][name_of(static_cast<KernelCategory>(category))] = name_of(*basis);
  }
  if (prediction.budget) json["budget"] = budget_json(prediction);
  json["launch"] = launch_json(presets, prediction);
  if (!prediction.job.workload.document_samples.empty()) json["documents"] = documents_json(prediction.job.workload);
  json["refusals"] = prediction.refusals;
  json["notes"] = prediction.notes;
  json["scenario"] = scenario_json(presets, prediction.job);
  return json;
}

}  // namespace ringsim

#include "sim/report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/predict/advice/site_link.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/placement.hpp"

namespace ringsim {
namespace {

void append(std::string& list, const char* separator, const std::string& item) {
  list += (list.empty() ? "" : separator) + item;
}

std::string spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

/// "data inside ring inside pipeline"; empty where the axes above 1 are in the default order.
std::string unusual_order(const Layout& layout) {
  const Placement placement(layout, layout.data.value_or(1));
  std::vector<Axis> axes;
  std::ranges::copy_if(layout.order, std::back_inserter(axes), [&](Axis axis) { return placement.size(axis) > 1; });
  std::string text;
  for (const Axis axis : axes) append(text, " inside ", name_of(axis));
  return std::ranges::is_sorted(axes) ? "" : text;
}

std::string describe_weights(const Job& job) {
  std::string text = fmt::format("{}-bit weights", stored_weight_bits(job));
  const std::string& method = job.model.quantization.method;
  const DataType product = narrowest_product(job);
  if (product != job.workload.precision)
    text += bits_of(product) == stored_weight_bits(job) ? " and products" : " and " + name_of(product) + " products";
  return keeps_quantized_checkpoint(job) && !method.empty() ? fmt::format("{} ({})", text, method) : text;
}

/// "2 virtual, zero_bubble, 4+2x5+2 layers"
std::string describe_stages(const Layout& layout) {
  std::string text = layout.virtual_stages > 1 ? fmt::format("{} virtual", layout.virtual_stages) : "";
  if (layout.schedule != ScheduleKind::one_forward_one_backward) append(text, ", ", name_of(layout.schedule));
  std::string sizes;
  const std::vector<int>& layers = layout.stage_layers;
  for (auto run = layers.begin(); run != layers.end();) {
    const auto end = std::find_if(run, layers.end(), [&](int count) { return count != *run; });
    append(sizes, "+", end - run > 1 ? fmt::format("{}x{}", end - run, *run) : fmt::to_string(*run));
    run = end;
  }
  if (!sizes.empty()) append(text, ", ", sizes + " layers");
  return text;
}

std::string describe_recomputation(const Job& job) {
  const Software& software = job.software;
  std::string modules;
  for (const RecomputedModule module : software.recompute_modules) append(modules, " + ", name_of(module));
  if (software.recompute == Recompute::none) return (modules.empty() ? "no" : modules) + " recompute";
  std::string text = name_of(software.recompute) + " recompute";
  if (const int layers = software.recompute_layers; layers > 0)
    text += fmt::format(" of {} layer{}{}", layers, layers > 1 ? "s" : "", job.layout.pipeline > 1 ? " a chunk" : "");
  return modules.empty() ? text : text + " with " + modules;
}

/// Those that are of use to the job, each after a comma.
std::string describe_speedups(const Job& job) {
  constexpr std::array<std::pair<Feature, const char*>, 5> labels{{{Feature::deepep, "DeepEP"},
                                                                   {Feature::hybridep, "HybridEP"},
                                                                   {Feature::overlap_dispatch, "overlapped dispatch"},
                                                                   {Feature::cuda_graphs, "CUDA graphs"},
                                                                   {Feature::context_by_sample, "context by sample"}}};
  const Traits traits = traits_of(job);
  std::string text;
  for (const auto& [feature, label] : labels) {
    if (traits[bit_of(feature)]) text += std::string(", ") + label;
  }
  return text;
}

}  // namespace

std::string describe_job(const Job& job) {
  constexpr std::array activities{"Training", "One attention layer of", "Prefill of", "Decode of"};
  return fmt::format("{} {} on {} with {}", activities[static_cast<int>(job.workload.kind)], job.model.name,
                     job.cluster.name, job.software.name);
}

std::string describe_layout(const Job& job) {
  const Layout& layout = job.layout;
  std::string text;
  const auto add = [&](const char* name, int degree, const std::string& detail = "") {
    if (degree > 1)
      append(text, " x ", fmt::format("{} {}{}", name, degree, detail.empty() ? "" : " (" + detail + ")"));
  };
  std::string ring = job.workload.kind == WorkloadKind::decode ? "" : name_of(layout.tokens);
  append(ring, ", ", name_of(layout.exchange.value_or(job.software.exchange)));
  if (layout.inner_ring > 0) append(ring, ", ", fmt::format("inner {}", layout.inner_ring));
  add("tensor", layout.tensor);
  add("ulysses", layout.ulysses);
  add("ring", layout.ring, ring);
  add("data", layout.data.value_or(1));
  add("pipeline", layout.pipeline, describe_stages(layout));
  if (layout.expert > 1) append(text, ", ", fmt::format("expert {}", layout.expert));
  if (layout.expert_tensor > 1) append(text, ", ", fmt::format("expert tensor {}", layout.expert_tensor));
  const Workload& workload = job.workload;
  const bool decodes = workload.kind == WorkloadKind::decode;
  if (workload.micro_batch > 1 && !decodes) append(text, ", ", fmt::format("micro-batch {}", workload.micro_batch));
  if (workload.chunk > 0 && !decodes) append(text, ", ", "chunks of " + format_count(workload.chunk));
  if (const std::string order = unusual_order(layout); !order.empty()) append(text, ", ", "placed " + order);
  return text.empty() ? "no parallelism" : text;
}

std::string layout_shorthand(const Layout& layout) {
  std::string text;
  const auto add = [&](const char* name, int degree) {
    if (degree > 1) append(text, " ", fmt::format("{}{}", name, degree));
  };
  add("TP", layout.tensor);
  add("CP", layout.ulysses * layout.ring);
  if (layout.ulysses > 1)
    text += layout.ring > 1 ? fmt::format(" (Ulysses {} x ring {})", layout.ulysses, layout.ring) : " (Ulysses)";
  add("PP", layout.pipeline);
  add("VPP", layout.virtual_stages);
  add("EP", layout.expert);
  add("ETP", layout.expert_tensor);
  add("DP", layout.data.value_or(1));
  return text.empty() ? "DP1" : text;
}

std::string describe_choices(const Job& job) {
  const Software& software = job.software;
  if (job.workload.kind == WorkloadKind::attention) return "";
  if (is_inference(job.workload.kind)) {
    const std::string ways = software.kv_cache_shards > 0 ? fmt::format("{} ways ", software.kv_cache_shards) : "";
    return fmt::format("{}, {} cache{}{}", describe_weights(job), name_of(kv_cache_type(job)),
                       software.shard_kv_cache ? " sharded " + ways + "by position" : "", describe_speedups(job));
  }
  const std::string group = software.shard_group > 0 ? fmt::format(" in groups of {}", software.shard_group) : "";
  std::string text = fmt::format("ZeRO {}{}, {}", software.zero, group, describe_recomputation(job));
  if (software.chunked_loss) text += ", chunked loss";
  if (software.blockwise_ffn) text += ", blockwise FFN";
  if (software.lora_rank > 0) text += fmt::format(", LoRA rank {}", software.lora_rank);
  if (stored_weight_bits(job) < 16) text += " on " + describe_weights(job);
  if (software.attention_type == DataType::fp8) text += ", fp8 attention";
  if (software.optimizer != Optimizer::adamw) text += ", " + name_of(software.optimizer);
  for (const Offload what : software.offload) text += ", " + name_of(what) + " offloaded";
  return text + describe_speedups(job);
}

const char* scale_up_name(const Cluster& cluster) { return is_amd(cluster) ? "Infinity Fabric" : "NVLink"; }

std::string step_name(WorkloadKind kind) {
  if (kind == WorkloadKind::prefill) return "time to first token";
  return kind == WorkloadKind::decode ? "time per token" : "step time";
}

std::string label_of(TimePart part) {
  constexpr std::array labels{"attention",
                              "other compute",
                              "imbalance",
                              "pipeline bubble",
                              "exposed ring transfers",
                              "exposed head exchanges",
                              "exposed tensor collectives",
                              "exposed expert dispatch",
                              "exposed weights and gradients",
                              "exposed offloading",
                              "waiting for the host",
                              "exposed pipeline sends"};
  static_assert(labels.size() == enum_names<TimePart>.size());
  return labels[static_cast<int>(part)];
}

std::string label_of(MemoryItem item) { return item == MemoryItem::kv_cache ? "KV cache" : spaced(name_of(item)); }

std::string label_of(Limit limit) { return spaced(name_of(limit)); }

std::string label_of(Verdict verdict) { return spaced(name_of(verdict)); }

std::string describe_tightness(const Prediction& prediction) {
  const Memory& memory = prediction.memory;
  return fmt::format("a GPU needs {} of its {}, which leaves less than the margin of {:g}%, so a real run may not fit",
                     format_bytes(memory.needed_bytes()), format_bytes(memory.limit_bytes),
                     100 * prediction.job.software.headroom);
}

bool batches_differ(const std::vector<const Prediction*>& predictions) {
  return std::ranges::any_of(predictions, [&](const Prediction* one) {
    return one->job.workload.batch != predictions.front()->job.workload.batch;
  });
}

std::string format_step(double step_s, std::int64_t batch, bool with_batch) {
  return format_seconds(step_s) + (with_batch ? " for " + format_count(batch) : "");
}

std::string bottleneck_of(const Prediction& prediction) {
  if (!prediction.fits) return prediction.memory.fits_host() ? "memory" : "host_memory";
  return is_limited_by_site_link(prediction) ? "site_link" : name_of(prediction.largest_part());
}

std::string describe_bottleneck(const Prediction& prediction) {
  return is_limited_by_site_link(prediction) ? "the link between sites" : label_of(prediction.largest_part());
}

std::string describe_sites(const Sites& sites) {
  if (sites.count == 1) return "";
  return fmt::format("; {} sites, joined by {} with {} of latency", sites.count, format_bandwidth(sites.bytes_per_s),
                     format_seconds(sites.latency_s));
}

std::string describe_shortfall(const Memory& memory) {
  std::string text;
  if (memory.needed_bytes() > memory.limit_bytes) {
    text = fmt::format("a GPU needs {} and has {}, which is {} short", format_bytes(memory.needed_bytes()),
                       format_bytes(memory.limit_bytes), format_bytes(memory.needed_bytes() - memory.limit_bytes));
  }
  if (!memory.fits_host()) {
    append(text, "; ",
           fmt::format("a node needs {} of host memory and has {}", format_bytes(memory.host_bytes),
                       format_bytes(memory.host_limit_bytes)));
  }
  return text;
}

std::string format_token_rate(double tokens_per_s) {
  return tokens_per_s < 100 ? fmt::format("{:.3g}", tokens_per_s) : format_count(std::llround(tokens_per_s));
}

double flops_per_s_per_gpu(const Prediction& prediction) {
  return prediction.useful_flops / prediction.step_s / prediction.job.gpus;
}

std::string format_tflops(double flops_per_s) { return format_token_rate(flops_per_s / 1e12); }

std::string describe_gpu_rates(const Prediction& prediction) {
  return fmt::format("{} tokens/s and {} TFLOP/s a GPU",
                     format_token_rate(prediction.tokens_per_s() / prediction.job.gpus),
                     format_tflops(flops_per_s_per_gpu(prediction)));
}

std::string format_percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace ringsim

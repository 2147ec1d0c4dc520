// A vLLM server under a benchmark, as its traffic and as one decode step at its mean load.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/import/jobs/model_sketch.hpp"
#include "sim/import/jobs/vllm_traffic.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layout/job_traits.hpp"

namespace ringsim {
namespace {

constexpr const char* vllm_model_names = "model|model_tag|bench.model";

/// Its default was 0.9, and is 0.92 by release 0.22.
Sourced<double> vllm_memory_fraction(const JobSettings& settings) {
  return settings.number("gpu_memory_utilization", *settings.number("log.minor_version", 22) < 22 ? 0.9 : 0.92);
}

void draft_vllm_load(const JobReading& reading, std::int64_t replicas) {
  const JobSettings& settings = reading.settings;
  JobDraft& draft = reading.draft;
  const Sourced<double> requests = settings.number("result.requests");
  const Sourced<double> prompts = settings.number("result.input_tokens");
  if (*requests < 1 || !prompts.is_given() || !settings.has("result.output_tokens")) {
    const char* why = "the files have no benchmark's result";
    if (const auto longest = settings.count("max_model_len|max_seq_len"); longest.is_given())
      draft.assume("workload.context", *longest, fmt::format("the longest that the server takes, since {}", why),
                   longest.origin);
    return draft.assume("workload.batch", replicas, why);
  }
  draft_vllm_traffic(reading);
  draft.set("workload.context", std::round((*prompts + *settings.number("result.output_tokens") / 2) / *requests),
            prompts.origin, "the mean prompt and half of the mean output");
  // By Little's law. It is less than the clients where they wait for the cache or for a prefill.
  const Sourced<double> rate = settings.number("result.output_tokens_per_s");
  const double decoding = std::max(1.0, std::round(*rate * *settings.number("result.mean_tpot_ms") / 1000));
  const Sourced<std::int64_t> clients = settings.count("result.max_concurrency|bench.max_concurrency");
  constexpr double nearly_all = 0.8;
  if (clients.is_given() && (decoding >= nearly_all * *clients || !settings.has("result.mean_tpot_ms"))) {
    draft.set("workload.batch", *clients, clients.origin, "the benchmark's concurrency");
  } else {
    draft.assume("workload.batch", decoding, "the mean that were decoding: output tokens a second x time for each",
                 rate.origin);
  }
  if (const auto gap = settings.number("result.median_itl_ms"); *gap > 0) {
    draft.set("measured.step_time", fmt::format("{}ms", *gap), gap.origin,
              "the median between tokens, which leaves out the steps with a prefill");
  } else if (const auto mean = settings.number("result.median_tpot_ms"); *mean > 0) {
    draft.assume("measured.step_time", fmt::format("{}ms", *mean),
                 "the median TPOT, which includes other requests' prefills", mean.origin);
  }
}

void draft_vllm_formats(const JobReading& reading, const Model& model) {
  const JobSettings& settings = reading.settings;
  JobDraft& draft = reading.draft;
  if (const auto half = settings.word("dtype", {"float16", "half"}, "other"); *half != "other")
    draft.set("workload.precision", "fp16", half.origin);
  if (const auto narrow = settings.mentions("kv_cache_dtype", "fp8"); *narrow) {
    draft.set("software.kv_cache", "fp8", narrow.origin);
  } else if (!settings.has("kv_cache_dtype") &&
             ModelTraits(model, WorkloadKind::decode).traits[bit_of(Trait::compressed_attention)]) {
    draft.assume("software.kv_cache", "fp8", "vLLM's default for pooled keys");
  }
  if (!model.quantization.weights.empty()) return;
  if (const Sourced<bool> fp8 = settings.mentions("quantization", "fp8"); *fp8) {
    draft.set("workload.precision", *settings.mentions("quantization", "mxfp8") ? "mxfp8" : "fp8", fp8.origin);
    return draft.set("software.weight_bits", 8, fp8.origin);
  }
  // A method such as compressed-tensors has any width, and a command line need name none.
  const auto named = [&](std::initializer_list<const char*> parts) {
    return std::ranges::any_of(parts, [&](const char* part) { return *settings.mentions(vllm_model_names, part); });
  };
  const bool has_bytes = named({"fp8", "int8", "w8a"});
  const RawSetting* method = settings.raw("quantization");
  if (method != nullptr ? !settings.has("quantization")
                        : !has_bytes && !named({"awq", "gptq", "fp4", "int4", "w4a", "4bit"}))
    return;
  const ValueOrigin origin = (method != nullptr ? method : settings.raw(vllm_model_names))->origin;
  const char* why = "the checkpoint is quantized; give its config.json with --model";
  if (named({"fp8"})) draft.assume("workload.precision", "fp8", why, origin);
  draft.assume("software.weight_bits", has_bytes ? 8 : 4, why, origin);
}

void draft_vllm_engine(const JobReading& reading) {
  const JobSettings& settings = reading.settings;
  JobDraft& draft = reading.draft;
  const Sourced<bool> eager =
      settings.flag(*settings.flag("log.has_no_graphs") ? "log.has_no_graphs" : "enforce_eager");
  draft.set("software.cuda_graphs", !*eager, eager.origin);
  draft.set("software.memory_fraction", vllm_memory_fraction(settings));
  for (const auto& [name, key] : {std::pair{"max_num_batched_tokens", "software.token_budget"},
                                  {"max_num_seqs", "software.max_sequences"},
                                  {"block_size", "software.block_tokens"},
                                  {"max_cudagraph_capture_size", "software.largest_graph_tokens"}}) {
    if (settings.has(name)) draft.set(key, settings.count(name));
  }
  if (const auto ahead = settings.flag("async_scheduling", true); !*ahead) draft.set("software.schedules_ahead", ahead);
  if (const auto off = settings.flag("disable_custom_all_reduce"); *off)
    draft.set("software.custom_all_reduce", false, off.origin);
  if (const auto shards = settings.degree("decode_context_parallel_size"); *shards > 1)
    draft.set("software.shard_kv_cache", shards);
  if (const auto version = settings.count("log.flash_version"); *version >= 2 && *version <= 4)
    draft.set("software.attention_kernel", fmt::format("fa{}", *version), version.origin);
  for (const auto& [part, name] : {std::pair{"flashinfer", "FlashInfer's attention"}, {"triton", "Triton's attention"}})
    draft.lacks_if(settings.mentions("log.attention_backend", part), name);
  if (settings.has("speculative_config") || settings.has_section("speculative_config"))
    draft.lacks("speculative decoding", settings.raw("speculative_config")->origin);
  if (const auto sends = settings.mentions("kv_transfer_config", "connector"); *sends)
    draft.lacks("caches that go to or come from other servers", sends.origin);
  draft.lacks_if(settings.flag("enable_lora"), "LoRA adapters");
  draft.lacks_if(settings.flag("cpu_offload_gb"), "weights in host memory");
  draft.lacks_if(settings.flag("enable_eplb"), "redundant experts for balance");
}

}  // namespace

void draft_vllm_job(const JobReading& reading) {
  const JobSettings& settings = reading.settings;
  JobDraft& draft = reading.draft;
  if (!settings.has("model|model_tag")) draft.defaults_doubt = "the server's start is not among the files";
  const bool is_named = settings.has(vllm_model_names) && settings.raw(vllm_model_names)->unresolved.empty();
  const Model model = draft_model(
      reading,
      sketch_of_model_name(reading.presets, is_named ? settings.name(vllm_model_names) : Sourced<std::string>{}));
  const double held_gib = *settings.number("log.weights_gib") + *settings.number("log.cache_gib");
  draft_cluster(reading, held_gib * gib / std::max(0.01, *vllm_memory_fraction(settings)));
  const Sourced<std::int64_t> tensor = settings.degree("tensor_parallel_size");
  const Sourced<std::int64_t> pipeline = settings.degree("pipeline_parallel_size");
  const Sourced<std::int64_t> data = settings.degree("data_parallel_size");
  const Sourced<std::int64_t> ring = settings.degree("prefill_context_parallel_size");
  const std::int64_t stage_gpus = std::min<std::int64_t>(*tensor * *ring * *data, max_gpus + 1);  // too many either way
  const ValueOrigin server =
      is_named && draft.defaults_doubt.empty() ? settings.raw(vllm_model_names)->origin : ValueOrigin{};
  const std::int64_t gpus = draft_gpus(reading, {stage_gpus * *pipeline, tensor.is_given() ? tensor.origin : server});
  draft.imply("workload.kind", "decode", "a step makes one token of each sequence");
  draft.imply("software", "vllm", "by the files' kind");
  draft.set("layout.tensor", server.file.empty() ? Sourced<std::int64_t>{gpus} : tensor);
  draft.set("layout.pipeline", pipeline);
  if (*ring > 1) draft.set("layout.ring", ring);
  if (const Sourced<bool> spreads = settings.flag("enable_expert_parallel"); has_experts(model)) {
    draft.set("layout.expert", *spreads ? stage_gpus : 1, spreads.origin);
    if (!*spreads && stage_gpus > *tensor)
      draft.set("layout.expert_tensor", stage_gpus, (*data > 1 ? data : ring).origin, "all the GPUs of a stage");
    if (const auto deepep = settings.mentions("all2all_backend", "deepep"); *deepep)
      draft.set("software.dispatcher", "deepep", deepep.origin);
    if (const auto overlaps = settings.flag("enable_dbo"); *overlaps) draft.set("software.overlap_dispatch", overlaps);
  }
  draft_vllm_load(reading, *data);
  draft_vllm_formats(reading, model);
  draft_vllm_engine(reading);
}

}  // namespace ringsim

#include "sim/scenario/sections/software_section.hpp"

#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/trait_rules_field.hpp"

namespace ringsim {
namespace {

/// In the enum's order and each once, however the user listed them.
template <typename Enum>
Format<std::vector<Enum>> enum_set() {
  Format<std::vector<Enum>> format = as::list(as::choice<Enum>());
  format.read = [listed = format.read](const Node& node) {
    std::vector<Enum> values = lower_case(node.text) == "none" ? std::vector<Enum>{} : listed(node);
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
  };
  format.schema = any_of_schema({format.schema, names_schema({"none"})});
  return format;
}

Format<PipelineOverlap> pipeline_overlap_format() {
  using enum PipelineOverlap;
  return {[](const Node& node) {
            if (lower_case(node.scalar()) == "interleaved") return interleaved;
            try {
              return as::flag().read(node) ? always : never;
            } catch (const InputError& problem) {
              throw InputError(std::string(problem.what()) + ", or interleaved");
            }
          },
          [](PipelineOverlap value) {
            return value == interleaved ? Node::string("interleaved") : Node::flag(value == always);
          },
          any_of_schema({as::flag().schema, names_schema({"interleaved"})})};
}

Field<Software> shard_kv_cache_field() {
  const Format<int> degree = as::integer(1, max_gpus);
  return {"shard_kv_cache",
          "inference: the cache is split by position where the tensor group would copy it; or a degree",
          any_of_schema({as::flag().schema, degree.schema}),
          [=](const Node& node, Software& out) {
            const bool is_degree = node.scalar().find_first_of("0123456789") != std::string::npos;
            const int shards = is_degree ? degree.read(node) : 0;
            try {
              out.shard_kv_cache = is_degree ? shards > 1 : as::flag().read(node);
            } catch (const InputError& problem) {
              throw InputError(std::string(problem.what()) + ", or a degree such as 4");
            }
            out.kv_cache_shards = out.shard_kv_cache ? shards : 0;
          },
          [=](const Software& in) {
            return in.shard_kv_cache && in.kv_cache_shards > 0 ? degree.write(in.kv_cache_shards)
                                                               : Node::flag(in.shard_kv_cache);
          }};
}

/// They are most of a preset's text, and would be written only to be left out.
void drop_shared_rules(TraitRules& first, TraitRules& second) {
  std::erase_if(first, [&](const auto& rule) {
    const auto same = second.find(rule.first);
    if (same == second.end() || same->second != rule.second) return false;
    second.erase(same);
    return true;
  });
}

Software base_software(const Presets& presets, const std::string& name) {
  const Node node = Node::string(name);
  return read_once_if_preset<Software>(presets, node, PresetKind::software,
                                       [&] { return read_software(presets, node, ""); });
}

/// A file that describes a whole framework, but not whose code it runs, has the code and the rules of the preset that
/// its switches point to.
void adopt_framework(const Presets& presets, const Node& keys, Software& software) {
  if (keys.find("features") == nullptr || keys.find("modules") != nullptr) return;
  const auto is = [&](const char* key, bool value) {
    const Node* node = keys.find(key);
    return node != nullptr && as::flag().read(*node) == value;
  };
  const bool has_ring = std::ranges::count(enum_set<Feature>().read(keys.at("features")), Feature::ring) > 0;
  const char* name = nullptr;
  if (is("fused_elementwise", false)) name = has_ring ? "ring-flash-attn" : "deepspeed";
  if (is("gathers_from_master", true)) name = "torchtitan";
  if (is("ideal", true)) name = "ideal";
  if (name == nullptr) return;
  Software like = base_software(presets, name);
  software.preset = like.preset;
  software.modules = like.modules;
  software.sharding = like.sharding;
  software.compile = like.compile && !is("fused_elementwise", false);
  software.refusals = std::move(like.refusals);
  software.caveats = std::move(like.caveats);
}

/// What the software does.
Fields<Software> behaviour_fields() {
  using S = Software;
  const Format<bool> flag = as::flag();
  return {
      {"name", "shown in results", &S::name, as::text()},
      {"ideal", "kernels run at the peak rate, links at their rating, and nothing else takes time", &S::ideal, flag},
      {"features", "what a search may choose", &S::features, enum_set<Feature>()},
      trait_rules_field("refusals", "the combinations that the framework does not run", &S::refusals),
      trait_rules_field("caveats", "those that it runs, but not quite as predicted", &S::caveats),

      {"attention_kernel", "the attention library", &S::attention_kernel, as::choice<AttentionKernel>()},
      {"attention_precision", "of dense attention's products; auto: 16 bits, or fp8 in a prefill with an fp8 cache",
       &S::attention_type, as::or_auto(as::choice<DataType>({DataType::bf16, DataType::fp8}))},
      {"zero", "ZeRO stage: 1 shards the optimizer state, 2 also gradients, 3 also weights", &S::zero,
       as::integer(0, 3)},
      {"shard_group", "ranks that ZeRO shards over (HSDP); 0: all that hold the same weights", &S::shard_group,
       as::integer(0, max_gpus)},
      {"recompute", "what the backward pass computes again", &S::recompute, as::choice<Recompute>()},
      {"recompute_layers", "layers of each chunk that recompute applies to; 0: all", &S::recompute_layers,
       as::integer(0, 100'000)},
      {"recompute_modules", "parts of every layer that are computed again too", &S::recompute_modules,
       enum_set<RecomputedModule>()},
      {"optimizer", "the update rule", &S::optimizer, as::choice<Optimizer>()},
      {"optimizer_state_bits", "of each moment", &S::optimizer_state_bits, as::one_of({32, 16, 8})},
      {"lora_rank", "above 0, the weights are frozen and every linear layer gets an adapter", &S::lora_rank,
       as::integer(0, 65'536)},
      {"compile", "torch.compile fuses each layer and the loss", &S::compile, flag},
      {"expandable_segments", "PyTorch's allocator runs with expandable segments", &S::expandable_segments, flag},
      {"cuda_graphs", "kernels of fixed shapes are replayed, and not launched one by one", &S::cuda_graphs, flag},
      {"chunked_loss", "logits are made a few tokens at a time", &S::chunked_loss, flag},
      {"blockwise_ffn", "the FFN runs on slices of the sequence", &S::blockwise_ffn, flag},
      {"offload", "what is kept in host memory", &S::offload, enum_set<Offload>()},

      {"exchange", "what the ring sends, where the layout does not say", &S::exchange, as::choice<Exchange>()},
      {"ring_gradients", "how the gradients of K and V reach their owner", &S::ring_gradients,
       as::choice<RingGradients>()},
      {"ring_sends", "how the ring's hops are handed to NCCL", &S::ring_sends, as::choice<RingSends>()},
      {"ring_priority", "a hop gets its SMs before the attention kernel beside it", &S::ring_priority, flag},
      {"fp32_ring_gradients", "the gradients of K and V travel in fp32", &S::fp32_ring_gradients, flag},
      {"keeps_ring_blocks", "forward holds every received block until it ends", &S::keeps_ring_blocks, flag},
      {"expands_kv_heads", "K and V are repeated for each query head before the exchange", &S::expands_kv_heads, flag},
      {"splits_documents", "each packed document is laid out over the ring on its own", &S::splits_documents, flag},
      {"gathered_kv_heads", "KV heads in each all-gather; 0: all", &S::gathered_kv_heads, as::integer(0, 65'536)},
      {"pass_latent", "MLA sends its latent, and each receiver expands it", &S::pass_latent, flag},
      {"window_stops_ring", "a windowed layer's ring ends after the hops that its window reaches",
       &S::window_stops_ring, flag},
      {"ring_copies_cache", "inference: each rank of a ring keeps the whole cache", &S::ring_copies_cache, flag},
      {"scan_exchange", "how Mamba and linear attention work across ranks", &S::scan_exchange,
       as::choice<ScanExchange>()},
      {"context_by_sample", "each packed document takes only as many context ranks as its length needs",
       &S::context_by_sample, flag},

      {"dispatcher", "whose code carries tokens to their experts and back", &S::dispatcher, as::choice<Dispatcher>()},
      {"gathers_tokens", "inference: in place of NCCL's all-to-all, every rank of the experts gets every token",
       &S::gathers_tokens, flag},
      {"dispatch_sms", "SMs that DeepEP or HybridEP holds; auto: its own default", &S::dispatch_sms,
       as::or_auto(as::integer(2, 128))},

      {"overlap_ring", "ring transfers run beside attention", &S::overlap_ring, flag},
      {"overlap_tensor", "tensor-parallel transfers run beside their products", &S::overlap_tensor, flag},
      {"overlap_data", "gradient and weight transfers run beside compute", &S::overlap_data, flag},
      {"overlap_dispatch", "one micro-batch's tokens travel to their experts beside another's kernels",
       &S::overlap_dispatch, flag},
      {"overlap_pipeline", "transfers between stages run beside compute; interleaved: only with virtual stages",
       &S::overlap_pipeline, pipeline_overlap_format()},
      {"overlap_offload", "copies to and from the host run beside compute", &S::overlap_offload, flag},
      {"tensor_overlap_cost", "share of a hidden tensor transfer's time that its product, cut in pieces, loses",
       &S::tensor_overlap_cost, as::number(0, 0.9)},

      {"modules", "whose code the layers are", &S::modules, as::choice<Modules>()},
      {"sharding", "whose code shards the weights and reduces their gradients", &S::sharding, as::choice<Sharding>()},
      {"sequence_parallel", "tensor ranks split the tokens of norms and residuals", &S::sequence_parallel, flag},
      {"fused_elementwise", "one kernel for each norm, rotation, activation and loss", &S::fused_elementwise, flag},
      {"fused_activation", "false: a dense FFN's gate is separate operators, even beside fused norms",
       &S::fused_activation, flag},
      {"fused_merge", "one kernel merges a ring step's output", &S::fused_merge, flag},
      {"fused_optimizer", "one kernel updates the weights", &S::fused_optimizer, flag},
      {"fused_accumulation", "a weight's gradient is added to its buffer by the product that makes it",
       &S::fused_accumulation, flag},
      {"gradient_bits", "as accumulated and reduced", &S::gradient_bits, as::one_of({32, 16})},
      {"bucket_parameters", "in each collective of once-a-step traffic; auto: the framework's", &S::bucket_parameters,
       as::or_auto(as::integer(1, 2'000'000'000))},
      {"reshard_after_forward", "ZeRO-3 gathers weights again in backward", &S::reshard_after_forward, flag},
      {"logit_bytes", "held at the loss's peak for each logit; auto: as the framework's own loss", &S::logit_bytes,
       as::or_auto(as::number(0, 64))},
      {"pipeline_keeps_weights", "ZeRO 2 and 3 gather and reduce once a step in a pipeline", &S::pipeline_keeps_weights,
       flag},
      {"gathers_from_master", "ZeRO-3 casts the fp32 shard as it gathers, and keeps no 16-bit one",
       &S::gathers_from_master, flag},
      {"regathers_inputs", "backward gathers a column product's input again, and hides both transfers",
       &S::regathers_inputs, flag},
      {"fp8_gathers", "what only fp8, mxfp8 or fp4 products read is gathered in that type", &S::fp8_gathers, flag},
      {"recomputes_last_product", "recomputation runs to the end of a layer", &S::recomputes_last_product, flag},
      {"per_operator_recompute", "selective keeps the outputs of attention and of every second product",
       &S::per_operator_recompute, flag},
      {"gradient_buckets", "below ZeRO-2, replicas also hold 16-bit gradients, as PyTorch's DDP does",
       &S::gradient_buckets, flag},
      {"transposes_attention", "K, V and the output are copied between layouts, and both copies are saved",
       &S::transposes_attention, flag},
  };
}

/// What it costs beside its kernels and tensors.
Fields<Software> runtime_fields() {
  using S = Software;
  return {
      {"launch_time", "host time for each kernel or transfer", &S::launch_time_s, as::seconds(0, 1)},
      {"call_time", "host time for the Python around each op, in each pass", &S::call_time_s, as::seconds(0, 1)},
      {"ring_step_host_time", "further host time for each ring step", &S::ring_step_host_time_s, as::seconds(0, 1)},
      {"gather_host_time", "further host time for each layer's pass under ZeRO-3", &S::gather_host_time_s,
       as::seconds(0, 1)},
      {"ring_step_stall", "the GPU's wait for the host at each ring step, other than in decode", &S::ring_step_stall_s,
       as::seconds(0, 1)},
      {"runner_step_time", "for validate: all that the runner's host spends on a ring step, as ringsim.probe fits it",
       &S::runner_step_time_s, as::optional(as::seconds(0, 1))},
      {"routing_stall", "its wait in each MoE layer, unless the experts have a fixed capacity", &S::routing_stall_s,
       as::seconds(0, 1)},
      {"step_stall", "its wait once in a training step", &S::step_stall_s, as::seconds(0, 3600)},
      {"graph_step_stall", "in its place, where one CUDA graph holds all the passes", &S::graph_step_stall_s,
       as::seconds(0, 3600)},
      {"custom_all_reduce", "small all-reduces inside a node use an engine's own kernel", &S::custom_all_reduce,
       as::flag()},
      {"runtime_reserve", "CUDA context, NCCL buffers and library workspaces", &S::runtime_reserve_bytes,
       as::bytes(0, 1024 * gib)},
      {"fragmentation", "what the allocator needs beyond the tensors, as a share of the short-lived ones",
       &S::fragmentation, as::number(0, 1)},
      {"largest_tensor_fragmentation", "and as a share of the largest of them", &S::largest_tensor_fragmentation,
       as::number(0, 4)},
      {"headroom", "share of the GPU's memory that a search leaves free", &S::headroom, as::number(0, 0.5)},
      {"host_update_bandwidth", "memory traffic of a node's offloaded optimizers", &S::host_update_bytes_per_s,
       as::bandwidth()},
  };
}

Fields<Software> inference_fields() {
  using S = Software;
  const auto batching = [](auto member) { return [member](auto& s) -> auto& { return s.batching.*member; }; };
  const Format<double> host_time = as::seconds(0, 60);
  return {
      {"engine", "inference: whose defaults apply, and what memory_fraction bounds", &S::engine,
       as::choice<ServingEngine>()},
      {"weight_bits", "inference and LoRA: of the layers' matrices; auto: as the checkpoint stores them",
       &S::weight_bits, as::or_auto(as::one_of({16, 8, 4}))},
      {"kv_cache", "inference: the KV cache's type; auto: the checkpoint's, or else bf16", &S::kv_cache_type,
       as::or_auto(as::choice<DataType>({DataType::bf16, DataType::fp16, DataType::fp8}))},
      {"memory_fraction", "inference: the engine's share of the GPU's memory; in SGLang, that of weights and cache",
       &S::memory_fraction, as::or_auto(as::number(0.01, 1))},
      {"counted_reserve", "inference: the part of runtime_reserve that the engine counts against that share",
       &S::counted_reserve_bytes, as::bytes(0, 1024 * gib)},
      shard_kv_cache_field(),
      {"token_budget", "inference: tokens of the engine's largest step; auto: by the GPU", &S::token_budget,
       as::or_auto(as::integer(0, 1 << 30))},
      {"max_sequences", "inference: the most requests that run at once; auto: by the GPU", &S::max_sequences,
       as::or_auto(as::integer(0, max_batch))},
      {"sampler_bytes", "inference: held at the sampler's peak for each logit", &S::sampler_bytes, as::number(0, 64)},

      {"batch_policy", "serving: mixed runs prompts beside decoding; prefill_first makes decoding wait",
       batching(&Batching::policy), as::choice<BatchPolicy>()},
      {"preemption", "serving: the request that loses its cache when that is full", batching(&Batching::preemption),
       as::choice<Preemption>()},
      {"block_tokens", "serving: tokens in each block of the cache", batching(&Batching::block_tokens),
       as::integer(1, 65'536)},
      {"reserved_output", "serving: the share of the running requests' future tokens that admission leaves room for",
       batching(&Batching::reserved_output), as::number(0, 1)},
      {"schedules_ahead", "serving: a batch is formed while the one before it runs",
       batching(&Batching::schedules_ahead), as::flag()},
      {"draft_tokens", "serving: speculated tokens that are checked beside each decoded one",
       batching(&Batching::draft_tokens), as::integer(0, 64)},
      {"streams_cache", "serving: a prefill pool sends each chunk's cache as that ends",
       batching(&Batching::streams_cache), as::flag()},
      {"largest_graph_tokens", "serving: a larger iteration is launched kernel by kernel; auto: by the GPU",
       &S::largest_graph_tokens, as::or_auto(as::integer(0, 1 << 30))},
      {"graphs_with_prefill", "serving: graphs also replay iterations that have a prompt's chunk",
       &S::graphs_with_prefill, as::flag()},
      {"request_time", "serving: the front end's time for each request", batching(&Batching::request_time_s),
       host_time},
      {"prompt_token_time", "serving: and to tokenize each token of its prompt",
       batching(&Batching::prompt_token_time_s), host_time},
      {"response_time", "serving: what a first token's way to the engine and back adds",
       batching(&Batching::response_time_s), host_time},
      {"fused_residual", "inference: a norm's kernel also adds to the residual stream", &S::fused_residual, as::flag()},
      {"fused_experts", "inference: one kernel picks the experts, and another runs them", &S::fused_experts,
       as::flag()},
      {"routing_correlation", "inference: between two tokens' picks of an expert", &S::routing_correlation,
       as::number(0, 0.25)},
      {"iteration_time", "serving: the GPU's work and waits between iterations", &S::iteration_time_s, host_time},
      {"sequence_time", "serving: the host's time for each request of an iteration", &S::sequence_time_s, host_time},
  };
}

}  // namespace

const Fields<Software>& software_fields() {
  static const Fields<Software> fields = [] {
    Fields<Software> all = behaviour_fields();
    std::ranges::move(runtime_fields(), std::back_inserter(all));
    std::ranges::move(inference_fields(), std::back_inserter(all));
    return all;
  }();
  return fields;
}

std::string default_software(WorkloadKind kind) {
  return kind == WorkloadKind::prefill || kind == WorkloadKind::decode ? "serving" : "megatron";
}

Software read_software(const Presets& presets, const Node& node, const std::string& default_base) {
  const std::vector<Tier> tiers = resolve_bases(presets, node, PresetKind::software);
  Software software = tiers.front().is_preset ? Software{} : base_software(presets, default_base);
  for (const Tier& tier : tiers) {
    if (!tier.file.empty()) software.name = tier.file.stem().string();
    if (tier.is_preset) software.preset = software.name;
    // Turning the fused kernels off asks for plain operators, whatever fused them in the base.
    const Node* fused = tier.keys.find("fused_elementwise");
    if (fused != nullptr && !as::flag().read(*fused)) software.compile = false;
    if (&tier == &tiers.front() && !tier.is_preset) adopt_framework(presets, tier.keys, software);
    read_fields(tier.keys, software_fields(), software);
  }
  return software;
}

Node write_software(const Presets& presets, Software software) {
  const auto preset = presets.find(PresetKind::software, software.preset);
  const std::string base = preset ? preset->name : default_software(WorkloadKind::train);
  Software of_base = base_software(presets, base);
  drop_shared_rules(of_base.refusals, software.refusals);
  drop_shared_rules(of_base.caveats, software.caveats);
  Node keys = write_fields(software, software_fields());
  Node base_keys = write_fields(of_base, software_fields());
  for (const char* choice : {"zero", "recompute", "compile", "chunked_loss", "blockwise_ffn"}) base_keys.erase(choice);
  // A search may change these too.
  for (const char* choice : {"overlap_tensor", "recompute_layers", "recompute_modules", "dispatcher",
                             "overlap_dispatch", "cuda_graphs", "context_by_sample"})
    base_keys.erase(choice);
  for (const char* rules : {"refusals", "caveats"}) {
    keys.set(rules, changed_rules(base_keys.at(rules), keys.at(rules)));
    base_keys.set(rules, Node::mapping());
  }
  return relative_to_preset(keys, base, base_keys);
}

Node software_schema(const Presets& presets) {
  return section_schema(presets, PresetKind::software, fields_schema(software_fields()));
}

}  // namespace ringsim

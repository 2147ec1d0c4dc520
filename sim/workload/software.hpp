#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/schedule/schemes.hpp"
#include "sim/workload/batching.hpp"
#include "sim/workload/traits.hpp"

namespace ringsim {

/// In rising order of repeated work.
enum class Recompute { none, selective, keep_attention, full };
template <>
inline constexpr auto enum_names<Recompute> = std::array{"none", "selective", "keep_attention", "full"};

/// Parts of a layer that can be recomputed on their own, by Megatron's names.
enum class RecomputedModule { layernorm, mla_up_proj, mlp, moe, moe_act, shared_experts };
template <>
inline constexpr auto enum_names<RecomputedModule> =
    std::array{"layernorm", "mla_up_proj", "mlp", "moe", "moe_act", "shared_experts"};

/// Whose code carries tokens to their experts and back.
enum class Dispatcher { all_to_all, deepep, hybridep };
template <>
inline constexpr auto enum_names<Dispatcher> = std::array{"all_to_all", "deepep", "hybridep"};

enum class Optimizer { adamw, adan, muon };
template <>
inline constexpr auto enum_names<Optimizer> = std::array{"adamw", "adan", "muon"};

enum class Offload { checkpoints, optimizer, parameters };
template <>
inline constexpr auto enum_names<Offload> = std::array{"checkpoints", "optimizer", "parameters"};

/// Whose code shards the weights and reduces their gradients. Each has buffers of its own.
enum class Sharding { megatron, fsdp2, deepspeed };
template <>
inline constexpr auto enum_names<Sharding> = std::array{"megatron", "fsdp2", "deepspeed"};

/// Whose code the layers are. The same arithmetic keeps different tensors in each.
enum class Modules { transformer_engine, torchtitan, torchtitan_0_2, transformers };
template <>
inline constexpr auto enum_names<Modules> =
    std::array{"transformer_engine", "torchtitan", "torchtitan_0_2", "transformers"};

/// Whose defaults an inference engine has, and what its memory fraction bounds.
enum class ServingEngine { vllm, sglang };
template <>
inline constexpr auto enum_names<ServingEngine> = std::array{"vllm", "sglang"};

/// How Mamba and linear attention work under context parallelism.
enum class ScanExchange { pass_state, all_to_all };
template <>
inline constexpr auto enum_names<ScanExchange> = std::array{"pass_state", "all_to_all"};

/// When the sends between pipeline stages run beside compute.
enum class PipelineOverlap { never, interleaved, always };

// What a framework must offer for each choice, in the order in which a search tries them.
inline constexpr std::array token_layout_features{std::pair(TokenLayout::zigzag, Feature::zigzag),
                                                  std::pair(TokenLayout::contiguous, Feature::contiguous),
                                                  std::pair(TokenLayout::striped, Feature::striped)};
inline constexpr std::array exchange_features{std::pair(Exchange::pass_kv, Feature::pass_kv),
                                              std::pair(Exchange::all_gather, Feature::all_gather),
                                              std::pair(Exchange::pass_q, Feature::pass_q)};
inline constexpr std::array recompute_features{std::pair(Recompute::selective, Feature::selective_recompute),
                                               std::pair(Recompute::keep_attention, Feature::keep_attention_recompute),
                                               std::pair(Recompute::full, Feature::full_recompute)};
inline constexpr std::array zero_features{std::pair(0, Feature::zero_0), std::pair(1, Feature::zero_1),
                                          std::pair(2, Feature::zero_2), std::pair(3, Feature::zero_3)};

/// What a framework does, as switches with a physical meaning. A software preset is a file of them.
struct Software {
  std::string name;
  std::string preset;             // that it descends from
  bool ideal = false;             // kernels run at the peak rate, links at their rating, and nothing else takes time
  std::vector<Feature> features;  // what a search may choose
  TraitRules refusals;            // the combinations that the framework does not run
  TraitRules caveats;             // those that it runs, but not quite as predicted

  // The user's choices.
  AttentionKernel attention_kernel = AttentionKernel::cudnn;
  std::optional<DataType> attention_type;  // of dense attention's products; default: see attention_precision()
  int zero = 1;
  int shard_group = 0;  // ranks that ZeRO shards over (HSDP); 0: all that hold the same weights
  Recompute recompute = Recompute::none;
  int recompute_layers = 0;  // of each chunk, from its first, that `recompute` applies to; 0: all
  std::vector<RecomputedModule> recompute_modules;  // in every layer, beside those of `recompute`
  Optimizer optimizer = Optimizer::adamw;
  int optimizer_state_bits = 32;     // of each moment: 32, 16 or 8
  int lora_rank = 0;                 // above 0, the weights are frozen and every linear layer gets an adapter
  bool compile = false;              // torch.compile on each layer and on the loss
  bool expandable_segments = false;  // of PyTorch's allocator, whose blocks then do not fragment
  bool cuda_graphs = false;          // kernels of fixed shapes are replayed, and not launched one by one
  bool chunked_loss = false;
  bool blockwise_ffn = false;
  std::vector<Offload> offload;

  // Context parallelism.
  Exchange exchange = Exchange::pass_kv;  // where the layout names none
  RingGradients ring_gradients = RingGradients::reversed;
  RingSends ring_sends = RingSends::batched;
  bool ring_priority = true;  // a hop gets its SMs before the attention kernel that is launched just after it
  bool fp32_ring_gradients = false;
  bool keeps_ring_blocks = false;  // forward holds every received block and partial output until it ends
  bool expands_kv_heads = false;   // K and V are repeated for each query head before they are exchanged
  bool splits_documents = true;    // each packed document is laid out over the ring on its own
  int gathered_kv_heads = 0;       // KV heads in each all-gather, the next being prefetched; 0: all at once
  bool pass_latent = false;        // MLA sends its latent, and each receiver expands it
  bool window_stops_ring = true;   // a windowed layer's ring ends after the hops that its window reaches
  bool context_by_sample = false;  // each packed document takes only as many context ranks as its length needs
  bool ring_copies_cache = false;  // inference: each rank keeps all the keys that it gathers, and decodes from them
  ScanExchange scan_exchange = ScanExchange::all_to_all;

  // Experts.
  Dispatcher dispatcher = Dispatcher::all_to_all;
  bool gathers_tokens = false;      // inference: in place of NCCL's all-to-all, every rank gets every token
  std::optional<int> dispatch_sms;  // that DeepEP or HybridEP holds; default: the dispatcher's own

  // What runs beside compute.
  bool overlap_ring = true;
  bool overlap_tensor = false;
  bool overlap_data = true;
  bool overlap_dispatch = false;  // one micro-batch's tokens travel beside another's kernels
  PipelineOverlap overlap_pipeline = PipelineOverlap::always;
  bool overlap_offload = false;
  double tensor_overlap_cost = 0;  // share of a hidden tensor transfer's time that its product, cut in pieces, loses

  // Kernels and buffers.
  Modules modules = Modules::transformer_engine;
  Sharding sharding = Sharding::megatron;
  bool sequence_parallel = true;
  bool fused_elementwise = true;          // one kernel for each norm, rotary embedding, activation and loss
  bool fused_activation = true;           // false: a dense FFN's gate is separate operators, even beside fused norms
  bool fused_merge = true;                // one kernel merges a ring step's output
  bool copies_attention_results = false;  // into buffers of its own, as ringsim.ring does. No scenario sets it
  bool fused_residual = false;            // a norm's kernel first adds the last part's output to the stream
  bool fused_experts = false;  // inference: one kernel picks the experts, and another gathers, runs and sums them
  bool fused_optimizer = true;
  bool fused_accumulation = true;        // a weight's gradient is added to its buffer by the product that makes it
  int gradient_bits = 32;                // as accumulated and reduced: 32 or 16
  std::optional<int> bucket_parameters;  // in each collective of once-a-step traffic; default: the framework's
  bool reshard_after_forward = true;     // ZeRO-3 frees gathered weights and gathers them again in backward
  std::optional<double> logit_bytes;     // held at the loss's peak for each logit; default: as the modules' own loss
  bool pipeline_keeps_weights = false;   // ZeRO 2 and 3 gather and reduce once a step in a pipeline
  bool gathers_from_master = false;      // ZeRO-3 casts the fp32 shard as it gathers, and keeps no 16-bit one
  bool regathers_inputs = true;          // backward gathers a column product's input again, and hides both transfers
  bool fp8_gathers = false;              // what only narrow products read is gathered in their type
  bool recomputes_last_product = true;   // although backward does not need a layer's output
  bool per_operator_recompute = false;   // selective keeps the outputs of attention and of every second product
  bool gradient_buckets = false;         // below ZeRO-2, replicas also hold 16-bit gradients, as PyTorch's DDP does
  bool transposes_attention = false;     // K, V and the output are copied between layouts, and both copies are saved

  // The host and the runtime.
  double launch_time_s = 0;          // host time for each kernel or transfer
  double call_time_s = 0;            // and for the Python around each op, in each pass
  double ring_step_host_time_s = 0;  // further host time for each ring step
  double gather_host_time_s = 0;     // further host time for each layer's pass under ZeRO-3
  double ring_step_stall_s = 0;      // the GPU waits for the host at each ring step, other than in decode
  double routing_stall_s = 0;        // and in each MoE layer's forward pass, unless the experts have a fixed capacity
  double step_stall_s = 0;           // and once in a training step
  double graph_step_stall_s = 3e-3;  // in its place, where one CUDA graph holds all the passes
  std::optional<double> runner_step_time_s;  // all that a runner's host spends on a ring step; default: an estimate
  double runtime_reserve_bytes = 0;          // CUDA context, NCCL buffers and library workspaces
  double fragmentation = 0;  // what the allocator needs beyond the tensors, as a share of the short-lived ones
  double largest_tensor_fragmentation = 0;  // and of the largest, whose freed segment smaller tensors then pin
  double headroom = 0;                      // share of the GPU's memory that a search leaves free
  double host_update_bytes_per_s = 2.5e10;  // memory traffic of a node's offloaded optimizers

  // Inference. What has a default by the engine or the GPU is read through memory/engine_limits.hpp.
  ServingEngine engine = ServingEngine::vllm;
  std::optional<int> weight_bits;         // of the layers' matrices: 16, 8 or 4; default: as the checkpoint has them
  std::optional<DataType> kv_cache_type;  // default: the checkpoint's, or else bf16
  std::optional<double> memory_fraction;  // of the GPU's memory: all that vLLM takes, or SGLang's weights and cache
  double counted_reserve_bytes = 0;       // of the runtime's reserve, what the engine counts against that fraction
  bool custom_all_reduce = false;         // small ones inside a node read the peers' memory, and do not use NCCL
  bool shard_kv_cache = false;            // by position inside the tensor group, where it would otherwise be copied
  int kv_cache_shards = 0;                // of such a cache; 0: as many as there would be copies
  std::optional<int> token_budget;        // of the engine's largest step; default: by the GPU
  std::optional<int> max_sequences;       // that it samples at once; default: by the GPU
  // For each logit of those: 16-bit and fp32 logits (6), and top-p's sorted values and indices (12), which PyTorch's
  // sort makes from unsorted indices (8) and a second buffer of both (12).
  double sampler_bytes = 38;
  double routing_correlation = 0;  // between two tokens' picks of an expert, so that a small batch reads fewer
  Batching batching;
  std::optional<int> largest_graph_tokens;  // a larger iteration is launched kernel by kernel
  bool graphs_with_prefill = true;          // false: so is any iteration with a prompt's chunk
  double iteration_time_s = 0;              // the GPU's work and waits between iterations: inputs, sampling and copies
  double sequence_time_s = 0;               // the host's for each request of an iteration

  /// Megatron's FSDP does not run with it.
  bool fuses_accumulation() const {
    return fused_accumulation && (ideal || zero < 2 || sharding != Sharding::megatron);
  }
  bool fuses() const { return fused_elementwise || compile; }
  bool operator==(const Software&) const = default;
};

}  // namespace ringsim

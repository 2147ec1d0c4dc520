#pragma once

#include <array>
#include <bitset>
#include <map>
#include <string>

#include "sim/core/names.hpp"

namespace ringsim {

/// Things that a framework may or may not implement.
enum class Feature {
  tensor,
  pipeline,
  virtual_stages,
  expert,
  expert_tensor,
  ring,
  ulysses,
  double_ring,
  contiguous,
  striped,
  zigzag,
  pass_kv,
  all_gather,
  pass_q,
  replicated_kv_heads,
  zero_0,
  zero_1,
  zero_2,
  zero_3,
  pipeline_with_zero_2_or_3,
  selective_recompute,
  keep_attention_recompute,
  full_recompute,
  chunked_loss,
  blockwise_ffn,
  offload,
  zero_bubble,
  dualpipe_v,
  deepep,
  hybridep,
  overlap_dispatch,
  cuda_graphs,
  recompute_layers,
  recompute_modules,
  context_by_sample,
};
template <>
inline constexpr auto enum_names<Feature> = std::array{"tensor",
                                                       "pipeline",
                                                       "virtual_stages",
                                                       "expert",
                                                       "expert_tensor",
                                                       "ring",
                                                       "ulysses",
                                                       "double_ring",
                                                       "contiguous",
                                                       "striped",
                                                       "zigzag",
                                                       "pass_kv",
                                                       "all_gather",
                                                       "pass_q",
                                                       "replicated_kv_heads",
                                                       "zero_0",
                                                       "zero_1",
                                                       "zero_2",
                                                       "zero_3",
                                                       "pipeline_with_zero_2_or_3",
                                                       "selective_recompute",
                                                       "keep_attention_recompute",
                                                       "full_recompute",
                                                       "chunked_loss",
                                                       "blockwise_ffn",
                                                       "offload",
                                                       "zero_bubble",
                                                       "dualpipe_v",
                                                       "deepep",
                                                       "hybridep",
                                                       "overlap_dispatch",
                                                       "cuda_graphs",
                                                       "recompute_layers",
                                                       "recompute_modules",
                                                       "context_by_sample"};

/// What else about a job can decide whether a framework runs it.
enum class Trait {
  // The model.
  experts,
  expert_bias,
  sliding_window,  // or chunks; like sinks, only where a dense kernel has them
  sinks,
  latent_attention,
  mamba,
  tied_embeddings,
  linear_attention,
  channel_decay,     // in it, as in KDA
  sparse_attention,  // by an indexer
  compressed_attention,
  chunked_attention,
  gated_attention,
  shared_kv,
  qk_norm,
  whole_qk_norm,      // over all the heads at once
  unequal_head_dims,  // of keys and values, other than in MLA
  heads_not_128,      // in a dense layer, of keys or of values
  heads_over_128,     // of values, or keys over MLA's 192
  heads_over_256,
  shared_experts,
  latent_experts,
  wide_residual,
  per_layer_inputs,
  multi_token_prediction,
  several_predicted_tokens,  // beyond the next
  // The workload and the GPU.
  packed_documents,
  padded_batches,
  expert_capacity,
  no_causal_mask,
  beyond_fp32_positions,  // more tokens than fp32 can count
  hopper,                 // or later
  blackwell,              // or later
  rtx_blackwell,          // compute capability 12
  one_gpu,
  amd,
  nvswitch,
  several_nics_per_gpu,
  images,
  fp8,  // the workload's precision
  mxfp8,
  fp4,
  // The layout.
  context_parallel,  // a ring or Ulysses
  two_stages,
  uneven_middle_stages,  // the chunks between the first and the last differ in their layers
  few_micro_batches,     // fewer than stages
  fewer_micro_batches_than_chunks,
  reordered,                // the axes above 1 are not in the default order
  pipeline_inside_data,     // and that is the only difference
  tensor_across_domains,    // some tensor group leaves its NVLink domain
  tensor_gather_over_2gib,  // a rank's offset in the gathered activations needs over 31 bits
  uneven_kv_heads,          // tensor x ulysses neither divides them nor is a multiple
  uneven_widths,            // tensor does not divide the width of some FFN or of Q, K and V together
  uneven_scan_groups,       // Mamba's groups do not divide over the tensor ranks, or then over the context ranks
  experts_split_as_tensor,  // expert_tensor equals tensor
  experts_span_sequence,    // expert x expert_tensor equals tensor x ulysses x ring
  experts_across_domains,   // the ranks that hold one copy of them leave their NVLink domain
  no_deepep_kernel,         // DeepEP 1 has none for those ranks: up to 8 in a node, or 2 to 20 nodes of 8
  // Sharding.
  sharded_gradients,            // ZeRO 2 or 3
  shard_groups,                 // ZeRO has several
  unsharded_context_ranks,      // a shard group does not hold all of a sequence's context ranks
  only_context_ranks_shard,     // it holds just those, and there are other replicas
  experts_across_shard_groups,  // it does not hold whole copies of the experts
  // The software.
  lora,
  compile,
  recomputed_experts,  // with their dispatch
  sequence_parallel,
  overlap_tensor,    // with tensor ranks
  blocking_sends,    // between stages
  narrow_optimizer,  // a state of under 32 bits
  fp32_gradients,
  offload_checkpoints,
  offload_optimizer,
  offload_parameters,
  fp8_attention,
  muon,
  // An inference engine.
  speculation,              // drafted tokens
  sharded_cache,            // by position, over tensor ranks
  data_parallel_attention,  // several replicas hold one copy of the experts
  copied_experts,           // a sequence's ranks hold more than one copy of them
  over_eight_expert_ranks,
  cut_quantized_blocks,  // a rank's slice of some matrix ends inside the checkpoint's blocks
  partial_nodes,         // a server spans nodes, and fills the last only in part
  one_pool,              // a service whose workers prefill and decode
  prefill_pool,          // the job is a worker of that pool
  decode_pool,
  pipelined_prefill_pool,  // these four are of a decode pool, about the other
  context_parallel_prefill_pool,
  unequal_pool_stages,
  uneven_pool_tensors,  // neither tensor degree divides the other
};
template <>
inline constexpr auto enum_names<Trait> = std::array{"experts",
                                                     "expert_bias",
                                                     "sliding_window",
                                                     "sinks",
                                                     "latent_attention",
                                                     "mamba",
                                                     "tied_embeddings",
                                                     "linear_attention",
                                                     "channel_decay",
                                                     "sparse_attention",
                                                     "compressed_attention",
                                                     "chunked_attention",
                                                     "gated_attention",
                                                     "shared_kv",
                                                     "qk_norm",
                                                     "whole_qk_norm",
                                                     "unequal_head_dims",
                                                     "heads_not_128",
                                                     "heads_over_128",
                                                     "heads_over_256",
                                                     "shared_experts",
                                                     "latent_experts",
                                                     "wide_residual",
                                                     "per_layer_inputs",
                                                     "multi_token_prediction",
                                                     "several_predicted_tokens",
                                                     "packed_documents",
                                                     "padded_batches",
                                                     "expert_capacity",
                                                     "no_causal_mask",
                                                     "beyond_fp32_positions",
                                                     "hopper",
                                                     "blackwell",
                                                     "rtx_blackwell",
                                                     "one_gpu",
                                                     "amd",
                                                     "nvswitch",
                                                     "several_nics_per_gpu",
                                                     "images",
                                                     "fp8",
                                                     "mxfp8",
                                                     "fp4",
                                                     "context_parallel",
                                                     "two_stages",
                                                     "uneven_middle_stages",
                                                     "few_micro_batches",
                                                     "fewer_micro_batches_than_chunks",
                                                     "reordered",
                                                     "pipeline_inside_data",
                                                     "tensor_across_domains",
                                                     "tensor_gather_over_2gib",
                                                     "uneven_kv_heads",
                                                     "uneven_widths",
                                                     "uneven_scan_groups",
                                                     "experts_split_as_tensor",
                                                     "experts_span_sequence",
                                                     "experts_across_domains",
                                                     "no_deepep_kernel",
                                                     "sharded_gradients",
                                                     "shard_groups",
                                                     "unsharded_context_ranks",
                                                     "only_context_ranks_shard",
                                                     "experts_across_shard_groups",
                                                     "lora",
                                                     "compile",
                                                     "recomputed_experts",
                                                     "sequence_parallel",
                                                     "overlap_tensor",
                                                     "blocking_sends",
                                                     "narrow_optimizer",
                                                     "fp32_gradients",
                                                     "offload_checkpoints",
                                                     "offload_optimizer",
                                                     "offload_parameters",
                                                     "fp8_attention",
                                                     "muon",
                                                     "speculation",
                                                     "sharded_cache",
                                                     "data_parallel_attention",
                                                     "copied_experts",
                                                     "over_eight_expert_ranks",
                                                     "cut_quantized_blocks",
                                                     "partial_nodes",
                                                     "one_pool",
                                                     "prefill_pool",
                                                     "decode_pool",
                                                     "pipelined_prefill_pool",
                                                     "context_parallel_prefill_pool",
                                                     "unequal_pool_stages",
                                                     "uneven_pool_tensors"};

/// A set of features and other traits, with the features first.
using Traits = std::bitset<enum_names<Feature>.size() + enum_names<Trait>.size()>;

constexpr std::size_t bit_of(Feature feature) { return static_cast<std::size_t>(feature); }
constexpr std::size_t bit_of(Trait trait) { return enum_names<Feature>.size() + static_cast<std::size_t>(trait); }

/// Something that is true of a framework for the jobs with a combination of traits.
struct TraitRule {
  Traits when;    // all of these
  Traits any;     // one of these, unless it is empty
  Traits unless;  // none of these
  std::string because;

  bool applies_to(const Traits& traits) const {
    return (traits & when) == when && (traits & unless).none() && (any.none() || (traits & any).any());
  }
  bool operator==(const TraitRule&) const = default;
};

/// By name, so that a file can change or lift one of its base's.
using TraitRules = std::map<std::string, TraitRule>;

}  // namespace ringsim

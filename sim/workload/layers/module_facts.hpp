#pragma once

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// What follows, for the tensors of a layer, from whose code it is and how that is run. The dumps of validation/oracle
/// show each of these.
struct ModuleFacts {
  ModuleFacts(const LayerContext& context, const Partition& partition);

  bool trains;
  bool is_frozen;  // under LoRA
  bool is_torchtitan;
  bool is_transformers;
  bool is_compiled;         // each layer
  bool is_fused;            // by the compiler, or in kernels written by hand
  bool has_plain_norms;     // a chain of operators in fp32, where PyTorch and Transformer Engine have one kernel
  bool has_plain_gate;      // the activation and its product are two operators
  bool has_apart_matrices;  // for the gate and its other branch, each with an input gradient of its own
  bool autocasts;           // fp32 weights and a fp32 residual stream, cast for each product
  bool uses_flex_attention;
  bool norms_add_residual;
  bool fuses_routing;
  bool fuses_experts;  // DeepEP feeds grouped products instead
};

inline ModuleFacts::ModuleFacts(const LayerContext& context, const Partition& partition)
    : trains(context.workload.kind == WorkloadKind::train),
      is_frozen(context.software.lora_rank > 0),
      is_torchtitan(context.software.modules == Modules::torchtitan ||
                    context.software.modules == Modules::torchtitan_0_2),
      is_transformers(context.software.modules == Modules::transformers),
      // In Transformers, FSDP's hooks break the graph inside a checkpoint, and the layer then runs as it is.
      is_compiled(context.software.compile && (!is_transformers || context.recompute == Recompute::none)),
      is_fused(is_compiled || context.software.fused_elementwise),
      has_plain_norms(!is_fused && !is_torchtitan),
      has_plain_gate(!is_fused || !context.software.fused_activation),
      has_apart_matrices(is_torchtitan || is_transformers),
      // accelerate shards nothing on one GPU, and under ZeRO 0 it runs DistributedDataParallel.
      autocasts(trains && is_transformers && context.software.sharding == Sharding::fsdp2 &&
                (context.software.zero == 0 || partition.stage_ranks == 1)),
      uses_flex_attention(context.software.modules == Modules::torchtitan),
      norms_add_residual(!trains && !has_plain_norms && context.software.fused_residual),
      fuses_routing(!trains && context.software.fused_experts),
      fuses_experts(fuses_routing &&
                    (context.software.dispatcher == Dispatcher::all_to_all || context.layout.expert == 1)) {}

}  // namespace ringsim

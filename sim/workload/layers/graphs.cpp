#include "sim/workload/layers/graphs.hpp"

#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/precision.hpp"

namespace ringsim {
namespace {

/// Megatron's graphs end at the dispatch, whose sizes the host must know, unless HybridEP feeds the fused experts of
/// the types with block scales. Those read the sizes on the GPU, as the engines' do, and torchtitan's where it has
/// graphs.
bool captures_experts(const LayerContext& context) {
  const Software& software = context.software;
  if (context.workload.kind != WorkloadKind::train || software.modules != Modules::transformer_engine) return true;
  return software.dispatcher == Dispatcher::hybridep && has_block_scales(context.workload.precision);
}

bool follows_routing(const LayerOp& op) {
  return std::holds_alternative<Stall>(op.work) || op.role == OpRole::dispatch || op.role == OpRole::expert_sort ||
         op.role == OpRole::routed_experts || op.role == OpRole::combine;
}

/// What a layer's graph returns, and its backward pass would not have saved.
double graph_output_bytes(const LayerBuilder& builder, const Moe* moe, double input_bytes) {
  if (moe == nullptr) return input_bytes;
  const LayerContext& context = builder.context;
  const bool permutes = context.software.dispatcher == Dispatcher::all_to_all && context.layout.expert > 1 &&
                        context.workload.capacity_factor == 0;
  const double rows = permutes ? builder.tokens / builder.tensor * moe->top_k : 0;
  const double shared_rows = moe->shared_width > 0 ? builder.own_tokens : 0;
  return element_bytes * (rows * moe->routed_width(builder.hidden) + shared_rows * builder.hidden);
}

}  // namespace

// A graph has one shape. An engine keeps one for each size of a decode batch, but a prompt may have any length.
bool has_graphs(const LayerContext& context) {
  return context.software.cuda_graphs && context.workload.kind != WorkloadKind::prefill && !is_padded(context.workload);
}

bool is_captured(const LayerContext& context, const LayerOp& op) {
  return has_graphs(context) && (captures_experts(context) || !follows_routing(op));
}

bool replays_whole_step(const Job& job) {
  return has_graphs(job) && (captures_experts(job) || !has_experts(job.model));
}

// Megatron's get_layer_static_inputs gives every layer but Mamba's a mask of its queries by all keys, which no kernel
// reads. A replay zeroes another, and copies it in with the input. A graph's inputs and outputs are reused only after
// its backward pass, and the input stands for the one that the layer would save.
void add_graph_edges(LayerBuilder& builder, const Job& job, const Layer& layer) {
  if (!job.software.cuda_graphs || job.software.ideal || !has_graphs(job) || replays_whole_step(job)) return;
  const bool has_mask = find_part<Attention>(layer) != nullptr || find_part<DeltaNet>(layer) != nullptr;
  const double mask_bytes = has_mask ? builder.tokens * job.workload.context : 0;
  const double input_bytes = element_bytes * builder.own_tokens * builder.hidden * job.model.residual_streams;
  const double output_bytes = graph_output_bytes(builder, find_part<Moe>(layer), input_bytes);
  builder.start(std::nullopt);
  builder.add(OpRole::residual, Elementwise{3 * mask_bytes + 2 * input_bytes, 2 * output_bytes},
              {saved("graph's mask", mask_bytes), saved("graph's outputs", output_bytes),
               in_forward("zeroed mask", mask_bytes)});
}

}  // namespace ringsim

#include "sim/workload/step/host_calls.hpp"

#include "sim/core/overloaded.hpp"
#include "sim/workload/layers/graphs.hpp"
#include "sim/workload/precision.hpp"

namespace ringsim {
namespace {

// Kernels of Megatron's and Transformer Engine's that a layer's program does not list.
constexpr int quantizing_launches = 2;        // a tensor's largest value, and its cast
constexpr int balancing_launches = 14;        // the router's auxiliary loss scores the tokens again, and is logged
constexpr int token_count_launches = 12;      // the counts are summed, gathered, rearranged and copied to the host
constexpr int permutation_map_launches = 3;   // each row's place
constexpr int looped_kernels_per_launch = 2;  // a loop in C++ takes half the time of Python for each

int calls_of(const LayerOp& op, Pass pass) {
  return std::visit(Overloaded{[](std::monostate) { return 0; }, [](const Stall&) { return 0; },
                               [&](const Elementwise& work) {
                                 return (pass == Pass::forward ? work.forward_bytes : work.backward_bytes) > 0 ? 1 : 0;
                               },
                               [](const BlockingCollective& work) { return work.pattern.group.size > 1 ? 1 : 0; },
                               [](const Attention*) { return 2; },      // one picks the back end, and one runs it
                               [](const RoutedExperts&) { return 3; },  // two grouped products and the activation
                               [](const auto&) { return 1; }},
                    op.work);
}

int unlisted_launches(const LayerOp& op, Pass pass) {
  const bool is_forward = pass == Pass::forward;
  if (const auto* linear = std::get_if<Linear>(&op.work)) {
    if (op.role == OpRole::router) return balancing_launches + (is_forward ? token_count_launches : 0);
    return is_narrow(linear->storage.product) ? quantizing_launches : 0;
  }
  if (const auto* experts = std::get_if<RoutedExperts>(&op.work)) {
    // GroupedLinear calls cuBLAS for each expert, and quantizes each one's rows apart.
    const int kernels = (is_forward ? 2 : 4) + (is_narrow(experts->mean.type) ? 2 : 0);
    return kernels * static_cast<int>(experts->mean.experts - 1) / looped_kernels_per_launch;
  }
  const bool permutes = op.role == OpRole::dispatch && std::holds_alternative<Elementwise>(op.work);
  return is_forward && permutes ? permutation_map_launches : 0;
}

}  // namespace

HostCall host_call(const LayerContext& context, const LayerOp& op, Pass pass) {
  if (is_captured(context, op)) return {.is_replayed = true};
  const bool is_megatron =
      context.software.modules == Modules::transformer_engine && context.workload.kind == WorkloadKind::train;
  return {calls_of(op, pass), is_megatron ? unlisted_launches(op, pass) : 0};
}

double step_stall_seconds(const Job& job) {
  return replays_whole_step(job) ? job.software.graph_step_stall_s : job.software.step_stall_s;
}

}  // namespace ringsim

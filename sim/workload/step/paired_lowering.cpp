#include "sim/workload/step/paired_lowering.hpp"

#include <algorithm>
#include <ranges>

namespace ringsim {
namespace {

bool is_expert_transfer(const LayerOp& op) {
  const auto* collective = std::get_if<BlockingCollective>(&op.work);
  return collective != nullptr && collective->cause == Cause::expert;
}

bool has_peers(const LayerOp& transfer) { return std::get<BlockingCollective>(transfer.work).pattern.group.size > 1; }

bool is_of_shared_experts(const LayerOp& op) {
  return op.role == OpRole::shared_up || op.role == OpRole::shared_activation || op.role == OpRole::shared_down;
}

}  // namespace

bool PairedLowering::lower(BlockBuilder& builder, LayerPass forward, LayerPass backward, bool follows_a_layer) {
  const LayerProgram& program = *backward.program;
  const std::span<const Phase> ahead =
      forward.program != nullptr ? phases_of(*forward.program) : std::span<const Phase>();
  const int behind = phases_of(program).size();
  // A checkpoint that spans a transfer runs as a whole, before any of its gradients.
  const bool recomputes_first = std::ranges::any_of(
      program.ops, [&](const LayerOp& op) { return is_expert_transfer(op) && op.is_dropped(program.recompute); });
  if (recomputes_first) layers_->recompute(builder, program, program.ops, backward.variant);
  int forward_transfer = -1;
  int backward_transfer = -1;
  for (int phase = 0; phase < std::max<int>(behind, ahead.size()); ++phase) {
    if (phase < behind) {
      builder.wait(backward_transfer);
      backward_transfer = backward_phase(builder, backward, behind - 1 - phase, !recomputes_first);
    }
    if (phase == 0 && follows_a_layer) lower_last_weight_gradients(builder, program);
    if (phase < std::ssize(ahead)) {
      builder.wait(forward_transfer);
      run_forward(builder, ahead[phase], forward.variant);
      forward_transfer = send_forward(builder, ahead[phase]);
    }
  }
  return ahead.size() > 1 && !ahead[ahead.size() - 2].transfers.empty();
}

void PairedLowering::lower_last_weight_gradients(BlockBuilder& builder, const LayerProgram& program) {
  if (delays_) layers_->differentiate(builder, phases_of(program).front().ops, TaskKind::weight_gradients, 0);
}

bool PairedLowering::lower_halves(BlockBuilder& builder, LayerPass half, bool is_one_prompt) {
  const std::vector<Phase>& phases = phases_of(*half.program);
  const int last = static_cast<int>(phases.size()) - 1;
  if (last == 0 || std::ranges::none_of(phases[last - 1].transfers, has_peers)) return false;
  // The second half lags, so the block starts with its last transfer of the layer before, and leaves its own.
  int second_transfer = send_forward(builder, phases[last - 1]);
  for (int phase = 0; phase < last; ++phase) {
    run_forward(builder, phases[phase], half.variant, !is_one_prompt);
    const int first_transfer = send_forward(builder, phases[phase]);
    builder.wait(second_transfer);
    if (phase == 0) run_forward(builder, phases[last], half.variant);
    run_forward(builder, phases[phase], half.variant);
    if (phase + 1 < last) second_transfer = send_forward(builder, phases[phase]);
    builder.wait(first_transfer);
  }
  run_forward(builder, phases[last], half.variant, !is_one_prompt);
  return true;
}

void PairedLowering::run_forward(BlockBuilder& builder, const Phase& phase, int variant, bool attends) {
  for (const LayerOp& op : phase.ops) {
    // The host reads the routing only after it has launched the other pass's experts, so the GPU has work meanwhile.
    if (const auto* stall = std::get_if<Stall>(&op.work)) {
      layers_->call(builder, op, TaskKind::forward);
      builder.add_host_seconds(stall->seconds);
    } else if (attends || !std::holds_alternative<const Attention*>(op.work)) {
      layers_->lower(builder, op, TaskKind::forward, variant);
    }
  }
}

int PairedLowering::send_forward(BlockBuilder& builder, const Phase& phase) const {
  int last = -1;
  for (const LayerOp& op : phase.transfers) last = std::max(last, start_transfer(builder, op, TaskKind::forward));
  return last;
}

int PairedLowering::backward_phase(BlockBuilder& builder, LayerPass pass, int index, bool recomputes) {
  const std::vector<Phase>& phases = phases_of(*pass.program);
  const std::vector<LayerOp>& ops = phases[index].ops;
  if (recomputes) layers_->recompute(builder, *pass.program, ops, pass.variant);
  layers_->differentiate(builder, ops, delays_ ? TaskKind::input_gradients : TaskKind::backward, pass.variant);
  if (index == 0) return -1;
  int last = -1;
  for (const LayerOp& op : phases[index - 1].transfers | std::views::reverse)
    last = std::max(last, start_transfer(builder, op, TaskKind::backward));
  if (delays_) layers_->differentiate(builder, ops, TaskKind::weight_gradients, pass.variant);
  return last;
}

int PairedLowering::start_transfer(BlockBuilder& builder, const LayerOp& op, TaskKind kind) const {
  layers_->call(builder, op, kind);
  return LayerLowering::start_transfer(builder, op, pass_of(kind), Stream::outer_transfer);
}

const std::vector<PairedLowering::Phase>& PairedLowering::phases_of(const LayerProgram& program) {
  std::vector<Phase>& phases = phases_[&program];
  if (!phases.empty()) return phases;
  phases.emplace_back();
  // The router's exchange of counts goes with the dispatch that follows it.
  const auto has_sent = [&] {
    return !phases.back().transfers.empty() && phases.back().transfers.back().role != OpRole::router;
  };
  bool was_dense_ffn = false;
  for (const LayerOp& op : program.ops) {
    if (std::holds_alternative<std::monostate>(op.work)) continue;
    if (is_expert_transfer(op)) {
      phases.back().transfers.push_back(op);
    } else if (is_of_shared_experts(op)) {
      phases.front().ops.push_back(op);  // they need no dispatch, and run before it
    } else {
      // A dense FFN takes the experts' place, with nothing to send.
      const bool is_dense_ffn = group_of(op.role) == OpGroup::ffn;
      if (has_sent() || is_dense_ffn != was_dense_ffn) phases.emplace_back();
      was_dense_ffn = is_dense_ffn;
      phases.back().ops.push_back(op);
    }
  }
  if (has_sent()) phases.emplace_back();
  return phases;
}

}  // namespace ringsim

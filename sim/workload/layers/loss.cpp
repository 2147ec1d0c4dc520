#include "sim/workload/layers/loss.hpp"

#include <algorithm>
#include <cmath>

namespace ringsim {
namespace {

constexpr double torchtitan_loss_chunks = 8;  // ChunkedLossWrapper's default
constexpr double trl_tile_logits = 4096.0 * 32'768;

/// What the cross entropy holds at its peak for each logit.
double peak_logit_bytes(const LayerBuilder& builder) {
  const Software& software = builder.context.software;
  if (software.logit_bytes) return *software.logit_bytes;
  // Megatron's and Liger's work in place on an fp32 copy of the 16-bit logits.
  if (!builder.facts.has_apart_matrices || (software.fused_elementwise && !software.compile)) return 6;
  // Compiled, it has the 16-bit logits and their gradient; split by vocabulary, two fp32 tensors beside the logits.
  if (software.compile) return builder.tensor > 1 ? 10 : 4;
  // Plain operators hold the log-probabilities and two gradients in fp32, and one more where they are split.
  return builder.tensor > 1 ? 16 : 12;
}

/// In pieces of at most an fp32 tensor, since the allocator cannot join them.
void hold_logits(LayerBuilder& builder, Lifetime lifetime, double logits, double bytes_each) {
  for (; bytes_each > 0; bytes_each -= 4)
    builder.hold({"logits", std::min(bytes_each, 4.0) * logits, lifetime, MemoryItem::logits});
}

void add_whole_loss(LayerBuilder& builder, const Linear& head, const Elementwise& work) {
  const double logits = head.rows * head.outputs;
  const double input_bytes = element_bytes * head.rows * head.inputs;
  builder.add(OpRole::logits, head,
              {in_backward("logits' gradient", element_bytes * logits).as(MemoryItem::logits),
               in_backward("input gradient", input_bytes)});
  builder.hold_weight_gradient(1.0 * head.inputs * head.outputs);

  const double peak_bytes = peak_logit_bytes(builder);
  const double saved_bytes = peak_bytes >= 6 ? 4 : std::min(peak_bytes, element_bytes);
  builder.add(OpRole::loss, work);
  // The 16-bit logits come first, and forward holds one fp32 tensor fewer than a backward pass of plain operators.
  const bool has_narrow = saved_bytes == 4;
  hold_logits(builder, Lifetime::forward, logits, has_narrow ? element_bytes : 0);
  hold_logits(builder, Lifetime::forward, logits, has_narrow ? 4 * std::floor((peak_bytes - 6) / 4) : 0);
  hold_logits(builder, Lifetime::saved, logits, saved_bytes);
  hold_logits(builder, Lifetime::backward, logits, peak_bytes - saved_bytes);
}

/// It runs the head's backward pass too, a piece at a time, and adds up the gradients of the head's input and weights.
void add_chunked_loss(LayerBuilder& builder, const Linear& head, const Elementwise& work) {
  const ModuleFacts& facts = builder.facts;
  const double input_bytes = element_bytes * head.rows * head.inputs;
  const double weight_bytes = facts.is_frozen ? 0 : element_bytes * head.inputs * head.outputs;
  const auto weight_gradient = [](double bytes, Lifetime lifetime) {
    return LayerTensor{"weight gradient", bytes, lifetime, MemoryItem::gathered_weights};
  };
  if (facts.is_torchtitan) {
    // Both sums are fp32. A chunk's 16-bit logits stay until the next one's are made.
    const double logits = head.rows / torchtitan_loss_chunks * head.outputs;
    const double peak_bytes = peak_logit_bytes(builder);
    const LayerTensor sum = in_backward("fp32 input gradient", 2 * input_bytes);
    const LayerTensor last_logits = in_backward("logits", element_bytes * logits).as(MemoryItem::logits);
    builder.add(OpRole::logits, {}, {sum, last_logits, in_backward("input gradient", input_bytes)});
    // The head is reduced with the last chunk.
    builder.add(OpRole::logits, {}, {sum, last_logits, weight_gradient(2 * weight_bytes, Lifetime::backward)});
    builder.add(
        OpRole::logits, head,
        {in_backward("fp32 input gradient", 2 * input_bytes), weight_gradient(weight_bytes, Lifetime::backward)});
    hold_logits(builder, Lifetime::backward, logits, 2 * element_bytes);
    builder.add(OpRole::loss, work,
                {weight_gradient(2 * weight_bytes, Lifetime::rest_of_backward),
                 in_backward("fp32 input gradient", 2 * input_bytes),
                 saved("chunks of the input", builder.partition.micro_batch > 1 ? input_bytes : 0)});
    hold_logits(builder, Lifetime::backward, logits, peak_bytes + (facts.is_compiled ? 0 : element_bytes));
  } else if (facts.is_transformers && builder.context.software.sharding == Sharding::fsdp2) {
    // TRL's works on tiles of the logits, for the tokens that have a label. It too sums in fp32.
    builder.add(OpRole::logits, head, {saved("labelled tokens", input_bytes)});
    builder.add(
        OpRole::loss, work,
        {in_backward("fp32 input gradient", 2 * input_bytes), weight_gradient(2 * weight_bytes, Lifetime::backward),
         in_backward("tile", element_bytes * std::min(trl_tile_logits, head.rows * head.outputs))
             .as(MemoryItem::logits),
         in_backward("input gradient", input_bytes), weight_gradient(weight_bytes, Lifetime::rest_of_backward)});
  } else if (head.rows <= slice_tokens) {
    add_whole_loss(builder, head, work);
  } else {
    builder.add(OpRole::logits, head);
    builder.add(OpRole::loss, work, {in_backward("input gradient", input_bytes)});
    builder.hold_weight_gradient(1.0 * head.inputs * head.outputs);
    hold_logits(builder, Lifetime::backward, slice_tokens * head.outputs, peak_logit_bytes(builder));
  }
}

}  // namespace

void add_loss(LayerBuilder& builder, const Linear& head) {
  const Software& software = builder.context.software;
  const double gathered_bytes = element_bytes * (builder.tokens - builder.own_tokens) * builder.hidden;
  if (gathered_bytes > 0 && !software.regathers_inputs) {
    builder.keep(OpRole::logits, "gathered input", gathered_bytes);
  } else if (gathered_bytes > 0 && !software.ideal) {
    builder.share_buffer(element_bytes * builder.tokens * builder.hidden);  // Megatron's global one, to gather into
  }
  // Every byte that the loss holds is written once and read once, in each direction. Megatron's fused loss holds
  // more than its plain one, but moves no more.
  const double held_bytes = peak_logit_bytes(builder);
  const double traffic_bytes =
      2 * (builder.facts.has_apart_matrices ? held_bytes : std::min(held_bytes, 6.0)) * head.rows * head.outputs;
  const Elementwise work{traffic_bytes, traffic_bytes, software.fuses() ? 3 : 8};
  software.chunked_loss ? add_chunked_loss(builder, head, work) : add_whole_loss(builder, head, work);
}

}  // namespace ringsim

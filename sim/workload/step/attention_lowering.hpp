#pragma once

#include <map>
#include <tuple>

#include "sim/workload/step/attention_work.hpp"
#include "sim/workload/step/block_builder.hpp"

namespace ringsim {

inline constexpr int unfused_merge_launches = 7;

/// Without priority, the attention kernel takes every SM first, and the hop of the next block gets its own only in the
/// kernel's last wave. A hop of gradients has a small kernel after it, which lets it in.
inline bool hops_start_late(const Software& software) {
  return !software.ring_priority && software.overlap_ring && !software.ideal;
}

/// Turns attention schedules into a step's operations.
class AttentionLowering {
 public:
  AttentionLowering(const LayerContext& context, const Partition& partition, Step& step)
      : context_(context), partition_(&partition), step_(&step) {}

  void lower(BlockBuilder& builder, const Attention& attention, Pass pass, int variant);

  /// Only Ulysses's exchanges of the forward pass, which a layer that kept its attention output repeats.
  void lower_head_exchanges(BlockBuilder& builder, const Attention& attention, int variant);

 private:
  struct Prepared {
    AttentionScheme scheme;
    std::shared_ptr<const std::vector<Instruction>> instructions;  // null in the sketch of a ring
    const AttentionWork* work = nullptr;
  };

  const Prepared& prepared(Machine& machine, const Attention& attention, Pass pass, int variant);
  void lower_instructions(BlockBuilder& builder, const Attention& attention, const Prepared& schedule, Pass pass);
  /// Returns the operation that stands for the instruction, or -1.
  int lower_instruction(BlockBuilder& builder, const Attention& attention, const Prepared& schedule, Pass pass,
                        const Instruction& instruction, std::span<const int> after, int attend_parts);
  void lower_sketch(BlockBuilder& builder, const Attention& attention, const Prepared& schedule, Pass pass);
  int lower_transfer(BlockBuilder& builder, const Attention& attention, const AttentionScheme& scheme,
                     const Instruction& instruction, std::span<const int> after);
  int lower_kernel(BlockBuilder& builder, const Attention& attention, const Prepared& schedule,
                   const Instruction& instruction, std::span<const int> after, int attend_parts);

  LayerContext context_;
  const Partition* partition_;
  Step* step_;
  std::map<std::tuple<const Attention*, Pass, int>, Prepared> prepared_;
};

/// The pattern of a schedule's transfer.
Pattern pattern_of(const Placement& placement, const AttentionScheme& scheme, const Instruction& instruction,
                   RingSends sends = RingSends::batched);

/// Issues a schedule's transfer, as one of `bytes`.
int add_transfer(BlockBuilder& builder, const Placement& placement, const AttentionScheme& scheme,
                 const Instruction& instruction, double bytes, std::span<const int> after,
                 RingSends sends = RingSends::batched);

}  // namespace ringsim

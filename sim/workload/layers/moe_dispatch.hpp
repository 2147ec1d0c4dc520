#pragma once

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/routing.hpp"

namespace ringsim {

/// The kernels that carry this layer's tokens, before its routing is known. Unused where NCCL does, or nothing travels.
Dispatch dispatch_of(const LayerContext& context, const Moe& moe);

/// The ops that take a rank's tokens to the rows of their experts, and back. They follow Megatron's
/// token_dispatcher.py.
class MoeDispatch {
 public:
  /// `slot_share`: of the picks, those that reach an FFN expert. `type`: that of the experts' products.
  MoeDispatch(LayerBuilder& builder, const Moe& moe, double slot_share, DataType type);

  /// The experts lie on ranks that all have every token, so nothing is dispatched and the outputs are summed.
  bool is_in_place() const { return is_in_place_; }
  /// That this rank routes.
  double tokens() const { return tokens_; }
  const Routing& routing() const { return routing_; }

  /// After the router: how the ranks and their hosts learn how many tokens go where.
  void add_counts();
  void add_dispatch();
  void add_combine();

 private:
  void dispatch_by_nccl();
  void combine_by_nccl();
  void add_weighted_sum(double output_bytes, double sum_bytes);
  void keep_for_compiler(double received_bytes, double returned_bytes);
  void exchange(OpRole role, bool combines, double token_bytes);
  void exchange_small(OpRole role, Collective collective, const Group& group, double bytes, bool has_gradient);
  void exchange_all_tokens(OpRole role, Collective collective);
  /// Whether the experts' kernel gathers its own rows, and sums them.
  bool is_fused_in() const;
  double own_rows() const;
  bool sorts_again() const;

  LayerBuilder* builder_;
  const Moe* moe_;
  Dispatch dispatch_;
  bool is_in_place_;
  bool is_gathered_;  // every rank of the experts gets every token, and their outputs are reduce-scattered
  double tokens_;
  double token_bytes_;
  double sent_token_bytes_;  // on the way to the experts
  Routing routing_;
  double received_tokens_;  // by the busiest rank
};

/// The compiler keeps what both exchanges received: through the experts' backward pass, and under torchtitan's
/// selective policy from forward.
bool keeps_exchanged_tokens(const LayerBuilder& builder);

}  // namespace ringsim

#include "sim/workload/layers/dense_ffn.hpp"

#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {
namespace {

constexpr FfnUse own_ffn{Matrix::ffn_up, Matrix::ffn_down, OpRole::ffn_up, OpRole::ffn_activation, OpRole::ffn_down};

void add_ffn_kernels(const FfnUse& use, LayerBuilder& builder) {
  const Weight& up = builder.weights["up"];
  const int branches = up.gated ? 2 : 1;
  const double elements = builder.tokens * up.outputs / branches;
  builder.project(use.up_role, {"up"});
  builder.keep_product(1.0 / branches);
  Elementwise activation{4 * elements, 6 * elements};
  if (up.gated) {
    activation = builder.facts.has_plain_gate ? Elementwise{10 * elements, 18 * elements, 3}
                                              : Elementwise{6 * elements, 10 * elements};
  }
  add_activation(builder, use.activation_role, activation, element_bytes * elements, up.gated);
  // The compiler makes the last product's weight gradient only from that recomputed output.
  if (builder.facts.is_compiled && builder.context.recompute != Recompute::none && builder.own_tokens < builder.tokens)
    builder.hold(in_backward("gathered output gradient", element_bytes * builder.tokens * builder.hidden));
  builder.keep(use.down_role, "input", builder.product_input_bytes() * elements);
  builder.project(use.down_role, {"down"});
  // The compiler sees that backward never reads it.
  if (builder.facts.is_compiled) return;
  builder.keep_product(1);
  builder.keep_reduction();
}

class DenseFfnKind final : public PartKind<DenseFfn> {
  void list_weights(const DenseFfn& ffn, const WeightContext& sizes, WeightList& weights) const override {
    list_ffn_weights(ffn, own_ffn, sizes, weights);
  }

  void add_ops(const DenseFfn& /*ffn*/, LayerBuilder& builder) const override { add_ffn_ops(own_ffn, builder); }

  PartFlops flops(const DenseFfn& /*ffn*/) const override { return {}; }
  PartCache cache(const DenseFfn& /*ffn*/, std::int64_t /*hidden*/) const override { return {}; }
  double rank_cache_bytes(const DenseFfn& /*ffn*/, const LayerContext& /*context*/) const override { return 0; }

  /// A width that does not divide is padded.
  DegreeLimits limits(const DenseFfn& /*ffn*/, const LayerContext& /*context*/) const override { return {}; }

  std::string describe(const DenseFfn& ffn) const override {
    return fmt::format("{} FFN of {}", ffn.gated ? "gated" : "ungated", format_count(ffn.width));
  }

  PartRemarks remarks(const DenseFfn& /*ffn*/, const LayerContext& /*context*/) const override { return {}; }
};

}  // namespace

const PartKind<DenseFfn>& kind_of(const DenseFfn& /*part*/) {
  static constexpr DenseFfnKind kind;
  return kind;
}

void list_ffn_weights(const DenseFfn& ffn, const FfnUse& use, const WeightContext& sizes, WeightList& weights) {
  const std::int64_t branches = ffn.gated ? 2 : 1;
  weights.add_matrix({"up", sizes.hidden, branches * sizes.cut(ffn.width), Split::column, use.up, ffn.gated});
  weights.add_matrix({"down", sizes.cut(ffn.width), sizes.hidden, Split::row, use.down});
  if (ffn.bias) weights.add_vector("FFN biases", branches * ffn.width + sizes.hidden);
}

void add_activation(LayerBuilder& builder, OpRole role, const LayerWork& work, double bytes, bool gated) {
  const ModuleFacts& facts = builder.facts;
  const bool is_plain = gated && facts.has_plain_gate;
  builder.add(role, work, {saved("activated gate", is_plain ? bytes : 0), temporary("output gradient", bytes)});
  // Liger's kernel writes the gradients over its inputs. The compiler does that for one of them, unless it recomputes
  // the activation in the same kernel.
  const bool is_recomputed = builder.context.recompute != Recompute::none;
  const bool is_liger = facts.trains && facts.is_transformers && !is_plain && !facts.is_compiled;
  const bool reuses_one = facts.trains && facts.is_compiled && !is_recomputed;
  const int branches = gated ? 2 : 1;
  const int tensors = facts.has_apart_matrices ? branches : 1;
  for (int branch = 0; branch < tensors; ++branch) {
    // Recomputation by operator has kept the first branch, but none of an expert's.
    const bool is_kept = builder.recomputes_by_operator() && role != OpRole::routed_experts;
    builder.hold(saved("input", bytes * branches / tensors - (is_kept && branch == 0 ? bytes : 0)));
    if (!is_liger && (!reuses_one || branch != 1))
      builder.hold(temporary("input gradient", bytes * branches / tensors));
  }
  if (facts.is_compiled && is_recomputed) builder.hold(in_backward("recomputed output", bytes));
}

void repeat_experts_activation(LayerBuilder& builder, double bytes, bool gated) {
  if (!builder.repeats(RecomputedModule::moe_act)) return;
  LayerOp& reader = builder.last_op();
  reader.repeated_from = Recompute::none;
  // The experts' own time has the first run of this kernel.
  reader.work = Elementwise{.backward_bytes = (gated ? 3 : 2) * bytes};
}

void add_ffn_ops(const FfnUse& use, LayerBuilder& builder) {
  const bool is_repeated_alone = use.up_role == OpRole::shared_up && builder.repeats(RecomputedModule::shared_experts);
  if (!is_repeated_alone || builder.context.software.blockwise_ffn) return add_ffn_kernels(use, builder);
  const std::optional<Recompute> outer = builder.repeated_from();
  builder.start(Recompute::none);
  add_ffn_kernels(use, builder);
  builder.start(outer);
}

}  // namespace ringsim

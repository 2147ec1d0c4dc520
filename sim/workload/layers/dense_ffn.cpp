#include "sim/workload/layers/dense_ffn.hpp"

#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {
namespace {

constexpr FfnUse own_ffn{Matrix::ffn_up, Matrix::ffn_down, OpRole::ffn_up, OpRole::ffn_activation, OpRole::ffn_down};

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

void add_ffn_ops(const FfnUse& use, LayerBuilder& builder) {
  const Software& software = builder.context.software;
  const Weight& up = builder.weights["up"];
  const int branches = up.gated ? 2 : 1;
  const double elements = builder.tokens * up.outputs / branches;
  const double bytes = element_bytes * elements;
  builder.project(use.up_role, {"up"});
  builder.keep_product(1.0 / branches);
  if (!up.gated) {
    builder.add(use.activation_role, Elementwise{4 * elements, 6 * elements});
  } else if (software.fuses() && software.fused_activation) {
    builder.add(use.activation_role, Elementwise{6 * elements, 10 * elements});
  } else {
    builder.add(use.activation_role, Elementwise{10 * elements, 18 * elements, 3}, {saved("activated gate", bytes)});
  }
  builder.hold(saved("input", branches * bytes));
  builder.hold(temporary("output gradient", bytes));
  builder.hold(temporary("input gradient", branches * bytes));
  builder.keep(use.down_role, "input", builder.product_input_bytes() * elements);
  builder.project(use.down_role, {"down"});
  builder.keep_product(1);
}

}  // namespace ringsim

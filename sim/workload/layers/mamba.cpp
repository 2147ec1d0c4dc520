#include <fmt/core.h>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/recurrent_mixer.hpp"

namespace ringsim {
namespace {

constexpr RecurrenceText mamba_text{{"the heads that Mamba layers exchange unless software.scan_exchange is pass_state",
                                     "Mamba's heads", "software.scan_exchange=pass_state"},
                                    "Mamba layers that pass their state need runs of tokens"};

/// Each channel of Mamba-1 is a head of its own.
int scan_heads(const Mamba& mamba) { return mamba.version == 2 ? mamba.heads : mamba.inner; }

/// Channels of the convolution: Mamba-2 also convolves B and C.
std::int64_t conv_channels(const Mamba& mamba) {
  return mamba.inner + (mamba.version == 2 ? std::int64_t{2} * mamba.groups * mamba.state : 0);
}

/// x, z, the step, B and C for one of `parts` ranks that split the heads; a group of B and C is copied beyond its
/// count.
std::int64_t scan_input_width(const Mamba& mamba, int parts) {
  return (2 * std::int64_t{mamba.inner} + scan_heads(mamba)) / parts + 2 * ceil_div(mamba.groups, parts) * mamba.state;
}

/// Saves its inputs and its output. Mamba-2 makes an fp32 state for each chunk, and in backward its gradient.
void add_scan(LayerBuilder& builder, const ScanShape& shape, double input_width) {
  const double tokens = 1.0 * shape.batch * shape.length;
  const double chunk_states =
      shape.version == 2 ? 4.0 * shape.batch * ceil_div(shape.length, shape.chunk) * shape.inner * shape.state : 0;
  const double bytes = element_bytes * tokens * (input_width + shape.inner);
  const int passes = builder.context.workload.kind == WorkloadKind::train ? 2 : 1;
  builder.add(OpRole::scan, shape,
              {saved("inputs and output", bytes), temporary("their gradients", bytes),
               temporary("chunk states", shape.length > 1 ? passes * chunk_states : 0)});
}

/// Each rank has scanned from a zero state. It learns every segment's last state, and then corrects its outputs.
void add_state_passing(LayerBuilder& builder, const Mamba& mamba, const ScanShape& shape) {
  const Layout& layout = builder.context.layout;
  const Group ranks = builder.placement.sequence_group();
  const int segments = layout.ring > 1 && layout.tokens == TokenLayout::zigzag ? 2 : 1;
  const double state_bytes = 4.0 * shape.batch * shape.inner * (mamba.state + mamba.conv - 1);
  builder.collective(OpRole::scan_exchange, Collective::all_gather, ranks, segments * ranks.size * state_bytes,
                     Cause::ring);
  if (mamba.version == 1) {
    builder.add(OpRole::scan, shape);  // each channel decays in its own way, so no product can do it
    return;
  }
  const double tokens = 1.0 * shape.batch * shape.length;
  builder.linear(OpRole::scan_correction, {.rows = tokens,
                                           .inputs = mamba.state,
                                           .outputs = shape.inner,
                                           .storage = builder.stored.wide(),
                                           .low_precision = false,
                                           .has_weights = false});
  builder.elementwise(OpRole::scan_correction, tokens * shape.inner, 6, 6);
}

/// The scan, with what context parallelism puts around it.
void add_parallel_scan(LayerBuilder& builder, const Mamba& mamba) {
  const RecurrenceShare share(builder);
  const int parts = share.head_parts;
  const ScanShape shape{.version = mamba.version,
                        .batch = share.batch,
                        .length = share.length,
                        .inner = mamba.inner / parts,
                        .state = mamba.state,
                        .groups = static_cast<int>(ceil_div(mamba.groups, parts)),
                        .chunk = mamba.chunk};
  exchange_recurrent_heads(builder, share, scan_input_width(mamba, parts));
  add_scan(builder, shape, scan_input_width(mamba, parts));
  // A decode step's time is for reading and writing a 16-bit state, which is half of this one.
  if (builder.context.workload.kind == WorkloadKind::decode && mamba.fp32_state)
    builder.elementwise(OpRole::scan_correction, share.tokens() * shape.inner * shape.state, 4, 0);
  exchange_recurrent_heads(builder, share, shape.inner);
  if (share.passes_state) add_state_passing(builder, mamba, shape);
}

class MambaKind final : public PartKind<Mamba> {
  void list_weights(const Mamba& mamba, const WeightContext& sizes, WeightList& weights) const override {
    const std::int64_t inner = mamba.inner;
    const auto input_width = [&](int parts) {
      return mamba.version == 2 ? scan_input_width(mamba, parts) : 2 * inner / parts;
    };
    weights.add_matrix({"input", sizes.hidden, input_width(sizes.tensor), Split::column, Matrix::mamba_input});
    weights.add_matrix({"convolution", mamba.conv, conv_channels(mamba)});
    weights.add_matrix({"output", sizes.cut(inner), sizes.hidden, Split::row, Matrix::mamba_output});
    if (mamba.conv_bias) weights.add_vector("convolution bias", conv_channels(mamba));
    if (mamba.projection_bias) weights.add_vector("projection biases", input_width(1) + sizes.hidden);
    weights.add_vector("D and step bias", std::int64_t{2} * scan_heads(mamba));
    if (mamba.version == 2) {
      weights.add_vector("A", mamba.heads);
      weights.add_vector("gated norm", inner);
      return;
    }
    const std::int64_t selection = mamba.step_rank + 2 * mamba.state;  // the step, B and C
    weights.add_matrix({"selection", sizes.cut(inner), selection, Split::row, Matrix::mamba_selection});
    weights.add_matrix({"step", mamba.step_rank, sizes.cut(inner), Split::column, Matrix::mamba_step});
    weights.add_vector("A", inner * mamba.state);
    if (mamba.inner_norms) weights.add_vector("inner norms", selection);
  }

  void add_ops(const Mamba& mamba, LayerBuilder& builder) const override {
    builder.project(OpRole::scan_input_projection, {"input"});
    if (mamba.version == 1) {
      builder.project(OpRole::scan_input_projection, {"selection"});
      builder.project(OpRole::scan_input_projection, {"step"});
    }
    add_parallel_scan(builder, mamba);
    const double outputs = builder.tokens * builder.weights["output"].inputs;
    if (mamba.version == 2) builder.elementwise(OpRole::gated_norm, outputs, 6, 10);
    builder.keep(OpRole::scan_output_projection, "input", builder.product_input_bytes() * outputs);
    builder.project(OpRole::scan_output_projection, {"output"});
  }

  PartFlops flops(const Mamba& mamba) const override {
    const double inner = mamba.inner;
    const double state = mamba.state;
    if (mamba.version == 1) return {7 * inner * state};  // the elementwise scan
    // Scores and outputs inside a chunk, then writing and reading the chunk's state.
    return {2.0 * mamba.chunk * (mamba.groups * state + inner) + 4 * state * inner};
  }

  PartCache cache(const Mamba& mamba, std::int64_t /*hidden*/) const override {
    const std::int64_t recurrent = std::int64_t{mamba.inner} * mamba.state;
    const std::int64_t convolved = conv_channels(mamba) * mamba.conv;
    return {.state_elements = recurrent + convolved,
            .state_bytes = (mamba.fp32_state ? 4 : 2) * recurrent + 2 * convolved,
            .state_name = "Mamba state"};
  }

  double rank_cache_bytes(const Mamba& mamba, const LayerContext& context) const override {
    return rank_state_bytes(context, cache(mamba, context.hidden).state_bytes);
  }

  DegreeLimits limits(const Mamba& mamba, const LayerContext& context) const override {
    return recurrence_limits(context, scan_heads(mamba), mamba_text);
  }

  std::string describe(const Mamba& mamba) const override {
    return fmt::format("Mamba-{}, width {}, state {}", mamba.version, format_count(mamba.inner), mamba.state);
  }

  PartRemarks remarks(const Mamba& /*mamba*/, const LayerContext& /*context*/) const override {
    return {.mechanisms = {"Mamba layers"}};
  }
};

}  // namespace

const PartKind<Mamba>& kind_of(const Mamba& /*part*/) {
  static constexpr MambaKind kind;
  return kind;
}

}  // namespace ringsim

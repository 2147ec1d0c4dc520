#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {
namespace {

/// Saves its inputs and its output. Mamba-2 makes an fp32 state for each chunk, and in backward its gradient.
void add_scan(LayerBuilder& builder, const ScanShape& shape, double input_width) {
  const double tokens = 1.0 * shape.batch * shape.length;
  const double chunk_states =
      shape.version == 2 ? 4.0 * shape.batch * ceil_div(shape.length, shape.chunk) * shape.inner * shape.state : 0;
  const double bytes = element_bytes * tokens * (input_width + shape.inner);
  const int passes = builder.job.workload.kind == WorkloadKind::train ? 2 : 1;
  builder.add(OpRole::scan, shape,
              {saved("inputs and output", bytes), temporary("their gradients", bytes),
               temporary("chunk states", shape.length > 1 ? passes * chunk_states : 0)});
}

}  // namespace

void add_mamba(LayerBuilder& builder, const Mamba& mamba) {
  const Job& job = builder.job;
  const Group context = builder.placement.sequence_group();
  const bool is_decode = job.workload.kind == WorkloadKind::decode;
  const bool exchanges_heads = !is_decode && job.software.scan_exchange == ScanExchange::all_to_all;
  // x, z, the step, B and C for one of `parts` ranks that split the heads; a group of B and C is copied beyond its
  // count.
  const auto input_width = [&](int parts) {
    const std::int64_t steps = mamba.version == 2 ? mamba.heads : mamba.inner;
    return (2 * std::int64_t{mamba.inner} + steps) / parts + 2 * ceil_div(mamba.groups, parts) * mamba.state;
  };

  builder.start(Recompute::keep_attention);
  if (mamba.version == 2) {
    builder.linear(OpRole::scan_input_projection,
                   {builder.tokens, builder.hidden, input_width(builder.tensor), Split::column,
                    builder.stored[Matrix::mamba_input]},
                   1.0 * builder.hidden * input_width(1));
  } else {
    const std::int64_t selection = mamba.step_rank + 2 * mamba.state;
    builder.linear(OpRole::scan_input_projection, builder.hidden, 2 * std::int64_t{mamba.inner}, Split::column,
                   builder.stored[Matrix::mamba_input]);
    builder.linear(OpRole::scan_input_projection, mamba.inner, selection, Split::row,
                   builder.stored[Matrix::mamba_selection]);
    builder.linear(OpRole::scan_input_projection, mamba.step_rank, mamba.inner, Split::column,
                   builder.stored[Matrix::mamba_step]);
  }

  const int parts = builder.tensor * (exchanges_heads ? context.size : 1);
  const ScanShape shape{
      .version = mamba.version,
      .batch = is_decode ? builder.partition.tokens : builder.partition.micro_batch,
      .length = is_decode || exchanges_heads ? builder.partition.queries : builder.partition.queries / context.size,
      .inner = mamba.inner / parts,
      .state = mamba.state,
      .groups = static_cast<int>(ceil_div(mamba.groups, parts)),
      .chunk = mamba.chunk};
  const double scanned_tokens = 1.0 * shape.batch * shape.length;
  const auto exchange = [&](double width) {
    if (!exchanges_heads || context.size == 1) return;
    builder.elementwise(OpRole::scan_exchange, scanned_tokens * width, 4, 4,
                        2);  // undoes or restores the ring's order of tokens
    builder.collective(OpRole::scan_exchange, Collective::all_to_all, context, element_bytes * scanned_tokens * width,
                       Cause::ulysses);
  };
  exchange(input_width(parts));
  add_scan(builder, shape, input_width(parts));
  // A decode step's time is for reading and writing a 16-bit state, which is half of this one.
  if (is_decode && mamba.fp32_state)
    builder.elementwise(OpRole::scan_correction, scanned_tokens * shape.inner * shape.state, 4, 0);
  exchange(shape.inner);

  if (!is_decode && !exchanges_heads && context.size > 1) {
    // Each rank scans from a zero state, learns every segment's last state, and then corrects its outputs.
    const int segments = job.layout.ring > 1 && job.layout.tokens == TokenLayout::zigzag ? 2 : 1;
    const double state_bytes = 4.0 * shape.batch * shape.inner * (mamba.state + mamba.conv - 1);
    builder.collective(OpRole::scan_exchange, Collective::all_gather, context, segments * context.size * state_bytes,
                       Cause::ring);
    if (mamba.version == 2) {
      builder.linear(OpRole::scan_correction,
                     {.rows = scanned_tokens,
                      .inputs = mamba.state,
                      .outputs = shape.inner,
                      .storage = builder.stored.wide(),
                      .low_precision = false,
                      .has_weights = false},
                     0);
      builder.elementwise(OpRole::scan_correction, scanned_tokens * shape.inner, 6, 6);
    } else {
      builder.add(OpRole::scan, shape);  // each channel decays in its own way, so no product can do it
    }
  }
  const double outputs = builder.tokens * mamba.inner / builder.tensor;
  if (mamba.version == 2) builder.elementwise(OpRole::gated_norm, outputs, 6, 10);
  builder.keep(OpRole::scan_output_projection, "input", builder.product_input_bytes() * outputs);
  builder.linear(OpRole::scan_output_projection, mamba.inner, builder.hidden, Split::row,
                 builder.stored[Matrix::mamba_output]);
}

}  // namespace ringsim

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/recipe_writer.hpp"

namespace ringsim {
namespace {

/// Saves its inputs and its output. Mamba-2 makes an fp32 state for each chunk, and in backward its gradient.
void add_scan(RecipeWriter& writer, const ScanShape& shape, double input_width) {
  const double tokens = 1.0 * shape.batch * shape.length;
  const double chunk_states =
      shape.version == 2 ? 4.0 * shape.batch * ceil_div(shape.length, shape.chunk) * shape.inner * shape.state : 0;
  const double bytes = element_bytes * tokens * (input_width + shape.inner);
  const int passes = writer.job.workload.kind == WorkloadKind::train ? 2 : 1;
  writer.add(shape, bytes, bytes + (shape.length > 1 ? passes * chunk_states : 0));
}

}  // namespace

void add_mamba(RecipeWriter& writer, const Mamba& mamba) {
  const Job& job = writer.job;
  const Group context = writer.placement.sequence_group();
  const bool is_decode = job.workload.kind == WorkloadKind::decode;
  const bool exchanges_heads = !is_decode && job.software.scan_exchange == ScanExchange::all_to_all;
  // x, z, the step, B and C for one of `parts` ranks that split the heads; a group of B and C is copied beyond its
  // count.
  const auto input_width = [&](int parts) {
    const std::int64_t steps = mamba.version == 2 ? mamba.heads : mamba.inner;
    return (2 * std::int64_t{mamba.inner} + steps) / parts + 2 * ceil_div(mamba.groups, parts) * mamba.state;
  };

  writer.start("mamba", Recompute::keep_attention);
  if (mamba.version == 2) {
    writer.linear(
        {writer.tokens, writer.hidden, input_width(writer.tensor), Split::column, writer.stored[Matrix::mamba_input]},
        1.0 * writer.hidden * input_width(1));
  } else {
    const std::int64_t selection = mamba.step_rank + 2 * mamba.state;
    writer.linear(writer.hidden, 2 * std::int64_t{mamba.inner}, Split::column, writer.stored[Matrix::mamba_input]);
    writer.linear(mamba.inner, selection, Split::row, writer.stored[Matrix::mamba_selection]);
    writer.linear(mamba.step_rank, mamba.inner, Split::column, writer.stored[Matrix::mamba_step]);
  }

  const int parts = writer.tensor * (exchanges_heads ? context.size : 1);
  const ScanShape shape{
      .version = mamba.version,
      .batch = is_decode ? writer.partition.tokens : writer.partition.micro_batch,
      .length = is_decode || exchanges_heads ? writer.partition.queries : writer.partition.queries / context.size,
      .inner = mamba.inner / parts,
      .state = mamba.state,
      .groups = static_cast<int>(ceil_div(mamba.groups, parts)),
      .chunk = mamba.chunk};
  const double scanned_tokens = 1.0 * shape.batch * shape.length;
  const auto exchange = [&](double width) {
    if (!exchanges_heads || context.size == 1) return;
    writer.elementwise(scanned_tokens * width, 4, 4, 2);  // undoes or restores the ring's order of tokens
    writer.swap(Collective::all_to_all, context, element_bytes * scanned_tokens * width, Cause::ulysses);
  };
  exchange(input_width(parts));
  add_scan(writer, shape, input_width(parts));
  // A decode step's time is for reading and writing a 16-bit state, which is half of this one.
  if (is_decode && mamba.fp32_state) writer.elementwise(scanned_tokens * shape.inner * shape.state, 4, 0);
  exchange(shape.inner);

  if (!is_decode && !exchanges_heads && context.size > 1) {
    // Each rank scans from a zero state, learns every segment's last state, and then corrects its outputs.
    const int segments = job.layout.ring > 1 && job.layout.tokens == TokenLayout::zigzag ? 2 : 1;
    const double state_bytes = 4.0 * shape.batch * shape.inner * (mamba.state + mamba.conv - 1);
    writer.swap(Collective::all_gather, context, segments * context.size * state_bytes, Cause::ring);
    if (mamba.version == 2) {
      writer.linear({.rows = scanned_tokens,
                     .inputs = mamba.state,
                     .outputs = shape.inner,
                     .storage = writer.stored.wide(),
                     .low_precision = false,
                     .has_weights = false},
                    0);
      writer.elementwise(scanned_tokens * shape.inner, 6, 6);
    } else {
      writer.add(shape);  // each channel decays in its own way, so no product can do it
    }
  }
  const double outputs = writer.tokens * mamba.inner / writer.tensor;
  if (mamba.version == 2) writer.elementwise(outputs, 6, 10);  // the gated norm
  writer.keep(writer.product_input_bytes() * outputs);
  writer.linear(mamba.inner, writer.hidden, Split::row, writer.stored[Matrix::mamba_output]);
}

}  // namespace ringsim

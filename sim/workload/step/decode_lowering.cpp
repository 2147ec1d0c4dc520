#include "sim/workload/step/decode_lowering.hpp"

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/attention.hpp"

namespace ringsim {
namespace {

constexpr int decode_launches = 2;  // the split keys, and their sum

double output_bytes(const DecodeShape& shape) { return shape.batch * shape.heads * (2.0 * shape.dim_v + 4); }

double query_bytes(const DecodeShape& shape) { return 2.0 * shape.batch * shape.heads * shape.dim_qk; }

/// Each rank of `group` has a partial output for every query of the group, and gets those of its own queries.
void return_outputs(BlockBuilder& builder, const Group& group, double bytes, Cause cause) {
  if (group.size == 1) return;
  builder.wait(builder.transfer("partial outputs", {Collective::all_to_all, group}, bytes, cause));
  builder.kernel(OpRole::attention, builder.timer().time(MemoryShape{bytes + bytes / group.size}), Cause::attention);
}

/// `shape` has the most sequences whose new token one rank owns, of `sequences` in all.
void lower_ring(BlockBuilder& builder, const Software& software, Exchange exchange, const Group& ring,
                const DecodeShape& shape, std::int64_t sequences, double cache_block_bytes) {
  const auto attend = [&](std::int64_t batch) {
    DecodeShape visiting = shape;
    visiting.batch = batch;
    if (batch > 0) builder.kernel(OpRole::attention, builder.timer().time(visiting), Cause::attention, decode_launches);
  };
  if (exchange == Exchange::all_gather) {
    builder.wait(builder.transfer("Q", {Collective::all_gather, ring}, ring.size * query_bytes(shape), Cause::ring));
    attend(sequences);
    return_outputs(builder, ring, ring.size * output_bytes(shape), Cause::ring);
    return;
  }
  const bool passes_q = exchange == Exchange::pass_q;
  for (int step = 0; step < ring.size; ++step) {
    const double bytes = passes_q ? query_bytes(shape) : cache_block_bytes;
    const int hop = builder.transfer(passes_q ? "Q" : "K and V", {Collective::sendrecv, ring, {0, 1}},
                                     step + 1 < ring.size ? bytes : 0, Cause::ring);
    if (!software.overlap_ring) builder.wait(hop);
    if (ring.size > 1) builder.add_host_seconds(software.ring_step_host_time_s);
    // The rank that sets the pace is the one that the fuller ranks' queries reach last.
    attend(passes_q ? (sequences + step) / ring.size : shape.batch);
    if (!passes_q && step > 0) {
      const MergeShape merge{shape.batch, 1, shape.heads, shape.dim_v};
      builder.kernel(OpRole::attention, builder.timer().merge(merge, software.fused_merge), Cause::attention);
    }
    builder.wait(hop);
  }
  if (passes_q) return_outputs(builder, ring, ring.size * output_bytes(shape), Cause::ring);
}

}  // namespace

void lower_decode_attention(BlockBuilder& builder, const LayerContext& context, const Partition& partition,
                            const Placement& placement, const Attention& attention) {
  DecodeShape shape = cache_shape(context, attention, context.workload.context);
  shape.batch = ceil_div(partition.micro_batch, context.layout.ring);
  const Group ulysses = placement.along(Axis::ulysses);
  Group sharers = placement.along(Axis::tensor);
  sharers.size = cache_sharers(context, attention);

  const Pattern exchange_heads{Collective::all_to_all, ulysses};
  builder.wait(builder.transfer("exchange heads", exchange_heads, query_bytes(shape) / sharers.size, Cause::ulysses));
  builder.wait(builder.transfer("Q", {Collective::all_gather, sharers}, query_bytes(shape), Cause::tensor));
  lower_ring(builder, context.software, partition.exchange, placement.along(Axis::ring), shape, partition.micro_batch,
             partition.micro_batch * cache_bytes(context, attention, context.workload.context));
  return_outputs(builder, sharers, output_bytes(shape), Cause::tensor);
  builder.wait(builder.transfer("exchange heads", exchange_heads, output_bytes(shape) / sharers.size, Cause::ulysses));
}

}  // namespace ringsim

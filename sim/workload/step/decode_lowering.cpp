#include "sim/workload/step/decode_lowering.hpp"

#include <map>
#include <optional>
#include <tuple>

#include "sim/cost/kernels/linear_sparse_models.hpp"
#include "sim/workload/layers/attention.hpp"
#include "sim/workload/step/attention_lowering.hpp"
#include "sim/workload/step/sparse_lowering.hpp"

namespace ringsim {
namespace {

constexpr int decode_launches = 2;  // the split keys, and their sum

/// A search lowers the same few schedules thousands of times.
const std::vector<Instruction>& decode_schedule(const Workload& workload, const AttentionScheme& scheme) {
  using Known = std::map<std::tuple<int, int, Exchange, bool, bool, bool>, std::vector<Instruction>>;
  return *workload.draws.with<Known>([&](Known& known) {
    const auto [entry, is_new] = known.try_emplace({scheme.sequence.ranks, scheme.inner_ring, scheme.exchange,
                                                    scheme.overlap, scheme.ulysses > 1, scheme.cache_shards > 1});
    if (is_new) entry->second = attention_schedule(scheme, Pass::forward);
    return &entry->second;
  });
}

/// Times every rank as the one that sets the pace.
class DecodeKernels {
 public:
  DecodeKernels(BlockBuilder& builder, const Software& software, const AttentionScheme& scheme,
                const DecodeShape& shape)
      : builder_(builder), software_(software), scheme_(scheme), shape_(shape) {}

  void attend(const Instruction& instruction) {
    const int ranks = scheme_.sequence.ranks;
    if (ranks > 1 && !instruction.whole) builder_.add_host_seconds(software_.ring_step_host_time_s);
    // The first rank has the most queries. Where those travel, the slowest rank is the one that they reach last.
    const int slowest = scheme_.exchange == Exchange::pass_q ? ranks - 1 : 0;
    const int owner = owners_at(scheme_, instruction.offset, instruction.whole, slowest).q;
    const std::int64_t batch = decoded_sequences(scheme_, owner).count;
    if (batch == 0) return;
    if (!attended_ || batch != shape_.batch) {
      shape_.batch = batch;
      attended_ = builder_.timer().time(shape_);
    }
    builder_.kernel(OpRole::attention, *attended_, Cause::attention, decode_launches);
  }

  void merge(const Instruction& instruction) {
    KernelTimer& timer = builder_.timer();
    const bool fused = software_.fused_merge;
    MergeShape merged{decoded_sequences(scheme_, 0).count, 1, shape_.heads, shape_.dim_v};
    const Tensor source = instruction.reads.front().tensor;
    if (source == Tensor::partial_out) {
      if (instruction.fresh) return;  // the first step's output is the sum so far
      builder_.kernel(OpRole::attention, timer.merge(merged, fused), Cause::attention,
                      fused ? 1 : unfused_merge_launches);
      return;
    }
    const bool of_shards = source == Tensor::returned_shards;
    const int parts = of_shards ? scheme_.cache_shards : scheme_.sequence.ranks;
    if (of_shards) merged.heads /= parts;
    // One kernel reads all the partial outputs, with their fp32 log-sum-exp; plain operators take them one at a time.
    const double part_bytes = merged.batch * merged.heads * (element_bytes * merged.dim + 4);
    builder_.kernel(OpRole::attention,
                    fused ? timer.time(MemoryShape{(parts + 1) * part_bytes}) : parts * timer.merge(merged, false),
                    Cause::attention, fused ? 1 : parts * unfused_merge_launches);
  }

 private:
  BlockBuilder& builder_;
  const Software& software_;
  const AttentionScheme& scheme_;
  DecodeShape shape_;
  std::optional<KernelWork> attended_;  // of that shape, which most steps share
};

}  // namespace

void lower_decode_attention(BlockBuilder& builder, const LayerContext& context, const Partition& partition,
                            const Placement& placement, const Attention& attention) {
  const AttentionScheme scheme = decode_scheme(context, partition, attention);
  const std::vector<Instruction>& schedule = decode_schedule(context.workload, scheme);
  const std::int64_t tokens = context.workload.context;
  const int queries = context.workload.checked_tokens;
  lower_decode_indexer(builder, context, attention, scheme.heads.batch * queries);
  if (ring_copies_cache(context) && context.software.engine == ServingEngine::vllm && !attention.shared_kv) {
    // A request's owner gives its new token's keys to the other ranks' caches.
    const double bytes = scheme.heads.batch * context.layout.ring * cache_bytes(context, attention, 1);
    builder.wait(
        builder.transfer("K and V", {Collective::all_gather, placement.along(Axis::ring)}, bytes, Cause::ring));
  }
  DecodeShape shape = cache_shape(context, attention, tokens);
  if (attention.is_sparse() && shape.values_in_keys && !context.software.ideal)
    shape.heads = round_up(shape.heads, sparse_tile_heads);
  // Drafted tokens share one reading of the cache, as further heads would, unless each picks its own keys.
  shape.heads *= queries;
  if (attention.is_sparse()) shape.kv_heads *= queries;
  DecodeKernels kernels(builder, context.software, scheme, shape);
  std::vector<int> transfers(schedule.size(), -1);
  for (std::size_t index = 0; index < schedule.size(); ++index) {
    const Instruction& instruction = schedule[index];
    for (const int earlier : instruction.after) builder.wait(transfers[earlier]);
    if (instruction.action == Action::attend) {
      kernels.attend(instruction);
    } else if (instruction.action == Action::merge) {
      kernels.merge(instruction);
    } else {
      // The cache travels as it is stored: perhaps in fp8, or with MLA's values inside its keys.
      const double bytes = instruction.reads.front().tensor == Tensor::kv
                               ? partition.micro_batch * cache_bytes(context, attention, tokens)
                               : transfer_bytes(scheme, instruction);
      transfers[index] = add_transfer(builder, placement, scheme, instruction, bytes, {});
    }
  }
  builder.wait(transfers.back());
}

}  // namespace ringsim

#include "sim/workload/step/sparse_lowering.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/layers/sparse_attention.hpp"

namespace ringsim {
namespace {

constexpr int indexer_launches = 2;  // the scores and the picks

/// The mean of the keys that a rank's queries meet.
double mean_keys(const KeyReach& reach, Mask mask, const std::vector<Segment>& segments) {
  double pairs = 0;
  double queries = 0;
  for (const Segment& segment : segments) {
    const std::int64_t length = segment.document_end - segment.document_start;
    const std::int64_t first = segment.start - segment.document_start;
    // A stripe's queries stand for all the tokens that they span.
    const std::int64_t end = std::min(first + segment.count * segment.stride, length);
    if (end <= first) continue;
    pairs +=
        pairs_within(reach, mask, end - first, mask == Mask::causal ? end : length) * segment.count / (end - first);
    queries += segment.count;
  }
  return queries > 0 ? pairs / queries : 0;
}

std::int64_t rounded_up(double count) { return static_cast<std::int64_t>(std::ceil(count)); }

/// Where there are no more keys than picks, all are taken unscored. Backward trains the indexer on its picks.
KernelWork indexer_kernels(KernelTimer& timer, const LayerContext& context, const Attention& attention,
                           IndexShape scores, std::int64_t most_keys, Pass pass) {
  const Indexer& indexer = *attention.indexer;
  if (most_keys <= indexer.top_k && is_inference(context.workload.kind) && !context.software.ideal) return {};
  scores.heads = indexer_heads(attention, context.layout.tensor);
  scores.dim = indexer.dim;
  scores.type = indexer_type(context, indexer);
  if (pass == Pass::backward) {
    scores.keys = std::min<std::int64_t>(scores.keys, indexer.top_k);
    return context.software.lora_rank > 0 ? KernelWork{} : timer.time(scores, pass);
  }
  const std::int64_t rows = scores.batch * scores.q_len * (indexer.block > 1 ? scores.heads : 1);
  return timer.time(scores) + timer.time(TopKShape{rows, ceil_div(scores.keys, indexer.block)});
}

}  // namespace

/// One pass's kernels. Their time differs by rank wherever queries lie at different depths of their documents.
class SparseLowering::Work final : public UnevenWork {
 public:
  /// Operation::parts.
  static constexpr int index = 1;
  static constexpr int attend = 2;

  Work(const LayerContext& context, const Attention& attention, std::vector<RingSequence> draws, std::int64_t batch,
       Pass pass, KernelTimer& timer)
      : context_(context),
        attention_(&attention),
        draws_(std::move(draws)),
        batch_(batch),
        pass_(pass),
        timer_(&timer) {}

  const RingSequence& sequence() const { return draws_.front(); }

  /// A zigzag or stripes give each rank the same mix of depths in a document that they split.
  bool depends_on_rank() const {
    return std::ranges::any_of(draws_, [](const RingSequence& sequence) {
      const bool is_split = sequence.documents.size() == 1 || sequence.splits_documents;
      return sequence.ranks > 1 && (sequence.layout == TokenLayout::contiguous || !is_split);
    });
  }

  KernelWork last_rank(int part) const { return kernels_at(part, 0, draws_.front().ranks - 1); }

  void add_seconds(const Operation& operation, std::span<const RankPosition> positions,
                   std::span<double> seconds) const override {
    const int ranks = draws_.front().ranks;
    const bool by_rank = depends_on_rank();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const int draw = positions[i].sample % draws_.size();
      const int rank = by_rank ? positions[i].ring : ranks - 1;
      const auto [entry, is_new] = seconds_.try_emplace((std::int64_t{draw} * ranks + rank) * 4 + operation.parts);
      if (is_new) entry->second = kernels_at(operation.parts, draw, rank).seconds;
      seconds[i] += entry->second;
    }
  }

  std::vector<Kernel> kernels(const Operation& operation, RankPosition position) const override {
    const int rank = depends_on_rank() ? position.ring : draws_.front().ranks - 1;
    KernelWork work = kernels_at(operation.parts, position.sample % draws_.size(), rank);
    for (Kernel& kernel : work.kernels) kernel.role = operation.parts == index ? OpRole::indexer : OpRole::attention;
    return work.kernels;
  }

 private:
  KernelWork kernels_at(int part, int draw, int rank) const {
    const RingSequence& sequence = draws_[draw];
    const std::vector<Segment> segments = query_segments(sequence, rank);
    const std::int64_t queries = query_count(sequence) / sequence.ranks;
    std::int64_t longest = 0;
    for (const Segment& segment : segments) longest = std::max(longest, segment.document_end - segment.document_start);
    const KeyReach far = far_reach(*attention_);
    const auto mean = [&](const KeyReach& reach) { return mean_keys(reach, sequence.mask, segments); };
    if (part == index) {
      return indexer_kernels(*timer_, context_, *attention_,
                             {batch_, queries, rounded_up(mean({.pooled = far.pooled}))}, longest / far.pooled, pass_);
    }
    // The kernel walks a list of picks of one length for all queries, although the first have fewer.
    double keys = attended_keys(*attention_, longest);
    if (!attention_->indexer || context_.software.ideal) {
      keys = (attention_->window > 0 ? mean({.window = attention_->window}) : 0) +
             (pooled_tokens(*attention_) > 0 ? mean(far) : 0);
    }
    const SparseHeads heads = sparse_heads(*attention_, context_.layout.tensor);
    const int block = attention_->indexer ? attention_->indexer->block : 1;
    return timer_->time(SparseAttentionShape{batch_ * queries, rounded_up(keys), heads.heads, heads.kv_heads,
                                             heads.dim_qk, heads.dim_v, block},
                        pass_);
  }

  LayerContext context_;
  const Attention* attention_;
  std::vector<RingSequence> draws_;
  std::int64_t batch_;
  Pass pass_;
  KernelTimer* timer_;
  mutable std::unordered_map<std::int64_t, double> seconds_;
};

void SparseLowering::lower(BlockBuilder& builder, const Attention& attention, Pass pass, int variant) {
  const Work& work = work_of(attention, pass, variant);
  const auto launch = [&](int part, OpRole role, OpGroup group, int launches) {
    Operation operation{.cause = Cause::attention, .group = group, .parts = part};
    const bool is_plain = step_->is_sketch && context_.layout.ring > 1;
    if (!is_plain) operation.uneven = &work;
    builder.kernel(operation, role, is_plain ? work.last_rank(part) : KernelWork{}, launches);
  };
  const bool is_forward = pass == Pass::forward;
  if (is_forward) exchange_keys(builder, attention, work, Collective::all_gather);
  if (own_indexer(attention) != nullptr) launch(Work::index, OpRole::indexer, OpGroup::indexer, indexer_launches);
  launch(Work::attend, OpRole::attention, is_forward ? OpGroup::attention : OpGroup::attention_backward,
         is_forward ? 1 : 3);
  if (!is_forward) exchange_keys(builder, attention, work, Collective::reduce_scatter);
}

void SparseLowering::lower_gather(BlockBuilder& builder, const Attention& attention, int variant) {
  exchange_keys(builder, attention, work_of(attention, Pass::forward, variant), Collective::all_gather);
}

const SparseLowering::Work& SparseLowering::work_of(const Attention& attention, Pass pass, int variant) {
  const auto [entry, is_new] = prepared_.try_emplace({&attention, pass, variant});
  if (!is_new) return *entry->second;
  std::vector<RingSequence> draws;
  draws.reserve(partition_->draws);
  for (int draw = 0; draw < partition_->draws; ++draw)
    draws.push_back(attention_scheme(context_, *partition_, attention, variant * partition_->draws + draw).sequence);
  auto work =
      std::make_unique<Work>(context_, attention, std::move(draws), partition_->micro_batch, pass, *step_->kernels);
  if (work->depends_on_rank()) step_->positions_matter.ring = 1;
  if (partition_->draws > 1) step_->positions_matter.sample = 1;
  entry->second = work.get();
  step_->uneven_work.push_back(std::move(work));
  return *entry->second;
}

void SparseLowering::exchange_keys(BlockBuilder& builder, const Attention& attention, const Work& work,
                                   Collective collective) {
  if (context_.layout.ring == 1) return;
  const std::int64_t cached = ring_copies_cache(context_) ? 0 : work.sequence().cached;
  const GatheredElements each =
      gathered_elements(attention, context_.layout.tensor, query_count(work.sequence()), cached);
  const bool gathers = collective == Collective::all_gather;
  for (const double elements : {each.keys, each.indexer_keys}) {
    const double bytes = element_bytes * partition_->micro_batch * elements;
    builder.wait(builder.transfer(gathers ? "keys" : "keys' gradients",
                                  {collective, step_->placement.along(Axis::ring)}, bytes, Cause::ring));
    // Picks count by position, so the keys are put in that order.
    if (context_.layout.tokens != TokenLayout::contiguous)
      builder.kernel(OpRole::transposition, builder.timer().time(MemoryShape{2 * bytes}));
  }
}

void lower_decode_indexer(BlockBuilder& builder, const LayerContext& context, const Attention& attention,
                          std::int64_t batch) {
  if (own_indexer(attention) == nullptr) return;
  const std::int64_t keys = context.workload.context / pooled_tokens(attention);
  builder.kernel(OpRole::indexer,
                 indexer_kernels(builder.timer(), context, attention, {batch, 1, keys}, keys, Pass::forward),
                 Cause::attention, indexer_launches);
}

}  // namespace ringsim

#include "kernels/attention/ragged.hpp"

#include "kernels/device/packs.cuh"
#include "kernels/elementwise/blocks.hpp"

namespace ringsim::cuda {

RaggedLaunch::Ranges::Ranges(const RaggedBatch& batch, std::int64_t sequences_per_block,
                             std::int64_t PlacedBlock::* begin, std::int64_t PlacedBlock::* length)
    : host_starts{0} {
  std::vector<std::int64_t> firsts;
  std::vector<std::int32_t> counts;
  bool end_to_end = sequences_per_block == 1;
  for (const PlacedBlock& block : batch.blocks) {
    firsts.push_back(block.*begin);
    end_to_end = end_to_end && block.*begin == firsts[0] + host_starts.back();
    counts.insert(counts.end(), sequences_per_block, block.*length);
    while (host_starts.size() <= counts.size()) host_starts.push_back(host_starts.back() + block.*length);
  }
  if (end_to_end) first_of_one_run = firsts[0];
  const std::int64_t sequences = std::ssize(counts);
  const std::int64_t total = host_starts.back();
  // The plan's spare sequences are empty.
  counts.resize(batch.problem.shape.batch, 0);
  host_starts.resize(counts.size() + 1, total);
  starts = Buffer(host_starts);
  first_tokens = Buffer(firsts);
  lengths = Buffer(counts);
  rows = {starts.data(), first_tokens.data(), sequences, sequences_per_block, total};
}

Buffer<std::int64_t> RaggedLaunch::Ranges::offsets(std::int64_t width) const {
  std::vector<std::int64_t> elements = host_starts;
  for (std::int64_t& start : elements) start *= width;
  return Buffer(elements);
}

/// Gathers the operands of one launch, runs it, and puts the results in their places.
class RaggedLaunch::Call {
 public:
  template <typename Operands>
  Call(const RaggedLaunch& launch, SdpaProblem::Kind kind, const Operands& operands, RaggedScratch& scratch,
       Stream stream)
      : problem_(launch.problem_), scratch_(&scratch), stream_(stream) {
    problem_.kind = kind;
    const AttentionShape& shape = problem_.shape;
    const bool padded = problem_.layout == SdpaLayout::ragged_with_padded_statistics;
    statistics_layout = {shape.heads, padded ? shape.q_len : 0};
    statistics_extent = {1, (padded ? shape.batch : 1) * shape.q_len, shape.heads};
    pointers_[SdpaProblem::statistics] = statistics = scratch.statistics.reserve(statistics_extent.elements());
    pointers_[SdpaProblem::q_lengths] = launch.queries_.lengths.data();
    pointers_[SdpaProblem::kv_lengths] = launch.keys_.lengths.data();
    pointers_[SdpaProblem::q_offsets] = launch.q_offsets_.data();
    pointers_[SdpaProblem::k_offsets] = launch.k_offsets_.data();
    pointers_[SdpaProblem::v_offsets] = launch.v_offsets_.data();
    pointers_[SdpaProblem::out_offsets] = launch.out_offsets_.data();
    if (!padded) pointers_[SdpaProblem::statistics_offsets] = launch.statistics_offsets_.data();
    input(SdpaProblem::q, launch.queries_, operands.q);
    input(SdpaProblem::k, launch.keys_, operands.k);
    input(SdpaProblem::v, launch.keys_, operands.v);
  }

  void input(SdpaProblem::Tensor tensor, const Ranges& ranges, View<const Bf16> view) {
    if (Bf16* copy = bind(tensor, ranges, view)) pack(ranges.rows, width_of(tensor), copy, view, stream_);
  }

  void output(SdpaProblem::Tensor tensor, const Ranges& ranges, View<Bf16> view) {
    if (const Bf16* copy = bind(tensor, ranges, view)) results_.push_back({ranges.rows, width_of(tensor), view, copy});
  }

  void run(Sdpa& sdpa) const {
    sdpa.run(problem_, pointers_, stream_);
    for (const auto& [rows, width, view, copy] : results_) unpack(rows, width, view, copy, stream_);
  }

  float* statistics;
  StatisticsLayout statistics_layout;
  Extent statistics_extent;

 private:
  struct Result {
    RaggedRows rows;
    std::int64_t width;
    View<Bf16> view;
    const Bf16* copy;
  };

  std::int64_t width_of(SdpaProblem::Tensor tensor) const { return problem_.strides[tensor].token; }

  /// Returns the copy that stands for the tensor, or null where cuDNN can use it as it lies.
  Bf16* bind(SdpaProblem::Tensor tensor, const Ranges& ranges, View<const Bf16> view) {
    require_packs<bf16_pack>("attention", problem_.shape.dim_qk | problem_.shape.dim_v, view);
    const bool in_place = ranges.first_of_one_run && view.token_stride == width_of(tensor);
    Bf16* copy = in_place ? nullptr : scratch_->tensors[tensor].reserve(ranges.rows.rows * width_of(tensor));
    pointers_[tensor] = in_place ? view.at(0, *ranges.first_of_one_run) : copy;
    return copy;
  }

  SdpaProblem problem_;
  SdpaPointers pointers_{};
  std::vector<Result> results_;
  RaggedScratch* scratch_;
  Stream stream_;
};

RaggedLaunch::RaggedLaunch(const RaggedBatch& batch, std::int64_t sequences_per_block)
    : problem_(batch.problem),
      queries_(batch, sequences_per_block, &PlacedBlock::q_begin, &PlacedBlock::q_len),
      keys_(batch, sequences_per_block, &PlacedBlock::kv_begin, &PlacedBlock::kv_len),
      key_gradients_(batch, sequences_per_block, &PlacedBlock::gradient_begin, &PlacedBlock::kv_len),
      q_offsets_(queries_.offsets(problem_.strides[SdpaProblem::q].token)),
      k_offsets_(keys_.offsets(problem_.strides[SdpaProblem::k].token)),
      v_offsets_(keys_.offsets(problem_.strides[SdpaProblem::v].token)),
      out_offsets_(queries_.offsets(problem_.strides[SdpaProblem::out].token)),
      statistics_offsets_(queries_.offsets(problem_.shape.heads)) {}

void RaggedLaunch::forward(const AttentionOperands<Bf16>& operands, Sdpa& sdpa, RaggedScratch& scratch,
                           Stream stream) const {
  Call call(*this, SdpaProblem::forward, operands, scratch, stream);
  call.output(SdpaProblem::out, queries_, operands.out);
  call.run(sdpa);
  unpack(queries_.rows, call.statistics_layout, operands.lse, call.statistics, stream);
}

void RaggedLaunch::backward(const AttentionBackwardOperands<Bf16>& operands, Sdpa& sdpa, RaggedScratch& scratch,
                            Stream stream) const {
  Call call(*this, SdpaProblem::backward, operands, scratch, stream);
  // A tile that overhangs its sequence may read the padding, which must then be finite.
  const Extent& all = call.statistics_extent;
  fill(all, packed(call.statistics, all.tokens, all.width()), 0, stream);
  pack(queries_.rows, call.statistics_layout, call.statistics, operands.lse, stream);
  call.input(SdpaProblem::out, queries_, operands.out);
  call.input(SdpaProblem::d_out, queries_, operands.d_out);
  call.output(SdpaProblem::dq, queries_, operands.dq);
  call.output(SdpaProblem::dk, key_gradients_, operands.dk);
  call.output(SdpaProblem::dv, key_gradients_, operands.dv);
  call.run(sdpa);
}

}  // namespace ringsim::cuda

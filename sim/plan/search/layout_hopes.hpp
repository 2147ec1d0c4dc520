#pragma once

#include <array>
#include <map>
#include <span>

#include "sim/plan/search/refinements.hpp"

namespace ringsim {

/// What a training layout is hoped to reach with all its refinements, before any of them is built: its own layers'
/// times, with no more recomputation than is forced. It is closer than the floors, but an estimate.
class LayoutHopes {
 public:
  LayoutHopes(Candidates& candidates, Refinements& refinements, std::int64_t context)
      : candidates_(candidates), refinements_(refinements), context_(context) {}

  /// The other methods are only for layouts whose hope is known.
  bool is_known(const Layout& layout) const;
  /// For a sequence.
  struct Times {
    double seconds = 0;
    double handicapped_s = 0;  // for the speed-ups that it takes
  };
  /// In its own micro-batch. `first` is ForcedCosts'.
  Times of(const Candidate& sized, Recompute first = Recompute::none);
  /// In the best of these larger micro-batches, which rise.
  Times beyond(const Candidate& sized, std::span<const int> sizes);

 private:
  struct Saving {
    double seconds = 0;
    double handicap = 1;
  };

  /// In micro-batches of `size`, which stands for all up to `largest`.
  Times in_size(const Candidate& sized, int size, int largest, const ForcedCosts::Least& forced);
  /// The step over that of a pipeline with even stages and no bubble.
  double pipeline_factor(const Candidate& sized, const ModelSeconds& model);
  /// From `total_s`, a micro-batch's time with any graphs: what the other speed-ups saved the first layout with the
  /// same experts and as many tokens on a GPU.
  Saving saved_by_speedups(const Candidate& sized, double total_s, const ForcedCosts::Least& forced);

  Candidates& candidates_;
  Refinements& refinements_;
  std::int64_t context_;
  std::map<std::array<int, 7>, Saving> savings_;
};

/// Tiles and waves make a kernel's time uneven in its size, so a time that two micro-batches foretell for a third may
/// be this share of that.
inline constexpr double kernel_noise = 0.95;

}  // namespace ringsim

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

  bool is_known(const Layout& layout) const;
  /// For a sequence; 0 where none is known.
  struct Times {
    double seconds = 0;
    double handicapped_s = 0;  // for the speed-ups that it takes
  };
  /// In the best of these rising micro-batches. `first` is ForcedCosts'.
  Times of(const Candidate& plain, std::span<const int> sizes, Recompute first = Recompute::none);

 private:
  struct Saving {
    double seconds = 0;
    double handicap = 1;
  };

  /// The step over that of a pipeline with even stages and no bubble.
  double pipeline_factor(const Candidate& sized, const ModelSeconds& model);
  /// From `total_s`, a micro-batch's time with graphs: what the other speed-ups saved the first layout with the same
  /// experts and as many tokens on a GPU.
  Saving saved_by_speedups(const Candidate& plain, double total_s, bool may_hide_dispatch);

  Candidates& candidates_;
  Refinements& refinements_;
  std::int64_t context_;
  std::map<std::array<int, 5>, Saving> savings_;
};

/// Tiles and waves make a kernel's time uneven in its size, so a time that two micro-batches foretell for a third may
/// be this share of that.
inline constexpr double kernel_noise = 0.95;

}  // namespace ringsim

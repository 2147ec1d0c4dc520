#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/workload/step/step.hpp"

namespace ringsim {

class BlockTimes;

/// What the distinct ranks of the slowest replica do when. Each block's spans are listed once, from its own start.
struct Timeline {
  struct Span {
    std::string name;
    Stream stream = Stream::compute;
    Cause cause = Cause::compute;
    double start_s = 0;  // a transfer's includes the wait for its peers
    double end_s = 0;
    std::vector<Kernel> kernels;  // if the step was built with_kernel_list
  };
  struct BlockSpans {
    std::string name;
    double seconds = 0;
    std::vector<std::vector<Span>> by_rank;
  };
  struct Rank {
    int gpu = 0;
    int ring = 0;
    int alike = 1;  // ranks of its stage that it stands for
  };
  /// Blocks that follow each other without a gap.
  struct Stretch {
    double start_s = 0;
    BlockList blocks;
    std::optional<Turn> turn;  // nothing: once-a-step traffic, or the update
  };
  struct Stage {
    std::vector<Rank> ranks;
    int distinct_ranks = 0;  // before they were thinned out
    std::map<int, BlockSpans> blocks;
    std::vector<Stretch> stretches;
  };

  std::vector<Stage> stages;
};

/// Keeps at most `most_ranks` of each stage, evenly spread.
Timeline timeline_of(const BlockTimes& times, int most_ranks);

}  // namespace ringsim

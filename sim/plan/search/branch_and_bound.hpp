#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "sim/plan/search/candidates.hpp"

namespace ringsim {

/// What a search at one context makes least: the seconds for a sequence, or those of a step.
struct Goal {
  enum class Per { sequence, step };
  Per per = Per::sequence;
  double max_step_s = HUGE_VAL;
  double to_beat_s = HUGE_VAL;
  bool sketches_all = false;  // so that those which cannot win are ranked too
  bool takes_any = false;     // that keeps the limits, and not the best
};

/// A candidate that fits. Its times are lower bounds until its depth is full.
struct Timed {
  Candidate candidate;
  Depth depth = Depth::sketch;
  double step_s = 0;
  double goal_s = 0;
  double sketch_step_s = 0;  // or its closed form, until it is sketched
  double sketch_goal_s = 0;
  bool is_sketched = true;
  double above_closed_form = 1;  // its sketch over its closed form, as far as that is known or foreseen
  std::size_t plain = 0;         // in Explored::all, the candidate that it refines; or itself
};

struct Explored {
  std::optional<Timed> best;
  std::vector<Timed> all;
};

/// Times candidates ever more closely, the most promising first, until none can beat the best. Their refinements wait
/// in the same queue, by what they are hoped to take. Then it tries the variants of the leading ones. `known` is a
/// candidate to try in any case.
Explored branch_and_bound(Candidates& candidates, std::int64_t context, const Goal& goal,
                          const std::optional<Candidate>& known = std::nullopt);

}  // namespace ringsim

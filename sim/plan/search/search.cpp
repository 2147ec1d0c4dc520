#include "sim/plan/search/search.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "sim/predict/context_grid.hpp"
#include "sim/workload/layers/vision.hpp"

namespace ringsim {

std::optional<Job> Search::fastest(std::int64_t context, double to_beat_s) {
  const Goal goal{Goal::Per::sequence, max_step_s_, to_beat_s};
  const std::optional<Timed> best = branch_and_bound(candidates_, context, goal, longest_).best;
  return best ? std::optional(job_of(best->candidate, context)) : std::nullopt;
}

bool Search::anything_is_quick_enough(std::int64_t context) {
  return branch_and_bound(candidates_, context, {.max_step_s = max_step_s_, .takes_any = true}).best.has_value();
}

Search::Contenders Search::contenders(std::int64_t context, int most) {
  const Explored explored = branch_and_bound(candidates_, context, {.max_step_s = max_step_s_, .sketches_all = true});
  std::map<std::array<int, 4>, Timed> by_degrees;
  for (const Timed& timed : explored.all) {
    if (timed.step_s > max_step_s_) continue;
    const Layout& layout = timed.candidate.layout;
    const std::array degrees{layout.tensor, layout.ulysses, layout.ring, layout.pipeline};
    Timed& best = by_degrees.try_emplace(degrees, timed).first->second;
    if (timed.goal_s < best.goal_s) best = timed;
  }
  std::vector<Timed> left;
  left.reserve(by_degrees.size());
  for (const auto& [degrees, timed] : by_degrees) left.push_back(timed);
  Contenders found;
  if (explored.best) found.fastest = job_of(explored.best->candidate, context);
  for (int turn = 0; turn < 2 * most && !left.empty(); ++turn) {
    const auto best = std::ranges::min_element(left, {}, turn < most ? &Timed::goal_s : &Timed::step_s);
    found.promising.push_back(job_of(best->candidate, context));
    left.erase(best);
  }
  return found;
}

Job Search::leanest(std::int64_t context) {
  Candidate best = candidates_.plain().front();
  double least_bytes = HUGE_VAL;
  for (const Candidate& plain : candidates_.plain()) {
    for (const Candidate& lean : candidates_.leanest_of(plain, context)) {
      const auto partition = candidates_.select(lean, context);
      const double bytes = partition ? peak_memory(candidates_.job(), *partition).needed_bytes() : HUGE_VAL;
      if (bytes < least_bytes) best = lean;
      least_bytes = std::min(least_bytes, bytes);
    }
  }
  return job_of(best, context);
}

bool Search::anything_fits(std::int64_t context) {
  return std::ranges::any_of(candidates_.plain(), [&](const Candidate& plain) {
    return std::ranges::any_of(candidates_.leanest_of(plain, context),
                               [&](const Candidate& lean) { return candidates_.fits(lean, context); });
  });
}

bool Search::is_out_of_reach(std::int64_t context, double to_beat_s) {
  if (const auto partition = candidates_.select(candidates_.plain().front(), context)) {
    const double sequence_s = std::max(candidates_.seconds_at_peak(*partition) / partition->batch,
                                       candidates_.layer_times().unsplit_floor_seconds({}, context));
    const std::optional<std::int64_t> batch = candidates_.job().workload.batch;
    const double step_s = sequence_s * batch.value_or(1) + candidates_.least_stall_seconds();
    if ((batch ? step_s / *batch : sequence_s) >= to_beat_s || step_s > max_step_s_) return true;
  }
  return !anything_fits(context);
}

void Search::share(std::shared_ptr<LayerTimes::Sketches> sketches) {
  candidates_.layer_times().share(std::move(sketches));
}

int Search::first_index() const { return grid_index_above(shortest_context(candidates_.job()) - 1); }

std::optional<int> Search::longest(int first) {
  // Layouts that split a sequence most ways come first: they tend to win, and then the rest fail at once.
  std::vector<Candidate> layouts = candidates_.plain();
  std::ranges::stable_sort(layouts, std::greater(), [&](const Candidate& plain) {
    const Layout& layout = plain.layout;
    return std::pair(sequence_ranks_of(layout),
                     -std::abs(layout.tensor - candidates_.job().cluster.fabric.gpus_per_node));
  });
  if (!std::isfinite(max_step_s_)) {
    int next = first;
    for (const Candidate& plain : layouts) {
      for (const Candidate& lean : candidates_.leanest_of(plain, grid_context(first)))
        next = stretch(lean, next, Depth::sketch);
    }
    return next > first ? std::optional(next - 1) : std::nullopt;
  }
  // Simulating first the one that goes furthest by its bound spares most of the others that.
  int next = first;
  longest_.reset();
  const int bound = stretch_each(layouts, first, Depth::typical_ranks);
  if (const auto hopeful = std::exchange(longest_, std::nullopt)) next = stretch(*hopeful, first, Depth::full);
  if (next < bound) next = stretch_each(layouts, next, Depth::full);
  next = stretch_quickest(next);
  return next > first ? std::optional(next - 1) : std::nullopt;
}

int Search::stretch_each(const std::vector<Candidate>& layouts, int next, Depth depth) {
  for (const Candidate& plain : layouts) {
    // Where memory stopped the quickest choices, leaner ones may go on.
    for (int before = -1; next > before && next <= last_grid_index;) {
      before = next;
      const auto partition = candidates_.select(plain, grid_context(next));
      if (!partition || candidates_.seconds_at_peak(*partition) > max_step_s_) break;
      if (candidates_.layer_times().floor_seconds(plain, grid_context(next)) * partition->batch > max_step_s_) break;
      if (candidates_.is_too_slow(plain, grid_context(next), max_step_s_)) break;
      for (const Candidate& candidate : candidates_.fitting(plain, grid_context(next))) {
        if (next <= last_grid_index && !candidates_.is_too_slow(candidate, grid_context(next), max_step_s_))
          next = stretch(candidate, next, depth);
      }
    }
  }
  return next;
}

int Search::stretch_quickest(int next) {
  // The quickest often runs out of memory long before it runs out of time, so the next search leaps ahead by the time
  // that it had to spare.
  for (int tried = next, failed = last_grid_index + 1; next < failed;) {
    const auto quickest = branch_and_bound(candidates_, grid_context(tried), {Goal::Per::step, max_step_s_}).best;
    if (!quickest) {
      failed = std::exchange(tried, next);
      continue;
    }
    longest_ = quickest->candidate;
    next = stretch(quickest->candidate, tried + 1, Depth::full);
    const int leap = tried + grid_indices_per_doubling * std::log2(max_step_s_ / quickest->step_s);
    tried = std::max(next, std::min(leap, (next + failed) / 2));
  }
  return next;
}

int Search::stretch(const Candidate& candidate, int next, Depth deepest) {
  const bool is_timed = std::isfinite(max_step_s_);
  const auto passes_sketch = [&](int index) {
    return candidates_.fits(candidate, grid_context(index)) &&
           (!is_timed || is_quick_enough(candidate, grid_context(index), Depth::sketch));
  };
  // Most get no further at all, so each depth is asked that before any is asked how far.
  if (next > last_grid_index || !passes_sketch(next)) return next;
  for (const Depth depth : {Depth::typical_ranks, Depth::near_links, Depth::every_rank, Depth::full}) {
    if (is_timed && depth <= deepest && !is_quick_enough(candidate, grid_context(next), depth)) return next;
  }
  int last =
      last_passing_upwards(next, last_grid_index, [&](int index) { return index == next || passes_sketch(index); });
  for (const Depth depth : {Depth::typical_ranks, Depth::near_links, Depth::full}) {
    if (!is_timed || depth > deepest) break;
    // The bound is usually close, so this searches downwards from it.
    const auto is_too_slow = [&](int drop) { return !is_quick_enough(candidate, grid_context(last - drop), depth); };
    last -= last_passing_upwards(0, last - next - 1, is_too_slow) + 1;
  }
  if (is_timed) longest_ = candidate;
  return last + 1;
}

Job Search::job_of(const Candidate& candidate, std::int64_t context) {
  candidates_.select(candidate, context);
  return candidates_.job();
}

bool Search::is_quick_enough(const Candidate& candidate, std::int64_t context, Depth depth) {
  const auto partition = candidates_.select(candidate, context);
  if (!partition) return false;
  if (depth == Depth::full && candidates_.seconds(*partition, Depth::every_rank) > max_step_s_) return false;
  return candidates_.seconds(*partition, depth) <= max_step_s_;
}

}  // namespace ringsim

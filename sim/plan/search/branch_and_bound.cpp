#include "sim/plan/search/branch_and_bound.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "sim/plan/search/variants.hpp"

namespace ringsim {
namespace {

/// Large jobs are slow to simulate and have many near ties, so a candidate must promise this gain to be tried.
double least_gain(int gpus) { return gpus > 256 ? 2e-3 : 1e-9; }

/// A choice leaves its default only for this gain, so that a near tie goes to the plainer job.
constexpr double departure_gain = 3e-3;

// What the variants may cost: of how many candidates they are tried, and how many of them are simulated in full.
constexpr int leaders_by_each_time = 6;
constexpr int variant_rounds = 3;
int variants_in_full(int gpus) { return std::clamp(4096 / gpus, 1, 12); }
/// How many times as fast as its sketch a candidate's variant is hoped to be.
constexpr double variant_hope = 1.5;

class BranchAndBound {
 public:
  BranchAndBound(Candidates& candidates, std::int64_t context, const Goal& goal)
      : candidates_(candidates), job_(candidates.job()), context_(context), goal_(goal), best_s_(goal.to_beat_s) {}

  Explored run(const std::optional<Candidate>& known) {
    if (known) add_if_it_fits(*known);
    for (const Candidate& plain : candidates_.plain()) add_layout(plain);
    work_off(SIZE_MAX);
    std::size_t first_new = 0;
    for (int round = 0; round < variant_rounds; ++round) {
      const std::vector<Timed> parents = leaders(first_new, round == 0 ? leaders_by_each_time : 1);
      first_new = explored_.all.size();
      for (const Timed& parent : parents) add_variants(parent);
      work_off(variants_in_full(job_.gpus));
    }
    return std::move(explored_);
  }

 private:
  double goal_seconds(const Candidate& candidate, const Partition& partition, double step_s) const {
    const Candidate& plain = candidates_.plain().front();
    const std::array departs{candidate.micro_batch != plain.micro_batch, candidate.chunk != plain.chunk,
                             candidate.shard_group != plain.shard_group, candidate.layout.order != plain.layout.order,
                             candidate.layout.expert_tensor != default_expert_tensor(job_, candidate.layout)};
    const double handicap = 1 + departure_gain * std::ranges::count(departs, true);
    return handicap * (goal_.per == Goal::Per::step ? step_s : step_s / partition.batch);
  }

  bool can_win(double goal_s) const { return goal_s * (1 + least_gain(job_.gpus)) < best_s_; }

  void work_off(std::size_t full_simulations) {
    full_simulations_left_ = full_simulations;
    while (!queue_.empty() && can_win(queue_.begin()->first)) queue_.extract(queue_.begin()).mapped()();
    queue_.clear();
  }

  /// The candidate's goal_s.
  double add(const Candidate& candidate, const Partition& partition, double sketch_s) {
    const double goal_s = goal_seconds(candidate, partition, sketch_s);
    explored_.all.push_back({candidate, Depth::sketch, sketch_s, goal_s, sketch_s, goal_s});
    enqueue(explored_.all.size() - 1);
    return goal_s;
  }

  void enqueue(std::size_t index) {
    const Timed& timed = explored_.all[index];
    if (timed.step_s <= goal_.max_step_s) queue_.emplace(timed.goal_s, [this, index] { deepen(index); });
  }

  void deepen(std::size_t index) {
    Timed& timed = explored_.all[index];
    if (timed.depth == Depth::typical_ranks && full_simulations_left_ == 0) return;
    timed.depth = timed.depth == Depth::sketch ? Depth::typical_ranks : Depth::full;
    const Partition partition = *candidates_.select(timed.candidate, context_);
    timed.step_s = candidates_.seconds(partition, timed.depth);
    timed.goal_s = goal_seconds(timed.candidate, partition, timed.step_s);
    if (timed.depth != Depth::full) {
      enqueue(index);
      return;
    }
    --full_simulations_left_;
    if (timed.step_s > goal_.max_step_s || timed.goal_s * (1 + 1e-9) >= best_s_) return;
    best_s_ = timed.goal_s;
    explored_.best = timed;
  }

  /// Adds `base` under each of its fitting choices, and returns the least of their goal_s.
  std::optional<double> add_choices(const Candidate& base) {
    std::optional<double> least_s;
    std::map<std::tuple<Recompute, bool, bool>, double> sketches_s;  // a sketch does not depend on ZeRO
    for (const Candidate& candidate : candidates_.fitting(base, context_)) {
      const Partition partition = *candidates_.select(candidate, context_);
      const auto [sketch, is_new] = sketches_s.try_emplace(
          {candidate.choices.recompute, candidate.choices.blockwise_ffn, candidate.choices.overlap_tensor});
      if (is_new) sketch->second = candidates_.seconds(partition, Depth::sketch);
      least_s = std::min(add(candidate, partition, sketch->second), least_s.value_or(HUGE_VAL));
    }
    return least_s;
  }

  void add_layout(const Candidate& plain) {
    const std::optional<Partition> partition = candidates_.select(plain, context_);
    if (!partition) return;
    if (std::isfinite(goal_.max_step_s) || std::isfinite(goal_.to_beat_s)) {
      const double peak_s = candidates_.seconds_at_peak(*partition);
      if (peak_s > goal_.max_step_s || !can_win(goal_seconds(plain, *partition, peak_s))) return;
    }
    const std::optional<double> plain_s = add_choices(plain);
    if (searches_chunks(job_, candidates_.pinned())) add_smaller_chunks(plain, partition->micro_batches, plain_s);
    // Where the batch is open, a larger micro-batch only makes the step longer.
    const bool may_gain = job_.workload.batch || (goal_.per == Goal::Per::sequence && plain_s &&
                                                  *plain_s * partition->batch <= goal_.max_step_s);
    if (plain_s && may_gain) add_larger_micro_batches(plain, *plain_s, *plain_s);
  }

  /// A pass takes a fixed time and a time for each sequence. Two sizes show the second, which no size goes below.
  void add_larger_micro_batches(Candidate candidate, double single_s, double reached_s) {
    constexpr double kernel_noise = 0.95;  // tiles and waves make a kernel's time uneven in its size
    const int reached = candidate.micro_batch;
    const std::vector<int> sizes = searched_micro_batches(job_, candidates_.pinned(), candidate.layout);
    const auto next = std::ranges::upper_bound(sizes, reached);
    if (next == sizes.end()) return;
    const double least_s = reached == 1
                               ? single_s / sizes.back()
                               : kernel_noise * std::min(reached_s, (reached * reached_s - single_s) / (reached - 1));
    candidate.micro_batch = *next;
    queue_.emplace(least_s, [=, this] {
      if (const auto next_s = add_choices(candidate)) add_larger_micro_batches(candidate, single_s, *next_s);
    });
  }

  /// Chunks save memory, and in a pipeline they can save the bubble. The last chunk takes up to twice the mean.
  void add_smaller_chunks(Candidate candidate, int sequences, std::optional<double> reached_s) {
    const int stages = candidate.layout.pipeline;
    if (reached_s && stages == 1) return;
    const std::vector<std::int64_t> chunks = searched_chunks(job_);
    const auto next = candidate.chunk == 0 ? chunks.begin() : std::ranges::find(chunks, candidate.chunk / 2);
    if (next == chunks.end()) return;
    const double passes = sequences * std::exp2(next - chunks.begin());
    candidate.chunk = *next;
    queue_.emplace(reached_s.value_or(0) * passes / (passes + 2 * (stages - 1)), [=, this] {
      const std::optional<double> next_s = add_choices(candidate);
      if (next_s.value_or(0) < reached_s.value_or(HUGE_VAL)) add_smaller_chunks(candidate, sequences, next_s);
    });
  }

  /// Of those from `first` on, the best by their sketch and by their closest time, with distinct degrees.
  std::vector<Timed> leaders(std::size_t first, int count) const {
    std::vector<const Timed*> hopeful;
    for (const Timed& timed : std::span(explored_.all).subspan(first)) {
      if (timed.sketch_goal_s < variant_hope * best_s_ && timed.sketch_step_s < variant_hope * goal_.max_step_s)
        hopeful.push_back(&timed);
    }
    std::vector<Timed> found;
    for (double Timed::* time : {&Timed::goal_s, &Timed::sketch_goal_s}) {
      std::ranges::stable_sort(hopeful, {}, [&](const Timed* timed) {
        return std::pair(time == &Timed::goal_s && timed->step_s > goal_.max_step_s, timed->*time);
      });
      std::set<std::array<int, 5>> degrees;
      for (const Timed* timed : hopeful) {
        const Layout& layout = timed->candidate.layout;
        if (std::ssize(degrees) == count) break;
        if (degrees.insert({layout.tensor, layout.ulysses, layout.ring, layout.pipeline, layout.expert}).second)
          found.push_back(*timed);
      }
    }
    if (explored_.best) found.push_back(*explored_.best);
    return found;
  }

  void add_variants(const Timed& parent) {
    if (!varied_.insert(parent.candidate).second) return;
    Candidate variant = parent.candidate;
    for (const Layout& layout : neighbouring_layouts(job_, candidates_.pinned(), parent.candidate.layout)) {
      variant.layout = layout;
      add_if_it_fits(variant);
    }
    if (!can_win(parent.sketch_goal_s)) return;
    variant = parent.candidate;
    for (const int zero : candidates_.zero_stages()) {
      if (zero == 0) continue;
      variant.choices.zero = zero;
      for (const int group : searched_shard_groups(job_, candidates_.pinned(), variant.layout)) {
        variant.shard_group = group;
        if (candidates_.runs(variant, context_) && !add_if_it_fits(variant, parent.sketch_step_s)) break;
      }
    }
  }

  bool add_if_it_fits(const Candidate& candidate, std::optional<double> sketch_s = std::nullopt) {
    if (added_.contains(candidate)) return true;
    if (!candidates_.fits(candidate, context_)) return false;
    added_.insert(candidate);
    const Partition partition = *candidates_.select(candidate, context_);
    add(candidate, partition, sketch_s ? *sketch_s : candidates_.seconds(partition, Depth::sketch));
    return true;
  }

  Candidates& candidates_;
  const Job& job_;  // as last selected
  std::int64_t context_;
  Goal goal_;
  double best_s_;
  Explored explored_;
  std::multimap<double, std::function<void()>> queue_;  // work, by the least goal_s that it can lead to
  std::size_t full_simulations_left_ = 0;
  std::set<Candidate> added_;   // as variants
  std::set<Candidate> varied_;  // whose variants are in
};

}  // namespace

Explored branch_and_bound(Candidates& candidates, std::int64_t context, const Goal& goal,
                          const std::optional<Candidate>& known) {
  return BranchAndBound(candidates, context, goal).run(known);
}

}  // namespace ringsim

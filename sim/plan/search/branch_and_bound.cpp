#include "sim/plan/search/branch_and_bound.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "sim/cost/time_ratios.hpp"
#include "sim/plan/search/departures.hpp"
#include "sim/plan/search/layout_hopes.hpp"
#include "sim/plan/search/refinements.hpp"
#include "sim/plan/search/variants.hpp"
#include "sim/plan/search/work_queue.hpp"
#include "sim/workload/batch.hpp"

namespace ringsim {
namespace {

/// Large jobs are slow to simulate and have many near ties, so a candidate must promise this gain to be tried.
double least_gain(int gpus) { return gpus > 256 ? 2e-3 : 1e-9; }

// What the variants may cost: of how many candidates they are tried, and how many of them are simulated in full.
constexpr int leaders_by_each_time = 6;
constexpr int variant_rounds = 3;
int variants_in_full(int gpus) { return std::clamp(4096 / gpus, 1, 12); }
/// How many times as fast as its sketch a candidate's variant is hoped to be.
constexpr double variant_hope = 1.5;

class BranchAndBound {
 public:
  BranchAndBound(Candidates& candidates, std::int64_t context, const Goal& goal)
      : candidates_(candidates),
        job_(candidates.job()),
        times_(candidates.layer_times()),
        context_(context),
        goal_(goal),
        best_s_(goal.to_beat_s),
        refinements_(candidates, context),
        hopes_(candidates, refinements_, context) {}

  Explored run(const std::optional<Candidate>& known) {
    const bool has_known = known && candidates_.fits(*known, context_);
    if (has_known) add(*known);
    for (const Candidate& plain : candidates_.plain()) defer_layout(plain);
    work_off(SIZE_MAX);
    std::size_t first_new = 0;
    for (int round = 0; round < variant_rounds && best_s_ > 0; ++round) {
      const std::vector<Timed> parents = leaders(first_new, round == 0 ? leaders_by_each_time : 1);
      first_new = explored_.all.size();
      for (const Timed& parent : parents) {
        add_variants(parent);
        add_missed_speedups(parent);
      }
      work_off(variants_in_full(job_.gpus));
    }
    if (has_known && !explored_.best) {
      // It may keep the limit by less than the error of its closed form or its sketch.
      explored_.all.front().depth = Depth::every_rank;
      deepen(0);
    }
    if (!goal_.takes_any) drop_needless_options();
    return std::move(explored_);
  }

 private:
  double goal_seconds(const Candidate& candidate, const Partition& partition, double step_s) const {
    const double handicap = handicap_of(job_, candidate, candidates_.plain().front());
    return handicap * (goal_.per == Goal::Per::step ? step_s : step_s / partition.batch);
  }

  /// The known candidate and its variants may be refined already.
  bool is_plain(const Candidate& candidate) const {
    const Candidate& plain = candidates_.plain().front();
    return candidate.layout.stage_layers == plain.layout.stage_layers &&
           candidate.choices.recompute_layers == plain.choices.recompute_layers &&
           candidate.choices.recompute_modules == plain.choices.recompute_modules;
  }

  bool can_win(double goal_s) const { return goal_s * (1 + least_gain(job_.gpus)) < best_s_; }

  /// From times that lack the stall; infinite beyond the limit on the step. A batch that is open may grow, and so share
  /// the stall among any number of sequences.
  double goal_with_stall(double step_s, double goal_s) const {
    const double stall_s = candidates_.least_stall_seconds();
    if (step_s + stall_s > goal_.max_step_s) return HUGE_VAL;
    if (goal_.per == Goal::Per::step) return goal_s + stall_s;
    return job_.workload.batch ? goal_s + stall_s / *job_.workload.batch : goal_s;
  }

  void enqueue_before_stall(double step_s, double goal_s, std::function<void()> work) {
    if (const double least_s = goal_with_stall(step_s, goal_s); can_win(least_s))
      queue_.emplace(least_s, std::move(work));
  }

  void work_off(std::size_t full_simulations) {
    full_simulations_left_ = full_simulations;
    while (!queue_.empty() && can_win(queue_.least_seconds())) queue_.take()();
    queue_.clear();
  }

  /// Its index.
  std::size_t add(const Candidate& candidate, std::optional<std::size_t> plain = std::nullopt) {
    const std::size_t index = explored_.all.size();
    const bool may_estimate = !goal_.sketches_all && candidate.layout.order == Layout{}.order;
    const std::optional<double> estimate_s =
        may_estimate ? candidates_.closed_form_seconds(candidate, context_) : std::nullopt;
    const double step_s = estimate_s ? *estimate_s : *candidates_.sketch_seconds(candidate, context_);
    const double goal_s = goal_seconds(candidate, *candidates_.select(candidate, context_), step_s);
    explored_.all.push_back({candidate, estimate_s ? Depth::closed_form : Depth::sketch, step_s, goal_s, step_s, goal_s,
                             !estimate_s, 1, plain.value_or(index)});
    enqueue(index);
    return index;
  }

  void enqueue(std::size_t index) {
    const Timed& timed = explored_.all[index];
    const auto work = [this, index] { deepen(index); };
    if (timed.depth <= Depth::sketch) {
      enqueue_before_stall(timed.step_s, timed.goal_s, work);
    } else if (timed.step_s <= goal_.max_step_s) {
      queue_.emplace(timed.goal_s, work);
    }
  }

  /// Its step time by the sketch.
  double sketch(std::size_t index) {
    Timed& timed = explored_.all[index];
    if (std::exchange(timed.is_sketched, true)) return timed.sketch_step_s;
    // A pipeline's sketch leaves out a ring's hops, which the closed form has.
    const double step_s = std::max(*candidates_.sketch_seconds(timed.candidate, context_), timed.sketch_step_s);
    timed.above_closed_form = step_s / timed.sketch_step_s;
    timed.sketch_goal_s *= timed.above_closed_form;
    return timed.sketch_step_s = step_s;
  }

  /// What the closed form misses of a candidate, it mostly misses of its refinements too. So one sketch may spare many.
  bool raise_by_plain_sketch(std::size_t index) {
    constexpr double margin = 0.99;
    Timed& timed = explored_.all[index];
    if (timed.depth != Depth::closed_form || timed.plain == index || timed.above_closed_form > 1) return false;
    sketch(timed.plain);
    const double factor = margin * explored_.all[timed.plain].above_closed_form;
    if (factor <= 1) return false;
    timed.above_closed_form = factor;
    timed.step_s *= factor;
    timed.goal_s *= factor;
    enqueue(index);
    return true;
  }

  void deepen(std::size_t index) {
    if (raise_by_plain_sketch(index)) return;
    Timed& timed = explored_.all[index];
    if (timed.depth == Depth::typical_ranks && full_simulations_left_ == 0) return;
    timed.depth = static_cast<Depth>(static_cast<int>(timed.depth) + 1);
    const Partition partition = *candidates_.select(timed.candidate, context_);
    const double step_s = timed.depth == Depth::sketch ? sketch(index) : candidates_.seconds(partition, timed.depth);
    const bool is_beside_the_last = timed.depth == Depth::near_links || timed.depth == Depth::every_rank;
    const bool is_unchanged = timed.depth == Depth::near_links && step_s <= timed.step_s;
    timed.step_s = is_beside_the_last ? std::max(timed.step_s, step_s) : step_s;
    timed.goal_s = goal_seconds(timed.candidate, partition, timed.step_s);
    if (timed.depth == Depth::near_links) --full_simulations_left_;
    if (is_unchanged) {
      deepen(index);
      return;
    }
    if (timed.depth == Depth::typical_ranks) {
      add_graphs_for_the_stall(timed);
      add_unsharded(timed);
    }
    if (timed.depth != Depth::full) {
      enqueue(index);
      return;
    }
    if (timed.step_s > goal_.max_step_s || timed.goal_s * (1 + 1e-9) >= best_s_) return;
    best_s_ = goal_.takes_any ? 0 : timed.goal_s;
    explored_.best = timed;
  }

  /// Adds `base` under each of its fitting choices, and returns the least goal_s that they may be refined to.
  std::optional<double> add_choices(const Candidate& base) {
    std::optional<double> least_s;
    for (const Candidate& candidate : candidates_.fitting(base, context_))
      least_s = std::min(add_refinements(add(candidate)), least_s.value_or(HUGE_VAL));
    return least_s;
  }

  /// Leaves the work until something that takes this share of a candidate's sketch could win, with the options of
  /// `refined`. One of them goes without its handicap, since a share may have been sketched for another candidate.
  void defer(std::size_t plain, const Candidate& refined, double share, std::function<void()> work) {
    const Candidate& usual = candidates_.plain().front();
    const double added = handicap_of(job_, refined, usual) / handicap_of(job_, explored_.all[plain].candidate, usual);
    defer(plain, share, std::max(added / (1 + option_gain), 1.0), std::move(work));
  }

  void defer(std::size_t plain, double share, double handicap, std::function<void()> work) {
    const Timed& timed = explored_.all[plain];
    enqueue_before_stall(timed.sketch_step_s * share, timed.sketch_goal_s * share * handicap,
                         [=, this, queued_s = timed.sketch_step_s, work = std::move(work)]() mutable {
                           // A sketch may have replaced its closed form meanwhile.
                           if (explored_.all[plain].sketch_step_s > queued_s) {
                             defer(plain, share, handicap, std::move(work));
                           } else {
                             work();
                           }
                         });
  }

  /// The least goal_s that they are hoped to reach in larger micro-batches.
  double add_refinements(std::size_t plain) {
    const Candidate candidate = explored_.all[plain].candidate;
    const std::optional<double> unrecomputed = refinements_.share_without_recomputing(candidate);
    const std::vector<Hope> hopes = refinements_.speedups_of(candidate);
    // The quickest layers leave the head the most weight, and so the most to gain by balancing.
    const std::vector<Hope> quickest = refinements_.balanced(hopes.back());
    const double balanced_share = quickest.empty() ? 1 : quickest.front().share / hopes.back().share;
    for (const Hope& hope : hopes) {
      add_hope(hope, plain, unrecomputed);
      if (quickest.empty()) continue;
      defer(plain, hope.candidate, hope.share * balanced_share * unrecomputed.value_or(1), [=, this] {
        for (const Hope& even : refinements_.balanced(hope)) add_hope(even, plain, unrecomputed);
      });
    }
    for (Hope& hope : refinements_.speedups_beside_modules(candidate, hopes.back().candidate)) {
      hope.share *= unrecomputed.value_or(1);
      defer(plain, hope.candidate, hope.share, [=, this] { add_least_recomputing(hope, plain); });
      if (quickest.empty()) continue;
      defer(plain, hope.candidate, hope.share * balanced_share, [=, this] {
        for (const Hope& even : refinements_.balanced(hope)) add_least_recomputing(even, plain);
      });
    }
    // What had to recompute at all must recompute half of its layers in micro-batches twice the size.
    const double recomputing = (1 + unrecomputed.value_or(1)) / 2;
    return explored_.all[plain].sketch_goal_s * hopes.back().share * balanced_share * recomputing;
  }

  /// As it is, and with the least recomputation that fits.
  void add_hope(const Hope& hope, std::size_t plain, std::optional<double> unrecomputed) {
    const bool recomputes = hope.candidate.choices.recompute != Recompute::none;
    if (recomputes && unrecomputed) {
      const double share = hope.share * *unrecomputed;
      defer(plain, hope.candidate, share, [=, this] { add_least_recomputing({hope.candidate, share}, plain); });
    }
    if (hope.candidate == explored_.all[plain].candidate) return;
    defer(plain, hope.candidate, hope.share, [=, this] {
      if (!add_if_it_fits(hope.candidate, plain) && !recomputes && unrecomputed) add_least_recomputing(hope, plain);
    });
  }

  /// The hope's share is that without recomputation.
  void add_least_recomputing(const Hope& hope, std::size_t plain) {
    for (std::vector<Hope>& steps : refinements_.recomputing_steps(hope.candidate, explored_.all[plain].candidate)) {
      for (Hope& step : steps) step.share *= hope.share;
      const int count = steps.size();
      add_first_that_fits(std::make_shared<const std::vector<Hope>>(std::move(steps)), 0, count, plain);
    }
  }

  /// None of the steps before `first` fits, and the one at `last` does if there is one. Each halving raises the bound.
  void add_first_that_fits(const std::shared_ptr<const std::vector<Hope>>& steps, int first, int last,
                           std::size_t plain) {
    if (first == std::ssize(*steps)) return;
    defer(plain, (*steps)[first].candidate, (*steps)[first].share, [=, this] {
      const int middle = (first + last) / 2;
      if (first == last) {
        add_if_it_fits((*steps)[first].candidate, plain);
      } else if (candidates_.fits((*steps)[middle].candidate, context_)) {
        add_first_that_fits(steps, first, middle, plain);
      } else {
        add_first_that_fits(steps, middle + 1, last, plain);
      }
    });
  }

  /// The least sequences in a step of its layout.
  double batch_of(const Candidate& plain) const {
    const double round = 1.0 * replicas_of(job_.gpus, plain.layout) * plain.micro_batch;
    if (job_.workload.batch) return *job_.workload.batch;
    return round * (job_.workload.kind == WorkloadKind::train ? times_.micro_batches_of(plain, context_) : 1);
  }

  double goal_at(const Candidate& plain, double sequence_s) const {
    return goal_.per == Goal::Per::step ? sequence_s * batch_of(plain) : sequence_s;
  }

  /// Leaves work on a layout, which leads to no less than `least_s`, until that could win.
  void defer_until(const Candidate& plain, double least_s, std::function<void()> work) {
    const double step_s = goal_.per == Goal::Per::step ? least_s : least_s * batch_of(plain);
    enqueue_before_stall(step_s, least_s, std::move(work));
  }

  double fitting_floor(const Candidate& plain) {
    if (InferenceFloors* floors = times_.inference_floors()) {
      const auto runs = [&](const Candidate& candidate) { return candidates_.runs(candidate, context_); };
      return goal_at(plain, floors->seconds_with_experts(plain, context_, runs, best_s_ / goal_at(plain, 1)));
    }
    return goal_at(plain, candidates_.forced_costs().least(plain, context_).floor_s);
  }

  bool uses_hope(const Candidate& sized) const { return !goal_.sketches_all && hopes_.is_known(sized.layout); }

  /// Those that are tried after its own. Where the batch is open, they only make the step longer.
  std::vector<int> larger_micro_batches(const Candidate& sized) const {
    if (!asked_batch(job_.workload) && goal_.per == Goal::Per::step) return {};
    std::vector<int> sizes = searched_micro_batches(job_, candidates_.pinned(), sized.layout);
    std::erase_if(sizes, [&](int size) { return size <= sized.micro_batch; });
    return sizes;
  }

  void defer_by_hope(const Candidate& sized, const LayoutHopes::Times& hope, std::function<void()> work) {
    enqueue_before_stall(hope.seconds * batch_of(sized), goal_at(sized, hope.handicapped_s), std::move(work));
  }

  /// Each floor is closer and dearer than the last, and memory is dearer than them all.
  void defer_layout(const Candidate& plain) {
    if (goal_.sketches_all) {
      add_layout(plain);
      return;
    }
    const double unsplit_s = times_.unsplit_floor_seconds(plain, context_);
    if (!can_win(goal_with_stall(unsplit_s * batch_of(plain), goal_at(plain, unsplit_s)))) return;
    defer_until(plain, goal_at(plain, std::max(unsplit_s, times_.floor_seconds(plain, context_))), [this, &plain] {
      defer_until(plain, fitting_floor(plain),
                  [this, &plain] { uses_hope(plain) ? add_hopeful_sizes(plain) : add_layout(plain); });
    });
  }

  /// Its own micro-batch and each larger one wait under hopes of their own.
  void add_hopeful_sizes(const Candidate& sized) {
    const std::vector<int> sizes = larger_micro_batches(sized);
    add_if_hopeful(sized, Recompute::none);
    if (sizes.empty()) return;
    Candidate larger = sized;
    larger.micro_batch = sizes.front();
    defer_until(larger, fitting_floor(larger), [=, this] {
      defer_by_hope(larger, hopes_.beyond(sized, sizes), [=, this] { add_hopeful_sizes(larger); });
    });
  }

  /// Each recomputation that leaves it no room lowers its hope.
  void add_if_hopeful(const Candidate& sized, Recompute first) {
    defer_by_hope(sized, hopes_.of(sized, first), [=, this] {
      const Recompute least = candidates_.forced_costs().least(sized, context_, first).recompute;
      if (least == Recompute::full || refinements_.has_room_under(least, sized)) {
        add_choices(sized);
      } else {
        add_if_hopeful(sized, static_cast<Recompute>(static_cast<int>(least) + 1));
      }
    });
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
    if (plain_s && (asked_batch(job_.workload) || *plain_s * partition->batch <= goal_.max_step_s))
      add_larger_micro_batches(plain, *plain_s, *plain_s);
  }

  /// Without hopes, each size is foretold by the one before.
  void add_larger_micro_batches(const Candidate& reached, double single_s, double reached_s) {
    const std::vector<int> sizes = larger_micro_batches(reached);
    if (sizes.empty()) return;
    Candidate larger = reached;
    larger.micro_batch = sizes.front();
    const double floor_s = std::max(goal_at(larger, times_.floor_seconds(larger, context_)), fitting_floor(larger));
    defer_until(larger, floor_s, [=, this, largest = sizes.back()] {
      const double least_s = single_s * least_share_beyond(reached, reached_s / single_s, largest);
      defer_until(larger, least_s, [=, this] {
        if (const auto next_s = add_choices(larger)) add_larger_micro_batches(larger, single_s, *next_s);
      });
    });
  }

  /// A pass takes a fixed time and a time for each sequence. Two sizes show the second, which no size goes below. The
  /// shares are of a sequence's time in micro-batches of one.
  double least_share_beyond(const Candidate& reached, double reached_share, int largest) {
    const int size = reached.micro_batch;
    if (size > 1) return kernel_noise * std::clamp((size * reached_share - 1) / (size - 1), 0.0, reached_share);
    if (job_.workload.kind != WorkloadKind::train) return 1.0 / largest;
    const Candidate quickest = refinements_.speedups_of(reached, true).back().candidate;
    return std::max(kernel_noise * refinements_.share_in_large_micro_batches(quickest), 1.0 / largest);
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
    // A ring's ranks have other work beside a cache, so the first cuts may add to its sketch where the next save.
    const bool is_early = candidate.layout.ring > 1 && next - chunks.begin() < 2;
    queue_.emplace(reached_s.value_or(0) * passes / (passes + 2 * (stages - 1)), [=, this] {
      const std::optional<double> next_s = add_choices(candidate);
      if (is_early || next_s.value_or(0) < reached_s.value_or(HUGE_VAL))
        add_smaller_chunks(candidate, sequences, next_s);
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

  /// They start from the parent's plain candidate, since what pays and what fits may differ for them.
  void add_variants(const Timed& parent) {
    const Candidate plain = explored_.all[parent.plain].candidate;
    if (!varied_.insert(plain).second) return;
    Candidate variant = plain;
    for (const Layout& layout : neighbouring_layouts(job_, candidates_.pinned(), plain.layout)) {
      variant.layout = layout;
      add_if_it_fits(variant);
    }
    if (!can_win(parent.sketch_goal_s)) return;
    variant = plain;
    for (const int zero : candidates_.zero_stages()) {
      if (zero == 0) continue;
      variant.choices.zero = zero;
      for (const int group : searched_shard_groups(job_, candidates_.pinned(), variant.layout)) {
        variant.shard_group = group;
        if (candidates_.runs(variant, context_) && !add_if_it_fits(variant)) break;
      }
    }
  }

  /// A graph can also spare the wait for the host that ends a step, which no sketch has.
  void add_graphs_for_the_stall(const Timed& timed) {
    const double stall_s = candidates_.simulator().machine().ratio(Constant::stalls) * job_.software.step_stall_s;
    const double share = 1 - stall_s / timed.step_s;
    if (share * (1 + option_gain) >= 1 || timed.step_s * share > goal_.max_step_s) return;
    queue_.emplace(timed.goal_s * share, [this, candidate = timed.candidate, plain = timed.plain] {
      if (const std::optional<Candidate> replayed = refinements_.with_graphs(candidate))
        add_if_it_fits(*replayed, plain);
    });
  }

  /// ZeRO 0 has ZeRO 1's sketch and less room, so it is tried only beside those that their sketch has not ruled out.
  void add_unsharded(const Timed& timed) {
    const Candidate& sharded = timed.candidate;
    if (sharded.choices.zero != 1 || !candidates_.leaves_out_zero_0() ||
        sharded.shard_group != candidates_.plain().front().shard_group)
      return;
    queue_.emplace(timed.sketch_goal_s, [this, candidate = sharded, plain = timed.plain]() mutable {
      candidate.choices.zero = 0;
      add_if_it_fits(candidate, plain);
    });
  }

  /// A sketch leaves out the launches of a ring's steps, and a dispatcher may be the best only once it is overlapped.
  void add_missed_speedups(const Timed& leader) {
    constexpr double near_tie = 1.02;
    const bool is_near = leader.goal_s <= (job_.gpus > 256 ? 1 : near_tie) * best_s_;
    if (leader.depth < Depth::typical_ranks || !is_near || !checked_.insert(leader.candidate).second) return;
    const auto typical_seconds = [&](const Candidate& candidate) {
      const std::optional<Partition> partition = candidates_.select(candidate, context_);
      return partition ? candidates_.seconds(*partition, Depth::typical_ranks) : HUGE_VAL;
    };
    std::optional<double> own_s;
    for (const Candidate& changed : refinements_.with_one_more(leader.candidate)) {
      if (added_.contains(changed)) continue;
      if (!own_s) own_s = typical_seconds(leader.candidate);
      if (typical_seconds(changed) * (1 + option_gain) < *own_s) add_if_it_fits(changed, leader.plain);
    }
  }

  /// Options are taken in a chain and by their sketches, so the winner may hold one that gains little in the end.
  void drop_needless_options() {
    for (double before_s = HUGE_VAL; explored_.best && best_s_ < before_s;) {
      before_s = best_s_;
      const Timed best = *explored_.best;
      for (const Candidate& plainer : with_one_option_fewer(best.candidate, candidates_.plain().front())) {
        const auto known = std::ranges::find(explored_.all, plainer, &Timed::candidate);
        if (known == explored_.all.end()) {
          add_if_it_fits(plainer, best.plain);
        } else if (known->depth != Depth::full) {
          enqueue(known - explored_.all.begin());
        }
      }
      work_off(SIZE_MAX);
    }
  }

  /// A candidate that refines no other is refined in its turn.
  bool add_if_it_fits(const Candidate& candidate, std::optional<std::size_t> plain = std::nullopt) {
    if (added_.contains(candidate)) return true;
    if (!candidates_.fits(candidate, context_)) return false;
    added_.insert(candidate);
    const std::size_t index = add(candidate, plain);
    if (!plain && is_plain(candidate)) add_refinements(index);
    return true;
  }

  Candidates& candidates_;
  const Job& job_;  // as last selected
  LayerTimes& times_;
  std::int64_t context_;
  Goal goal_;
  double best_s_;
  Refinements refinements_;
  LayoutHopes hopes_;
  Explored explored_;
  WorkQueue queue_;  // by goal_s
  std::size_t full_simulations_left_ = 0;
  std::set<Candidate> added_;    // as variants or refinements
  std::set<Candidate> varied_;   // whose variants are in
  std::set<Candidate> checked_;  // for missed speed-ups
};

}  // namespace

Explored branch_and_bound(Candidates& candidates, std::int64_t context, const Goal& goal,
                          const std::optional<Candidate>& known) {
  return BranchAndBound(candidates, context, goal).run(known);
}

}  // namespace ringsim

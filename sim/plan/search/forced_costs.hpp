#pragma once

#include <array>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "sim/plan/search/layer_times.hpp"
#include "sim/plan/search/offer.hpp"

namespace ringsim {

/// What a training layout cannot avoid beyond LayerTimes' floors: the recomputation without which its activations
/// would not fit, and the dispatch that its framework cannot then hide. The first depends only on how a sequence is
/// split and the second only on how the experts are, so a few sketches serve thousands of layouts.
class ForcedCosts {
 public:
  ForcedCosts(const Job& job, const Pinned& pinned, Offer& offer, LayerTimes& times);

  /// Over all choices that run and fit, in this micro-batch or a larger one. The times are for a sequence. They are
  /// infinite if none can fit, and 0 where none is known.
  struct Least {
    double floor_s = 0;
    double recomputing_s = 0;  // beyond the quickest choices
    bool may_hide_dispatch = false;
    Recompute recompute = Recompute::full;  // the first that may fit
  };
  /// `first`: where memory is known to rule out each recomputation before it. Some layers may still go without.
  Least least(const Candidate& plain, std::int64_t context, Recompute first = Recompute::none);

 private:
  /// Of one way to split a sequence, under one recomputation.
  struct Costs {
    double sequence_s = 0;
    double added_layer_s = 0;    // the least that recomputing adds to a layer
    double kept_bytes = 0;       // by the leanest layer, of one micro-batch
    double optimizer_bytes = 0;  // if all GPUs share it evenly
  };

  /// Those under the quickest choices, and then under each of recomputes_ with all the modules that go with it.
  const std::vector<Costs>& costs_of(const Candidate& plain);
  Costs costs_under(const Candidate& plain, Recompute recompute, bool recomputes_modules);
  /// Sets job_ to a layout without a pipeline. Throws KeyError if that is not legal.
  Partition select(const Candidate& split);
  /// The least weights, gradients and optimizer state of a layer, under the ZeRO stages that its pipeline allows.
  double layer_state_bytes(const Candidate& plain);
  bool may_hide_dispatch(const Candidate& plain, Recompute recompute);
  double dispatch_seconds(const Layout& layout, Recompute recompute);

  Job job_;  // as last measured
  LayerRuns layers_ = layer_runs(job_.model);
  Offer& offer_;
  LayerTimes& times_;
  std::vector<Recompute> recomputes_;  // that a search may choose, the quickest first
  std::vector<Dispatcher> dispatchers_;
  std::vector<RecomputedModule> given_modules_;
  std::vector<RecomputedModule> most_modules_;
  bool may_slice_;
  bool may_spare_layers_;
  double room_bytes_;  // for tensors; infinite where activations need not lie as this reckons

  std::map<std::pair<LayerTimes::Split, int>, std::vector<Costs>> costs_;  // also by micro-batch
  std::map<std::array<int, 3>, double> layer_states_bytes_;                // by tensor, expert and expert_tensor
  std::map<std::tuple<int, int, Recompute>, double> dispatches_s_;         // by expert and expert_tensor
  std::map<std::tuple<bool, bool, bool, Recompute>, bool> may_overlap_;
};

}  // namespace ringsim

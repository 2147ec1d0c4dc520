#include "sim/plan/search/layout_hopes.hpp"

#include <algorithm>
#include <cmath>

#include "sim/plan/search/departures.hpp"
#include "sim/workload/documents/documents.hpp"

namespace ringsim {

bool LayoutHopes::is_known(const Layout& layout) const {
  // Documents on rings of their own sizes take a time that the layout's layers do not show.
  const bool may_split_by_sample =
      packs_documents(candidates_.job().workload) && layout.ring > 1 && layout.pipeline == 1 && layout.expert == 1;
  return candidates_.layer_times().has_floors() && !may_split_by_sample;
}

LayoutHopes::Times LayoutHopes::of(const Candidate& sized, Recompute first) {
  const ForcedCosts::Least forced = candidates_.forced_costs().least(sized, context_, first);
  if (std::isinf(forced.floor_s)) return {HUGE_VAL, HUGE_VAL};
  return in_size(sized, sized.micro_batch, sized.micro_batch, forced);
}

LayoutHopes::Times LayoutHopes::beyond(const Candidate& sized, std::span<const int> sizes) {
  Times least{HUGE_VAL, HUGE_VAL};
  Candidate larger = sized;
  for (const int size : sizes) {
    larger.micro_batch = size;
    const ForcedCosts::Least forced = candidates_.forced_costs().least(larger, context_);
    if (forced.floor_s >= least.handicapped_s) break;
    // Twice its own size is sketched. The next stands for all the rest.
    const bool is_sketched = size == 2 * sized.micro_batch;
    const Times own = in_size(sized, size, is_sketched ? size : sizes.back(), forced);
    least = {std::min(least.seconds, own.seconds), std::min(least.handicapped_s, own.handicapped_s)};
    if (!is_sketched) break;
  }
  return least;
}

LayoutHopes::Times LayoutHopes::in_size(const Candidate& sized, int size, int largest,
                                        const ForcedCosts::Least& forced) {
  constexpr double margin = 0.99;  // as for the closed form, which has the same sketch
  // What a graph saves depends on all the launches of a layer, so it is not taken from another layout.
  Candidate quickest = sized;
  quickest.choices.recompute = forced.recompute;
  quickest.choices.cuda_graphs |= refinements_.with_graphs(quickest).has_value();
  quickest.choices.recompute = sized.choices.recompute;
  const ModelSeconds* model = candidates_.layer_times().of(quickest, context_);
  if (model == nullptr) return {};

  const double total_s = model->total();
  double share = 1;
  if (size > sized.micro_batch) {
    share = std::lerp(refinements_.share_in_large_micro_batches(quickest), 1, 1.0 * sized.micro_batch / largest);
    if (largest != 2 * sized.micro_batch) share *= kernel_noise;
  }
  const Layout& layout = sized.layout;
  const double at_once = 1.0 * replicas_of(candidates_.job().gpus, layout) * layout.pipeline * sized.micro_batch;
  quickest.micro_batch = size;
  const double factor = pipeline_factor(quickest, *model) / at_once;
  const auto with_saving = [&](double saved_s) {
    const double layers_s = std::max(share * total_s - saved_s, 0.0);
    return std::max(forced.floor_s, margin * (factor * layers_s + forced.recomputing_s));
  };
  const Saving saving = saved_by_speedups(sized, total_s, forced);
  const double hope_s = with_saving(saving.seconds);
  return {hope_s, std::min(saving.handicap * hope_s, with_saving(0))};
}

/// Layers are whole, so some stage has more than its share. While the pipeline fills and drains, that may cost nothing.
double LayoutHopes::pipeline_factor(const Candidate& sized, const ModelSeconds& model) {
  LayerTimes& times = candidates_.layer_times();
  const double stages = sized.layout.pipeline;
  const double busiest_s = std::ceil(model.layers.size() / stages) * std::ranges::min(model.layers);
  const double excess = std::max(busiest_s * stages / model.total() - 1, 0.0);
  const double steady_share = std::max(1 - 2 * (stages - 1) / times.micro_batches_of(sized, context_), 0.0);
  return times.bubble_factor(sized, context_) + excess * steady_share;
}

LayoutHopes::Saving LayoutHopes::saved_by_speedups(const Candidate& sized, double total_s,
                                                   const ForcedCosts::Least& forced) {
  const Layout& layout = sized.layout;
  const bool hides = forced.may_hide_dispatch;
  const int rounds = hides ? rounds_of(candidates_.layer_times().micro_batches_of(sized, context_), layout) : -1;
  const auto [entry, is_new] =
      savings_.try_emplace({sequence_ranks_of(layout), sized.micro_batch, layout.expert, layout.expert_tensor, rounds,
                            hides && layout.pipeline > 1, forced.recompute != Recompute::none});
  if (!is_new) return entry->second;
  // A recomputation may rule out speed-ups.
  Candidate recomputing = sized;
  if (forced.recompute > sized.choices.recompute) recomputing.choices.recompute = forced.recompute;
  const ModelSeconds* eager = candidates_.layer_times().of(sized, context_);
  Hope quickest = refinements_.speedups_of(recomputing, !hides).back();
  quickest.candidate.choices.cuda_graphs = sized.choices.cuda_graphs;  // another layout may do without
  return entry->second = {std::max(total_s - (eager != nullptr ? quickest.share * eager->total() : 0), 0.0),
                          handicap_of(candidates_.job(), quickest.candidate, sized)};
}

}  // namespace ringsim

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

LayoutHopes::Times LayoutHopes::of(const Candidate& plain, std::span<const int> sizes, Recompute first) {
  constexpr double margin = 0.98;
  if (!is_known(plain.layout)) return {};
  // What a graph saves depends on all the launches of a layer, so it is not taken from another layout.
  const Candidate replayed = refinements_.with_graphs(plain).value_or(plain);
  const ModelSeconds* model = candidates_.layer_times().of(replayed, context_);
  if (model == nullptr) return {};
  const double total_s = model->total();
  const double at_once =
      1.0 * replicas_of(candidates_.job().gpus, plain.layout) * plain.layout.pipeline * plain.micro_batch;

  Times least{HUGE_VAL, HUGE_VAL};
  Candidate sized = plain;
  for (const int size : sizes) {
    sized.micro_batch = size;
    const ForcedCosts::Least forced = candidates_.forced_costs().least(sized, context_, first);
    if (forced.floor_s >= least.handicapped_s) break;
    double share = 1;
    // Two sizes are sketched. The next stands for all the rest, with its own memory and bubble and the largest's
    // kernels.
    const bool is_sketched = size == plain.micro_batch || size == 2;
    if (size != plain.micro_batch) {
      const double large_share = refinements_.share_in_large_micro_batches(replayed);
      share = is_sketched ? (1 + large_share) / 2 : kernel_noise * std::lerp(large_share, 1, 1.0 / sizes.back());
    }
    const double factor = pipeline_factor(sized, *model) / at_once;
    const auto with_saving = [&](double saved_s) {
      const double layers_s = std::max(share * total_s - saved_s, 0.0);
      return std::max(forced.floor_s, margin * (factor * layers_s + forced.recomputing_s));
    };
    const Saving saving = saved_by_speedups(plain, total_s, forced.may_hide_dispatch);
    const double hope_s = with_saving(saving.seconds);
    least = {std::min(least.seconds, hope_s),
             std::min({least.handicapped_s, saving.handicap * hope_s, with_saving(0)})};
    if (!is_sketched) break;
  }
  return least;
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

LayoutHopes::Saving LayoutHopes::saved_by_speedups(const Candidate& plain, double total_s, bool may_hide_dispatch) {
  const Layout& layout = plain.layout;
  const int rounds =
      may_hide_dispatch ? rounds_of(candidates_.layer_times().micro_batches_of(plain, context_), layout) : -1;
  const auto [entry, is_new] = savings_.try_emplace({sequence_ranks_of(layout), layout.expert, layout.expert_tensor,
                                                     rounds, may_hide_dispatch && layout.pipeline > 1});
  if (!is_new) return entry->second;
  const ModelSeconds* eager = candidates_.layer_times().of(plain, context_);
  Hope quickest = refinements_.speedups_of(plain, !may_hide_dispatch).back();
  quickest.candidate.choices.cuda_graphs = plain.choices.cuda_graphs;  // another layout may do without
  return entry->second = {std::max(total_s - (eager != nullptr ? quickest.share * eager->total() : 0), 0.0),
                          handicap_of(candidates_.job(), quickest.candidate, plain)};
}

}  // namespace ringsim

#include "sim/engine/link_sharing.hpp"

#include <algorithm>

namespace ringsim {

LinkSharing::LinkSharing(const DistinctStages& stages, int link_count) : stages_(&stages), totals_(link_count) {
  for (const StageGraph& graph : stages.graphs) {
    std::vector<std::vector<double>>& of_graph = demands_.emplace_back();
    std::vector<double>& peaks = peaks_.emplace_back(graph.links.size());
    for (const StageGraph::Traffic& traffic : graph.traffic) {
      std::vector<double>& of_pattern = of_graph.emplace_back(graph.links.size());
      for (const StageGraph::Flow& flow : traffic.flows) {
        for (const LinkLoad& load : flow.loads)
          of_pattern[load.link] += load.weight * traffic.shapes[flow.shape].unshared_bytes_per_s;
      }
      std::ranges::transform(peaks, of_pattern, peaks.begin(), std::ranges::max);
    }
  }
  for (std::size_t stage = 0; stage < stages.link_ids.size(); ++stage) {
    const std::vector<double>& peaks = peaks_[stages.graph_of_stage[stage]];
    for (std::size_t link = 0; link < peaks.size(); ++link) totals_[stages.link_ids[stage][link]] += peaks[link];
  }
}

std::vector<double> LinkSharing::bytes_per_s(int stage) const {
  const int graph = stages_->graph_of_stage[stage];
  std::vector<double> rates(peaks_[graph].size());
  for (std::size_t link = 0; link < rates.size(); ++link) {
    const double whole = stages_->graphs[graph].links[link].whole_bytes_per_s;
    const double own = peaks_[graph][link];
    const double total = totals_[stages_->link_ids[stage][link]];
    rates[link] = total > own ? std::max(whole * own / total, whole - (total - own)) : whole;
  }
  return rates;
}

}  // namespace ringsim

#include "sim/workload/layout/stage_layers.hpp"

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

std::vector<int> stage_layers_of(const Job& job) {
  if (!job.layout.stage_layers.empty()) return job.layout.stage_layers;
  const int chunks = job.layout.pipeline * job.layout.virtual_stages;
  const int layers = job.model.layers.size();
  const int predicting = job.model.mtp_stack.size();
  std::vector<int> sizes = even_stage_layers(layers + predicting, chunks);
  sizes.back() -= predicting;
  if (predicting > 0 && sizes.back() < 1) return even_stage_layers(layers, chunks);
  return sizes;
}

}  // namespace ringsim

#include "sim/workload/memory/dispatch_buffers.hpp"

#include <algorithm>
#include <cmath>

#include "sim/topology/network/node_placement.hpp"
#include "sim/workload/layers/moe_dispatch.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {
namespace {

struct BufferSizes {
  double ranks;
  double domains;
  double experts;  // each of an expert's splits counts as one
  double tokens;   // of a rank
  double token_bytes;
};

/// Its config.hpp and its default Config: each pair of SMs has a queue for each peer, however many tokens there are.
double deepep_buffer_bytes(const BufferSizes& sizes, int sms) {
  const double slot_bytes = sizes.token_bytes + 128 * (8 + 4 + 4);  // room for 128 indices, weights and scales
  double nvlink_slots = 720;
  if (sizes.ranks <= 128) nvlink_slots = sizes.ranks > 96 ? 560 : 480;
  if (sizes.ranks <= 64) nvlink_slots = sizes.ranks > 8 ? 288 : 256;
  const double network_slots = sizes.domains > 1 ? 2 * 128 * sizes.domains : 0;
  return sms / 2.0 * (nvlink_slots * sizes.ranks / sizes.domains + network_slots) * slot_bytes;
}

/// Two sets, each of one buffer to send and one to receive, in which every expert has room for all of a rank's tokens.
double low_latency_buffer_bytes(const BufferSizes& sizes) {
  constexpr double least_tokens = 128;  // DeepEP's own setting for decode
  return 4 * sizes.experts * std::max(sizes.tokens, least_tokens) * sizes.token_bytes;
}

/// Its intranode.cu has room for every rank's tokens, and twice for their weights. Its internode_doca.cu has a rank's
/// own tokens, and three sets for each other domain.
double hybridep_buffer_bytes(const BufferSizes& sizes) {
  const double weight_bytes = 2 * 4 * sizes.experts / sizes.domains;
  const double network_sets = sizes.domains > 1 ? 1 + 3 * (sizes.domains - 1) : 0;
  return sizes.tokens * (sizes.ranks * (sizes.token_bytes + weight_bytes) + network_sets * sizes.token_bytes);
}

double buffer_bytes_of(const Job& job, const Partition& partition, const Moe& moe) {
  const Dispatch dispatch = dispatch_of(job, moe);
  if (!dispatch.is_used()) return 0;
  const int ranks = job.layout.expert * job.layout.expert_tensor;
  // A service has room for all the requests that may decode at once.
  const bool serves = job.service && dispatch.kernel == DispatchKernel::deepep_low_latency;
  const double served_tokens = serves ? engine_limits(job).sequences * (1.0 + job.software.batching.draft_tokens) : 0;
  const BufferSizes sizes{.ranks = 1.0 * ranks,
                          .domains = 1.0 * ranks / gpus_sharing_a_domain(job.cluster.fabric, job.gpus, ranks),
                          .experts = 1.0 * moe.experts * dispatch.splits,
                          .tokens = std::ceil(std::max<double>(partition.tokens, served_tokens) / job.layout.tensor),
                          .token_bytes = element_bytes * moe.routed_width(job.model.hidden)};
  if (dispatch.kernel == DispatchKernel::deepep) return deepep_buffer_bytes(sizes, dispatch.sms);
  return dispatch.kernel == DispatchKernel::hybridep ? hybridep_buffer_bytes(sizes) : low_latency_buffer_bytes(sizes);
}

}  // namespace

double dispatch_buffer_bytes(const Job& job, const Partition& partition) {
  if (job.software.dispatcher == Dispatcher::all_to_all || job.software.ideal) return 0;
  double bytes = 0;
  for (const Layer* layer : partition.kinds) {
    if (const Moe* moe = find_part<Moe>(*layer)) bytes = std::max(bytes, buffer_bytes_of(job, partition, *moe));
  }
  return std::round(bytes);
}

}  // namespace ringsim

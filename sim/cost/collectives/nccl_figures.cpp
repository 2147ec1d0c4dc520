#include "sim/cost/collectives/nccl_model.hpp"

namespace ringsim {

std::span<const NcclFigure> nccl_figures() {
  using enum NcclFigure::Unit;
  static constexpr NcclFigure figures[] = {
      {"launch_latency", "what any operation takes", &NcclModel::launch_latency_s, seconds},
      {"scale_up_step", "a ring's hop inside a node, under the LL protocol", &NcclModel::scale_up_step_s, seconds},
      {"network_step", "a ring's hop between nodes, under the LL protocol", &NcclModel::network_step_s, seconds},
      {"proxied_step", "a hop inside a node, of a ring that crosses nodes", &NcclModel::proxied_step_s, seconds},
      {"scale_up_send_latency", "what a send inside a node adds", &NcclModel::scale_up_send_latency_s, seconds},
      {"network_send_latency", "what a send between nodes adds", &NcclModel::network_send_latency_s, seconds},
      {"chunk_time", "what each chunk of a ring or an all-to-all costs inside a node", &NcclModel::chunk_s, seconds},
      {"tree_chunk_time", "the same for each level of a tree, or of NVLS", &NcclModel::tree_chunk_s, seconds},
      {"network_peer_time", "what each remote peer adds to an all-to-all", &NcclModel::network_peer_s, seconds},
      {"scale_up_channel_bandwidth", "what one channel copies", &NcclModel::scale_up_channel_bytes_per_s, bytes_per_s},
      {"network_channel_bandwidth", "a send on one channel, between nodes", &NcclModel::network_channel_bytes_per_s,
       bytes_per_s},
      {"scale_up_ll_bandwidth", "the limit of the LL protocol, inside a node", &NcclModel::scale_up_ll_bytes_per_s,
       bytes_per_s},
      {"network_ll_bandwidth", "the same between nodes", &NcclModel::network_ll_bytes_per_s, bytes_per_s},
      {"scale_up_efficiency", "payload over rated bandwidth, inside a node", &NcclModel::scale_up_efficiency, fraction},
      {"network_efficiency", "the same for a collective between nodes", &NcclModel::network_efficiency, fraction},
      {"network_send_efficiency", "the same for a send between nodes", &NcclModel::network_send_efficiency, fraction},
      {"tree_efficiency", "a tree against a ring", &NcclModel::tree_efficiency, fraction},
      {"nvls_efficiency", "payload over rated bandwidth, when the NVSwitches reduce", &NcclModel::nvls_efficiency,
       fraction},
  };
  return figures;
}

}  // namespace ringsim

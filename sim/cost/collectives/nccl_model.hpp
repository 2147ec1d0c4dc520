#pragma once

#include <span>
#include <string>

#include "sim/core/names.hpp"
#include "sim/cost/collectives/transfer_shape.hpp"

namespace ringsim {

/// RCCL is AMD's port of NCCL. It has other channel counts and other ratios between its protocols.
enum class CollectiveLibrary { nccl, rccl };
template <>
inline constexpr auto enum_names<CollectiveLibrary> = std::array{"nccl", "rccl"};

constexpr const char* title_of(CollectiveLibrary library) {
  return library == CollectiveLibrary::rccl ? "RCCL" : "NCCL";
}

/// How NCCL behaves on a cluster; docs/nccl.md explains each figure. "Scale-up" is inside a node or an NVLink domain.
/// The defaults are those of NCCL 2.29's own tuning tables for Hopper, or round figures from H100 logs; a fit starts
/// there.
struct NcclModel {
  // What NCCL and the hardware decide.
  CollectiveLibrary library = CollectiveLibrary::nccl;
  int scale_up_channels = 24;           // of a communicator within one domain
  int network_channels = 16;            // the most that one across domains has, unless its NICs need more
  int channels_per_net_peer = 0;        // NCCL_NCHANNELS_PER_NET_PEER; 0: unset
  int nvls_channels = 0;                // 0: the switches cannot reduce
  double buffer_bytes = 4 << 20;        // NCCL_BUFFSIZE
  double send_chunk_bytes = 128 << 10;  // NCCL_P2P_NET_CHUNKSIZE
  bool pxn = true;
  bool ll128 = true;
  bool holds_sms = true;               // false where copy engines or the chip's own routers move the data
  bool has_direct_all_reduce = false;  // no key of the cluster: an inference engine brings this kernel

  std::string source = "estimates, not fitted to this hardware";  // of the figures below
  int fitted_gpus = 0;  // of the largest run that they were fitted to; 0: not known

  // What `calibrate nccl` fits.
  double launch_latency_s = 6.6e-6;
  double scale_up_step_s = 0.6e-6;  // a hop of a ring under the LL protocol
  double network_step_s = 2.7e-6;
  double proxied_step_s = 2e-6;  // a hop inside a node, of a ring that also waits for the NICs' proxy threads
  double scale_up_send_latency_s = 3e-6;
  double network_send_latency_s = 15e-6;
  double chunk_s = 2e-6;                        // what each chunk of a ring or an all-to-all costs inside a node
  double tree_chunk_s = 2e-6;                   // the same for each level of a tree
  double network_peer_s = 2e-6;                 // what each remote peer adds to an all-to-all
  double scale_up_channel_bytes_per_s = 20e9;   // what one channel's thread block copies
  double network_channel_bytes_per_s = 13.5e9;  // a send on one channel
  double scale_up_ll_bytes_per_s = 141e9;       // the most that a ring under LL moves
  double network_ll_bytes_per_s = 35e9;
  double scale_up_efficiency = 0.81;  // payload over the rated bandwidth
  double network_efficiency = 0.96;
  double network_send_efficiency = 0.9;
  double tree_efficiency = 0.7;   // against a ring
  double nvls_efficiency = 0.67;  // payload over NVLink's rated bandwidth
};

/// A fitted member of NcclModel.
struct NcclFigure {
  enum class Unit { seconds, bytes_per_s, fraction };

  const char* key;
  const char* meaning;
  double NcclModel::* member;
  Unit unit;
};

std::span<const NcclFigure> nccl_figures();

/// What NCCL's channel counts depend on.
struct CommunicatorShape {
  int ranks = 0;
  int domains = 1;
  int nics_per_domain = 0;
  double nic_bytes_per_s = 0;  // all of one GPU's NICs
  double narrowest_nvlink_bytes_per_s = 0;
};

int nccl_channels(const NcclModel& nccl, const CommunicatorShape& shape);
int nccl_channels_per_peer(const NcclModel& nccl, const CommunicatorShape& shape);

/// Whether the NVSwitches may do the adding.
bool may_use_nvls(const NcclModel& nccl, const TransferShape& shape);

/// The way NCCL runs an operation, and its cost.
struct NcclChoice {
  const char* algorithm = "";
  const char* protocol = "";
  int channels = 0;
  TransferCost cost;
  bool is_channel_bound = false;  // its thread blocks are slower than its links
};

NcclChoice nccl_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes);

}  // namespace ringsim

// File and function names in the comments are those of NCCL 2.29.2, or of RCCL for the MI300X.

#include <algorithm>
#include <cmath>

#include "sim/cost/collectives/nccl_algorithms.hpp"
#include "sim/cost/collectives/nccl_windows.hpp"

namespace ringsim {
namespace {

/// A protocol's hops take this many times LL's (tuning.cc).
struct Protocol {
  const char* name;
  double payload;  // the share of its bytes that are data and not flags
  double extra_launch_s;
  double ring_scale_up_steps;
  double ring_network_steps;
  double tree_scale_up_steps;
  double tree_network_steps;
};

constexpr Protocol protocol_ll{"LL", 0.5, 0, 1, 1, 1, 5.0 / 2.7};
constexpr Protocol protocol_ll128{"LL128", 120.0 / 128, 14e-6 - 6.6e-6, 1.9 / 0.6, 4.0 / 2.7, 1.25 / 0.6, 8.5 / 2.7};
constexpr Protocol protocol_simple{"Simple", 1, 8.4e-6 - 6.6e-6, 3.4 / 0.6, 14 / 2.7, 4.0 / 0.6, 14 / 2.7};
// RCCL's table gives a Simple ring 320 us between nodes, which is no hop's time, so the tree's stands for it.
constexpr Protocol rccl_ll{"LL", 0.5, 0, 1, 1, 0.9 / 0.8, 10.5 / 9.5};
constexpr Protocol rccl_simple{"Simple", 1, 17e-6 - 12e-6, 2.1 / 0.8, 25 / 9.5, 2.3 / 0.8, 25 / 9.5};

bool is_ll(const Protocol& protocol) { return &protocol == &protocol_ll || &protocol == &rccl_ll; }

/// What all the channels of one rank can copy.
double copy_bytes_per_s(const NcclModel& nccl, const TransferShape& shape, const Protocol& protocol) {
  const double all_channels = shape.channels * nccl.scale_up_channel_bytes_per_s * protocol.payload;
  if (!is_ll(protocol)) return all_channels;
  return std::min(all_channels, shape.domains > 1 ? nccl.network_ll_bytes_per_s : nccl.scale_up_ll_bytes_per_s);
}

/// What long links add to one pass of a ring, or of a tree, over the domains or else the ranks.
double long_links_seconds(const TransferShape& shape, bool is_ring) {
  const int stops = shape.domains > 1 ? shape.domains : shape.ranks;
  return std::max(shape.long_hop_s, (is_ring ? stops - 1 : std::log2(stops)) * shape.mean_long_hop_s);
}

NcclChoice ring_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes, const Protocol& protocol) {
  const int passes = shape.collective == Collective::all_reduce ? 2 : 1;
  const double local_step_s = shape.domains > 1 ? nccl.proxied_step_s : nccl.scale_up_step_s;
  const double local_steps = shape.ranks - shape.domains;
  const double pass_s = local_steps * local_step_s * protocol.ring_scale_up_steps +
                        (shape.domains - 1) * nccl.network_step_s * protocol.ring_network_steps +
                        long_links_seconds(shape, true);
  const double latency_s = nccl.launch_latency_s + protocol.extra_launch_s + passes * pass_s;
  const double sent_bytes = size_bytes * sent_per_byte(shape.collective, shape.ranks);
  const double bytes = sent_bytes * shape.share;
  return pipelined({"ring", protocol.name, shape.channels}, shape, latency_s,
                   {bytes, shape.scale_up_bytes_per_s, nccl.scale_up_efficiency * protocol.payload, nccl.chunk_s},
                   {bytes, shape.network_bytes_per_s, nccl.network_efficiency * protocol.payload},
                   sent_bytes / copy_bytes_per_s(nccl, shape, protocol));
}

double tree_chunk_s(const NcclModel& nccl, const TransferShape& shape) {
  return nccl.tree_chunk_s * std::log2(shape.ranks);
}

/// A tree sends the buffer up and down, so twice through each node's NICs. Two nodes just swap their halves.
TransferStage tree_network_stage(const NcclModel& nccl, const TransferShape& shape, double size_bytes, double payload) {
  const double efficiency = nccl.network_efficiency * payload;
  const double chunk_s = tree_chunk_s(nccl, shape);
  if (shape.domains == 2) return {size_bytes * shape.share, shape.network_bytes_per_s, efficiency, chunk_s};
  return {2 * size_bytes * shape.share, shape.network_bytes_per_s, efficiency * nccl.tree_efficiency, chunk_s};
}

NcclChoice tree_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes, const Protocol& protocol) {
  const double chain = 1.0 * shape.ranks / shape.domains - 1;
  const double pass_s = chain * nccl.scale_up_step_s * protocol.tree_scale_up_steps +
                        std::log2(shape.domains) * nccl.network_step_s * protocol.tree_network_steps +
                        long_links_seconds(shape, false);
  const double latency_s = nccl.launch_latency_s + protocol.extra_launch_s + 2 * pass_s;
  const TransferStage scale_up{2 * size_bytes * shape.share, shape.scale_up_bytes_per_s,
                               nccl.scale_up_efficiency * nccl.tree_efficiency * protocol.payload,
                               tree_chunk_s(nccl, shape)};
  return pipelined({"tree", protocol.name, shape.channels}, shape, latency_s, scale_up,
                   tree_network_stage(nccl, shape, size_bytes, protocol.payload),
                   is_ll(protocol) ? 2 * size_bytes / copy_bytes_per_s(nccl, shape, protocol) : 0);
}

/// The switch adds: a GPU sends its whole buffer, and then the part that it owns. A tree joins the domains.
NcclChoice nvls_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  constexpr double nvls_latency_s = 25e-6;
  constexpr double nvls_network_steps = 20.9 / 2.7;
  const double latency_s = nvls_latency_s + 2 * std::log2(shape.domains) * nccl.network_step_s * nvls_network_steps +
                           2 * long_links_seconds(shape, false);
  const double bytes = size_bytes * (1 + 1.0 * shape.domains / shape.ranks) * shape.share;
  const double efficiency = nccl.nvls_efficiency * (shape.domains > 1 ? nccl.tree_efficiency : 1);
  return pipelined({"nvls", "Simple", nccl.nvls_channels}, shape, latency_s,
                   {bytes, shape.scale_up_bytes_per_s, efficiency, tree_chunk_s(nccl, shape)},
                   tree_network_stage(nccl, shape, size_bytes, 1));
}

/// Parallel aggregated trees gather or scatter in a logarithmic number of steps, but only with one rank in each domain.
NcclChoice pat_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  constexpr double pat_network_steps = 14 / 3.5 / 2.7;
  constexpr double pat_rank_s = 2.8e-6;  // to work out the steps
  constexpr double pat_efficiency = 0.75;
  const double latency_s = nccl.launch_latency_s + protocol_simple.extra_launch_s + shape.ranks * pat_rank_s +
                           std::log2(shape.ranks) * nccl.network_step_s * pat_network_steps +
                           long_links_seconds(shape, false);
  const double sent_bytes = size_bytes * sent_per_byte(shape.collective, shape.ranks);
  const double bytes = sent_bytes * shape.share;
  return pipelined({"pat", "Simple", shape.channels}, shape, latency_s,
                   {bytes, shape.scale_up_bytes_per_s, nccl.scale_up_efficiency * pat_efficiency, nccl.chunk_s},
                   {bytes, shape.network_bytes_per_s, nccl.network_efficiency * pat_efficiency},
                   sent_bytes / copy_bytes_per_s(nccl, shape, protocol_simple) / pat_efficiency);
}

/// An inference engine's own kernel. In one shot, each rank reads all its peers' buffers; in two, it sums its own part
/// and then reads the others' sums. Each shot waits for the peers' flags.
NcclChoice direct_choice(const TransferShape& shape, double size_bytes, int shots) {
  constexpr double shot_s = 4.7e-6;  // both are fitted to engines' timings (docs/host.md)
  constexpr double efficiency = 0.55;
  const double read_share = shots == 1 ? shape.ranks - 1 : sent_per_byte(shape.collective, shape.ranks);
  return pipelined({"direct", shots == 1 ? "one shot" : "two shots", shape.channels}, shape, shots * shot_s,
                   {size_bytes * read_share * shape.share, shape.scale_up_bytes_per_s, efficiency}, {});
}

bool may_be_direct(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  constexpr int most_ranks = 8;  // vLLM's custom_all_reduce.py
  constexpr double most_bytes = 8 << 20;
  return nccl.has_direct_all_reduce && shape.collective == Collective::all_reduce && shape.domains == 1 &&
         shape.ranks <= most_ranks && size_bytes <= most_bytes;
}

}  // namespace

bool may_use_nvls(const NcclModel& nccl, const TransferShape& shape) {
  return shape.collective == Collective::all_reduce && nccl.nvls_channels > 0 && shape.ranks > 2 * shape.domains;
}

NcclChoice fastest_collective(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const bool is_all_reduce = shape.collective == Collective::all_reduce;
  const Protocol& simple = is_rccl(nccl) ? rccl_simple : protocol_simple;
  const Protocol& ll = is_rccl(nccl) ? rccl_ll : protocol_ll;
  NcclChoice best = within_windows(ring_choice(nccl, shape, size_bytes, simple), nccl, shape, size_bytes);
  const auto consider = [&](NcclChoice choice) {
    choice = within_windows(choice, nccl, shape, size_bytes);
    if (choice.cost.unshared_seconds() < best.cost.unshared_seconds()) best = choice;
  };
  consider(ring_choice(nccl, shape, size_bytes, ll));
  if (nccl.ll128) consider(ring_choice(nccl, shape, size_bytes, protocol_ll128));
  if (is_all_reduce && shape.domains > 1) {
    consider(tree_choice(nccl, shape, size_bytes, simple));
    consider(tree_choice(nccl, shape, size_bytes, ll));
    if (nccl.ll128) consider(tree_choice(nccl, shape, size_bytes, protocol_ll128));
  }
  if (may_use_nvls(nccl, shape)) consider(nvls_choice(nccl, shape, size_bytes));
  const bool has_lone_ranks = shape.domains == shape.ranks && shape.ranks > 2;
  if (!is_all_reduce && has_lone_ranks && !is_rccl(nccl)) consider(pat_choice(nccl, shape, size_bytes));
  if (may_be_direct(nccl, shape, size_bytes)) {
    for (const int shots : {1, 2}) consider(direct_choice(shape, size_bytes, shots));
  }
  return best;
}

}  // namespace ringsim

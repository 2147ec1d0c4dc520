#include <algorithm>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/schedule/attention_schedule.hpp"

namespace ringsim {

RingSteps ring_steps(const AttentionScheme& scheme) {
  const bool stops = scheme.window_stops_ring && scheme.exchange == Exchange::pass_kv && scheme.inner_ring == 0;
  return stops ? steps_in_window(scheme.sequence) : RingSteps{scheme.sequence.ranks};
}

int kv_heads_per_part(int heads, int kv_heads, int parts) {
  if (kv_heads % parts == 0) return kv_heads / parts;
  if (parts % kv_heads == 0) return 1;
  // A kernel needs as many query heads for each KV head, so ranks that straddle groups copy down to a common size.
  return heads / parts / std::gcd(heads / parts, heads / kv_heads);
}

int head_groups(const AttentionScheme& scheme) {
  if (scheme.exchange != Exchange::all_gather || scheme.sequence.ranks == 1 || scheme.gathered_kv_heads == 0) return 1;
  const int kv_heads = kv_heads_per_part(scheme.heads.heads, scheme.heads.kv_heads, scheme.ulysses);
  return kv_heads / std::gcd(kv_heads, scheme.gathered_kv_heads);
}

AttentionShape kernel_heads(const AttentionScheme& scheme) {
  AttentionShape shape = scheme.heads;
  const int groups = head_groups(scheme);
  shape.kv_heads = kv_heads_per_part(shape.heads, shape.kv_heads, scheme.ulysses) / groups;
  shape.heads /= scheme.ulysses * groups;
  return shape;
}

SequenceRange decoded_sequences(const AttentionScheme& scheme, int rank) {
  const std::int64_t sequences = scheme.heads.batch;
  if (rank == all_ranks) return {0, sequences};
  const std::int64_t fewest = sequences / scheme.sequence.ranks;
  const std::int64_t fuller_ranks = sequences % scheme.sequence.ranks;
  return {rank * fewest + std::min<std::int64_t>(rank, fuller_ranks), fewest + (rank < fuller_ranks ? 1 : 0)};
}

std::int64_t decoded_rows(const AttentionScheme& scheme) {
  return round_up(decoded_sequences(scheme, 0).count, scheme.ulysses);
}

std::int64_t decoded_keys(const AttentionScheme& scheme) {
  return scheme.sequence.cached / scheme.sequence.ranks / scheme.cache_shards;
}

int peer_count(const AttentionScheme& scheme, Peers peers) {
  if (peers == Peers::ring) return scheme.sequence.ranks;
  return peers == Peers::ulysses ? scheme.ulysses : scheme.cache_shards;
}

int ring_neighbour(int rank, RingOffset offset, int ranks, int inner_ring) {
  if (inner_ring == 0) return wrap(rank + offset.inner, ranks);
  return wrap(rank / inner_ring + offset.outer, ranks / inner_ring) * inner_ring +
         wrap(rank + offset.inner, inner_ring);
}

Owners owners_at(const AttentionScheme& scheme, RingOffset offset, bool whole, int rank) {
  if (whole) return scheme.decodes ? Owners{all_ranks, rank} : Owners{rank, all_ranks};
  const int visitor = ring_neighbour(rank, -offset, scheme.sequence.ranks, scheme.inner_ring);
  return scheme.exchange == Exchange::pass_q ? Owners{visitor, rank} : Owners{rank, visitor};
}

double transfer_bytes(const AttentionScheme& scheme, const Instruction& instruction) {
  const AttentionShape heads = kernel_heads(scheme);
  const double ranks = scheme.sequence.ranks;
  const bool among_heads = peers_of(instruction.action) == Peers::ulysses;
  const double copies = heads.batch * (among_heads ? head_groups(scheme) : 1);
  const double queries = scheme.decodes ? decoded_rows(scheme) : copies * query_count(scheme.sequence) / ranks;
  // Cached keys already lie with the rank that has their heads.
  const double keys = scheme.decodes ? copies * decoded_keys(scheme)
                                     : queries + (among_heads ? 0 : copies * scheme.sequence.cached / ranks);
  const double element_bytes = bytes_of(heads.type);
  const double query_heads = queries * (among_heads ? heads.heads / scheme.cache_shards : heads.heads);
  // Outputs that are yet to be merged have 16 bits, also from an fp8 kernel.
  const double partial_bytes = query_heads * (heads.dim_v * std::max(element_bytes, 2.0) + bytes_of(DataType::fp32));
  const double kv_elements = keys * heads.kv_heads * (heads.dim_qk + heads.dim_v);
  switch (instruction.reads.front().tensor) {
    case Tensor::local_q:
    case Tensor::shard_q:
    case Tensor::q:
    case Tensor::dq:
      return query_heads * heads.dim_qk * element_bytes * (instruction.action == Action::gather_q ? ranks : 1);
    case Tensor::shard_out:
    case Tensor::out:
    case Tensor::local_d_out:
      return among_heads ? query_heads * heads.dim_v * element_bytes : partial_bytes;
    case Tensor::partial_out:
    case Tensor::gathered_out:
      return ranks * partial_bytes;
    case Tensor::dkv:
      return kv_elements * (scheme.fp32_gradients && !among_heads ? bytes_of(DataType::fp32) : element_bytes);
    default:
      return kv_elements * element_bytes * (among_heads || instruction.action == Action::shift ? 1 : ranks);
  }
}

std::optional<Collective> collective_of(Action action) {
  switch (action) {
    case Action::scatter_heads:
    case Action::gather_heads:
    case Action::return_outputs:
    case Action::return_shards:
      return Collective::all_to_all;
    case Action::shift:
      return Collective::sendrecv;
    case Action::gather_kv:
    case Action::gather_q:
    case Action::share_q:
      return Collective::all_gather;
    case Action::reduce_dkv:
      return Collective::reduce_scatter;
    default:
      return std::nullopt;
  }
}

double sent_bytes(const AttentionScheme& scheme, Pass pass) {
  double bytes = 0;
  for (const Instruction& instruction : attention_schedule(scheme, pass)) {
    if (const auto collective = collective_of(instruction.action)) {
      const int ranks = peer_count(scheme, peers_of(instruction.action));
      bytes += transfer_bytes(scheme, instruction) * sent_per_byte(*collective, ranks);
    }
  }
  return bytes;
}

}  // namespace ringsim

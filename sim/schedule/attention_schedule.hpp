#pragma once

#include <array>
#include <compare>
#include <optional>
#include <vector>

#include "sim/core/collectives.hpp"
#include "sim/schedule/tokens.hpp"

namespace ringsim {

/// One attention layer spread over ulysses x sequence.ranks x cache_shards ranks.
struct AttentionScheme {
  RingSequence sequence;  // padded, with the Ulysses ranks as sharers
  AttentionShape
      heads;           // batch, head counts, sizes and type before Ulysses splits them; its lengths and mask are unused
  int ulysses = 1;     // rank u starts with the u-th part of its ring rank's stored tokens, and all heads
  int inner_ring = 0;  // ranks of a double ring's inner rings; 0: a flat ring
  Exchange exchange = Exchange::pass_kv;
  RingGradients gradients = RingGradients::reversed;  // a double ring's always trail
  bool fp32_gradients = false;                        // of K and V as they travel around a ring
  bool overlap = true;
  int gathered_kv_heads = 0;       // in each all-gather; 0: all
  bool window_stops_ring = false;  // a flat ring of K and V skips the ranks that the window hides

  // In decode, each sequence of the batch has one query, which sees all of its `cached` keys. The queries are dealt
  // to the ring's ranks. Every sequence's keys are spread by position over the ring and the shards.
  bool decodes = false;
  int cache_shards = 1;  // tensor ranks with one KV head between them; each starts with its part of the query heads

  bool operator==(const AttentionScheme&) const = default;
};

RingSteps ring_steps(const AttentionScheme& scheme);

/// KV heads of one of `parts` ranks that split the query heads. A KV head is copied where ranks share it.
int kv_heads_per_part(int heads, int kv_heads, int parts);

/// All-gathers in a pass, each with an equal share of the heads. 1 for a ring.
int head_groups(const AttentionScheme& scheme);

/// The heads of one kernel: after Ulysses's split, and of one head group.
AttentionShape kernel_heads(const AttentionScheme& scheme);

struct SequenceRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Decode: the sequences whose queries a ring rank, or all_ranks, has. Where they do not divide, the first ranks have
/// one more.
SequenceRange decoded_sequences(const AttentionScheme& scheme, int rank);

/// Decode: the queries that each ring rank sends, which are the most that any has, padded for Ulysses.
std::int64_t decoded_rows(const AttentionScheme& scheme);

/// Decode: the keys that a rank holds of each sequence.
std::int64_t decoded_keys(const AttentionScheme& scheme);

/// A distance around the ring: between inner rings, and inside one. A flat ring is one inner ring.
struct RingOffset {
  int outer = 0;
  int inner = 0;

  auto operator<=>(const RingOffset&) const = default;
  RingOffset operator-() const { return {-outer, -inner}; }
};

/// The rank that lies `offset` ahead of `rank`. `inner_ring` is 0 for a flat ring.
int ring_neighbour(int rank, RingOffset offset, int ranks, int inner_ring);

enum class Tensor {
  // A rank's own tokens and all heads, on the outer side of Ulysses's exchanges. Used only where ulysses > 1.
  local_q,
  local_kv,
  local_out,
  local_d_out,
  local_dq,
  local_dkv,
  // Decode: a ring rank's queries with one cache shard's own heads. Used only where cache_shards > 1.
  shard_q,
  shard_out,
  returned_shards,  // the partial outputs for those heads from all shards
  // A ring rank's tokens and this rank's heads. Slot 0 of q and kv is the input; slot 0 of out, dq and dkv the result.
  q,
  kv,
  out,  // with its log-sum-exp
  d_out,
  dq,
  dkv,
  partial_out,        // of one `attend`, with its log-sum-exp; queries outside its blocks have none
  returned_out,       // pass-Q: the partial outputs for this rank's queries from all ranks
  partial_gradients,  // dQ, dK and dV of one `attend_backward`
  gathered_kv,        // one head group of all ranks: in order of position, or for striped tokens rank after rank
  gathered_dkv,
  gathered_q,    // decode: of all sequences
  gathered_out,  // and their partial outputs, with their log-sum-exp
};

struct Buffer {
  Tensor tensor = Tensor::q;
  int slot = 0;

  auto operator<=>(const Buffer&) const = default;
};

enum class Action {
  attend,           // reads q, keys -> partial_out
  merge,            // partial_out, or all of returned_out -> out; all of returned_shards -> shard_out
  attend_backward,  // reads q, keys, out, d_out -> partial_gradients
  accumulate,       // partial_gradients -> dq, and dkv or gathered_dkv
  scatter_heads,    // Ulysses's all-to-all from a local tensor
  gather_heads,     // and back; copies of a KV head's gradient are summed
  shift,            // sends reads[0] to the rank `offset` ahead, and receives writes[0] from the one as far behind
  gather_kv,        // all-gather over the ring's ranks
  gather_q,         // and another
  reduce_dkv,       // reduce-scatter over them
  return_outputs,  // all-to-all over them: slot s of partial_out goes to the rank s behind; gathered_out, to its owners
  share_q,         // all-gather of heads over the cache shards
  return_shards,   // all-to-all over them, of those heads' outputs
};

/// Nothing for a kernel.
std::optional<Collective> collective_of(Action action);

/// The ranks that make a transfer together.
enum class Peers { ring, ulysses, cache_shards };

constexpr Peers peers_of(Action action) {
  if (action == Action::scatter_heads || action == Action::gather_heads) return Peers::ulysses;
  return action == Action::share_q || action == Action::return_shards ? Peers::cache_shards : Peers::ring;
}

int peer_count(const AttentionScheme& scheme, Peers peers);

enum class RingStream { compute, transfer, outer_transfer, second_compute };
inline constexpr int ring_streams = 4;

constexpr bool runs_kernels(RingStream stream) {
  return stream == RingStream::compute || stream == RingStream::second_compute;
}

/// Every rank runs the same instructions. Each starts after the one before it on its stream, and after `after`.
struct Instruction {
  Action action = Action::attend;
  std::vector<Buffer> reads;
  std::vector<Buffer> writes;
  RingOffset offset;   // kernels: the visiting block's owner is this far behind
  bool whole = false;  // kernels: the keys, or in decode the queries, are those of all ranks
  bool fresh = false;  // merge, accumulate: out, or the dkv that is written, holds nothing yet; dq starts at zero
  int head_group = 0;
  RingStream stream = RingStream::compute;
  std::vector<int> after;  // earlier instructions of the same pass, on other streams
};

/// A pass ends when all of its streams have drained. Backward starts from the buffers that forward left.
/// With two `compute_streams`, a flat ring's forward steps take turns on them, as Transformer Engine's do, so that a
/// kernel can fill the SMs that the last wave of the one before leaves idle. The simulator times one.
std::vector<Instruction> attention_schedule(const AttentionScheme& scheme, Pass pass, int compute_streams = 1);

/// Whether the scheme's schedule has a use for a second compute stream.
bool can_alternate_streams(const AttentionScheme& scheme);

/// How many buffers of visiting queries, visiting keys or gathered keys the forward pass writes, without building its
/// schedule.
int visiting_slots(const AttentionScheme& scheme, Tensor tensor);

/// Whose queries and whose keys a kernel works on at ring rank `rank`. One of them may be all_ranks.
struct Owners {
  int q = 0;
  int kv = 0;
};
Owners owners_at(const AttentionScheme& scheme, RingOffset offset, bool whole, int rank);

/// A transfer's size as nccl-tests defines it.
double transfer_bytes(const AttentionScheme& scheme, const Instruction& instruction);

/// What each rank sends to others in a pass.
double sent_bytes(const AttentionScheme& scheme, Pass pass);

}  // namespace ringsim

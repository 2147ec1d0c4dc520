#include "validation/runner/attention_transfers.hpp"

#include <algorithm>
#include <iterator>

#include "sim/core/arithmetic.hpp"

namespace ringsim::runner {
namespace {

/// The same values in two places: where they are used, and where they lie while in transit.
struct Twin {
  Slab used, in_transit;
};

void add_twins(std::vector<Twin>& twins, const KeyValues& used, const KeyValues& in_transit) {
  twins.push_back({used.k, in_transit.k});
  twins.push_back({used.v, in_transit.v});
}

class TransferWriter {
 public:
  TransferWriter(TaskList& tasks, const Instruction& instruction, AttentionBuffers& buffers)
      : tasks_(tasks),
        instruction_(instruction),
        buffers_(buffers),
        scheme_(buffers.scheme()),
        from_(instruction.reads[0]),
        to_(instruction.writes[0]) {}

  void shift() {
    const auto peer = [&](RingOffset offset) {
      return ring_neighbour(buffers_.ring_rank(), offset, scheme_.sequence.ranks, scheme_.inner_ring);
    };
    const char* name = from_.tensor == Tensor::dkv ? "shift_dkv" : "shift_kv";
    send(from_.tensor == Tensor::q ? "shift_q" : name, {buffers_.ring_members(),
                                                        buffers_.ring_rank(),
                                                        {{peer(instruction_.offset), buffers_.at(from_)}},
                                                        {{peer(-instruction_.offset), buffers_.at(to_)}}});
  }

  void scatter_heads() {
    const Slab to = fresh_tokens(to_);
    const Slab packed = buffers_.sized(from_, Part::in_transit, to.type, to.tokens, to.width);
    pack(head_twins(from_, packed));
    send("scatter_heads", all_to_all(buffers_.ulysses_members(), buffers_.ulysses_rank(), packed, to));
  }

  void gather_heads() {
    Slab from = fresh_tokens(from_);
    const Slab to = buffers_.at(to_);
    if (from.type != to.type) {
      const Slab narrow = buffers_.sized(from_, Part::in_transit, to.type, from.tokens, from.width);
      pack({{from, narrow}});
      from = narrow;
    }
    const Slab arrived = buffers_.sized(to_, Part::in_transit, to.type, from.tokens, from.width);
    send("gather_heads", all_to_all(buffers_.ulysses_members(), buffers_.ulysses_rank(), from, arrived));
    const std::vector<Twin> twins = head_twins(to_, arrived);
    if (arrived.elements() == to.elements()) {
      unpack(twins);
      return;
    }
    work("unpack", [to, twins](Kernels& kernels) {
      kernels.fill(to, 0);
      for (const Twin& twin : twins) kernels.accumulate(twin.used, twin.in_transit);
    });
  }

  void gather_kv(bool native) {
    Slab piece = buffers_.at(from_);
    const Slab whole = buffers_.at(to_);
    if (piece.width != whole.width) {
      piece = buffers_.sized(from_, Part::in_transit, whole.type, buffers_.keys(), whole.width);
      pack(group_twins(from_, piece));
    }
    const Slab arrived = by_rank(to_);
    send("gather_kv", all_gather(buffers_.ring_members(), buffers_.ring_rank(), piece, arrived, native));
    if (arrived.data != whole.data) unpack(position_twins(whole, arrived));
  }

  void gather_q(bool native) {
    const int ranks = scheme_.sequence.ranks;
    const Slab whole = buffers_.at(to_);
    const bool has_padding = whole.tokens > scheme_.heads.batch;
    const Slab arrived =
        has_padding ? buffers_.sized(to_, Part::in_transit, whole.type, whole.tokens, whole.width) : whole;
    send("gather_q", all_gather(buffers_.ring_members(), buffers_.ring_rank(), buffers_.at(from_), arrived, native));
    if (!has_padding) return;
    std::vector<Twin> twins;
    for (int rank = 0; rank < ranks; ++rank) {
      const auto [first, count] = decoded_sequences(scheme_, rank);
      if (count > 0) twins.push_back({whole.rows(first, count), arrived.row_part(rank, ranks).rows(0, count)});
    }
    unpack(twins);
  }

  void share_q(bool native) {
    const Slab arrived = by_shard(to_, Part::values);
    send("share_q", all_gather(buffers_.shard_members(), buffers_.shard(), buffers_.at(from_), arrived, native));
    unpack(shard_twins(to_, Part::values));
  }

  void return_shards() {
    const int shards = scheme_.cache_shards;
    Transfer transfer{buffers_.shard_members(), buffers_.shard()};
    std::vector<Twin> twins;
    for (const Part part : {Part::values, Part::lse}) {
      std::ranges::copy(shard_twins(from_, part), std::back_inserter(twins));
      for (int shard = 0; shard < shards; ++shard) {
        transfer.sends.push_back({shard, by_shard(from_, part).row_part(shard, shards)});
        transfer.receives.push_back({shard, buffers_.at(to_, part).row_part(shard, shards)});
      }
    }
    pack(twins);
    send("return_shards", std::move(transfer));
  }

  void reduce_dkv(bool native) {
    const Slab whole = buffers_.at(from_);
    const Slab sent = by_rank(from_);
    if (sent.data != whole.data) pack(position_twins(whole, sent));
    const int shares = native ? 1 : scheme_.sequence.ranks;
    const Slab arrived =
        buffers_.sized({Tensor::gathered_dkv, 1}, Part::in_transit, whole.type, shares * buffers_.keys(), whole.width);
    const int self = buffers_.ring_rank();
    if (native) {
      send("reduce_dkv",
           {buffers_.ring_members(), self, {{self, sent}}, {{self, arrived}}, Collective::reduce_scatter});
    } else {
      send("reduce_dkv", all_to_all(buffers_.ring_members(), self, sent, arrived));
    }
    const Slab sum = arrived.row_part(0, shares);
    work("unpack", [arrived, sum, shares, twins = group_twins(to_, sum)](Kernels& kernels) {
      for (int share = 1; share < shares; ++share) kernels.accumulate(sum, arrived.row_part(share, shares));
      for (const Twin& twin : twins) kernels.copy(twin.used, twin.in_transit);
    });
  }

  void return_outputs() {
    const int ranks = scheme_.sequence.ranks;
    const int self = buffers_.ring_rank();
    Transfer transfer{buffers_.ring_members(), self};
    for (int slot = 0; slot < ranks; ++slot) {
      const int owner = wrap(self - slot, ranks);
      for (const Part part : {Part::values, Part::lse}) {
        // Where the owner's queries are padded, the rows after its own fill the message.
        const Slab partial =
            from_.tensor == Tensor::gathered_out
                ? buffers_.at(from_, part).rows(decoded_sequences(scheme_, owner).first, buffers_.queries())
                : buffers_.at(instruction_.reads[slot], part);
        transfer.sends.push_back({owner, partial});
        transfer.receives.push_back({wrap(self + slot, ranks), buffers_.at(to_, part).row_part(slot, ranks)});
      }
    }
    send("return_outputs", std::move(transfer));
  }

 private:
  void work(const char* name, std::function<void(Kernels&)> kernels) {
    tasks_.push_back({name, instruction_.stream, std::move(kernels)});
  }
  void send(const char* name, Transfer transfer) {
    tasks_.push_back({name, instruction_.stream, nullptr, std::move(transfer)});
  }
  void pack(const std::vector<Twin>& twins) {
    work("pack", [twins](Kernels& kernels) {
      for (const Twin& twin : twins) kernels.copy(twin.in_transit, twin.used);
    });
  }
  void unpack(const std::vector<Twin>& twins) {
    work("unpack", [twins](Kernels& kernels) {
      for (const Twin& twin : twins) kernels.copy(twin.used, twin.in_transit);
    });
  }

  /// Without the cached keys, which Ulysses does not exchange.
  Slab fresh_tokens(Buffer buffer) {
    const Slab slab = buffers_.at(buffer);
    return slab.rows(slab.tokens - buffers_.queries(), buffers_.queries());
  }

  /// Share u of the tokens of `packed` has Ulysses rank u's heads of the local tensor.
  std::vector<Twin> head_twins(Buffer local, const Slab& packed) {
    const Slab used = buffers_.at(local);
    std::vector<Twin> twins;
    for (int peer = 0; peer < scheme_.ulysses; ++peer) {
      const Slab share = packed.row_part(peer, scheme_.ulysses);
      if (local.tensor != Tensor::local_kv && local.tensor != Tensor::local_dkv) {
        twins.push_back({used.column_part(peer, scheme_.ulysses), share});
        continue;
      }
      const int run = scheme_.heads.kv_heads % scheme_.ulysses == 0 ? buffers_.kv_heads() : 1;
      for (int head = 0; head < buffers_.kv_heads(); head += run) {
        add_twins(twins, buffers_.split(used).head_range(buffers_.source_kv_head(peer, head), run),
                  buffers_.split(share).head_range(head, run));
      }
    }
    return twins;
  }

  /// Where the heads of all cache shards lie shard after shard.
  Slab by_shard(Buffer buffer, Part part) {
    const Slab used = buffers_.at(buffer, part);
    return buffers_.sized(buffer, part == Part::lse ? Part::lse_in_transit : Part::in_transit, used.type,
                          used.tokens * scheme_.cache_shards, used.width / scheme_.cache_shards);
  }

  std::vector<Twin> shard_twins(Buffer buffer, Part part) {
    const int shards = scheme_.cache_shards;
    std::vector<Twin> twins;
    twins.reserve(shards);
    for (int shard = 0; shard < shards; ++shard) {
      twins.push_back(
          {buffers_.at(buffer, part).column_part(shard, shards), by_shard(buffer, part).row_part(shard, shards)});
    }
    return twins;
  }

  std::vector<Twin> group_twins(Buffer all_heads, const Slab& group) {
    std::vector<Twin> twins;
    add_twins(twins, buffers_.split(buffers_.at(all_heads)).head_part(instruction_.head_group, head_groups(scheme_)),
              buffers_.split(group));
    return twins;
  }

  /// Where a gathered buffer lies rank after rank: in place, if that is also the order in which kernels read it.
  Slab by_rank(Buffer gathered) {
    const RingSequence& sequence = scheme_.sequence;
    const bool one_run = sequence.cached == 0 && (sequence.documents.size() == 1 || !sequence.splits_documents);
    const bool in_place =
        sequence.layout == TokenLayout::striped || (sequence.layout == TokenLayout::contiguous && one_run);
    return in_place ? buffers_.at(gathered) : buffers_.at({gathered.tensor}, Part::in_transit);
  }

  std::vector<Twin> position_twins(const Slab& in_position_order, const Slab& in_rank_order) {
    std::vector<Twin> twins;
    std::int64_t stored = 0;
    for (int rank = 0; rank < scheme_.sequence.ranks; ++rank) {
      for (const Segment& segment : key_segments(scheme_.sequence, rank)) {
        twins.push_back(
            {in_position_order.rows(segment.start, segment.count), in_rank_order.rows(stored, segment.count)});
        stored += segment.count;
      }
    }
    return twins;
  }

  TaskList& tasks_;
  const Instruction& instruction_;
  AttentionBuffers& buffers_;
  const AttentionScheme& scheme_;
  Buffer from_;
  Buffer to_;
};

}  // namespace

void append_transfer_tasks(TaskList& tasks, const Instruction& instruction, AttentionBuffers& buffers,
                           bool native_collectives) {
  TransferWriter writer(tasks, instruction, buffers);
  switch (instruction.action) {
    case Action::shift:
      return writer.shift();
    case Action::scatter_heads:
      return writer.scatter_heads();
    case Action::gather_heads:
      return writer.gather_heads();
    case Action::gather_kv:
      return writer.gather_kv(native_collectives);
    case Action::gather_q:
      return writer.gather_q(native_collectives);
    case Action::share_q:
      return writer.share_q(native_collectives);
    case Action::return_shards:
      return writer.return_shards();
    case Action::reduce_dkv:
      return writer.reduce_dkv(native_collectives);
    case Action::return_outputs:
      return writer.return_outputs();
    default:
      throw InternalError("a kernel was taken for a transfer");
  }
}

}  // namespace ringsim::runner

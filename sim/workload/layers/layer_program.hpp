#pragma once

#include <span>
#include <variant>
#include <vector>

#include "sim/workload/cause.hpp"
#include "sim/workload/layers/carried.hpp"
#include "sim/workload/layers/layer_tensor.hpp"
#include "sim/workload/layers/op_role.hpp"
#include "sim/workload/layers/weight_list.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/layout/placement.hpp"

namespace ringsim {

/// Of an activation and of a weight as it is used.
inline constexpr double element_bytes = 2;

/// Rows in each slice of a chunked loss or a blockwise FFN: enough for a product to reach its full rate.
inline constexpr double slice_tokens = 4096;

/// Sizes are one rank's.
struct Linear {
  double rows = 0;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  Split split = Split::none;
  Storage storage;
  bool low_precision = true;  // it takes the workload's fp8 and LoRA's adapter
  bool has_weights = true;
  double used_share = 1;      // of the rows, where a sparse kernel skips some
  double repeated_share = 1;  // of the outputs, where recomputation has kept the others
};

struct Elementwise {
  double forward_bytes = 0;
  double backward_bytes = 0;
  int launches = 1;
};

/// A blocking collective.
struct BlockingCollective {
  Pattern pattern;
  double bytes = 0;
  Cause cause = Cause::expert;
  std::optional<Collective> backward;  // default: its adjoint
  bool has_gradient = true;            // false: backward has nothing in its place
};

/// What a slice of tokens does to any state that enters it. Either pass walks the slice's chunks with the state and a
/// transition matrix, which takes about the FLOPs of the rule's forward pass.
struct StateSummary {
  DeltaRuleShape slice;
};

/// The GPU idles in forward while the host reads a result and launches what depends on it.
struct Stall {
  double seconds = 0;
};

struct RoutedExperts {
  ExpertsShape mean;
  ExpertsShape busiest;
  double stored_bits = 16;
};

using LayerWork = std::variant<std::monostate, Linear, Elementwise, BlockingCollective, Stall, const Attention*,
                               ScanShape, DeltaRuleShape, StateSummary, AttentionShape, RoutedExperts>;

/// One thing that a layer does to its tokens.
struct LayerOp {
  OpRole role = OpRole::norm;
  LayerWork work;
  int first_tensor = 0;  // in LayerProgram::tensors
  int tensor_count = 0;

  /// The least recompute that drops its saved bytes and runs it again; nothing: a checkpoint. `none`: its module is
  /// recomputed on its own.
  std::optional<Recompute> repeated_from = Recompute::keep_attention;
  bool sliced = false;   // part of a blockwise FFN: its bytes are those of one slice
  Lifetime lifetimes{};  // of all its tensors

  bool is_repeated(Recompute recompute) const { return repeated_from && *repeated_from <= recompute; }
  /// Whether backward makes its saved tensors again.
  bool is_dropped(Recompute recompute) const { return sliced || is_repeated(recompute); }
};

/// Parameters on one GPU, before ZeRO shards them.
struct Weights {
  struct Share {
    double all = 0;
    double low_precision = 0;
    double trained = 0;
    double saved_bytes = 0;  // by storing some in fewer than 16 bits
  };
  Share dense;
  Share expert;
};

enum class UnitKind { layer, embedding, head };

/// What one rank does in one unit of the model. Time and memory both come from it.
struct LayerProgram {
  UnitKind kind = UnitKind::layer;
  std::string name;
  Recompute recompute = Recompute::none;
  std::vector<LayerOp> ops;
  std::vector<LayerTensor> tensors;  // of all ops in turn, so that an op allocates nothing
  Weights weights;
  double all_tensor_bytes = 0;
  double largest_tensor_bytes = 0;
  bool has_backward = true;        // false: it is frozen, and so is all that comes before it
  bool recomputes_lazily = false;  // what comes before an attention that is kept, only once backward gets there
  double own_buffer_bytes = 0;     // that each copy of the unit holds for ever
  double shared_buffer_bytes = 0;  // that all copies on a GPU hold together

  std::span<const LayerTensor> tensors_of(const LayerOp& op) const {
    return std::span(tensors).subspan(op.first_tensor, op.tensor_count);
  }
  double tensor_bytes(const LayerOp& op, Lifetime lifetimes) const {
    double bytes = 0;
    for (const LayerTensor& tensor : tensors_of(op)) bytes += is_among(tensor.lifetime, lifetimes) ? tensor.bytes : 0;
    return bytes;
  }
  /// What one micro-batch leaves for the backward pass.
  double kept_bytes() const {
    double bytes = 0;
    for (const LayerOp& op : ops) bytes += op.is_dropped(recompute) ? 0 : tensor_bytes(op, saved_lifetimes);
    return bytes;
  }
};

struct LayerPrograms {
  std::vector<LayerProgram> units;  // the partition's kinds of layer, then the embedding, the head and any others
  ChunkRuns chunks;                 // with all of those
  std::vector<Carried> carried;     // empty, or one for each chunk

  Carried carried_in(int chunk) const { return carried.empty() ? Carried{} : carried[chunk]; }
};

/// `built`: none, or the units of a job that has the same layers, embedding and head, which are then not built again.
LayerPrograms layer_programs(const Job& job, const Partition& partition, std::vector<LayerProgram> built = {});

}  // namespace ringsim

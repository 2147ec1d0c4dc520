#pragma once

#include <variant>
#include <vector>

#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/step/step.hpp"

namespace ringsim {

/// Of an activation and of a weight as it is used.
inline constexpr double element_bytes = 2;

/// Rows in each slice of a chunked loss or a blockwise FFN: enough for a product to reach its full rate.
inline constexpr double slice_tokens = 4096;

/// How tensor parallelism cuts a matrix. The ranks gather a column product's input and reduce a row product's output.
enum class Split { none, column, row };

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

/// A blocking collective. Backward makes its adjoint.
struct BlockingCollective {
  Pattern pattern;
  double bytes = 0;
  Cause cause = Cause::expert;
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
                               ScanShape, RoutedExperts>;

/// One thing that a layer does to its tokens.
struct LayerOp {
  const char* name = "";
  LayerWork work;
  double saved_bytes = 0;    // that its backward pass needs from forward
  double working_bytes = 0;  // that exist only while it runs
  double buffer_bytes = 0;   // and those of context parallelism

  /// The least recompute that drops its saved bytes and runs it again; nothing: a checkpoint.
  std::optional<Recompute> repeated_from = Recompute::keep_attention;
  bool sliced = false;  // part of a blockwise FFN: its bytes are those of one slice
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

/// What one rank does in one unit of the model: a layer, the embedding or the head. Time and memory both come from it.
struct LayerProgram {
  std::string name;
  std::vector<LayerOp> ops;
  Weights weights;
};

struct LayerPrograms {
  std::vector<LayerProgram> units;            // the partition's kinds of layer, then the embedding and the head
  std::vector<std::vector<LayerRun>> chunks;  // with the embedding and the head
};

LayerPrograms layer_programs(const Job& job, const Partition& partition);

}  // namespace ringsim

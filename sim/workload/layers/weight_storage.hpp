#pragma once

#include <optional>
#include <string>

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/precision.hpp"

namespace ringsim {

/// How a job keeps one matrix and multiplies by it.
struct Storage {
  double bits = 16;  // of a weight, with its share of the scales
  DataType product = DataType::bf16;

  /// Fewer than a 16-bit weight takes.
  double bytes_saved() const { return 2 - bits / 8; }
  /// Whole bits of a weight that has to be widened for its product; otherwise 0.
  int widened_bits() const { return bits < bits_of(product) ? static_cast<int>(bits) : 0; }
};

/// Of one product made of two matrices; `share` of its weights are the second's.
Storage fused(const Storage& first, const Storage& second, double share);

/// The storage of a layer's matrices or, with no layer, of the embedding and the head.
class WeightStorage {
 public:
  WeightStorage(const Job& job, const Layer* layer);

  Storage operator[](Matrix matrix) const;
  /// Of a matrix that is never quantized, such as a router.
  Storage wide() const;
  /// Of both matrices of a routed expert, `width` being one rank's.
  Storage of_experts(int hidden, int width, bool gated) const;

 private:
  MatrixFormats formats_;             // the checkpoint's, if the job keeps them
  std::optional<double> layer_bits_;  // or else those that the software gives the layers' frozen matrices
  const Job* job_;
  DataType precision_;
  bool is_trained_;
  bool pads_experts_ = false;
  bool has_wide_experts_ = false;
};

/// Whether the job holds the weights in the checkpoint's own quantized formats.
bool keeps_quantized_checkpoint(const Job& job);

/// Whole bits of the narrowest weights that the job holds.
int stored_weight_bits(const Job& job);

/// The type of the products that run in the fewest bits, attention's apart.
DataType narrowest_product(const Job& job);

/// A rate that none of the job's kernels exceeds.
double highest_flops_per_s(const Job& job);

/// The type of a dense attention kernel's products, and of its tensors as they travel.
DataType attention_precision(const LayerContext& context, const Attention& attention);

/// Bytes of an element that a product of the layers saves for its weights' gradient.
double saved_input_bytes(const LayerContext& context);

/// Throws KeyError if the GPU has no units for a type that the job asks for, or if the job depends on a quantization
/// that was not understood.
void check_weight_storage(const Job& job);

/// Where the job departs from what its checkpoint declares, a sentence that says how.
std::optional<std::string> weight_storage_note(const Job& job);

}  // namespace ringsim

#pragma once

#include <optional>
#include <string>

#include "sim/workload/job.hpp"

namespace ringsim {

/// How a job keeps one matrix and multiplies by it.
struct Storage {
  double bits = 16;  // of a weight, with its share of the scales
  DataType product = DataType::bf16;

  /// Fewer than a 16-bit weight takes.
  double bytes_saved() const { return 2 - bits / 8; }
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
  DataType precision_;
  bool is_trained_;
  bool runs_8_bit_inputs_;
  bool pads_experts_ = false;
  bool has_wide_experts_ = false;
};

/// Whether the job holds the weights in the checkpoint's own quantized formats.
bool keeps_quantized_checkpoint(const Job& job);

/// Whole bits of the narrowest weights that the job holds.
int stored_weight_bits(const Job& job);

/// Whether some products run on the GPU's 8-bit units.
bool has_8_bit_products(const Job& job);

/// Throws KeyError if the job depends on a quantization that was not understood.
void check_weight_storage(const Job& job);

/// Where the job departs from what its checkpoint declares, a sentence that says how.
std::optional<std::string> weight_storage_note(const Job& job);

}  // namespace ringsim

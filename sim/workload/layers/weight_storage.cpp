#include "sim/workload/layers/weight_storage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

bool trains_weights(const Job& job) { return job.workload.kind == WorkloadKind::train && job.software.lora_rank == 0; }

/// Whether software.weight_bits leaves the choice to the checkpoint.
bool follows_checkpoint(const Job& job) { return !trains_weights(job) && !job.software.weight_bits; }

/// Four bits come with a 16-bit scale and a 16-bit offset for every 128 weights, or MXFP4's byte for every 32. Eight
/// bits need a scale only for a whole row or block.
double bits_with_scales(int bits) { return bits == 4 ? 4.25 : bits; }

/// Ideal software runs everything at the peak of the workload's precision.
bool runs_8_bit_inputs(const Job& job) {
  return is_inference(job.workload.kind) && !job.software.ideal && job.cluster.gpu.peak_fp8_flops_per_s > 0;
}

bool declares_inputs(const Job& job, int bits) {
  return keeps_quantized_checkpoint(job) &&
         std::ranges::any_of(job.model.quantization.weights,
                             [&](const QuantizedMatrices& entry) { return entry.format.input_bits == bits; });
}

}  // namespace

Storage fused(const Storage& first, const Storage& second, double share) {
  return {first.bits + share * (second.bits - first.bits), share > 0.5 ? second.product : first.product};
}

WeightStorage::WeightStorage(const Job& job, const Layer* layer)
    : precision_(job.workload.precision), is_trained_(trains_weights(job)), runs_8_bit_inputs_(runs_8_bit_inputs(job)) {
  if (keeps_quantized_checkpoint(job)) {
    formats_ = layer != nullptr ? stored_formats(job.model, *layer) : stored_outer_formats(job.model);
    pads_experts_ = job.model.quantization.method == "mxfp4";
  } else {
    layer_bits_ = bits_with_scales(job.software.weight_bits.value_or(16));
    // bitsandbytes replaces only linear modules, and Transformers' experts are none.
    has_wide_experts_ = job.software.modules == Modules::transformers && job.workload.kind == WorkloadKind::train;
  }
}

Storage WeightStorage::wide() const { return {.product = precision_ == DataType::fp8 ? DataType::bf16 : precision_}; }

Storage WeightStorage::operator[](Matrix matrix) const {
  const WeightFormat& format = formats_[matrix];
  Storage storage{format.bits, format.input_bits == 8 && runs_8_bit_inputs_ ? DataType::fp8 : wide().product};
  if (!is_in_layers(matrix)) return storage;
  const bool is_fp8 = precision_ == DataType::fp8;
  if (is_fp8) storage.product = DataType::fp8;
  if (is_trained_) return storage;
  if (has_wide_experts_ && (matrix == Matrix::experts_up || matrix == Matrix::experts_down)) return storage;
  storage.bits = layer_bits_.value_or(storage.bits);
  if (is_fp8 && storage.bits == 16) storage.bits = 8;
  return storage;
}

Storage WeightStorage::of_experts(int hidden, int width, bool gated) const {
  Storage storage = fused((*this)[Matrix::experts_up], (*this)[Matrix::experts_down], gated ? 1.0 / 3 : 0.5);
  // vLLM pads MXFP4 experts to the tiles of its Marlin kernel.
  if (pads_experts_ && storage.bits < 8)
    storage.bits *= 1.0 * round_up(width, 128) / width * round_up(hidden, 256) / hidden;
  return storage;
}

bool keeps_quantized_checkpoint(const Job& job) {
  const Quantization& quantization = job.model.quantization;
  if (quantization.weights.empty() || trains_weights(job)) return false;
  if (!follows_checkpoint(job))
    return job.software.weight_bits != 16 && job.software.weight_bits == nominal_bits(quantization);
  // LoRA needs gradients to pass through the frozen matrices, and the kernels of the float formats have no backward.
  const bool is_float = quantization.method.find("fp") != std::string::npos || quantization.method == "modelopt";
  return job.workload.kind != WorkloadKind::train || !is_float;
}

int stored_weight_bits(const Job& job) {
  if (trains_weights(job)) return 16;
  const int bits =
      keeps_quantized_checkpoint(job) ? nominal_bits(job.model.quantization) : job.software.weight_bits.value_or(16);
  return std::min(bits, job.workload.precision == DataType::fp8 ? 8 : 16);
}

bool has_8_bit_products(const Job& job) {
  return job.workload.precision == DataType::fp8 || (runs_8_bit_inputs(job) && declares_inputs(job, 8));
}

void check_weight_storage(const Job& job) {
  const std::string& unread = job.model.quantization.unread;
  if (unread.empty() || job.workload.kind == WorkloadKind::attention || !follows_checkpoint(job)) return;
  throw KeyError("model", unread +
                              "; set software.weight_bits to 16, 8 or 4, or describe the formats in "
                              "model.quantization (docs/models.md)");
}

std::optional<std::string> weight_storage_note(const Job& job) {
  const Quantization& quantization = job.model.quantization;
  if (job.workload.kind == WorkloadKind::attention) return std::nullopt;
  if (!keeps_quantized_checkpoint(job)) {
    if (quantization.weights.empty() && quantization.unread.empty()) return std::nullopt;
    return fmt::format("The checkpoint is quantized, but {} holds {}-bit weights instead.",
                       job.workload.kind == WorkloadKind::train ? "training" : "this job", stored_weight_bits(job));
  }
  const bool is_slower = declares_inputs(job, 4) || (declares_inputs(job, 8) && !runs_8_bit_inputs(job));
  if (!is_slower || job.workload.precision == DataType::fp8) return std::nullopt;
  return "The checkpoint also quantizes the products' inputs, but they are timed in 16 bits. A GPU with units for that "
         "type is faster on many tokens.";
}

}  // namespace ringsim

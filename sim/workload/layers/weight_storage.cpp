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

/// What an engine multiplies a checkpoint's matrix in. Ideal software runs everything in the workload's precision.
DataType checkpoint_product(const Job& job, const WeightFormat& format) {
  const Gpu& gpu = job.cluster.gpu;
  const DataType wide = wide_type(job.workload.precision);
  if (format.bits >= 16 || !is_inference(job.workload.kind) || job.software.ideal) return wide;
  if (has_units_for(gpu, DataType::fp4)) {
    if (format.input_bits == 4) return DataType::fp4;
    // An MXFP4 checkpoint names no type for its inputs. Engines round them to MXFP8, and multiply at that rate.
    const bool has_mx_weights = job.model.quantization.method == "mxfp4" ||
                                (format.input_bits == 8 && format.bits == 8 * scaled_bytes_of(DataType::mxfp8));
    if (has_mx_weights) return DataType::mxfp8;
  }
  return format.input_bits == 8 && has_units_for(gpu, DataType::fp8) ? DataType::fp8 : wide;
}

DataType narrower(DataType first, DataType second) { return bits_of(second) < bits_of(first) ? second : first; }

void require_units(const Gpu& gpu, const char* key, DataType type) {
  if (has_units_for(gpu, type)) return;
  throw KeyError(key, fmt::format("{} has no {} units; use {}", gpu.name, name_of(type),
                                  has_units_for(gpu, DataType::fp8) ? "bf16 or fp8" : "bf16"));
}

}  // namespace

Storage fused(const Storage& first, const Storage& second, double share) {
  return {first.bits + share * (second.bits - first.bits), share > 0.5 ? second.product : first.product};
}

WeightStorage::WeightStorage(const Job& job, const Layer* layer)
    : job_(&job), precision_(job.workload.precision), is_trained_(trains_weights(job)) {
  if (keeps_quantized_checkpoint(job)) {
    formats_ = layer != nullptr ? stored_formats(job.model, *layer) : stored_outer_formats(job.model);
    pads_experts_ = job.model.quantization.method == "mxfp4";
  } else {
    layer_bits_ = bits_with_scales(job.software.weight_bits.value_or(16));
    // bitsandbytes replaces only linear modules, and Transformers' experts are none.
    has_wide_experts_ = job.software.modules == Modules::transformers && job.workload.kind == WorkloadKind::train;
  }
}

Storage WeightStorage::wide() const { return {.product = wide_type(precision_)}; }

Storage WeightStorage::operator[](Matrix matrix) const {
  const WeightFormat& format = formats_[matrix];
  Storage storage{format.bits, checkpoint_product(*job_, format)};
  if (!is_in_layers(matrix)) return storage;
  // Of two types with as many bits, the workload's.
  if (is_narrow(precision_)) storage.product = narrower(precision_, storage.product);
  if (is_trained_) return storage;
  if (has_wide_experts_ && (matrix == Matrix::experts_up || matrix == Matrix::experts_down)) return storage;
  storage.bits = layer_bits_.value_or(storage.bits);
  // Weights of more whole bits than the workload's precision are quantized to it as they are loaded.
  if (is_narrow(precision_) && storage.bits >= bits_of(precision_) + 1) storage.bits = 8 * scaled_bytes_of(precision_);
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
  return std::min(bits, bits_of(job.workload.precision));
}

DataType narrowest_product(const Job& job) {
  DataType type = job.workload.precision;
  if (!keeps_quantized_checkpoint(job)) return type;
  for (const QuantizedMatrices& entry : job.model.quantization.weights)
    type = narrower(type, checkpoint_product(job, entry.format));
  return type;
}

double highest_flops_per_s(const Job& job) {
  const Gpu& gpu = job.cluster.gpu;
  const DataType product = narrowest_product(job);
  if (product == DataType::fp4) return std::max(gpu.peak_fp4_flops_per_s, gpu.peak_fp8_flops_per_s);
  const auto attends_in_fp8 = [&](const Layer& layer) {
    const auto* attention = find_part<Attention>(layer);
    // Engines run an indexer in fp8.
    return attention != nullptr && (attention->indexer || attention_precision(job, *attention) == DataType::fp8);
  };
  const bool may_attend_in_fp8 = is_inference(job.workload.kind) ? std::ranges::any_of(job.model.layers, attends_in_fp8)
                                                                 : job.software.attention_type == DataType::fp8;
  return std::max(gpu.peak_flops_per_s, is_narrow(product) || may_attend_in_fp8 ? gpu.peak_fp8_flops_per_s : 0);
}

DataType attention_precision(const LayerContext& context, const Attention& attention) {
  const Software& software = context.software;
  const DataType wide = wide_type(context.workload.precision);
  constexpr int widest_fp8_head = 256;  // of any kernel
  if (attention.dim_v > widest_fp8_head) return wide;
  if (software.attention_type) return is_narrow(*software.attention_type) ? *software.attention_type : wide;
  // Engines round the queries to an fp8 cache's type, where their kernel reads the cache itself. MLA's reads what is
  // expanded from it, and FlashAttention-2 has no fp8.
  const bool has_fp8 = software.attention_kernel != AttentionKernel::fa2 &&
                       software.attention_kernel != AttentionKernel::torch && !software.ideal;
  const bool reads_cache = context.workload.kind == WorkloadKind::prefill && !attention.latent;
  return has_fp8 && reads_cache && context.cache_type == DataType::fp8 ? DataType::fp8 : wide;
}

double saved_input_bytes(const LayerContext& context) {
  const DataType precision = context.workload.precision;
  // torchao's MXFP8 product saves its 16-bit input, and quantizes it again in backward.
  const bool saves_wide = precision == DataType::mxfp8 && context.software.modules != Modules::transformer_engine;
  return scaled_bytes_of(saves_wide ? DataType::bf16 : precision);
}

void check_weight_storage(const Job& job) {
  require_units(job.cluster.gpu, "workload.precision", job.workload.precision);
  require_units(job.cluster.gpu, "software.attention_precision", job.software.attention_type.value_or(DataType::bf16));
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
  const bool is_slower = std::ranges::any_of(quantization.weights, [&](const QuantizedMatrices& entry) {
    return entry.format.input_bits < bits_of(narrower(job.workload.precision, checkpoint_product(job, entry.format)));
  });
  if (!is_slower) return std::nullopt;
  return fmt::format(
      "The checkpoint also quantizes the products' inputs, but here its weights are widened and the products timed in "
      "{} bits. An engine on a GPU with units for that type is faster on many tokens.",
      bits_of(job.workload.precision));
}

}  // namespace ringsim

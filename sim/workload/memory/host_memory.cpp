#include "sim/workload/memory/host_memory.hpp"

#include <algorithm>
#include <cmath>

#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

constexpr double master_element_bytes = 4;
constexpr double sub_group_parameters = 1e9;  // DeepSpeed's sub_group_size

double pinned_in_pieces(double bytes, double piece_bytes) {
  return piece_bytes > 0 ? bytes * pinned_bytes(piece_bytes) / piece_bytes : bytes;
}

/// Tensors of different types round alike, since their sizes differ by powers of two.
double pinned_by_matrix(double bytes, const Offloadable& offloadable) {
  return pinned_in_pieces(bytes, offloadable.matrix_parameters);
}

/// An fp32 buffer for each of ZeRO-3's sub-groups. One closes with the matrix that takes it past its size, and if that
/// also takes it past 4 GiB, it pins 8.
double pinned_by_sub_group(const Offloadable& offloadable) {
  const double overshoot = std::max(offloadable.matrix_parameters, 1.0);  // uniform up to this
  const double usual_bytes = pinned_bytes(master_element_bytes * sub_group_parameters);
  const double doubled_share =
      std::max(1 - (usual_bytes / master_element_bytes - sub_group_parameters) / overshoot, 0.0);
  const double mean_parameters = sub_group_parameters + overshoot / 2;
  const double groups = std::floor(offloadable.trained_parameters / mean_parameters);
  return groups * usual_bytes * (1 + doubled_share) +
         pinned_bytes(master_element_bytes * (offloadable.trained_parameters - groups * mean_parameters));
}

/// The master copy, its fp32 gradient, and the buffers that they cross to and from the GPU in.
double host_master_bytes(const Software& software, const Offloadable& offloadable) {
  const double fp32_bytes = master_element_bytes * offloadable.trained_parameters;
  const double narrow_bytes = element_bytes * offloadable.trained_parameters;
  const double gradient_bytes = software.gradient_bits / 8.0 * offloadable.trained_parameters;
  if (software.ideal) return fp32_bytes + (software.zero >= 2 ? gradient_bytes : 0);
  // _fsdp_param.py pins each shard, and _fsdp_collectives.py copies each gradient to pinned memory.
  if (software.sharding == Sharding::fsdp2) return pinned_by_matrix(2 * fp32_bytes, offloadable);
  // hybrid_optimizer.py makes a pageable master from a pinned 16-bit copy, and pins the gradients.
  if (software.sharding == Sharding::megatron)
    return fp32_bytes + pinned_by_matrix(narrow_bytes + fp32_bytes, offloadable);
  // stage3.py accumulates micro-batches in one flat buffer. stage_1_and_2.py also stages the new weights in one.
  if (software.zero == 3) return 2 * pinned_by_sub_group(offloadable) + pinned_bytes(gradient_bytes);
  return 2 * pinned_bytes(fp32_bytes) + 2 * pinned_bytes(narrow_bytes);
}

double host_weight_bytes(const Software& software, const Offloadable& offloadable) {
  if (software.ideal) return offloadable.weight_bytes;
  const double loaded_bytes = pinned_by_matrix(offloadable.weight_bytes, offloadable);
  if (software.sharding != Sharding::deepspeed) return loaded_bytes;
  // stage3.py moves the trained weights to one flat buffer. The allocator never returns their first places.
  return loaded_bytes + pinned_bytes(element_bytes * offloadable.trained_parameters);
}

double host_checkpoint_bytes(const Software& software, const Offloadable& offloadable) {
  // DeepSpeed's checkpointing makes a blocking copy, which is pageable.
  if (software.ideal || software.sharding == Sharding::deepspeed) return offloadable.checkpoint_bytes;
  return pinned_in_pieces(offloadable.checkpoint_bytes, offloadable.one_checkpoint_bytes);
}

}  // namespace

double commonest_matrix_parameters(const Model& model) {
  const Layer& layer = model.layers.back();  // the first layers of an MoE model may be dense
  if (const auto* moe = find_part<Moe>(layer)) return 1.0 * moe->routed_width(model.hidden) * moe->width;
  const auto* ffn = find_part<DenseFfn>(layer);
  return 1.0 * model.hidden * (ffn != nullptr ? ffn->width : model.hidden);
}

double pinned_bytes(double bytes) { return bytes > 0 ? std::exp2(std::ceil(std::log2(bytes))) : 0; }

double host_bytes(const Software& software, const Offloadable& offloadable) {
  double bytes = 0;
  if (offloads(software, Offload::optimizer)) {
    const double moment_bytes = optimizer_bytes_per_parameter(software) - master_element_bytes;  // pageable
    bytes += moment_bytes * offloadable.trained_parameters + host_master_bytes(software, offloadable);
    bytes -= software.optimizer_state_bits / 8.0 * offloadable.muon_parameters;
  }
  if (offloads(software, Offload::parameters)) bytes += host_weight_bytes(software, offloadable);
  if (offloads(software, Offload::checkpoints)) bytes += host_checkpoint_bytes(software, offloadable);
  return bytes;
}

}  // namespace ringsim

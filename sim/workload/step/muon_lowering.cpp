#include "sim/workload/step/muon_lowering.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "sim/workload/layout/muon.hpp"

namespace ringsim {
namespace {

constexpr int newton_schulz_steps = 5;  // in Megatron-LM, torchtitan, DeepSpeed and torch.optim.Muon
/// Of each matrix, beside its products: weight decay, the momentum, the norm, the casts, the scale and the update.
constexpr int muon_other_launches = 10;
/// Those are plain PyTorch operators, whatever a framework's layers cost its host.
constexpr double plain_operator_launch_s = 15e-6;

/// Each step makes the Gram matrix A = X X^T, then B = b A + c A A, and then a X + B X, all in bf16.
KernelWork newton_schulz(KernelTimer& timer, const MuonMatrices& matrices, std::int64_t batch) {
  const std::int64_t rows = matrices.short_side;
  const std::int64_t columns = matrices.long_side;
  const KernelWork step = timer.time(GemmShape{rows, rows, columns, batch}) +
                          timer.time(GemmShape{rows, rows, rows, batch}) +
                          timer.time(GemmShape{rows, columns, rows, batch});
  // Around the steps, fp32 values are normalised (12 bytes), narrowed and widened (12), and scaled (8).
  return newton_schulz_steps * step + timer.time(MemoryShape{32 * batch * matrices.elements()});
}

/// Those of all the stage's units, the largest first.
std::vector<MuonMatrices> stage_matrices(const LayerContext& context, const PipelineSchedule& schedule,
                                         const LayerPrograms& programs, int stage) {
  std::map<int, int> unit_counts;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    for (const LayerRun& run : programs.chunks[schedule.chunk_at(stage, turn)]) unit_counts[run.kind] += run.count;
  }
  std::vector<MuonMatrices> all;
  for (const auto& [unit, count] : unit_counts) {
    for (MuonMatrices matrices : muon_matrices(context, programs.units[unit])) {
      matrices.units = count;
      all.push_back(matrices);
    }
  }
  std::ranges::stable_sort(all, std::greater(), &MuonMatrices::elements);
  return all;
}

}  // namespace

void lower_muon(BlockBuilder& builder, const LayerContext& context, const Partition& partition,
                const LayerPrograms& programs, int stage) {
  const Software& software = context.software;
  if (software.optimizer != Optimizer::muon) return;
  const Placement placement(context.layout, partition.data);
  const std::array<WeightShard, 2> kinds = weight_shards(context, partition, placement, {});
  // Megatron's ZeRO 1 gives whole matrices to each rank. The others give it a slice of every matrix.
  const bool shards_are_slices = software.sharding != Sharding::megatron || software.zero >= 2;
  std::array<double, 2> dealt{};
  for (const MuonMatrices& matrices : stage_matrices(context, partition.schedule, programs, stage)) {
    const Group& shards = kinds[matrices.routed ? 1 : 0].shards;
    const std::int64_t batch = muon_batch(software, matrices, shards.size);
    // They are dealt in turn to the ranks of a shard group, of which the first gets the most.
    double& before = dealt[matrices.routed ? 1 : 0];
    const double after = before + matrices.units * std::ceil(matrices.copies / batch);
    const double own = std::ceil(after / shards.size) - std::ceil(before / shards.size);
    before = after;

    const double own_bytes = bytes_of(DataType::fp32) * own * batch * matrices.elements();
    const bool is_sliced = shards_are_slices && matrices.copies < shards.size;
    const auto exchange_slices = [&] {
      builder.wait(builder.transfer("exchange momentum", {Collective::all_to_all, shards},
                                    is_sliced ? own_bytes / matrices.parts : 0, Cause::data));
    };
    exchange_slices();
    // Every tensor rank orthogonalizes the whole matrix, and keeps its own part.
    const Group parts = matrices.routed ? placement.expert_tensor_group() : placement.along(Axis::tensor);
    if (matrices.parts > 1)
      builder.wait(builder.transfer("gather momentum", {Collective::all_gather, parts}, own_bytes, Cause::tensor));
    builder.kernel(OpRole::optimizer, own * newton_schulz(builder.timer(), matrices, batch), Cause::compute, 0);
    builder.add_host_seconds(own * (3 * newton_schulz_steps + muon_other_launches) *
                             std::min(software.launch_time_s, plain_operator_launch_s));
    exchange_slices();
  }
}

}  // namespace ringsim

#pragma once

#include <compare>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "sim/workload/layout/sharding.hpp"
#include "sim/workload/step/half_batches.hpp"

namespace ringsim {

/// A unit, on one variant of micro-batch.
struct UnitPass {
  int unit = 0;
  int variant = 0;

  auto operator<=>(const UnitPass&) const = default;
};

/// Builds each distinct block of a step once, when it is first asked for, and returns its index in the step.
class UnitBlocks {
 public:
  UnitBlocks(const Job& job, const Partition& partition, Machine& machine, Step& step);
  UnitBlocks(const UnitBlocks&) = delete;
  UnitBlocks& operator=(const UnitBlocks&) = delete;

  const LayerPrograms& programs() const { return programs_; }
  bool delays_weight_gradients() const { return paired_.delays_weight_gradients(); }
  /// Of the unit that a chunk lists as `kind`.
  UnitPass pass_for(int kind, int micro_batch) const;

  int plain(UnitPass pass, TaskKind kind) { return built(pass, kind).block; }

  /// A pass with the once-a-step traffic that it can hide, and a block of the rest.
  struct Carrier {
    int block = -1;
    int rest = -1;
  };
  const Carrier& carrier(UnitPass pass, TaskKind kind, bool can_hide);

  // See PairedLowering.
  int pair(UnitPass forward, UnitPass backward, bool follows_a_layer);
  int last_weight_gradients(int unit);

  int update(int stage);

 private:
  struct Built {
    int block = -1;
    double busy_s = 0;
    double lead_s = 0;  // that the host gains on the GPU
  };

  int first_variant_with_units() const;
  const Built& built(UnitPass pass, TaskKind kind);
  Built unit_block(UnitPass pass, TaskKind kind, double once_a_step_share);
  void start_pass(BlockBuilder& builder, int unit, TaskKind kind, double once_a_step_share) const;
  bool runs(int unit, TaskKind kind) const { return kind == TaskKind::forward || programs_.units[unit].has_backward; }
  WeightTraffic traffic_of(int unit, TaskKind kind) const;
  double offloaded_bytes(int unit, Pass pass) const;
  double host_lead_seconds(UnitPass pass);
  int update_block(int stage, double parameters, double buffer_bytes);

  const Job& job_;
  const Partition& partition_;
  Machine& machine_;
  Step& step_;
  LayerPrograms programs_;
  int common_units_;
  LayerLowering layers_;
  PairedLowering paired_;
  std::optional<HalfBatches> halves_;
  std::vector<std::array<WeightShard, 2>> weight_shards_;  // of each unit
  std::vector<bool> sees_variants_;  // of each unit: only attention tells those of one length apart
  std::map<std::pair<UnitPass, TaskKind>, Built> plain_;
  std::map<std::tuple<int, TaskKind, bool>, Carrier> carriers_;
  std::map<std::tuple<UnitPass, UnitPass, bool>, int> pairs_;
  std::map<int, int> last_weight_gradients_;
  std::map<std::pair<double, double>, int> updates_;
};

}  // namespace ringsim

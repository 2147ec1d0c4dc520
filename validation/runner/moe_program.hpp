#pragma once

#include <span>
#include <vector>

#include "sim/records/job_file.hpp"
#include "validation/runner/backend.hpp"
#include "validation/runner/host_work.hpp"
#include "validation/runner/inputs.hpp"

namespace ringsim::runner {

MoeShape moe_shape(const MoeJob& job);

/// A row of an MoE layer's tokens or weights, scaled so that the products have a deviation of 1.
void fill_moe_row(std::span<float> values, Input input, std::int64_t row);

/// One rank's part of an expert-parallel MoE layer. Between its two phases the host reads how many rows each rank has
/// for each expert, as it must in any framework that pads nothing.
class MoeProgram {
 public:
  MoeProgram(const MoeJob& job, int rank, Backend& backend);

  static std::vector<const char*> phases() { return {"routing", "experts"}; }
  /// The phases before it must have run.
  const TaskList& tasks(int phase);

  void load_inputs(bool for_check, HostWork& work);

  int rank() const { return rank_; }
  RowReader result() const { return {*device_, slabs_.y}; }

 private:
  void write_expert_tasks();

  MoeJob job_;
  int rank_;
  Backend* backend_;
  Device* device_;
  std::vector<int> members_;
  Memory memory_;
  Memory visiting_memory_;
  MoeSlabs slabs_;
  Slab all_offsets_;
  std::vector<std::int32_t> known_offsets_;  // [rank][ffn_experts + 1], as the expert tasks assume them
  TaskList routing_tasks_;
  TaskList expert_tasks_;
};

/// Compares the ranks' outputs with the reference layer that holds every expert and sends nothing. A large job has a
/// sample of its tokens compared.
std::vector<NamedDifference> check_results(const MoeJob& job, std::span<MoeProgram> programs, HostWork& work);

}  // namespace ringsim::runner

#pragma once

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// When a unit's whole weights, gathered from their shards, are freed again.
enum class Reshard { after_each_pass, after_backward, after_the_step };

/// The bytes that one copy of a unit's weights brings to a GPU, and when.
struct UnitState {
  // All through the step.
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;

  // Around each pass.
  double gathered = 0;
  Reshard reshard = Reshard::after_each_pass;
  double gather_buffer = 0;  // FSDP2 gathers into one flat tensor, and copies the weights out of it
  double prefetched = 0;     // of the units that run next, where they are gathered in place

  // Around each backward pass.
  bool gathers_next_late = false;  // after the pass, since a plain loss runs before any unit's hook
  double bucket = 0;               // whole gradients, laid flat, until their reduction is waited for
  bool fills_bucket = false;       // as they are made, rather than after the pass
  double queue = 0;                // of earlier buckets, the most that are left under way
  double lent_gradient = 0;        // of a tied table, from the head's backward pass to the embedding's

  // From the step's first backward pass to its update.
  double gradient_shard = 0;
  double whole_gradients = 0;  // where they are reduced only once a step

  double update_workspace = 0;  // in the update, for one of its matrices at a time

  double weight_shard = 0;   // whether or not it is offloaded
  double trained_shard = 0;  // parameters that this GPU's optimizer updates
  double muon_shard = 0;     // those of them that Muon does
};

/// `layers_bytes`: the whole weights of a stage's layers, which bound how many can be gathered ahead.
UnitState unit_state(const Job& job, const Partition& partition, const LayerProgram& program, double layers_bytes);

/// What the sharding code holds all through a step, whatever its units.
double reduction_bucket_bytes(const Job& job, double trained_parameters);

/// What the update of this many parameters holds beside their state.
double update_temporary_bytes(const Job& job, double trained_shard);

}  // namespace ringsim

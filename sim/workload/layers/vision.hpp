#pragma once

// The vision tower: a transformer that turns the patches of the workload's images into tokens of the language model.

#include <cstdint>
#include <vector>

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// Whether the job holds the model's tower, as it does when the workload has images.
bool has_vision_tower(const Job& job);
/// Under LoRA it has no adapters.
bool trains_vision_tower(const Job& job);

/// The least context that holds the workload's cached tokens, a new one, and its images.
std::int64_t shortest_context(const Job& job);

/// Throws KeyError if the images do not fit in the context.
void check_images(const Job& job);

/// Those that the tower's sizes give its layers, without biases.
std::int64_t vision_layer_parameters(const VisionTower& tower);

/// Of the tower's forward pass over the images among this many of a sequence's tokens. Images lie evenly among them.
double vision_flops(const Job& job, double tokens);

/// Appends the tower's units, and returns the order in which they run.
std::vector<LayerRun> add_vision_units(const Job& job, const Partition& partition, std::vector<LayerProgram>& units);

}  // namespace ringsim

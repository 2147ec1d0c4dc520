#pragma once

#include <memory>
#include <string>

#include "sim/cost/collectives/transfer_costs.hpp"
#include "sim/cost/gpu.hpp"
#include "sim/topology/fabric.hpp"

namespace ringsim {

struct Cluster {
  std::string name;
  Gpu gpu;
  Fabric fabric;
  NcclModel nccl;
  std::string preset;                        // the one that it was built on, if any
  bool gpu_is_assumed = false;               // an import guessed it, and the user has not named it since
  std::shared_ptr<const Cluster> as_preset;  // before the user changed anything; null without a preset
};

}  // namespace ringsim

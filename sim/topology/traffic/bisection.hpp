#pragma once

#include <optional>

#include "sim/topology/topology.hpp"

namespace ringsim {

// Each is a maximum flow in one direction, after faults and background load.

/// Between two halves of the GPUs of the first node or NVLink domain: the worst of all splits of a mesh or a PCIe tree.
/// Halves that NVLink joins do not use PCIe as well. Empty if there is one GPU.
std::optional<double> scale_up_bisection_bytes_per_s(const Topology& topology);

/// From the first half of the job's nodes to the second, in whole NVLink domains. Empty if there is only one.
std::optional<double> network_bisection_bytes_per_s(const Topology& topology);

/// How many nodes or NVLink domains, from the first on, come nearest to holding half of the GPUs.
int domains_in_first_half(const Topology& topology);

}  // namespace ringsim

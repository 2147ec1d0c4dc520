// All stages share the link between sites, which the fast path, timing each stage apart, can only estimate.
#pragma once

#include "sim/predict/simulator.hpp"

namespace ringsim {

/// What that link takes to carry a step's sends between stages. No step is shorter.
double site_sends_seconds(const Step& step, const Machine& machine);

/// Whether a job across sites is in such doubt, and so small, that its prediction is worth seconds of --exact.
bool is_worth_exact(const Step& step, const Machine& machine, const ResolvedStep& resolved);

}  // namespace ringsim

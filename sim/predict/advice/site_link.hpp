#pragma once

#include "sim/predict/prediction.hpp"

namespace ringsim {

/// Where the cluster has sites: what the link between them adds to the step, and the notes on it.
void add_site_findings(Prediction& prediction, const Runtime& runtime);

/// Against the same job within one site; 0 if it is.
double site_link_seconds(const Prediction& prediction);

/// Whether the link adds more than any part of the step takes without it.
bool is_limited_by_site_link(const Prediction& prediction);

}  // namespace ringsim

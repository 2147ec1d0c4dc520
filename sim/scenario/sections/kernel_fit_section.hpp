#pragma once

#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

/// The keys of one family under a GPU's `kernels`.
const Fields<KernelFit>& kernel_fit_fields(KernelFamily family);

}  // namespace ringsim

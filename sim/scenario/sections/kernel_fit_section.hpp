#pragma once

#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

/// The keys under a GPU's `kernels`.
const Fields<KernelFits>& kernel_fits_fields();
Node kernel_fits_schema();

}  // namespace ringsim

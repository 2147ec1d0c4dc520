#pragma once

#include <nanobind/nanobind.h>

namespace ringsim {

/// Defines kernel_requests(), the shapes that ringsim.bench times.
void bind_kernel_requests(nanobind::module_& module);

}  // namespace ringsim

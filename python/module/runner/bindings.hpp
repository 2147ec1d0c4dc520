#pragma once

#include <nanobind/nanobind.h>

namespace ringsim::runner {

/// Adds what ringsim.ring and ringsim.probe need of validation/runner.
void bind_runner(nanobind::module_& module);

}  // namespace ringsim::runner

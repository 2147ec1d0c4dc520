#pragma once

// The shapes of the products and attention that a trace's operators ran.

#include <string>
#include <string_view>
#include <variant>

#include "sim/import/traces/trace.hpp"
#include "sim/records/kernel_timings.hpp"

namespace ringsim {

/// Whether the operator's inputs can tell its shape.
bool is_operator_with_shape(std::string_view name);

/// A row without its device and time, or what makes the shape uncertain.
std::variant<KernelTiming, std::string> shape_of_operator(const TracedOperator& traced);

}  // namespace ringsim

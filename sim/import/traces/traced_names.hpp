#pragma once

#include "sim/import/traces/trace.hpp"
#include "sim/import/traces/trace_json.hpp"

namespace ringsim {

/// A name from a trace, as it may stand in a sentence.
std::string shown_trace_text(std::string_view text);

/// From a communication kernel's arguments or, in older traces and outside NCCL, from its name.
TracedCollective collective_of(const EventFields& kernel);

}  // namespace ringsim

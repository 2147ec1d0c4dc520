#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

const Fields<Software>& software_fields();

/// The preset that a workload runs under where the scenario names none.
std::string default_software(WorkloadKind kind);

/// From a preset's name, a path, or a mapping. A chain of bases that ends in no preset starts from `default_base`.
Software read_software(const Presets& presets, const Node& node, const std::string& default_base);

/// A preset, what differs from it, and the choices that a search would otherwise make.
Node write_software(const Presets& presets, Software software);

Node software_schema(const Presets& presets);

}  // namespace ringsim

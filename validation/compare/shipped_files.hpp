#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// The files of a folder beside the presets, sorted: all that have the extension, or those that `--source` names.
std::vector<std::filesystem::path> shipped_files(const Presets& presets, const std::string& folder,
                                                 const std::string& extension, const std::vector<std::string>& names);

}  // namespace ringsim

#pragma once

#include <filesystem>

namespace ringsim {

// Both are found from the program or library that holds this code, so an installed tree can be moved.

std::filesystem::path installed_data_dir();
std::filesystem::path installed_simgrid_module();

}  // namespace ringsim

#pragma once

#include <filesystem>

#include "sim/model/model.hpp"

namespace ringsim {

/// Whether the path is a Hugging Face config.json or its folder, and not one of ringsim's own model files.
bool is_model_config(const std::filesystem::path& path);

/// The text model that the file or folder describes. Throws InputError for anything that is not understood.
Model read_model_config(const std::filesystem::path& path);

}  // namespace ringsim

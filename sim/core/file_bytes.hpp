#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace ringsim {

/// As read_text_file, but it may hold NUL bytes, as a log does after a crash or on NFS.
std::string read_file_bytes(const std::filesystem::path& path, std::int64_t max_bytes);

}  // namespace ringsim

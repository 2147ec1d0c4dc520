#pragma once

// Finds traces on the disk, and gives their text.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/core/runtime.hpp"

namespace ringsim {

inline constexpr std::int64_t max_trace_bytes = 16'000'000'000;
/// Traces shrink to between a tenth and a fiftieth, and gzip's utmost is a thousandth.
inline constexpr std::int64_t max_trace_expansion = 250;

/// The first bytes of a zstd file, which newer profilers can write. It is taken for a trace, so as to be refused by
/// name.
inline constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";

/// Fills the start of the buffer and returns how many bytes that was; 0 at the end.
using TextSource = std::function<std::size_t(std::span<char>)>;

/// The file's text, unpacked if it is gzipped. It reports progress to `runtime`, which must outlive it. Its errors do
/// not name the file.
TextSource open_trace_file(const std::filesystem::path& path, const Runtime& runtime);

/// Whether the path is a folder, a gzipped file or JSON that starts as a trace does. It reads only the file's start.
bool looks_like_trace(const std::filesystem::path& path);

struct TraceFile {
  std::filesystem::path path;
  bool is_from_folder = false;
};

/// With each folder replaced by the traces directly in it, and each file once.
std::vector<TraceFile> find_trace_files(const std::vector<std::filesystem::path>& paths);

}  // namespace ringsim

#include "sim/import/traces/trace_files.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <set>
#include <string>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"
#include "sim/core/names.hpp"

namespace ringsim {
namespace {

using GzipFile = std::shared_ptr<gzFile_s>;

/// zlib passes on a file that is not gzipped as it is. Null if it cannot be opened.
GzipFile open_with_zlib(const std::filesystem::path& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  return file == nullptr ? nullptr : GzipFile(file, gzclose);
}

InputError too_large_a_trace() {
  return InputError{
      fmt::format("the trace is larger than the limit of {:g} GB; record fewer steps, or without with_stack",
                  max_trace_bytes / 1e9)};
}

std::size_t read_unpacked(gzFile file, std::span<char> buffer) {
  const int count = gzread(file, buffer.data(), buffer.size());
  int error = Z_OK;
  gzerror(file, &error);
  if (error == Z_ERRNO) throw InputError(fmt::format("cannot read: {}", std::strerror(errno)));
  if (error == Z_BUF_ERROR) throw InputError("the gzip stream is truncated; copy the file again, once it is written");
  if (count < 0) throw InputError("the gzip stream is damaged; copy the file again");
  return count;
}

std::string suffix_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

/// Or as one that was cut off before any key of a trace or of a scenario.
bool starts_as_trace(gzFile file, const std::filesystem::path& path) {
  constexpr std::size_t most_bytes = 1 << 16;
  std::string start(most_bytes, ' ');
  start.resize(std::max(0, gzread(file, start.data(), start.size())));
  if (start.starts_with(zstd_magic)) return true;
  const std::size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  const bool is_named_so = suffix_of(path) == ".json" || suffix_of(path) == ".gz";
  if (first == std::string::npos) return is_named_so;
  if (start[first] != '{' && start[first] != '[') return false;
  const auto has = [&](const char* key) { return start.find(key) != std::string::npos; };
  constexpr std::array keys{"\"traceEvents\"", "\"schemaVersion\"", "\"deviceProperties\"", "\"ph\""};
  if (std::ranges::any_of(keys, has)) return true;
  const auto count = [&](char mark) { return std::ranges::count(start, mark); };
  return is_named_so && start.size() < most_bytes && !has("\"model\"") &&
         count('{') + count('[') > count('}') + count(']');
}

std::set<std::filesystem::path> traces_in_folder(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> traces;
  std::set<std::filesystem::path> subfolders;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::filesystem::path& path = entry.path();
    const std::filesystem::file_type type = file_type_of(path);
    if (path.filename().string().starts_with('.')) continue;
    if (type == std::filesystem::file_type::directory) subfolders.insert(path);
    const std::string suffix = suffix_of(path);
    if (type != std::filesystem::file_type::regular || (suffix != ".json" && suffix != ".gz" && suffix != ".zst"))
      continue;
    // One that is unreadable is kept for its error, since the job would otherwise lack a rank.
    const GzipFile file = open_with_zlib(path);
    if (!file || starts_as_trace(file.get(), path)) traces.insert(path);
  }
  if (error) throw InputError(fmt::format("{}: cannot read: {}", folder.string(), error.message()));
  if (traces.empty()) {
    throw InputError(fmt::format("{}: the folder has no profiler trace named *.json or *.gz{}", folder.string(),
                                 subfolders.empty() ? "" : "; try " + subfolders.rbegin()->string()));
  }
  return traces;
}

}  // namespace

TextSource open_trace_file(const std::filesystem::path& path, const Runtime& runtime) {
  if (FileSeal::current() != nullptr) {
    return [text = read_text_file(path), done = std::size_t{0}](std::span<char> buffer) mutable {
      const std::size_t count = text.copy(buffer.data(), buffer.size(), done);
      done += count;
      return count;
    };
  }
  const GzipFile file = open_with_zlib(path);
  if (!file) throw InputError(fmt::format("cannot read: {}", std::strerror(errno)));
  gzbuffer(file.get(), 1 << 17);
  std::error_code no_size;  // a pipe has none
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  const std::int64_t file_bytes = no_size ? 0 : size;
  if (file_bytes > max_trace_bytes) throw too_large_a_trace();

  return [file, file_bytes, &runtime, text_bytes = std::int64_t{0}, reported = -1](std::span<char> buffer) mutable {
    const std::size_t count = read_unpacked(file.get(), buffer);
    text_bytes += count;
    if (text_bytes > max_trace_bytes) throw too_large_a_trace();
    const std::int64_t stored_bytes = file_bytes > 0 ? gzoffset(file.get()) : text_bytes;
    constexpr std::int64_t harmless_bytes = 32'000'000;
    if (text_bytes > std::max(harmless_bytes, max_trace_expansion * stored_bytes)) {
      throw InputError(fmt::format("the gzip stream expands past the limit of {} times its size, as no trace does",
                                   max_trace_expansion));
    }
    runtime.throw_if_cancelled();
    const int done = file_bytes > 0 ? 1000 * std::min(stored_bytes, file_bytes) / file_bytes : 0;
    if (std::exchange(reported, done) != done) runtime.report(done, 1000);
    return count;
  };
}

bool looks_like_trace(const std::filesystem::path& path) {
  if (FileSeal::current() != nullptr) return false;
  const std::filesystem::file_type type = file_type_of(path);
  if (type != std::filesystem::file_type::regular) return type == std::filesystem::file_type::directory;
  const GzipFile file = open_with_zlib(path);
  return file && (starts_as_trace(file.get(), path) || gzdirect(file.get()) == 0);
}

std::vector<TraceFile> find_trace_files(const std::vector<std::filesystem::path>& paths) {
  std::vector<TraceFile> files;
  std::set<std::filesystem::path> seen;
  const auto add = [&](const std::filesystem::path& path, bool is_from_folder) {
    std::error_code no_place;
    const std::filesystem::path place = std::filesystem::canonical(path, no_place);
    if (seen.insert(no_place ? path : place).second) files.push_back({path, is_from_folder});
  };
  for (const std::filesystem::path& path : paths) {
    if (file_type_of(path) == std::filesystem::file_type::directory) {
      for (const std::filesystem::path& trace : traces_in_folder(path)) add(trace, true);
    } else {
      add(path, false);
    }
  }
  return files;
}

}  // namespace ringsim

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace ringsim {

/// Keeps its thread from the disk for as long as it lives, for input that must not name a file. read_text_file,
/// write_file and file_type_of then know only the files that it holds. Threads that it starts are sealed too
/// (task.hpp).
class FileSeal {
 public:
  using Files = std::map<std::filesystem::path, std::string>;

  explicit FileSeal(Files held);
  ~FileSeal();
  FileSeal(const FileSeal&) = delete;
  FileSeal& operator=(const FileSeal&) = delete;

  /// The calling thread's, or null.
  static FileSeal* current();

  Files files;

 private:
  FileSeal* outer_;
};

/// With links followed; `not_found` if there is none.
std::filesystem::file_type file_type_of(const std::filesystem::path& path);

/// As read_text_file, but past any seal: for a path that ringsim chose itself, such as a preset's.
std::string read_installed_file(const std::filesystem::path& path, std::int64_t max_bytes);

}  // namespace ringsim

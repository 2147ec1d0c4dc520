#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

namespace ringsim {

/// Tells whether files, or the lists of folders, may have changed, without reading them again.
class FileWatch {
 public:
  /// Before it is read. It need not exist.
  void add(const std::filesystem::path& path);

  /// Also if one had only just changed when it was added, since a second edit that soon can leave its times the same.
  bool may_have_changed() const;

 private:
  struct Stamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::int64_t bytes = 0;
    std::int64_t changed_s = 0;
    std::int64_t changed_ns = 0;

    bool operator==(const Stamp&) const = default;
  };
  static Stamp stamp_of(const std::filesystem::path& path);

  std::map<std::filesystem::path, Stamp> stamps_;
  bool has_fresh_file_ = false;
};

}  // namespace ringsim

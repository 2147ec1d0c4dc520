#include "sim/core/file_watch.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

namespace ringsim {
namespace {

constexpr std::time_t coarsest_file_time_s = 2;  // FAT's

}  // namespace

// The time is that of the last change of status. Unlike that of modification, no program can set it back.
FileWatch::Stamp FileWatch::stamp_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
#ifdef __APPLE__
  const timespec changed = status.st_ctimespec;
#else
  const timespec changed = status.st_ctim;
#endif
  return {static_cast<std::uint64_t>(status.st_dev), status.st_ino, status.st_size, changed.tv_sec, changed.tv_nsec};
}

void FileWatch::add(const std::filesystem::path& path) {
  const std::time_t now_s = std::time(nullptr);
  const Stamp& stamp = stamps_.try_emplace(path, stamp_of(path)).first->second;
  if (now_s - stamp.changed_s <= coarsest_file_time_s) has_fresh_file_ = true;
}

bool FileWatch::may_have_changed() const {
  return has_fresh_file_ ||
         std::ranges::any_of(stamps_, [](const auto& entry) { return stamp_of(entry.first) != entry.second; });
}

}  // namespace ringsim

#pragma once

#include <filesystem>
#include <vector>

namespace ringsim {

/// Lists the files that its thread reads for as long as it lives, such as those that a scenario names.
class ReadLog {
 public:
  ReadLog();
  ~ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;

  /// To the calling thread's log, if it has one.
  static void add(const std::filesystem::path& file);

  std::vector<std::filesystem::path> files;

 private:
  ReadLog* outer_;
};

}  // namespace ringsim

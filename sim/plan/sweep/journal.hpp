#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ringsim {

/// A file of lines that outlives a kill. One process holds it at a time.
class Journal {
 public:
  /// Makes the file, or opens one whose first line is `header`. Throws InputError otherwise.
  Journal(std::filesystem::path file, const std::string& header);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// The whole lines of earlier runs, once.
  std::vector<std::string> take_earlier_lines() { return std::move(earlier_lines_); }
  void append(const std::string& line);
  void remove();

  const std::filesystem::path& file() const { return file_; }

 private:
  void open_at_end(const std::string& header);

  std::filesystem::path file_;
  int descriptor_ = -1;
  std::vector<std::string> earlier_lines_;
};

}  // namespace ringsim

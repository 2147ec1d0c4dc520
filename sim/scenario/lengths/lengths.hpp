#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ringsim {

/// Few enough for a result to carry them all in its resolved scenario.
inline constexpr std::size_t max_lengths = 32'768;
inline constexpr std::size_t max_counted_lengths = max_lengths / 2;
inline constexpr std::int64_t max_counted_documents = 1'000'000'000'000'000;

struct LengthHistogram {
  std::vector<std::int64_t> lengths;  // distinct, in rising order
  std::vector<std::int64_t> counts;
  std::string column;  // the names in the file's header, where it has them
  std::string count_column;
};

/// Document lengths from a plain list, or from the column of a table whose header says "length" or "tokens", each as
/// often as a column of counts says. Empty documents are dropped. Beyond `most` distinct lengths, those
/// within 0.2% of each other stand as their mean, or within 0.4% for half as many.
LengthHistogram read_lengths(const std::filesystem::path& file, std::size_t most = max_counted_lengths);

}  // namespace ringsim

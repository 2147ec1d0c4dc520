#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/lengths/lengths.hpp"

namespace ringsim {

// Lengths in a scenario: a list, a file of them, or {sample: [...], counts: [...]}.

/// "8K" and "8 tokens", but not "8k.csv" or "2026/lengths".
bool looks_like_count(const std::string& text);
std::vector<std::int64_t> listed_lengths(const Node& node);
/// From a file's name or the mapping. The counts are empty where all are 1.
LengthHistogram read_length_sample(const Node& node, std::size_t most_of_file = max_counted_lengths);
Node write_length_sample(const LengthHistogram& sample);
Node length_sample_schema();

}  // namespace ringsim

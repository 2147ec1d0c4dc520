#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/plan/sweep/sweep.hpp"

namespace ringsim {

// A sweep's JSON, which is both its result and what resuming and merging read back.

/// The whole document, with one line for each row.
std::string sweep_json_text(const Sweep& sweep);

/// One line that tells a sweep and its shard from every other.
std::string sweep_header_line(const Sweep& sweep);
std::string sweep_row_line(const std::vector<SweepAxis>& axes, const SweepRow& row);
/// Nothing if the line is damaged.
std::optional<SweepRow> parse_sweep_row(const std::string& line);

/// From what budget_json writes.
SweepBudget sweep_budget_of(const nlohmann::ordered_json& json);

/// One sweep from the JSON of all its shards. Throws InputError if one is missing, repeated or of another sweep.
Sweep merge_shards(const std::vector<std::filesystem::path>& files);

}  // namespace ringsim

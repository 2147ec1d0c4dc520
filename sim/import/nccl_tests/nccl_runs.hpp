#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/import/nccl_tests/nccl_log.hpp"

namespace ringsim {

/// What the user says of the tables in a log that do not say it themselves. 0: nothing.
struct NcclHints {
  std::optional<Collective> collective;
  int gpus = 0;
  int gpus_per_node = 0;
};

/// The value of --op: a collective by its own name or by that of its test.
Collective parse_collective(const std::string& text);

/// A table whose collective and ranks are known.
struct NcclRun {
  std::string place;  // "file:line"
  Collective collective = Collective::sendrecv;
  std::vector<int> node_of_rank;  // nodes count from 0, in the order in which they first appear
  NcclTable table;

  int ranks() const { return static_cast<int>(node_of_rank.size()); }
  int nodes() const { return std::ranges::max(node_of_rank) + 1; }
};

/// The runs in one log. Each table that is damaged, or of a test that ringsim does not model, adds to `notes` instead.
/// Throws InputError where neither the log nor the hints say what a table is, or where its columns contradict them.
std::vector<NcclRun> nccl_runs_of(std::vector<NcclTable> tables, const std::string& file, const NcclHints& hints,
                                  std::vector<std::string>& notes);

}  // namespace ringsim

#pragma once

#include <span>
#include <vector>

#include "validation/runner/attention_program.hpp"
#include "validation/runner/host_work.hpp"
#include "validation/runner/inputs.hpp"

namespace ringsim::runner {

/// The (token, head) rows of the output that are checked: all of them, or for a large job a fixed sample that a CPU
/// can work out in seconds. The output's gradient is zero in the others, so dK and dV can still be checked everywhere.
class CheckedRows {
 public:
  explicit CheckedRows(const AttentionScheme& scheme);
  bool contains(const RowKey& key) const { return row_hash(Input::checked_rows, key) % one_in_ == 0; }

 private:
  std::uint64_t one_in_;
};

/// Compares the own ranks' results with dense attention over the whole sequence. A process works out the checked rows
/// of its own queries, and the gradients of its own keys; two sums of each row pass between the processes for those.
std::vector<NamedDifference> check_results(const AttentionJob& job, std::span<AttentionProgram> programs,
                                           HostWork& work);

}  // namespace ringsim::runner

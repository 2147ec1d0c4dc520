#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "validation/runner/attention_buffers.hpp"
#include "validation/runner/backend.hpp"
#include "validation/runner/host_work.hpp"
#include "validation/runner/inputs.hpp"

namespace ringsim::runner {

/// A rank's part of one of the layer's inputs or results.
struct HeldTensor {
  Slab slab;
  /// A row's token and sequence, and its first query head. Nothing for a row that is padding.
  std::function<std::optional<RowKey>(std::int64_t row)> key_of;
};

/// One rank's part of an attention layer: the simulator's schedule, as tasks on real tensors.
class AttentionProgram {
 public:
  AttentionProgram(const AttentionJob& job, int rank, Backend& backend);

  std::vector<const char*> phases() const;
  const TaskList& tasks(int phase) const { return passes_[phase]; }

  /// With `for_check`, the output's gradient is zero outside the rows that the check looks at.
  void load_inputs(bool for_check, HostWork& work);

  /// On the outer side of the exchanges of heads. `tensor` is q, kv, out or the gradient of one.
  HeldTensor held(Tensor tensor);
  Device& device() const { return *device_; }

 private:
  TaskList tasks_of(Pass pass, bool native_collectives);
  /// The keys that lie with the rank from the start, with the KV heads that it has after Ulysses's exchange.
  HeldTensor held_cache();

  Device* device_;
  AttentionBuffers buffers_;
  std::vector<TaskList> passes_;
};

}  // namespace ringsim::runner

#pragma once

// Attention by its definition, for the check. It shares no code with the schedule or the kernels, and makes each key
// as it needs it, so its memory does not grow with the context.

#include <span>
#include <vector>

#include "sim/schedule/attention_schedule.hpp"
#include "validation/runner/host_work.hpp"
#include "validation/runner/inputs.hpp"

namespace ringsim::runner {

/// One head of one token, with the two sums over its keys that the keys' gradients need.
struct DenseQuery {
  RowKey key;
  std::int64_t first_key = 0;  // it sees the positions from here
  std::int64_t end_key = 0;    // to just before here
  std::vector<float> q, d_out;
  double weight_sum = 0;  // of exp(score)
  double d_out_by_out = 0;
  std::vector<float> out, dq;
};

/// Its spans are of the queries of one KV head of one sequence, in order of position.
class DenseAttention {
 public:
  DenseAttention(const AttentionScheme& scheme, bool backward, HostWork& work);

  /// With its inputs and the keys that it sees.
  DenseQuery query(const RowKey& key) const;
  std::int64_t kv_head_of(const RowKey& query) const { return query.head / (shape_.heads / shape_.kv_heads); }

  /// Works out their sums, outputs and dQ.
  void attend(std::span<DenseQuery> queries);

  /// dK and then dV of one key, from queries that have their sums. Valid until the next call.
  std::span<const float> key_gradients(const RowKey& key, std::span<const DenseQuery> queries);

 private:
  void attend_together(std::span<DenseQuery> queries);
  void make_key(const RowKey& key);

  AttentionShape shape_;
  RingSequence sequence_;
  bool decodes_;
  bool backward_;
  float scale_;
  std::vector<std::int64_t> document_ends_;
  HostWork* work_;
  std::vector<float> k_, v_, gradients_;
};

}  // namespace ringsim::runner

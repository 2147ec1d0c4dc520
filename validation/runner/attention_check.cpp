#include "validation/runner/attention_check.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "validation/runner/dense_attention.hpp"

namespace ringsim::runner {
namespace {

/// Checked queries, by their sequence and KV head.
class QueriesByHead {
 public:
  explicit QueriesByHead(const DenseAttention& dense) : dense_(&dense) {}

  /// Ranks that do the same give the same query, which is kept once.
  DenseQuery& add(const RowKey& key) {
    std::vector<DenseQuery>& queries = of(key.sequence, dense_->kv_head_of(key));
    const auto order = [](const RowKey& row) { return std::pair(row.position, row.head); };
    const auto place =
        std::ranges::lower_bound(queries, order(key), {}, [&](const DenseQuery& query) { return order(query.key); });
    return place != queries.end() && order(place->key) == order(key) ? *place
                                                                     : *queries.insert(place, dense_->query(key));
  }

  /// In order of position.
  std::vector<DenseQuery>& of(std::int64_t sequence, std::int64_t kv_head) { return heads_[{sequence, kv_head}]; }
  auto& heads() { return heads_; }

 private:
  const DenseAttention* dense_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<DenseQuery>> heads_;
};

class AttentionCheck {
 public:
  AttentionCheck(const AttentionJob& job, HostWork& work)
      : shape_(job.scheme.heads),
        checked_(job.scheme),
        work_(&work),
        dense_(job.scheme, job.backward, work),
        queries_(dense_) {}

  void attend_own_rows(std::span<AttentionProgram> programs) {
    for (AttentionProgram& program : programs) {
      for_each_checked_row(program.held(Tensor::out), shape_.dim_v,
                           [&](const RowKey& key, auto...) { queries_.add(key); });
    }
    for (auto& [head, queries] : queries_.heads()) dense_.attend(queries);
  }

  /// `tensor` is out or dq.
  Difference compare_rows(std::span<AttentionProgram> programs, Tensor tensor) {
    const int dim = tensor == Tensor::out ? shape_.dim_v : shape_.dim_qk;
    Difference difference;
    for (AttentionProgram& program : programs) {
      const HeldTensor held = program.held(tensor);
      RowReader found(program.device(), held.slab);
      for_each_checked_row(held, dim, [&](const RowKey& key, std::int64_t row, std::int64_t column) {
        const DenseQuery& query = queries_.add(key);
        difference.add(found[row] + column, (tensor == Tensor::out ? query.out : query.dq).data(), dim);
      });
    }
    return difference;
  }

  void add_other_processes_rows() {
    std::vector<double> own;
    for (const auto& [head, queries] : queries_.heads()) {
      for (const DenseQuery& query : queries) {
        const RowKey& key = query.key;
        own.insert(own.end(),
                   {1.0 * key.position, 1.0 * key.sequence, 1.0 * key.head, query.weight_sum, query.d_out_by_out});
      }
    }
    constexpr std::size_t numbers_in_row = 5;
    const std::vector<double> all = work_->from_all_processes(std::move(own));
    for (std::size_t first = 0; first < all.size(); first += numbers_in_row) {
      work_->progress(activity);
      const auto whole = [&](std::size_t index) { return static_cast<std::int64_t>(all[first + index]); };
      DenseQuery& query = queries_.add({whole(0), whole(1), whole(2)});
      query.weight_sum = all[first + 3];
      query.d_out_by_out = all[first + 4];
    }
  }

  /// dK and dV.
  std::pair<Difference, Difference> compare_keys(std::span<AttentionProgram> programs) {
    Difference dk, dv;
    for (AttentionProgram& program : programs) {
      const HeldTensor held = program.held(Tensor::dkv);
      RowReader found(program.device(), held.slab);
      for (std::int64_t row = 0; row < held.slab.tokens * held.slab.batch; ++row) {
        const float* found_k = found[row];
        const float* found_v = found_k + std::int64_t{shape_.kv_heads} * shape_.dim_qk;
        for (RowKey key = *held.key_of(row); key.head < shape_.kv_heads; ++key.head) {
          const std::span<const float> expected = dense_.key_gradients(key, queries_.of(key.sequence, key.head));
          dk.add(found_k + key.head * shape_.dim_qk, expected.data(), shape_.dim_qk);
          dv.add(found_v + key.head * shape_.dim_v, &expected[shape_.dim_qk], shape_.dim_v);
        }
      }
    }
    return {dk, dv};
  }

 private:
  static constexpr const char* activity = "finding the rows to check";

  /// Calls visit(key, row, column) for each head of `dim` columns that is checked.
  template <typename Visit>
  void for_each_checked_row(const HeldTensor& held, int dim, const Visit& visit) {
    for (std::int64_t row = 0; row < held.slab.tokens * held.slab.batch; ++row) {
      work_->progress(activity);
      std::optional<RowKey> key = held.key_of(row);
      for (std::int64_t column = 0; key && column < held.slab.width; column += dim, ++key->head) {
        if (checked_.contains(*key)) visit(*key, row, column);
      }
    }
  }

  AttentionShape shape_;
  CheckedRows checked_;
  HostWork* work_;
  DenseAttention dense_;
  QueriesByHead queries_;
};

}  // namespace

CheckedRows::CheckedRows(const AttentionScheme& scheme) {
  const AttentionShape& heads = scheme.heads;
  const double queries = query_count(scheme.sequence);
  const double rows = queries * heads.batch * heads.heads;
  constexpr double affordable_products = 2e9;
  const double affordable_rows =
      affordable_products / ((queries + scheme.sequence.cached) * (heads.dim_qk + heads.dim_v));
  // With 16 rows a rank on average, one rank in ten million has none. In decode, some ranks may have no query.
  const double owners =
      std::min(1.0 * scheme.sequence.ranks * scheme.ulysses, queries * heads.batch) * scheme.cache_shards;
  one_in_ = std::clamp(rows / std::max(affordable_rows, 16 * owners), 1.0, 1e18);
}

std::vector<NamedDifference> check_results(const AttentionJob& job, std::span<AttentionProgram> programs,
                                           HostWork& work) {
  AttentionCheck check(job, work);
  check.attend_own_rows(programs);
  const Difference out = check.compare_rows(programs, Tensor::out);
  if (!job.backward) return {{"out", out}};
  Difference dq = check.compare_rows(programs, Tensor::dq);
  check.add_other_processes_rows();
  auto [dk, dv] = check.compare_keys(programs);
  // Queries that see one key each have no dQ or dK, and rounding noise would be measured against nothing.
  for (Difference* scores : {&dq, &dk}) scores->squared_expected += 1e-3 * dv.squared_expected;
  return {{"out", out}, {"dq", dq}, {"dk", dk}, {"dv", dv}};
}

}  // namespace ringsim::runner

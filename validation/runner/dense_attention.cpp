#include "validation/runner/dense_attention.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ringsim::runner {
namespace {

constexpr const char* dense_activity = "checking against dense attention";

float inner_product(std::span<const float> a, std::span<const float> b) {
  // Enough sums to fill several vector registers, so that an addition need not wait for the one before it.
  constexpr std::size_t lanes = 16;
  std::array<float, lanes> sums{};
  std::size_t done = 0;
  for (; done + lanes <= a.size(); done += lanes) {
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += a[done + lane] * b[done + lane];
  }
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < 4; ++lane) sums[lane] += sums[lane + 4] + sums[lane + 8] + sums[lane + 12];
  float sum = sums[0] + sums[1] + sums[2] + sums[3];
  for (; done < a.size(); ++done) sum += a[done] * b[done];
  return sum;
}

void add_multiple(float* to, float factor, std::span<const float> from) {
  const float* values = from.data();
  const std::size_t count = from.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) to[i] += factor * values[i];
}

/// Both ends of a query's keys rise with its position.
template <typename Query>
std::span<Query> queries_seeing(std::span<Query> queries, std::int64_t position) {
  const auto first = std::ranges::upper_bound(queries, position, {}, &DenseQuery::end_key);
  return {first, std::ranges::upper_bound(first, queries.end(), position, {}, &DenseQuery::first_key)};
}

}  // namespace

DenseAttention::DenseAttention(const AttentionScheme& scheme, bool backward, HostWork& work)
    : shape_(scheme.heads),
      sequence_(scheme.sequence),
      decodes_(scheme.decodes),
      backward_(backward),
      scale_(1 / std::sqrt(shape_.dim_qk)),
      work_(&work),
      k_(shape_.dim_qk),
      v_(shape_.dim_v) {
  std::int64_t end = sequence_.cached;
  for (const std::int64_t length : sequence_.documents) document_ends_.push_back(end += length);
}

DenseQuery DenseAttention::query(const RowKey& key) const {
  DenseQuery query{key, 0, sequence_.cached, std::vector<float>(shape_.dim_qk),
                   std::vector<float>(backward_ ? shape_.dim_v : 0)};
  fill_row(query.q, Input::q, key);
  fill_row(query.d_out, Input::d_out, key);
  if (decodes_) return query;
  const auto document_end = std::ranges::upper_bound(document_ends_, key.position);
  const std::int64_t document_start = document_end == document_ends_.begin() ? 0 : document_end[-1];
  query.first_key = std::max(document_start, sequence_.window > 0 ? key.position - sequence_.window + 1 : 0);
  query.end_key = sequence_.mask == Mask::causal ? key.position + 1 : *document_end;
  if (sequence_.chunked) {
    query.first_key = document_start + (key.position - document_start) / sequence_.window * sequence_.window;
    query.end_key = std::min(query.end_key, query.first_key + sequence_.window);
  }
  return query;
}

void DenseAttention::attend(std::span<DenseQuery> queries) {
  // Enough to share the making of each key, and few enough to stay in the cache.
  constexpr std::size_t together = 32;
  for (std::size_t first = 0; first < queries.size(); first += together) {
    attend_together(queries.subspan(first, std::min(together, queries.size() - first)));
  }
}

void DenseAttention::attend_together(std::span<DenseQuery> queries) {
  // With weights w and dP = dOut . v, dQ is scale x the weighted mean of (dP - dOut . out) k. Summing w dP k and w k
  // apart gives that in the pass that finds the output.
  std::vector<float> weighted_keys(queries.size() * k_.size());
  const auto weighted_keys_of = [&](const DenseQuery& query) {
    return &weighted_keys[(&query - queries.data()) * k_.size()];
  };
  for (DenseQuery& query : queries) {
    query.out.resize(v_.size());
    query.dq.resize(k_.size());
  }
  RowKey key{queries.front().first_key, queries.front().key.sequence, kv_head_of(queries.front().key)};
  for (; key.position < queries.back().end_key; ++key.position) {
    const std::span<DenseQuery> seeing = queries_seeing(queries, key.position);
    if (seeing.empty()) continue;
    make_key(key);
    for (DenseQuery& query : seeing) {
      const float weight = std::exp(scale_ * inner_product(query.q, k_));
      query.weight_sum += weight;
      add_multiple(query.out.data(), weight, v_);
      if (!backward_) continue;
      const float d_weight = inner_product(query.d_out, v_);
      query.d_out_by_out += double{weight} * d_weight;
      add_multiple(query.dq.data(), weight * d_weight, k_);
      add_multiple(weighted_keys_of(query), weight, k_);
    }
  }
  for (DenseQuery& query : queries) {
    query.d_out_by_out /= query.weight_sum;
    for (float& value : query.out) value /= query.weight_sum;
    add_multiple(query.dq.data(), -query.d_out_by_out, {weighted_keys_of(query), k_.size()});
    for (float& value : query.dq) value *= scale_ / query.weight_sum;
  }
}

std::span<const float> DenseAttention::key_gradients(const RowKey& key, std::span<const DenseQuery> queries) {
  gradients_.assign(k_.size() + v_.size(), 0);
  make_key(key);
  for (const DenseQuery& query : queries_seeing(queries, key.position)) {
    const float weight = std::exp(scale_ * inner_product(query.q, k_)) / query.weight_sum;
    add_multiple(gradients_.data(), scale_ * weight * (inner_product(query.d_out, v_) - query.d_out_by_out), query.q);
    add_multiple(&gradients_[k_.size()], weight, query.d_out);
  }
  return gradients_;
}

void DenseAttention::make_key(const RowKey& key) {
  work_->progress(dense_activity);
  fill_row(k_, Input::k, key);
  fill_row(v_, Input::v, key);
}

}  // namespace ringsim::runner

#include "validation/runner/attention_buffers.hpp"

namespace ringsim::runner {
namespace {

std::vector<int> members_along(int rank, int stride, int size) {
  std::vector<int> members(size);
  for (int i = 0; i < size; ++i) members[i] = rank + (i - rank / stride % size) * stride;
  return members;
}

}  // namespace

KeyValues KeyValues::head_range(int first, int count) const {
  const auto range = [&](const Slab& slab) {
    return slab.columns(first * (slab.width / heads), count * (slab.width / heads));
  };
  return {range(k), range(v), count};
}

AttentionBuffers::AttentionBuffers(const AttentionJob& job, int rank, Device& device)
    : scheme_(job.scheme),
      ring_rank_(rank / job.ring_stride % scheme_.sequence.ranks),
      ulysses_rank_(rank / job.ulysses_stride % scheme_.ulysses),
      shard_(rank / job.shard_stride % scheme_.cache_shards),
      ring_members_(members_along(rank, job.ring_stride, scheme_.sequence.ranks)),
      ulysses_members_(members_along(rank, job.ulysses_stride, scheme_.ulysses)),
      shard_members_(members_along(rank, job.shard_stride, scheme_.cache_shards)),
      queries_(scheme_.decodes ? decoded_rows(scheme_) : query_count(scheme_.sequence) / scheme_.sequence.ranks),
      cached_(scheme_.decodes ? scheme_.heads.batch * decoded_keys(scheme_)
                              : scheme_.sequence.cached / scheme_.sequence.ranks),
      memory_(device) {}

int AttentionBuffers::source_kv_head(int ulysses_rank, int kv_head) const {
  const int first_served = ulysses_rank * heads() + kv_head * (heads() / kv_heads());
  return first_served / (scheme_.heads.heads / scheme_.heads.kv_heads);
}

Slab AttentionBuffers::sized(Buffer buffer, Part part, DataType type, std::int64_t tokens, std::int64_t width) {
  Slab& slab = slabs_[{buffer, part}];
  if (slab.data == nullptr) slab = memory_.allocate(type, tokens, scheme_.decodes ? 1 : scheme_.heads.batch, width);
  return slab;
}

Slab AttentionBuffers::at(Buffer buffer, Part part) {
  const AttentionShape& layer = scheme_.heads;
  const std::int64_t dim_qk = layer.dim_qk;
  const std::int64_t dim_v = layer.dim_v;
  const std::int64_t ring = scheme_.sequence.ranks;
  const std::int64_t local_tokens = queries_ / scheme_.ulysses;
  const int shards = scheme_.cache_shards;
  const int groups = head_groups(scheme_);
  const auto shaped = [&](std::int64_t tokens, std::int64_t head_count, std::int64_t dim, bool fp32 = false) {
    const bool is_lse = part == Part::lse;
    return sized(buffer, part, fp32 || is_lse ? DataType::fp32 : layer.type, tokens, head_count * (is_lse ? 1 : dim));
  };
  switch (buffer.tensor) {
    case Tensor::local_q:
    case Tensor::local_dq:
      return shaped(local_tokens, layer.heads / shards, dim_qk);
    case Tensor::local_kv:
    case Tensor::local_dkv:
      return shaped(local_tokens, layer.kv_heads, dim_qk + dim_v);
    case Tensor::local_out:
    case Tensor::local_d_out:
      return shaped(local_tokens, layer.heads / shards, dim_v);
    case Tensor::shard_q:
      return shaped(queries_, heads() / shards, dim_qk);
    case Tensor::shard_out:
      return shaped(queries_, heads() / shards, dim_v, part == Part::running);
    case Tensor::returned_shards:
      return shaped(shards * queries_, heads() / shards, dim_v);
    case Tensor::q:
    case Tensor::dq:
      return shaped(queries_, heads(), dim_qk, buffer.tensor == Tensor::dq && scheme_.fp32_gradients);
    case Tensor::kv:
    case Tensor::dkv:
      return shaped(keys(), kv_heads(), dim_qk + dim_v, buffer.tensor == Tensor::dkv && scheme_.fp32_gradients);
    case Tensor::out:
    case Tensor::d_out:
      return shaped(queries_, heads(), dim_v, part == Part::running);
    case Tensor::partial_out:
      return shaped(queries_, heads() / groups, dim_v);
    case Tensor::gathered_q:
      return shaped(ring * queries_, heads(), dim_qk);
    case Tensor::gathered_out:
    case Tensor::returned_out:
      return shaped(ring * queries_, heads(), dim_v);
    case Tensor::partial_gradients:
      return shaped(queries_, heads() / groups, dim_qk);
    case Tensor::gathered_kv:
    case Tensor::gathered_dkv:
      return shaped(ring * keys(), kv_heads() / groups, dim_qk + dim_v);
  }
  throw InternalError("a tensor has no shape");
}

KeyValues AttentionBuffers::split(const Slab& slab) const {
  const std::int64_t count = slab.width / (scheme_.heads.dim_qk + scheme_.heads.dim_v);
  const std::int64_t key_width = count * scheme_.heads.dim_qk;
  return {slab.columns(0, key_width), slab.columns(key_width, slab.width - key_width), static_cast<int>(count)};
}

}  // namespace ringsim::runner

#include "sim/workload/layers/key_reach.hpp"

#include <algorithm>

namespace ringsim {
namespace {

double triangle(double side) { return side * (side + 1) / 2; }

/// Of the first `tokens` of a document of `length`.
double chunked_pairs(std::int64_t chunk, Mask mask, std::int64_t tokens, std::int64_t length) {
  const std::int64_t whole_chunks = tokens / chunk;
  const std::int64_t rest = tokens % chunk;
  if (mask == Mask::causal) return whole_chunks * triangle(chunk) + triangle(rest);
  return 1.0 * whole_chunks * chunk * chunk + 1.0 * rest * std::min(chunk, length - whole_chunks * chunk);
}

/// Of the first `tokens` under a causal mask, where token t meets min(t / pooled, picks) keys.
double pooled_pairs(const KeyReach& reach, std::int64_t tokens) {
  const std::int64_t rising = reach.picks > 0 ? std::min(tokens, reach.picks * reach.pooled) : tokens;
  const std::int64_t keys = rising / reach.pooled;
  return reach.pooled * triangle(keys - 1) + 1.0 * keys * (rising % reach.pooled + 1) +
         1.0 * (tokens - rising) * reach.picks;
}

}  // namespace

double pairs_within(const KeyReach& reach, Mask mask, std::int64_t queries, std::int64_t length) {
  if (reach.window > 0 && reach.chunked) {
    return chunked_pairs(reach.window, mask, length, length) -
           chunked_pairs(reach.window, mask, length - queries, length);
  }
  if (reach.pooled == 1 && reach.picks == 0)
    return unmasked_pairs({.q_len = queries, .kv_len = length, .mask = mask, .window = reach.window});
  if (mask == Mask::causal) return pooled_pairs(reach, length) - pooled_pairs(reach, length - queries);
  const std::int64_t keys = length / reach.pooled;
  return 1.0 * queries * (reach.picks > 0 ? std::min(keys, reach.picks) : keys);
}

}  // namespace ringsim

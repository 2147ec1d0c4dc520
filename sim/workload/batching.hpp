#pragma once

#include <array>

#include "sim/core/names.hpp"

namespace ringsim {

/// `mixed`: prompts take what decoding leaves of an iteration's tokens. `prefill_first`: decoding waits for them.
enum class BatchPolicy { mixed, prefill_first };
template <>
inline constexpr auto enum_names<BatchPolicy> = std::array{"mixed", "prefill_first"};

/// The request that loses its cache when that is full.
enum class Preemption { newest, least_output };
template <>
inline constexpr auto enum_names<Preemption> = std::array{"newest", "least_output"};

/// How a serving engine schedules its requests.
struct Batching {
  BatchPolicy policy = BatchPolicy::mixed;
  Preemption preemption = Preemption::newest;
  int block_tokens = 16;
  double reserved_output = 0;   // the share of the running requests' future tokens that admission leaves room for
  bool schedules_ahead = true;  // a batch is formed while the one before it runs
  int draft_tokens = 0;         // speculation: checked beside each decoded token
  // A decode pool reserves room before the prefill, and gets each chunk's cache as that ends. Otherwise it fetches all
  // after the last.
  bool streams_cache = false;

  // Outside the engine's loop. One front end takes the requests in turn.
  double request_time_s = 0;       // for each request
  double prompt_token_time_s = 0;  // and to tokenize each token of its prompt
  double response_time_s = 0;      // that a first token's way there and back adds, beside all else

  auto operator<=>(const Batching&) const = default;
};

}  // namespace ringsim

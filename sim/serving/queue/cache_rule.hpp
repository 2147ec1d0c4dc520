#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "sim/serving/costs/worker_costs.hpp"
#include "sim/serving/queue/live_request.hpp"

namespace ringsim {

/// How a scheduler counts a request against its cache.
struct CacheRule {
  const RequestCache* cache = nullptr;
  int block_tokens = 1;
  double most_owed_tokens = 0;

  double bytes(double tokens) const {
    return cache->bytes(static_cast<std::int64_t>(std::ceil(tokens / block_tokens)) * block_tokens);
  }

  double owed_bytes(const LiveRequest& request, std::int64_t step) const {
    return cache->token_bytes * std::min(most_owed_tokens, (request.steps - step) * request.step_tokens);
  }

  DecodeLoad load(const LiveRequest& request, std::int64_t step) const {
    const double tokens = request.tokens_at(step);
    return {tokens, bytes(tokens), owed_bytes(request, step)};
  }

  /// The next step at which its load changes slope: a window fills, its owed tokens start to fall, or it ends.
  std::int64_t next_bend(const LiveRequest& request) const {
    double bend = request.steps;
    const auto bend_at = [&](double step) {
      if (step > request.stepped) bend = std::min(bend, std::ceil(step));
    };
    for (const auto& window : cache->windows) bend_at((window.tokens - request.prompt) / request.step_tokens);
    bend_at(request.steps - most_owed_tokens / request.step_tokens);
    return static_cast<std::int64_t>(bend);
  }
};

}  // namespace ringsim

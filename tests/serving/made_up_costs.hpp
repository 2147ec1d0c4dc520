#pragma once

#include <algorithm>
#include <vector>

#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// Iteration times that are linear in the batch, so that closed forms apply. A token takes one byte of cache.
struct MadeUpCosts : WorkerCosts {
  WorkerShape worker{
      .request_cache = {.token_bytes = 1}, .cache_bytes = 1e12, .token_budget = 1 << 20, .max_sequences = 4096};
  double iteration_s = 0;
  double decoding_s = 0;       // for each request
  double decoded_token_s = 0;  // for each token in their caches
  double prompt_token_s = 0;
  double prompt_pair_s = 0;  // for each token of a chunk and each before the chunk
  bool adds_ranks = false;   // and not the slowest, which is not linear
  std::int64_t calls = 0;

  void split_into_stages(int stages) { worker.stage_shares.assign(stages, 1.0 / stages); }

  const WorkerShape& shape() const override { return worker; }

  double seconds(std::span<const IterationBatch> batches, TimeParts* parts = nullptr, double times = 1) override {
    ++calls;
    double ranks_s = 0;
    for (const IterationBatch& batch : batches) {
      double rank_s = decoding_s * batch.decoding + decoded_token_s * batch.decoded_tokens;
      for (const PromptChunk& chunk : batch.chunks)
        rank_s += chunk.tokens * (prompt_token_s + prompt_pair_s * chunk.cached);
      ranks_s = adds_ranks ? ranks_s + rank_s : std::max(ranks_s, rank_s);
    }
    if (parts) {
      (*parts)[TimePart::host] += times * iteration_s;
      (*parts)[TimePart::compute] += times * ranks_s;
    }
    return iteration_s + ranks_s;
  }
};

/// One link that carries the caches in turn.
struct MadeUpLink : CacheTransfers {
  double token_s = 0;
  double free_s = 0;
  double busy_s = 0;

  void send_ahead(double ready_s, int /*prefill_scheduler*/, int /*decode_scheduler*/, std::int64_t tokens) override {
    free_s = std::max(free_s, ready_s) + token_s * tokens;
    busy_s += token_s * tokens;
  }
  double arrival_s(double ready_s, int from, int to, std::int64_t tokens, std::int64_t sent_ahead) override {
    send_ahead(ready_s, from, to, tokens - sent_ahead);
    return free_s;
  }
  void reset() override { free_s = busy_s = 0; }
  double busiest_link_s() const override { return busy_s; }
};

}  // namespace ringsim

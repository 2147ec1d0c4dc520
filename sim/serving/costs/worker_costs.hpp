#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/engine/breakdown.hpp"

namespace ringsim {

/// A piece of a prompt.
struct PromptChunk {
  std::int64_t tokens = 0;
  std::int64_t cached = 0;  // of its request, before it
};

/// What one scheduler runs in one iteration.
struct IterationBatch {
  int decoding = 0;           // requests, each with one token and the software's drafted ones
  double decoded_tokens = 0;  // in the caches of all those
  std::vector<PromptChunk> chunks = {};
};

/// The cache of one request, on the fullest GPU of those that hold it.
struct RequestCache {
  struct Window {
    std::int64_t tokens = 0;
    double token_bytes = 0;
  };
  double state_bytes = 0;  // at any length: of recurrent layers
  double token_bytes = 0;
  std::vector<Window> windows = {};  // of the layers that keep only the latest tokens

  double bytes(std::int64_t tokens) const {
    double sum = state_bytes + token_bytes * tokens;
    for (const Window& window : windows) sum += window.token_bytes * std::min(tokens, window.tokens);
    return sum;
  }
};

/// A worker is the GPUs that run an iteration together.
struct WorkerShape {
  int gpus = 1;
  int schedulers = 1;                   // the ranks of data-parallel attention, each with its own requests and cache
  std::vector<double> stage_shares{1};  // of a short iteration's time, for each stage of the pipeline
  RequestCache request_cache = {};
  double cache_bytes = 0;  // the room on that GPU; not above 0 if the weights do not fit
  // Of each scheduler.
  int token_budget = 0;
  int max_sequences = 0;
};

/// All that the queue knows of the model and the hardware. An object serves one thread.
class WorkerCosts {
 public:
  virtual ~WorkerCosts() = default;
  virtual const WorkerShape& shape() const = 0;
  /// From the first stage's start to the sampled tokens, with one batch for each scheduler. Between neighbouring
  /// contexts it is linear in `decoded_tokens`. The parts of that time, multiplied by `times`, are added to `parts`.
  virtual double seconds(std::span<const IterationBatch> batches, TimeParts* parts = nullptr, double times = 1) = 0;
  /// Of the iteration that was timed last. A long context shifts them to the stages with the most attention.
  virtual std::span<const double> latest_stage_shares() { return shape().stage_shares; }
};

}  // namespace ringsim

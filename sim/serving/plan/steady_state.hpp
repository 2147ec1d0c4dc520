#pragma once

#include <array>

#include "sim/serving/costs/worker.hpp"
#include "sim/serving/plan/targets.hpp"

namespace ringsim {

/// What a closed form needs of the traffic's lengths, in tokens.
struct TrafficMeans {
  TrafficMeans(const Traffic& traffic, const Batching& batching, LatencyFigure figure);

  double fresh = 0;         // of a prompt: those that need a prefill
  double fresh_square = 0;  // their mean square
  double position = 0;      // of such a token in its prompt
  double figure_fresh = 0;  // the same two of the prompt whose TTFT a target bounds
  double figure_position = 0;
  double prompt = 0;
  double output = 0;
  double iterations = 0;  // in which a request decodes
  double context = 0;     // of a decoding request
};

/// One worker under a steady load. Its latencies are the figure that the targets bound.
struct SteadyPoint {
  double rate_per_s = 0;
  double ttft_s = 0;
  double tpot_s = 0;
  double mean_latency_s = 0;
  double places = 0;  // the requests that its caches hold
};

/// A closed form of one worker's queue. It only ranks the candidates for a simulation, so it is rough, and asks the
/// worker for few times, at powers of two.
class SteadyState {
 public:
  /// The token budget is one scheduler's, and no more than the worker's own.
  SteadyState(WorkerCosts& costs, WorkerRole role, const Batching& batching, const TrafficMeans& means,
              int token_budget);

  /// At a share of all that it can hold or do. `peers` is how many workers take the requests between them.
  SteadyPoint at(double share, LatencyFigure figure, bool is_closed, double peers);

 private:
  struct DecodeTime {
    double seconds = 0;
    double cache_s = 0;  // of those: what a prompt's chunk in the same iteration does not share
  };
  DecodeTime decode_time(double requests);
  double chunk_seconds(double tokens, double position, int chunks, int schedulers);

  WorkerCosts& costs_;
  const WorkerShape& shape_;
  WorkerRole role_;
  const Batching& batching_;
  const TrafficMeans& means_;
  double budget_;
  double stages_;
  double slowest_share_;  // of a stage
  double places_ = 0;     // of a scheduler
  double most_decoding_ = 0;
  std::array<DecodeTime, 14> decode_times_{};  // of 4^index requests; 0 until needed

  double chunks_ = 0;  // of a prompt
  double packed_ = 1;  // prompts that one iteration of a scheduler can take
  double one_chunk_s_ = 0;
  double all_chunks_s_ = 0;  // with every scheduler's budget full
  double figure_chunk_s_ = 0;
  double growth_s_ = 0;  // from a prompt's mean chunk to its last
};

}  // namespace ringsim

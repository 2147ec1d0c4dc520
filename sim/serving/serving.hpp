#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/serving/costs/worker.hpp"
#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// What keeps a deployment from serving more, or sooner.
enum class ServingLimit { memory, load, prefill, decode, cache, sequences, transfers, front_end };
template <>
inline constexpr auto enum_names<ServingLimit> =
    std::array{"memory", "load", "prefill", "decode", "cache", "sequences", "transfers", "front_end"};

struct ServingPool {
  Job job;  // Worker::job()
  int workers = 1;
  WorkerShape shape;
  Memory memory;
  std::int64_t cache_tokens = 0;  // of the whole pool, in requests of the traffic's mean length

  int gpus() const { return workers * shape.gpus; }
};

struct ServingOutcome {
  Job job;             // with its service, and every default filled in
  ServingPool decode;  // it prefills too, unless there is a pool for that
  std::optional<ServingPool> prefill;
  std::optional<QueueResult> queue;  // nothing if the weights or the longest request do not fit

  ServingLimit limit = ServingLimit::load;
  std::string limit_because;          // a sentence, with its figures
  std::vector<std::string> remedies;  // where it does not fit, or cannot sustain the load
  std::vector<std::string> refusals;  // why the engine would not run it
  std::vector<std::string> outside_validation;
  std::vector<std::string> notes;  // among them, what a result beyond the validated lengths rests on

  bool fits() const { return queue.has_value(); }
  bool is_sustained() const { return queue && queue->latencies; }
};

/// `none` leaves out the limit, the remedies and the notes, which a search does not read.
enum class Advice { none, full };

/// Serves any layout, GPU count and traffic of one model on one cluster, and keeps the workers' costs. For one thread.
class ServingSimulator {
 public:
  explicit ServingSimulator(Runtime runtime = {});
  ~ServingSimulator();

  /// That of the job's pool with this role. It lasts as long as the simulator. Throws KeyError if its layout is not
  /// legal.
  Worker& worker(const Job& job, WorkerRole role);
  /// Under the job's own layout and service. Throws KeyError if either is not legal.
  ServingOutcome serve(const Job& job, Advice advice = Advice::full);
  /// What `serve` gives the queue, for a job that it would take and that fits. It holds until the next call of either.
  QueueSystem system_of(const Job& job);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringsim

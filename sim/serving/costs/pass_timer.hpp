#pragma once

#include <vector>

#include "sim/predict/simulator.hpp"
#include "sim/serving/costs/time_table.hpp"

namespace ringsim {

/// The ops of a pass, in groups that an iteration has different amounts of.
enum class PassWork : unsigned {
  tokens = 1,    // what each token costs on its own rank, whoever's it is
  experts = 2,   // the same on the ranks that it is routed to
  requests = 4,  // what reads one request's cache or state
  head = 8,
};
constexpr PassWork operator|(PassWork first, PassWork second) {
  return static_cast<PassWork>(static_cast<unsigned>(first) | static_cast<unsigned>(second));
}

/// On each scheduler of a worker.
struct PassShape {
  WorkloadKind kind = WorkloadKind::decode;
  std::int64_t requests = 1;
  std::int64_t tokens = 1;  // of each; in decode, only attention takes more than one
  std::int64_t cached = 0;
};

/// Makes the worker's job that pass, with a like one for each further stage in decode.
void set_pass(Job& job, const PassShape& pass);

/// Times single passes of one worker through the cost model.
class PassTimer {
 public:
  /// The job has the GPUs of one worker.
  PassTimer(const Job& job, const Runtime& runtime);

  /// Through all stages, with no sends between them and nothing to wait for on the host.
  TimedParts time(const PassShape& pass, PassWork work);
  /// That the host takes to launch a prefill's kernels one by one.
  double launch_seconds();
  /// Between all the stages.
  double send_seconds(std::int64_t tokens);
  std::vector<double> stage_shares(const PassShape& pass, PassWork work);

 private:
  Step step_of(Job& job, const PassShape& pass, PassWork work);

  Job worker_;
  Job one_stage_;
  LayerRuns worker_layers_;
  LayerRuns one_stage_layers_;
  std::vector<std::optional<Exchange>> exchanges_;  // that the engine picks among for each pass
  Partition partition_;                             // of the latest step
  Simulator simulator_;
};

}  // namespace ringsim

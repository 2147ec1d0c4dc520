#pragma once

#include <memory>

#include "sim/core/runtime.hpp"
#include "sim/serving/costs/worker_costs.hpp"
#include "sim/workload/job.hpp"
#include "sim/workload/memory/memory.hpp"

namespace ringsim {

/// Which iterations a worker runs. It decides the dispatcher's kernels and buffers.
enum class WorkerRole { both, prefill, decode };

/// The data ranks that share their experts, and so run in step.
int schedulers_of(const Layout& layout);
int worker_gpus_of(const Layout& layout);

/// Times a worker's iterations by the cost model. It keeps what it has worked out, so a search should keep it.
class Worker : public WorkerCosts {
 public:
  /// Of the job, only the model, the cluster, the layout, the software, the calibration and the workload's precision
  /// and routing count. Throws KeyError if the layout is not legal.
  Worker(const Job& job, WorkerRole role, const Runtime& runtime = {});
  ~Worker() override;

  const WorkerShape& shape() const override;
  double seconds(std::span<const IterationBatch> batches, TimeParts* parts = nullptr, double times = 1) override;
  std::span<const double> latest_stage_shares() override;

  /// The job of its largest step, on one worker's GPUs, as refusals and notes take it.
  const Job& job() const;
  /// Of that step, with the cache full.
  const Memory& memory() const;
  /// Calls of `seconds` so far, by which a search measures its work.
  std::int64_t timed_iterations() const { return timed_iterations_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::int64_t timed_iterations_ = 0;
};

}  // namespace ringsim

#include "sim/serving/costs/worker.hpp"

#include "sim/serving/costs/iteration_times.hpp"
#include "sim/serving/costs/request_cache.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {
namespace {

/// Long enough that the stage with the most cache is the fullest.
constexpr std::int64_t filling_context = std::int64_t{1} << 22;

// SGLang's default fraction can leave no cache where the weights nearly fill the GPU. It then asks for a larger one.
constexpr double least_cache_share = 0.02;
constexpr double raised_memory_fraction = 0.95;

/// One worker with sound hardware, which decodes one request.
Job worker_job_of(const Job& service) {
  Job job = service;
  const Workload& given = service.workload;
  job.gpus = worker_gpus_of(job.layout);
  job.layout.data.reset();
  job.cluster.fabric.faults = {};
  job.model.mtp_layers = 0;
  job.model.mtp_stack.clear();
  job.workload = {.precision = given.precision, .seed = given.seed, .routing_skew = given.routing_skew};
  set_pass(job, {});
  return job;
}

EngineLimits limits_of(Job job) {
  job.software.ideal = false;  // which sets no memory aside, but still has iterations
  return engine_limits(job);
}

/// With whatever room is left as its cache, which is negative if there is none.
Memory with_full_cache(const Job& job) {
  Memory memory = peak_memory(job, partition_of(job));
  memory[MemoryItem::kv_cache] = 0;
  if (job.software.batching.draft_tokens > 0) memory[MemoryItem::weights] *= 1 + 1.0 / job.model.layers.size();
  memory[MemoryItem::kv_cache] = memory.limit_bytes * (1 - job.software.headroom) - memory.needed_bytes();
  return memory;
}

/// Leaves the job at that pass.
Memory fullest_memory(Job& job, const PassShape& largest) {
  set_pass(job, {.cached = filling_context});
  const Memory decode = with_full_cache(job);
  set_pass(job, largest);
  if (largest.kind == WorkloadKind::decode) return decode;
  const Memory prefill = with_full_cache(job);  // a dispatcher has other buffers for prompts
  return prefill.stage == decode.stage && prefill[MemoryItem::kv_cache] < decode[MemoryItem::kv_cache] ? prefill
                                                                                                       : decode;
}

}  // namespace

int schedulers_of(const Layout& layout) {
  return std::max(1, layout.expert * layout.expert_tensor / sequence_ranks_of(layout));
}

int worker_gpus_of(const Layout& layout) { return schedulers_of(layout) * sequence_ranks_of(layout) * layout.pipeline; }

struct Worker::State {
  State(Job of_worker, const Runtime& runtime)
      : job(std::move(of_worker)), limits(limits_of(job)), times(job, limits, runtime) {}

  Job job;
  EngineLimits limits;
  IterationTimes times;
  WorkerShape shape;
  Memory memory;
};

Worker::Worker(const Job& service, WorkerRole role, const Runtime& runtime) {
  Job one = worker_job_of(service);
  partition_of(one);  // before anything is built on a layout that is not legal
  state_ = std::make_unique<State>(std::move(one), runtime);
  auto& [job, limits, times, shape, memory] = *state_;

  const PassShape largest = role == WorkerRole::decode
                                ? PassShape{.requests = std::min(limits.sequences, limits.token_budget), .cached = 1023}
                                : PassShape{WorkloadKind::prefill, 1, limits.token_budget};
  memory = fullest_memory(job, largest);
  if (static_memory_fraction(job) && !job.software.memory_fraction &&
      memory[MemoryItem::kv_cache] < least_cache_share * job.cluster.gpu.memory_bytes) {
    job.software.memory_fraction = std::max(*static_memory_fraction(job), raised_memory_fraction);
    memory = fullest_memory(job, largest);
  }
  shape = {.gpus = job.gpus,
           .schedulers = schedulers_of(job.layout),
           .request_cache = request_cache_of(job, memory.stage),
           .cache_bytes = memory[MemoryItem::kv_cache],
           .token_budget = limits.token_budget,
           .max_sequences = limits.sequences};
  memory[MemoryItem::kv_cache] = std::max(shape.cache_bytes, 0.0);
  if (job.software.batching.draft_tokens > 0) shape.request_cache.token_bytes *= 1 + 1.0 / job.model.layers.size();
  if (job.layout.pipeline > 1) shape.stage_shares = times.share_stages(largest);
}

Worker::~Worker() = default;

const WorkerShape& Worker::shape() const { return state_->shape; }
const Job& Worker::job() const { return state_->job; }
const Memory& Worker::memory() const { return state_->memory; }

double Worker::seconds(std::span<const IterationBatch> batches, TimeParts* parts, double times) {
  ++timed_iterations_;
  if (parts == nullptr) return state_->times.seconds(batches, nullptr);
  TimedParts sum;
  const double seconds = state_->times.seconds(batches, &sum);
  for (std::size_t part = 0; part < sum.parts.seconds.size(); ++part)
    parts->seconds[part] += times * sum.parts.seconds[part];
  return seconds;
}

std::span<const double> Worker::latest_stage_shares() { return state_->times.latest_stage_shares(); }

}  // namespace ringsim

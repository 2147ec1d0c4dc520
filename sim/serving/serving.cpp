#include "sim/serving/serving.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/core/errors.hpp"
#include "sim/serving/pools/service_limit.hpp"
#include "sim/serving/pools/service_notes.hpp"
#include "sim/serving/queue/saturation.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {

/// All that a worker depends on, beside its role, its layout and the cluster.
struct WorkerInputs {
  explicit WorkerInputs(const Job& job)
      : model(job.model),
        software(job.software),
        calibration(job.calibration),
        precision(job.workload.precision),
        routing_skew(job.workload.routing_skew),
        capacity_factor(job.workload.capacity_factor),
        seed(job.workload.seed),
        sites(job.cluster.fabric.sites.count) {}
  bool operator==(const WorkerInputs&) const = default;

  Model model;
  Software software;
  std::shared_ptr<const Calibration> calibration;
  DataType precision;
  std::optional<double> routing_skew;
  double capacity_factor;
  std::uint32_t seed;
  int sites;
};

namespace {

/// `tokens`: of a mean request.
ServingPool serving_pool_of(const Worker& worker, const Job& job, int gpus, double tokens) {
  ServingPool pool{worker.job(), gpus / worker.shape().gpus, worker.shape(), worker.memory()};
  pool.job.service = job.service;
  const double request_bytes = pool.shape.request_cache.bytes(std::llround(tokens));
  if (request_bytes > 0 && pool.shape.cache_bytes > 0) {
    const double requests = pool.shape.cache_bytes / request_bytes * pool.shape.schedulers * pool.workers;
    pool.cache_tokens = std::llround(std::min(requests * tokens, 1e18));
  }
  return pool;
}

Job with_prefill_defaults(Job job, const WorkerShape& prefill) {
  Service service = *job.service;
  service.prefill_pool->layout = pool_job(job, WorkerRole::prefill).layout;
  // SGLang's data ranks divide the budget that it is given.
  const int sharers = job.software.engine == ServingEngine::sglang ? prefill.schedulers : 1;
  if (!service.prefill_pool->token_budget) service.prefill_pool->token_budget = sharers * prefill.token_budget;
  job.service = std::make_shared<const Service>(std::move(service));
  return job;
}

/// Only the requests that a replay sends count for its capacity and its memory.
bool replays_a_part(const Traffic& traffic) {
  return traffic.concurrency == 0 && traffic.rate_per_s == 0 && traffic.requests &&
         *traffic.requests < std::ssize(traffic.listed);
}

Job with_replayed_part(Job job) {
  Service service = *job.service;
  service.traffic.listed.resize(*service.traffic.requests);
  job.service = std::make_shared<const Service>(std::move(service));
  return job;
}

/// Those of the prefill pool alone say so.
std::vector<std::string> service_refusals(const ServingOutcome& outcome) {
  const auto reasons = [](const ServingPool& pool) { return Refusals(pool.job).reasons(pool.job); };
  std::vector<std::string> refusals = reasons(outcome.decode);
  if (!outcome.prefill) return refusals;
  for (const std::string& reason : reasons(*outcome.prefill)) {
    if (std::ranges::count(refusals, reason) == 0) refusals.push_back("In the prefill pool, " + reason);
  }
  return refusals;
}

}  // namespace

struct ServingSimulator::State {
  const Topology& topology_of(const Job& job) {
    if (!topology || topology->gpu_count() != job.gpus) {
      network.reset();
      topology.emplace(job.cluster.fabric, job.gpus);
    }
    return *topology;
  }

  PoolNetwork& network_of(const Job& job, const Worker& prefill, const Worker& decode) {
    const Topology& links = topology_of(job);
    const std::tuple key{job.service->prefill_pool->gpus, &prefill, &decode};
    if (!network || key != network_key) network.emplace(links, std::get<0>(key), prefill.job(), decode.job());
    network_key = key;
    network->reset();
    return *network;
  }

  /// A deployment's capacity is found once for all the loads of the same requests.
  QueueResult run(const QueueSystem& system, const Traffic& traffic) {
    if (traffic.concurrency > 0) return run_queue(system, traffic, runtime);
    requests.rate_per_s = traffic.rate_per_s;
    requests.requests = traffic.requests;
    if (requests != traffic) {
      requests = traffic;
      saturated.clear();
    }
    // Workers that both prefill and decode do not affect each other, so that of one serves for any count.
    const WorkerPool prefill = system.prefill.value_or(WorkerPool{});
    const int alike = system.prefill ? 1 : system.decode.workers;
    QueueSystem part = system;
    part.decode.workers /= alike;
    std::optional<QueueResult>& known =
        saturated[{prefill.costs, prefill.workers, part.decode.costs, part.decode.workers}];
    if (!known) known = run_saturated(part, traffic, runtime);
    return run_arrivals(system, traffic, saturated_workers(*known, alike), runtime);
  }

  Runtime runtime;
  std::vector<WorkerInputs> inputs;
  std::map<std::tuple<std::size_t, WorkerRole, Layout>, Worker> workers;  // first, by their place in `inputs`
  Traffic requests;
  std::map<std::tuple<const WorkerCosts*, int, const WorkerCosts*, int>, std::optional<QueueResult>> saturated;
  // The latest, since one deployment is run at many loads.
  std::optional<Topology> topology;
  std::optional<PoolNetwork> network;
  std::tuple<int, const Worker*, const Worker*> network_key;
};

ServingSimulator::ServingSimulator(Runtime runtime) : state_(std::make_unique<State>(std::move(runtime))) {}

ServingSimulator::~ServingSimulator() = default;

Worker& ServingSimulator::worker(const Job& job, WorkerRole role) {
  Job own = pool_job(job, role);
  own.layout.data.reset();
  own.cluster.fabric.sites.count = worker_sites(own);
  WorkerInputs wanted(own);
  std::vector<WorkerInputs>& inputs = state_->inputs;
  const std::size_t place = std::ranges::find(inputs, wanted) - inputs.begin();
  if (place == inputs.size()) inputs.push_back(std::move(wanted));
  try {
    return state_->workers.try_emplace({place, role, own.layout}, own, role, state_->runtime.for_part()).first->second;
  } catch (const KeyError& error) {
    const bool has_own_layout =
        role == WorkerRole::prefill && job.service && job.service->prefill_pool && job.service->prefill_pool->layout;
    if (!has_own_layout || !error.key().starts_with("layout")) throw;
    throw KeyError("prefill_pool." + error.key(), error.what() + error.key().size() + 2);
  }
}

QueueSystem ServingSimulator::system_of(const Job& job) {
  const int prefill_gpus = job.service->prefill_pool ? job.service->prefill_pool->gpus : 0;
  Worker& decode = worker(job, prefill_gpus > 0 ? WorkerRole::decode : WorkerRole::both);
  QueueSystem system{engine_batching(job), {&decode, (job.gpus - prefill_gpus) / decode.shape().gpus}};
  if (prefill_gpus == 0) return system;
  Worker& prefill = worker(job, WorkerRole::prefill);
  // A pipeline has its batches in flight either way, so this serves both pools.
  system.batching.schedules_ahead |= engine_batching(prefill.job()).schedules_ahead;
  system.prefill = WorkerPool{&prefill, prefill_gpus / prefill.shape().gpus};
  system.transfers = &state_->network_of(job, prefill, decode);
  return system;
}

ServingOutcome ServingSimulator::serve(const Job& job, Advice advice) {
  check_service(job);
  const Traffic& traffic = job.service->traffic;
  if (replays_a_part(traffic)) return serve(with_replayed_part(job), advice);
  const Batching batching = engine_batching(job);
  const TrafficLengths lengths = lengths_of(traffic);
  const int prefill_gpus = job.service->prefill_pool ? job.service->prefill_pool->gpus : 0;
  const WorkerRole role = prefill_gpus > 0 ? WorkerRole::decode : WorkerRole::both;
  Worker& decode = worker(job, role);
  Worker* prefill = prefill_gpus > 0 ? &worker(job, WorkerRole::prefill) : nullptr;
  const Topology& topology = state_->topology_of(job);  // it refuses more GPUs than the cluster has

  ServingOutcome outcome{prefill ? with_prefill_defaults(job, prefill->shape()) : job};
  outcome.decode =
      serving_pool_of(decode, outcome.job, job.gpus - prefill_gpus, lengths.mean_prompt + lengths.mean_output);
  bool fits = holds_request(decode.shape(), batching, lengths.longest_in(role));
  if (prefill) {
    outcome.prefill = serving_pool_of(*prefill, outcome.job, prefill_gpus, lengths.mean_prompt);
    fits = fits && holds_request(prefill->shape(), batching, lengths.longest_in(WorkerRole::prefill));
  }
  outcome.refusals = service_refusals(outcome);

  PoolNetwork* network = fits && prefill ? &state_->network_of(job, *prefill, decode) : nullptr;
  if (fits) {
    outcome.queue = state_->run(system_of(job), traffic);
  } else {
    outcome.limit = ServingLimit::memory;
  }
  if (advice == Advice::none) return outcome;

  add_service_notes(outcome, lengths, topology);
  // Last, since they try other deployments.
  if (fits) {
    explain_limit(outcome, lengths, *this, network);
  } else {
    explain_misfit(outcome, lengths, *this);
  }
  return outcome;
}

}  // namespace ringsim

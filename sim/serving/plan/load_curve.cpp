#include <algorithm>

#include "sim/serving/plan/serving_plan.hpp"
#include "sim/serving/plan/short_run.hpp"

namespace ringsim {
namespace {

/// Runs a job, or a few of its workers under their share of each load.
class CurveTracer {
 public:
  CurveTracer(const Job& job, const ServingOutcome& own, ServingSimulator& simulator, const Runtime& runtime)
      : job_(job), simulator_(simulator), runtime_(runtime), most_per_s_(own.queue->most_requests_per_s) {
    const Miniature few(own.decode.workers, own.decode.shape.schedulers, own.prefill ? own.prefill->workers : 0, false);
    if (few.scale < 2) return;
    scale_ = few.scale;
    job_.gpus = few.workers * own.decode.shape.gpus;
    if (own.prefill) {
      Service service = *job.service;
      service.prefill_pool->gpus = few.prefill_workers * own.prefill->shape.gpus;
      job_.gpus += service.prefill_pool->gpus;
      job_.service = std::make_shared<const Service>(std::move(service));
    }
  }

  LoadPoint at(Load load) {
    const Load share = scale_ == 1 ? load : load.with_amount(load.amount() / scale_);
    if (scale_ != 1) load = load.with_amount(share.amount() * scale_);
    const Traffic& traffic = job_.service->traffic;
    QueueResult queue = short_run(simulator_.system_of(job_), traffic, share, short_run_requests(traffic), runtime_);
    if (!load.is_closed()) queue.most_requests_per_s = most_per_s_ / scale_;
    for (double* rate : {&queue.requests_per_s, &queue.prompt_tokens_per_s, &queue.output_tokens_per_s,
                         &queue.offered_requests_per_s, &queue.most_requests_per_s})
      *rate *= scale_;
    return {load.concurrency, load.rate_per_s, queue};
  }

 private:
  Job job_;
  ServingSimulator& simulator_;
  const Runtime& runtime_;
  double most_per_s_;
  double scale_ = 1;
};

}  // namespace

std::vector<LoadPoint> load_curve(const ServingOutcome& outcome, ServingSimulator& simulator, const Runtime& runtime) {
  if (!outcome.queue) return {};
  const Load own = load_of(outcome.job.service->traffic);
  CurveTracer tracer(outcome.job, outcome, simulator, runtime);
  std::vector<LoadPoint> curve;
  const auto is_own = [&](double amount) { return std::abs(amount - own.amount()) <= 0.07 * own.amount(); };
  if (own.is_closed()) {
    // The clients double until they mostly wait.
    const int replicas = outcome.decode.workers * outcome.decode.shape.schedulers;
    double before = 0;
    for (int clients = std::min(replicas, own.concurrency); clients <= max_concurrency; clients *= 2) {
      if (!is_own(clients)) curve.push_back(tracer.at({clients}));
      const double rate = is_own(clients) ? outcome.queue->requests_per_s : curve.back().queue.requests_per_s;
      if (clients > replicas && rate < 1.08 * before) break;
      before = rate;
    }
  } else {
    const double most_per_s = capacity_per_s(*outcome.queue);
    for (const double share : {0.05, 0.25, 0.45, 0.65, 0.8, 0.9}) {
      const Load load = own.with_amount(share * most_per_s);
      if (!is_own(load.amount())) curve.push_back(tracer.at(load));
    }
  }
  if (!own.is_listed()) curve.push_back({own.concurrency, own.rate_per_s, *outcome.queue});
  std::erase_if(curve, [](const LoadPoint& point) { return !point.queue.latencies; });
  std::ranges::sort(curve, {}, [](const LoadPoint& point) { return point.concurrency + point.rate_per_s; });
  return curve;
}

}  // namespace ringsim

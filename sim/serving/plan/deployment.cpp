#include "sim/serving/plan/deployment.hpp"

#include <algorithm>
#include <cmath>

namespace ringsim {

Load Load::with_amount(double amount) const {
  if (is_closed()) return {static_cast<int>(std::clamp<double>(std::round(amount), 1, max_concurrency))};
  amount = std::clamp(amount, 1e-6, 1e6);
  const double scale = std::pow(10.0, std::abs(2 - std::floor(std::log10(amount))));
  return {0, amount < 100 ? std::round(amount * scale) / scale : std::round(amount / scale) * scale};
}

Job under_load(Job job, const Load& load) {
  if (load == load_of(job.service->traffic)) return job;
  Service service = *job.service;
  Traffic& traffic = service.traffic;
  if (traffic.concurrency > 0 || load.is_closed()) traffic.requests.reset();
  traffic.concurrency = load.concurrency;
  traffic.rate_per_s = load.rate_per_s;
  job.service = std::make_shared<const Service>(std::move(service));
  return job;
}

Job with_requests(Job job, std::int64_t requests) {
  Service service = *job.service;
  service.traffic.requests = requests;
  job.service = std::make_shared<const Service>(std::move(service));
  return job;
}

Job deployed(Job job, const Deployment& deployment) {
  const WorkerChoice& decode = deployment.decode;
  job.gpus = deployment.gpus();
  job.layout = decode.layout;
  job.software.shard_kv_cache = decode.cache_shards != 1;
  job.software.kv_cache_shards = decode.cache_shards > 1 ? decode.cache_shards : 0;
  job.software.dispatcher = decode.dispatcher;
  job.software.token_budget = decode.token_budget;
  std::optional<PrefillPool> pool;
  if (deployment.is_separate())
    pool = PrefillPool{deployment.prefill_gpus(), deployment.prefill.layout, deployment.prefill.token_budget};
  if (pool != job.service->prefill_pool)
    job.service = std::make_shared<const Service>(Service{job.service->traffic, pool});
  return job;
}

}  // namespace ringsim

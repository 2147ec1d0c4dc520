#include "sim/serving/costs/pass_timer.hpp"

#include <cmath>
#include <numeric>

#include "sim/workload/layout/refusals.hpp"

namespace ringsim {
namespace {

constexpr PassWork whole_pass = PassWork::tokens | PassWork::experts | PassWork::requests | PassWork::head;

PassWork pass_work_of(OpRole role) {
  switch (role) {
    case OpRole::attention:
    case OpRole::indexer:
    case OpRole::scan:
    case OpRole::delta_rule:
      return PassWork::requests;
    case OpRole::dispatch:
    case OpRole::expert_sort:
    case OpRole::routed_experts:
    case OpRole::combine:
      return PassWork::experts;
    case OpRole::logits:
    case OpRole::sampling:
      return PassWork::head;
    default:
      return PassWork::tokens;
  }
}

std::vector<OpRole> roles_of(PassWork work) {
  std::vector<OpRole> roles{OpRole::optimizer};  // which no pass has; an empty list would mean all
  for (int index = 0; index < static_cast<int>(OpRole::optimizer); ++index) {
    const auto role = static_cast<OpRole>(index);
    if ((work | pass_work_of(role)) == work) roles.push_back(role);
  }
  return roles;
}

Job one_stage_of(Job job) {
  job.gpus /= job.layout.pipeline;
  job.layout.pipeline = 1;
  job.layout.stage_layers.clear();
  job.software.launch_time_s = job.software.call_time_s = job.software.ring_step_host_time_s = 0;
  return job;
}

/// A few queries are far smaller than the cache that they read, so a ring passes whichever is quicker.
std::vector<std::optional<Exchange>> exchanges_of(const Job& job) {
  const Layout& layout = job.layout;
  if (layout.exchange || layout.ring == 1 || layout.inner_ring > 0 || !offers(job.software, Feature::pass_q))
    return {layout.exchange};
  return {Exchange::pass_q, std::nullopt};
}

}  // namespace

void set_pass(Job& job, const PassShape& pass) {
  Workload& workload = job.workload;
  const bool decodes = pass.kind == WorkloadKind::decode;
  workload.kind = pass.kind;
  workload.context = pass.cached + pass.tokens;
  workload.cached = decodes ? 0 : pass.cached;
  workload.checked_tokens = decodes ? static_cast<int>(pass.tokens) : 1;
  workload.micro_batch = decodes ? 1 : static_cast<int>(pass.requests);
  workload.batch = pass.requests * replicas_of(job.gpus, job.layout) * (decodes ? job.layout.pipeline : 1);
}

PassTimer::PassTimer(const Job& job, const Runtime& runtime)
    : worker_(job),
      one_stage_(one_stage_of(job)),
      worker_layers_(layer_runs(worker_.model)),
      one_stage_layers_(layer_runs(one_stage_.model)),
      exchanges_(exchanges_of(job)),
      simulator_(job, runtime.for_part()) {}

Step PassTimer::step_of(Job& job, const PassShape& pass, PassWork work) {
  set_pass(job, pass);
  job.workload.timed_roles = roles_of(work);
  partition_ = partition_of(job, &job == &worker_ ? worker_layers_ : one_stage_layers_);
  return build_step(job, partition_, simulator_.machine());
}

TimedParts PassTimer::time(const PassShape& pass, PassWork work) {
  TimedParts least{HUGE_VAL};
  for (const std::optional<Exchange> exchange : exchanges_) {
    one_stage_.layout.exchange = exchange;
    const Step step = step_of(one_stage_, pass, work);
    const BlockTimes times(step, simulator_.folded(step), simulator_.machine());
    if (const double seconds = times.step_seconds(); seconds < least.seconds) least = {seconds, time_parts(times)};
    if ((work | PassWork::requests) != work) break;
  }
  return least;
}

double PassTimer::launch_seconds() {
  const Step step = step_of(worker_, {WorkloadKind::prefill, 1, 2}, whole_pass);  // one token has other kernels
  double seconds = 0;
  for (const StageWork& stage : step.stages) {
    for (const auto& [block, uses] : stage.block_uses) {
      for (const Operation& operation : step.blocks[block].operations)
        seconds += operation.stream == Stream::host ? uses * operation.seconds : 0;
    }
  }
  return seconds;
}

double PassTimer::send_seconds(std::int64_t tokens) {
  const Step step = step_of(worker_, {WorkloadKind::prefill, 1, tokens}, {});
  return time_parts(BlockTimes(step, simulator_.folded(step), simulator_.machine()))[TimePart::pipeline];
}

std::vector<double> PassTimer::stage_shares(const PassShape& pass, PassWork work) {
  const Step step = step_of(worker_, pass, work);
  const BlockTimes times(step, simulator_.folded(step), simulator_.machine());
  const BlockSeconds block_seconds = times.block_seconds(&BlockTime::ends_s, 0);
  std::vector<double> shares(step.stages.size());
  for (int stage = 0; stage < std::ssize(shares); ++stage) {
    for (const auto& [block, uses] : step.stages[stage].block_uses) shares[stage] += uses * block_seconds(stage, block);
  }
  const double total_s = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total_s > 0 ? share / total_s : 1.0 / shares.size();
  return shares;
}

}  // namespace ringsim

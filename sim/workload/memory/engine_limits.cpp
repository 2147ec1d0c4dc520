#include "sim/workload/memory/engine_limits.hpp"

#include "sim/core/units.hpp"

namespace ringsim {

EngineLimits engine_limits(const Job& job) {
  if (!is_inference(job.workload.kind) || job.software.ideal) return {};
  // As in vLLM's engine/arg_utils.py, which leaves out the A100: the one GPU of that size with no fp8 units.
  const Gpu& gpu = job.cluster.gpu;
  EngineLimits usual{2048, 256};
  if (gpu.memory_bytes >= 70 * gib && gpu.peak_fp8_flops_per_s > 0)
    usual = {gpu.memory_bytes >= 160 * gib ? 16384 : 8192, 1024};
  return {job.software.token_budget.value_or(usual.token_budget), job.software.max_sequences.value_or(usual.sequences)};
}

}  // namespace ringsim

#include "sim/workload/calibration/setup.hpp"

#include <algorithm>

#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

/// What is left of a constant's error when one thing changes. These are estimates, from where its cause lies.
struct CarriedShares {
  double gpu = 1;
  double cluster = 1;
  double software = 1;
  double precision = 1;
  double attention_kernel = 1;
};

constexpr ByConstant<CarriedShares> carried_shares{{{
    {.gpu = 0.5, .cluster = 0.8, .software = 0.8},           // kernels: the die, its power limit and its cooling
    {.gpu = 0.5, .software = 0.5, .precision = 0.5},         // products: a library's kernels for that die and type
    {.gpu = 0.5, .software = 0.7, .attention_kernel = 0.5},  // attention: likewise
    {.gpu = 0.7, .software = 0.2, .precision = 0.5},         // memory_kernels: what the framework fuses and casts
    {.cluster = 0.5, .software = 0.7},                       // scale_up
    {.cluster = 0.3, .software = 0.7},                       // network: the site's own fabric
    {.cluster = 0.5, .software = 0.7},                       // latency
    {.cluster = 0.6, .software = 0.2, .precision = 0.5},     // host: the framework's code, on that CPU
    {.cluster = 0.7, .software = 0.2},                       // stalls: its loader, logging and read-backs
    {.cluster = 0.5, .software = 0.3},                       // offload
}}};

// Every constant also takes up some of what ringsim misses in one model or kind of workload.
constexpr double carried_to_another_model = 0.7;
constexpr double carried_to_another_kind = 0.5;

}  // namespace

JobSetup setup_of(const Job& job) {
  return {job.model.name,       parameters(job.model), job.workload.kind,   job.workload.precision,
          job.cluster.gpu.name, job.cluster.name,      job.software.preset, job.software.attention_kernel};
}

bool has_same_platform(const JobSetup& first, const JobSetup& second) {
  return first.gpu == second.gpu && first.cluster == second.cluster && first.software == second.software &&
         first.kind == second.kind;
}

bool is_same_setup(const JobSetup& first, const JobSetup& second) {
  return has_same_platform(first, second) && first.parameters == second.parameters &&
         first.precision == second.precision && first.attention_kernel == second.attention_kernel;
}

double model_likeness(const JobSetup& first, const JobSetup& second) {
  const double ratio =
      1.0 * std::min(first.parameters, second.parameters) / std::max(first.parameters, second.parameters);
  return ratio * ratio * ratio * ratio;
}

double shared_error(Constant constant, const JobSetup& first, const JobSetup& second) {
  const CarriedShares& carried = carried_shares[constant];
  double share = 1 - (1 - carried_to_another_model) * (1 - model_likeness(first, second));
  if (first.kind != second.kind) share *= carried_to_another_kind;
  if (first.gpu != second.gpu) share *= carried.gpu;
  if (first.cluster != second.cluster) share *= carried.cluster;
  if (first.software != second.software) share *= carried.software;
  if (first.precision != second.precision) share *= carried.precision;
  if (first.attention_kernel != second.attention_kernel) share *= carried.attention_kernel;
  return share;
}

}  // namespace ringsim

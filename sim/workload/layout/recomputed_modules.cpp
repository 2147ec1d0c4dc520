#include "sim/workload/layout/recomputed_modules.hpp"

#include <algorithm>

namespace ringsim {
namespace {

bool has_module(const Layer& layer, RecomputedModule module) {
  const auto* attention = find_part<Attention>(layer);
  const auto* moe = find_part<Moe>(layer);
  switch (module) {
    case RecomputedModule::layernorm:
      return true;
    case RecomputedModule::mla_up_proj:
      return attention != nullptr && attention->latent.has_value();
    case RecomputedModule::mlp:
      return find_part<DenseFfn>(layer) != nullptr;
    case RecomputedModule::moe:
    case RecomputedModule::moe_act:
      return moe != nullptr;
    case RecomputedModule::shared_experts:
      return moe != nullptr && moe->shared_width > 0;
  }
  return false;
}

}  // namespace

std::vector<RecomputedModule> modules_of(const Model& model) {
  std::vector<RecomputedModule> modules;
  for (const RecomputedModule module : enum_values<RecomputedModule>) {
    if (std::ranges::any_of(model.layers, [&](const Layer& layer) { return has_module(layer, module); }))
      modules.push_back(module);
  }
  return modules;
}

std::vector<RecomputedModule> recomputed_modules(const Job& job) {
  using enum RecomputedModule;
  std::vector<RecomputedModule> asked = job.software.recompute_modules;
  if (job.software.recompute == Recompute::selective) asked.insert(asked.end(), {layernorm, mlp, moe});
  std::vector<RecomputedModule> modules = modules_of(job.model);
  std::erase_if(modules, [&](RecomputedModule module) { return std::ranges::count(asked, module) == 0; });
  return modules;
}

}  // namespace ringsim

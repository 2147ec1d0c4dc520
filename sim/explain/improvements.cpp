#include "sim/explain/improvements.hpp"

#include <algorithm>
#include <cmath>

#include "sim/explain/job_settings.hpp"
#include "sim/plan/search/search.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {
namespace {

constexpr double least_gain = 0.01;

struct Tweak {
  std::string name;
  std::function<void(Job&)> apply;
};

/// None changes what the job computes, so fp8 is not among them. `usual` is the framework's preset.
std::vector<Tweak> tweaks_for(const Job& job, const Software& usual) {
  const Software& own = job.software;
  const Traits traits = traits_of(job);
  const bool trains = job.workload.kind == WorkloadKind::train;
  std::vector<Tweak> tweaks;
  const auto add = [&]<typename Value>(bool applies, const char* name, Value Software::* setting, const Value& value) {
    if (applies) tweaks.push_back({name, [setting, value](Job& changed) { changed.software.*setting = value; }});
  };
  const auto add_usual = [&](const char* name, bool Software::* setting) { add(usual.*setting, name, setting, true); };
  add_usual("overlapped weights and gradients", &Software::overlap_data);
  add_usual("overlapped tensor collectives", &Software::overlap_tensor);
  add_usual("an overlapped ring", &Software::overlap_ring);
  add_usual("fused elementwise kernels", &Software::fused_elementwise);
  add(trains && !own.fuses() && !usual.fused_elementwise, "torch.compile", &Software::compile, true);
  add(offers(own, Feature::cuda_graphs), "CUDA graphs", &Software::cuda_graphs, true);
  add(offers(own, Feature::deepep), "DeepEP", &Software::dispatcher, Dispatcher::deepep);
  add(offers(own, Feature::hybridep), "HybridEP", &Software::dispatcher, Dispatcher::hybridep);
  add(offers(own, Feature::overlap_dispatch), "overlapped dispatch", &Software::overlap_dispatch, true);
  add(!own.offload.empty(), "no offloading", &Software::offload, std::vector<Offload>{});
  if (own.attention_kernel == AttentionKernel::fa2 || own.attention_kernel == AttentionKernel::torch) {
    const bool is_blackwell = traits[bit_of(Trait::blackwell)];
    add(traits[bit_of(Trait::hopper)] && !is_blackwell, "FlashAttention-3", &Software::attention_kernel,
        AttentionKernel::fa3);
    add(is_blackwell && !traits[bit_of(Trait::rtx_blackwell)], "cuDNN's attention", &Software::attention_kernel,
        AttentionKernel::cudnn);
  }
  if (!trains) return tweaks;
  for (const Recompute less : {Recompute::none, Recompute::selective, Recompute::keep_attention}) {
    if (less >= own.recompute && (less != Recompute::none || own.recompute_modules.empty())) continue;
    tweaks.push_back(
        {less == Recompute::none ? "no recomputation" : name_of(less) + " recomputation", [less](Job& changed) {
           changed.software.recompute = less;
           changed.software.recompute_layers = 0;
           changed.software.recompute_modules.clear();
         }});
  }
  tweaks.push_back({"twice the micro-batch", [](Job& changed) { changed.workload.micro_batch *= 2; }});
  return tweaks;
}

/// With the room that the real job has, where it holds more than was predicted.
Job with_measured_room(Job job, const Memory& memory, const Measured& measured) {
  if (measured.peak_bytes && job.workload.kind == WorkloadKind::train) {
    const double unexplained_bytes =
        std::clamp(*measured.peak_bytes - memory.tensor_bytes(), 0.0, memory.limit_bytes / 2);
    job.software.runtime_reserve_bytes += unexplained_bytes;
  }
  return job;
}

class Improver {
 public:
  Improver(WhatIfs& what_ifs, const Measured& measured, const std::vector<Account>& accounts)
      : what_ifs_(what_ifs),
        job_(with_measured_room(what_ifs.job(), what_ifs.prediction().memory, measured)),
        refusals_(refusals_beyond(job_)),
        accounts_(accounts) {
    for (const Account& account : accounts) own_s_.push_back(*what_ifs.seconds(job_, account.slowdowns));
  }

  const Job& job() const { return job_; }

  std::optional<Job> tweaked(const Job& job, const Tweak& tweak) const {
    Job changed = job;
    tweak.apply(changed);
    try {
      const Partition partition = partition_of(changed);
      if (settings_between(job, changed).empty() || !refusals_.allows(changed)) return std::nullopt;
      if (fits_with_headroom(changed, partition)) return changed;
      // The job itself ran, however tight it looks.
      const Memory memory = peak_memory(changed, partition);
      const Memory own = peak_memory(job_, partition_of(job_));
      if (memory.needed_bytes() <= own.needed_bytes() && memory.host_bytes <= own.host_bytes) return changed;
    } catch (const KeyError&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  /// The job's time over the real job's own, under an account.
  double share(const Job& job, std::size_t account = 0) {
    return what_ifs_.seconds(job, accounts_[account].slowdowns).value_or(HUGE_VAL) / own_s_[account];
  }

  /// With each tweak in turn that still helps.
  Job with_all(Job job, const std::vector<Tweak>& tweaks) {
    double reached = share(job);
    for (const Tweak& tweak : tweaks) {
      const std::optional<Job> changed = tweaked(job, tweak);
      const double then = changed ? share(*changed) : HUGE_VAL;
      if (then > (1 - least_gain) * reached) continue;
      job = *changed;
      reached = then;
    }
    return job;
  }

  std::optional<Improvement> improvement(const std::string& name, Job job, double measured_s) {
    const double first = share(job);
    if (first > 1 - least_gain) return std::nullopt;
    std::array shares{first, first};
    std::vector<std::string> slower_if;
    for (std::size_t account = 1; account < accounts_.size(); ++account) {
      const double other = share(job, account);
      if (!std::isfinite(other)) continue;
      shares = {std::min(shares.front(), other), std::max(shares.back(), other)};
      if (other > 1 + least_gain) slower_if.push_back(accounts_[account].finding);
    }
    job.software.runtime_reserve_bytes = what_ifs_.job().software.runtime_reserve_bytes;
    return Improvement{name,
                       job,
                       settings_between(what_ifs_.job(), job),
                       *what_ifs_.seconds(job),
                       {measured_s * shares.front(), measured_s * shares.back()},
                       slower_if};
  }

 private:
  WhatIfs& what_ifs_;
  Job job_;
  Refusals refusals_;
  const std::vector<Account>& accounts_;
  std::vector<double> own_s_;
};

/// For the same batch on the same GPUs.
std::optional<Job> fastest_layout(Job job, const Software& usual, const Runtime& runtime) {
  const bool overlapped_tensor = job.software.overlap_tensor;
  job.layout = {};
  job.workload.micro_batch = 1;
  Software& software = job.software;
  software.zero = usual.zero;
  software.shard_group = software.recompute_layers = 0;
  software.recompute_modules.clear();
  software.overlap_tensor |= usual.overlap_tensor;
  software.overlap_data |= usual.overlap_data;
  software.overlap_ring |= usual.overlap_ring;
  // An engine's chunks serve latencies that a lone step does not show.
  const Pinned pinned{.chunk = job.workload.chunk > 0};
  try {
    Search search(job, pinned, HUGE_VAL, runtime);
    std::optional<Job> fastest = search.fastest(job.workload.context);
    if (!fastest) return std::nullopt;
    if (fastest->layout.tensor == 1) fastest->software.overlap_tensor = overlapped_tensor;
    return predict(*fastest, search.simulator()).job;
  } catch (const KeyError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Improvement> improvements_of(const Presets& presets, WhatIfs& what_ifs, const Scenario& scenario,
                                         double measured_s, const std::vector<Account>& accounts,
                                         const Runtime& runtime) {
  const Software& own = what_ifs.job().software;
  const Software usual = own.preset.empty() ? own : read_software(presets, Node::string(own.preset), own.preset);
  Improver improver(what_ifs, scenario.measured, accounts);
  const std::vector<Tweak> tweaks = tweaks_for(improver.job(), usual);
  std::vector<Improvement> found;
  for (const Tweak& tweak : tweaks) {
    const std::optional<Job> changed = improver.tweaked(improver.job(), tweak);
    if (auto one = changed ? improver.improvement(tweak.name, *changed, measured_s) : std::nullopt)
      found.push_back(std::move(*one));
  }
  const auto least_s = [](const Improvement& one) { return one.step_s.front(); };
  std::ranges::stable_sort(found, {}, least_s);

  Job best = found.empty() ? improver.job() : improver.with_all(improver.job(), tweaks);
  if (const auto fastest = scenario.pinned.layout ? fastest_layout(improver.job(), usual, runtime) : std::nullopt) {
    Job other = improver.with_all(*fastest, tweaks);
    if (improver.share(other) < (1 - least_gain) * improver.share(best)) best = std::move(other);
  }
  auto all = improver.improvement(best_improvement, best, measured_s);
  if (all && (found.empty() || least_s(*all) < (1 - least_gain) * least_s(found.front())))
    found.insert(found.begin(), std::move(*all));
  return found;
}

}  // namespace ringsim

// The time of one query of KernelCosts: kernel_costs_benchmark [GPU preset or profile]

#include <benchmark/benchmark.h>

#include "sim/core/installation.hpp"
#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/scenario/sections/gpu_section.hpp"

int main(int argc, char** argv) {
  using namespace ringsim;
  benchmark::Initialize(&argc, argv);
  const Gpu gpu = read_gpu(Presets(installed_data_dir()), Node::string(argc > 1 ? argv[1] : "h100"));
  const KernelCosts costs(gpu, AttentionKernel::fa3, false);
  const auto add = [](const char* name, auto query) {
    benchmark::RegisterBenchmark(name, [query](benchmark::State& state) {
      for (std::int64_t i = 0; state.KeepRunning(); ++i) benchmark::DoNotOptimize(query(100 + i % 9000));
    });
  };
  add("attention", [&](std::int64_t tokens) {
    const AttentionShape shape{1, tokens, tokens, 32, 8, 128, 128, Mask::causal};
    return costs.packed_attention({&shape, 1}, Pass::forward);
  });
  add("gemm", [&](std::int64_t tokens) { return costs.time(GemmShape{tokens, 4096, 4096}); });
  add("experts_backward",
      [&](std::int64_t tokens) { return costs.time(ExpertsShape{tokens, 8, 4096, 4096}, Pass::backward); });
  add("decode", [&](std::int64_t tokens) { return costs.time(DecodeShape{4, tokens, 32, 8, 128, 128}); });
  add("scan", [&](std::int64_t tokens) { return costs.time(ScanShape{2, 1, tokens, 4096, 128}, Pass::forward); });
  add("memory", [&](std::int64_t tokens) { return costs.time(MemoryShape{8192.0 * tokens}); });
  benchmark::RunSpecifiedBenchmarks();
}

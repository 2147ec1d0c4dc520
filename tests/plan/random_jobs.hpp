#pragma once

#include <fmt/core.h>

#include <random>
#include <string>

#include "tests/plan/jobs.hpp"

namespace ringsim::test {

/// Formats several draws. Braces evaluate them from left to right, where a call's order is the compiler's choice.
struct InOrder {
  template <typename... Values>
  explicit InOrder(fmt::format_string<Values...> format, Values&&... values)
      : text(fmt::format(format, std::forward<Values>(values)...)) {}
  std::string text;
};

/// Draws scenarios as settings, so that a failure prints one that can be run again.
class RandomJobs {
 public:
  explicit RandomJobs(unsigned seed) : random_(seed) {}

  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[random_() % values.size()];
  }

  std::string cluster() {
    const char* shape =
        pick({"{base: dgx-h100, nodes_per_leaf: 2, oversubscription: 4}",
              "{base: dgx-h100, gpus_per_node: 4, nics_per_node: 1, nodes_per_leaf: 2, oversubscription: 2}",
              "{base: dgx-a100, gpus_per_node: 2, nics_per_node: 2, rail_optimized: false, nodes_per_leaf: 2, "
              "oversubscription: 8}",
              "{base: dgx-h100, gpus_per_node: 2, nics_per_node: 2, nodes_per_leaf: 2, leaves_per_pod: 2, "
              "core_oversubscription: 4}",
              "{base: dgx-h100, gpus_per_node: 4, nics_per_node: 4, nodes_per_leaf: 2, routing: ecmp}",
              "{base: dgx-h100, gpus_per_node: 4, nics_per_node: 4, network: rail_only}",
              "{base: dgx-h100, gpus_per_node: 2, nics_per_node: 2, network: dragonfly, nodes_per_leaf: 2, "
              "leaves_per_pod: 2}",
              "{base: dgx-a100, node: nvlink_mesh, gpus_per_node: 4, nics_per_node: 2, pcie_bandwidth: 31GB/s, "
              "socket_bandwidth: 30GB/s}",
              "gb200-nvl72", "pcie-l40s", "tpu-v4", "tpu-v5e"});
    const char* fault = pick({"[]", "[{gpu: 1, slowdown: 1.4}]", "[{node: 1, nic: 0, bandwidth: 20Gb/s}]",
                              "[{node: 0, nic: 0, bandwidth: 0Gb/s}]"});
    return fmt::format("cluster={}; cluster.faults={}; cluster.background_load={};", shape, fault,
                       pick({0.0, 0.0, 0.5}));
  }

  std::string ring() {
    const int ring = pick({2, 3, 4, 8, 12, 16});
    const int ulysses = pick({1, 1, 2});
    const int tensor = pick({1, 1, 2});
    const std::string settings =
        InOrder{
            "model=llama-3.1-8b; software={}; gpus={}; workload={{kind: attention, context: {}, mask: {}}};"
            "layout={{ring: {}, ulysses: {}, tensor: {}, tokens: {}, {}, order: [{}]}};",
            pick({"ideal", "megatron", "ring-flash-attn"}),
            ring * ulysses * tensor * pick({1, 2}),
            ring * pick({256, 2048, 9000}),
            pick({"causal", "causal", "none"}),
            ring,
            ulysses,
            tensor,
            pick({"zigzag", "striped", "contiguous"}),
            pick({"exchange: pass_kv", "exchange: all_gather", "inner_ring: 2"}),
            pick({"tensor", "ring", "data"})}
            .text;
    return settings + cluster();
  }

  std::string windowed_ring() {
    const std::string settings = ring();
    return settings +
           InOrder{
               "model.pattern=WF; model.window={}; model.chunked={}; workload.mask=causal;"
               "software.window_stops_ring=true;",
               pick({128, 1024, 3000}), pick({false, true})}
               .text;
  }

  std::string step() {
    const int tensor = pick({1, 2, 4});
    const int ring = pick({1, 2, 4});
    const int pipeline = pick({1, 1, 2, 3});
    const int ulysses = ring == 4 ? 1 : pick({1, 2});
    const char* model =
        pick({"llama-3.1-8b", "llama-3.1-8b", "gemma-2-9b", "mixtral-8x7b", "deepseek-v2-lite", "mamba2-370m"});
    const std::string settings =
        InOrder{
            "model={{base: {}, layers: 6}}; gpus={}; workload={{kind: {}, context: {}}};"
            "software={{base: {}, zero: {}, recompute: {}}};"
            "layout={{tensor: {}, ring: {}, ulysses: {}, pipeline: {}, virtual_stages: {}, expert: {}, tokens: "
            "{}}};",
            model,
            tensor * ring * ulysses * pipeline * pick({1, 2}),
            pick({"train", "train", "train", "prefill", "decode"}),
            pick({"4K", "32K", "128K"}),
            pick({"megatron", "torchtitan", "ideal"}),
            pick({0, 1, 2, 3}),
            pick({"none", "selective", "keep_attention", "full"}),
            tensor,
            ring,
            ulysses,
            pipeline,
            pick({1, 1, 2}),
            pick({1, 1, 2}),
            pick({"zigzag", "contiguous"})}
            .text;
    return settings + cluster();
  }

  /// With pairs of passes, or with deferred gradients of weights.
  std::string scheduled_step() {
    const int tensor = pick({1, 2});
    const int ring = pick({1, 1, 2});
    const int data = pick({1, 2});
    const std::string schedule = pick({"1f1b", "zero_bubble", "dualpipe_v"});
    const int pipeline = schedule == "1f1b" ? pick({1, 2, 3}) : pick({2, 3});
    const int virtual_stages = schedule == "dualpipe_v" ? 2 : pick({1, 2, 3});
    const bool overlaps = schedule == "1f1b" || (schedule == "dualpipe_v" && pick({true, false}));
    std::string settings = fmt::format("gpus={}; layout={{tensor: {}, ring: {}, pipeline: {}, virtual_stages: {}}};",
                                       tensor * ring * data * pipeline, tensor, ring, pipeline, virtual_stages);
    settings += fmt::format("model={{base: {}, layers: 9}};", pick({"mixtral-8x7b", "deepseek-v2-lite"}));
    settings += fmt::format("workload.context={};", pick({"2K", "32K"}));
    settings += fmt::format("workload.batch={};", data * pick({1, 2, 6, 7, 12}));
    settings += fmt::format("software.base={};", pick({"megatron", "torchtitan", "ideal"}));
    settings += fmt::format("software.zero={};", pick({0, 1, 2, 3}));
    settings += fmt::format("software.recompute={};", pick({"none", "none", "selective", "full"}));
    settings += pick({"", "", "model.mtp_layers=1;", "software.lora_rank=16;", "software.chunked_loss=true;",
                      "software.offload=[checkpoints];", "software.dispatcher=deepep;", "software.cuda_graphs=true;",
                      "software.recompute_layers=1;", "software.overlap_pipeline=false;"});
    if (schedule == "1f1b" && virtual_stages == 1)
      settings +=
          pick({"", "workload.kind=decode;", "workload.kind=prefill;", "workload.kind=prefill; workload.chunk=1536;"});
    settings += fmt::format("layout.schedule={}; layout.expert=2; software.overlap_dispatch={};", schedule, overlaps);
    return settings + cluster();
  }

  /// On any GPU, in any order of the axes, and often in decode. Later settings replace earlier ones.
  std::string step_with_slow_gpu() {
    std::string settings = step();
    if (pick({true, false}))
      settings += fmt::format("workload.kind=decode; workload.batch={};", pick({1, 2, 4, 6, 32}));
    const char* order = pick({"tensor", "data", "ring, data", "pipeline, data", "ulysses, pipeline, ring"});
    const int gpus = std::stoi(settings.substr(settings.find("gpus=") + 5));
    const int gpu = random_() % gpus;
    return settings + fmt::format("layout.order=[{}]; cluster.faults=[{{gpu: {}, slowdown: {}}}];", order, gpu,
                                  pick({1.1, 1.5, 3.0}));
  }

  /// On a preset as it comes, with links from far slower than its own to far faster.
  std::string step_on_preset() {
    std::string settings = pick({true, true, false}) ? step() : ring();
    settings.erase(settings.find("cluster="));
    settings += fmt::format("cluster={};", pick({"dgx-h100", "dgx-a100", "dgx-b200"}));
    settings += fmt::format("cluster.nic_bandwidth={}Gb/s;", pick({25, 100, 200, 400, 800}));
    return settings + fmt::format("cluster.nvlink_bandwidth={}GB/s;", pick({100, 200, 300, 450, 900}));
  }

  /// Calls `check` with the first `count` legal jobs that `draw` gives.
  template <typename Check>
  void for_legal(std::string (RandomJobs::*draw)(), int count, Check check) {
    for (int tries = 0; count > 0; ++tries) {
      if (tries == 100'000) throw InternalError("almost no drawn job is legal");
      const std::string settings = (this->*draw)();
      Job job;
      try {
        job = job_with(settings);
        partition_of(job);
        const Topology topology(job.cluster.fabric, job.gpus);
      } catch (const InputError&) {
        continue;
      }
      check(job, settings);
      --count;
    }
  }

 private:
  std::mt19937 random_;
};

}  // namespace ringsim::test

#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace ringsim::test {

/// Of one step, in seconds.
struct TracedParts {
  double attention = 0;
  double products = 0;
  double other_kernels = 0;
  double exposed_communication = 0;
  double idle = 0;
};

/// A profiler trace whose steps each idle first, and then run four like layers that end in an all-reduce.
struct SyntheticTrace {
  TracedParts parts;
  int steps = 3;
  bool is_marked = true;
  int rank = 0;
  int world_size = 1;
  std::string gpu = "NVIDIA H100 80GB HBM3";
  std::string other_name = "vectorized_elementwise_kernel";

  std::string text() const {
    using nlohmann::json;
    constexpr int layers = 4;
    json events = json::array();
    double now_us = 1000;
    int launches = 0;
    const auto add = [&](const char* category, const std::string& name, double start_us, double us, json args) {
      const bool is_host = std::string(category) != "kernel";
      events.push_back({{"ph", "X"},
                        {"cat", category},
                        {"name", name},
                        {"pid", is_host ? 77 : 0},
                        {"tid", is_host ? 77 : 7},
                        {"ts", start_us},
                        {"dur", us},
                        {"args", std::move(args)}});
    };
    const auto run = [&](const std::string& name, double seconds) {
      if (seconds == 0) return;
      add("cuda_runtime", "cudaLaunchKernel", now_us, 0.001, {{"correlation", ++launches}});
      add("kernel", name, now_us, 1e6 * seconds / layers, {{"correlation", launches}, {"device", 0}, {"stream", 7}});
      now_us += 1e6 * seconds / layers;
    };
    for (int step = 0; step < steps; ++step) {
      const double start_us = now_us;
      now_us += 1e6 * parts.idle;
      for (int layer = 0; layer < layers; ++layer) {
        run("flash_fwd_kernel", parts.attention);
        run("nvjet_tst_256x128", parts.products);
        run(other_name, parts.other_kernels);
        run("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", parts.exposed_communication);
      }
      if (is_marked)
        add("user_annotation", "ProfilerStep#" + std::to_string(step + 1), start_us, now_us - start_us, json::object());
    }
    return json{{"schemaVersion", 1},
                {"deviceProperties", {{{"id", 0}, {"name", gpu}}}},
                {"distributedInfo", {{"rank", rank}, {"world_size", world_size}}},
                {"traceEvents", events}}
        .dump();
  }
};

}  // namespace ringsim::test

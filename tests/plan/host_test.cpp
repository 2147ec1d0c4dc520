#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <random>

#include "sim/predict/collective.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/workload/step/host_queue.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

struct QueuedKernel {
  double python_s = 0;
  double gpu_s = 0;
  int launches = 1;
  bool is_read_back = false;
};

/// Follows a host and a GPU launch by launch, and returns what one more layer adds.
double queued_layer_seconds(const std::vector<QueuedKernel>& layer, double launch_s) {
  double host_s = 0;
  double gpu_s = 0;
  double before_s = 0;
  for (int repeat = 0; repeat < 4; ++repeat) {
    before_s = gpu_s;
    for (const QueuedKernel& kernel : layer) {
      host_s += kernel.python_s;
      for (int launch = 0; launch < kernel.launches; ++launch) {
        host_s += launch_s;
        gpu_s = std::max(gpu_s, host_s) + kernel.gpu_s / kernel.launches;
      }
      if (kernel.is_read_back) host_s = gpu_s;
    }
  }
  return gpu_s - before_s;
}

TEST(Host, AQueueWaitsAsLongAsOneFollowedLaunchByLaunch) {
  std::mt19937 random(7);
  std::exponential_distribution<double> seconds;
  for (int trial = 0; trial < 500; ++trial) {
    const double launch_s = seconds(random) / 10;
    const double host_scale = seconds(random);
    std::vector<QueuedKernel> layer(1 + random() % 12);
    for (QueuedKernel& kernel : layer)
      kernel = {host_scale * seconds(random), seconds(random), 1 + static_cast<int>(random() % 5), random() % 8 == 0};
    layer[random() % layer.size()].is_read_back = true;

    HostQueue queue;
    double now_s = 0;
    for (const QueuedKernel& kernel : layer) {
      queue.work(kernel.python_s);
      queue.launch(kernel.launches, launch_s, now_s, now_s + kernel.gpu_s);
      now_s += kernel.gpu_s;
      if (kernel.is_read_back) queue.drain(now_s);
    }
    EXPECT_NEAR(now_s + queue.wait_seconds(now_s), queued_layer_seconds(layer, launch_s), 1e-9) << trial;
  }
}

double host_seconds_with(const std::string& settings) { return predict(job_with(settings)).time[TimePart::host]; }

const std::string small_dense_job = "model={base: llama-3.1-8b, layers: 4}; gpus=1; workload.context=4K; ";
const std::string small_moe_job =
    "model={base: qwen3-30b-a3b, layers: 4}; gpus=8; layout={expert: 8}; workload={context: 2K, routing: balanced}; ";

TEST(Host, AGraphOfTheWholeStepLeavesOnlyItsOwnStall) {
  const std::string job = small_dense_job + "software={base: megatron, call_time: 0.1s, graph_step_stall: 7ms}; ";
  EXPECT_GT(host_seconds_with(job), 1);
  EXPECT_NEAR(host_seconds_with(job + "software.cuda_graphs=true; software.call_time=1ms"), 7e-3, 1e-9);
}

TEST(Host, MegatronsGraphsLeaveTheExpertsAndTheirReadBackToTheHost) {
  const std::string job = small_moe_job + "software={base: megatron, call_time: 1ms, overlap_data: false}; ";
  const std::string graphed = job + "software.cuda_graphs=true; ";
  EXPECT_LT(host_seconds_with(graphed), 0.7 * host_seconds_with(job));
  EXPECT_GT(host_seconds_with(graphed), host_seconds_with(graphed + "software.call_time=0s") + 0.01);
  EXPECT_NEAR(
      seconds_with(graphed + "software.routing_stall=1s") - seconds_with(graphed + "software.routing_stall=0.5s"),
      4 * 0.5, 1e-6);
}

TEST(Host, AReadBackExposesLaunchesThatWouldOtherwiseBeHidden) {
  const std::string job =
      small_moe_job + "workload.context=64K; software={base: megatron, step_stall: 0s, routing_stall: 1ns}; ";
  // In each of four layers, at least the next op's call and launch.
  EXPECT_GT(host_seconds_with(job + "software.call_time=100us; software.launch_time=25us"), 4 * 125e-6);
  EXPECT_LT(host_seconds_with(job + "software.routing_stall=0s"), 125e-6);
}

TEST(Host, TheLeadOfABackwardPassServesTheNextForwardPass) {
  // The host is slower than a layer's forward pass, and quicker than its two passes together.
  const std::string job = small_dense_job + "software={base: megatron, step_stall: 0s, call_time: 0.4ms}; ";
  const double first_s = host_seconds_with(job + "workload.batch=1");
  EXPECT_GT(first_s, 1e-3);
  EXPECT_LT(host_seconds_with(job + "workload.batch=16"), 2 * first_s);
}

TEST(Host, ExactAgreesWhereTheHostSetsThePace) {
  for (const char* graphs : {"false", "true"}) {
    const Job job = job_with(small_moe_job + "workload.batch=16; software={base: megatron, call_time: 1ms}; " +
                             "software.cuda_graphs=" + graphs);
    EXPECT_NEAR(predict(job).step_s / predict(job, {.exact = true}).step_s, 1, 2e-3);
  }
}

TEST(Host, ASketchStaysBelowTheStepWhateverTheHostsSpeed) {
  std::mt19937 random(3);
  const auto pick = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()] + "; "; };
  for (int trial = 0; trial < 60; ++trial) {
    std::string settings = "gpus=16; workload.batch=16; software={base: megatron, step_stall: 0s}; ";
    settings +=
        pick({"model={base: qwen3-30b-a3b, layers: 8}; layout.expert=4", "model={base: llama-3.1-8b, layers: 8}"});
    settings += pick({"layout.ring=1", "layout.ring=2", "layout.ring=4"});
    settings += pick({"layout.tensor=1", "layout.tensor=2"});
    settings += pick({"layout.pipeline=1", "layout.pipeline=2", "layout.pipeline=2; layout.virtual_stages=2"});
    settings += pick({"workload.context=2K", "workload.context=8K", "workload.context=32K"});
    settings += pick({"software.recompute=none", "software.recompute=full"});
    settings += pick({"software.call_time=30us", "software.call_time=100us", "software.call_time=300us"});
    const Job job = job_with(settings + "software.zero=1");
    const Partition partition = partition_of(job);
    Simulator simulator(job);
    EXPECT_LE(simulator.least_seconds(job, partition, Detail::sketch), simulator.step_seconds(job, partition))
        << settings;
  }
}

double needed_bytes_with(const std::string& settings) { return predict(job_with(settings)).memory.needed_bytes(); }

TEST(Graphs, EachLayerInFlightKeepsItsMaskAndItsPermutedTokens) {
  for (const auto& [ring, stages] : {std::pair(1, 1), std::pair(4, 1), std::pair(2, 2)}) {
    const std::string job = fmt::format(
        "model={{base: qwen3-30b-a3b, layers: 8, vocab: 128}}; gpus=8; layout={{expert: 4, ring: {}, pipeline: {}}};"
        "workload={{context: 32K, batch: 16, routing: balanced}}; software={{base: megatron, zero: 1}};",
        ring, stages);
    const double tokens = 32768.0 / ring;
    // The first of two stages has four layers, and two micro-batches in flight.
    const double edge_bytes = 8 * tokens * (32768 + 8 * 2048 * 2);
    const auto tensor_bytes = [&](const char* more) { return predict(job_with(job + more)).memory.tensor_bytes(); };
    EXPECT_NEAR((tensor_bytes("software.cuda_graphs=true") - tensor_bytes("")) / edge_bytes, 1, 0.13) << job;
  }
}

TEST(Graphs, TheUpdateCannotReuseTheMemoryOfThePasses) {
  const std::string job =
      "model={layers: 4, hidden: 1024, heads: 8, vocab: 1024}; gpus=1; workload.context=32K; software=megatron;";
  const auto added_bytes = [&](const std::string& bits) {
    return needed_bytes_with(job + bits + "software.cuda_graphs=true") - needed_bytes_with(job + bits);
  };
  EXPECT_EQ(added_bytes("software.gradient_bits=32;"), 0);
  // The update widens 16-bit gradients.
  EXPECT_NEAR(added_bytes("software.gradient_bits=16;") / (4 * (4 * 12 + 2) * 1024.0 * 1024), 1, 0.02);
}

TEST(Graphs, TorchtitanKeepsItsGradientsThroughTheForwardPass) {
  const std::string job =
      "model={layers: 4, hidden: 1024, heads: 8, vocab: 1024}; gpus=2; workload={context: 64K, batch: 2};"
      "layout.data=2; software={base: torchtitan, cuda_graphs: true}";
  EXPECT_NEAR(predict(job_with(job)).memory[MemoryItem::gradients] / (4 * (4 * 12 + 2) * 1024.0 * 1024 / 2), 1, 0.02);
}

bool has_note(const std::string& settings, const char* words) {
  return std::ranges::any_of(predict(job_with(settings), {.gains = true}).notes,
                             [&](const std::string& note) { return note.find(words) != std::string::npos; });
}

TEST(Host, ANoteSuggestsPriorityOnlyWhereHopsWaitForIt) {
  const std::string job =
      "model=llama-2-7b; gpus=8; layout.ring=8; workload={kind: attention, context: 32K}; software=ring-flash-attn;";
  EXPECT_TRUE(has_note(job, "ring_priority"));
  EXPECT_FALSE(has_note(job + "software.ring_priority=true", "ring_priority"));
  EXPECT_FALSE(has_note(job + "layout.exchange=all_gather; layout.tokens=contiguous", "ring_priority"));
}

TEST(Host, ANoteWarnsOfPythonThatIsChargedTwice) {
  const std::string job = small_dense_job + "software={base: megatron, launch_time: 110us};";
  EXPECT_TRUE(has_note(job, "call_time"));
  EXPECT_FALSE(has_note(job + "software.call_time=0s", "call_time"));
  EXPECT_FALSE(has_note(small_dense_job, "call_time"));
}

TEST(Buckets, APlainPipelinesFirstStageIsCutIntoThem) {
  const std::string job =
      "model={layers: 16, hidden: 256, heads: 2, vocab: 256}; gpus=128; workload.context=128; layout.pipeline=2; "
      "software={base: megatron, zero: 1, cuda_graphs: true}; ";
  const auto slowdown = [&](const std::string& more) {
    return seconds_with(job + more + "software.bucket_parameters=1") / seconds_with(job + more);
  };
  EXPECT_GT(slowdown(""), 1.1);
  EXPECT_EQ(slowdown("layout.virtual_stages=2;"), 1);
}

TEST(Buckets, LayersInOneBucketShareItsLatency) {
  const std::string job =
      "model={layers: 16, hidden: 256, heads: 2, vocab: 256}; gpus=64; workload.context=128; layout.tensor=1; "
      "software={base: megatron, overlap_data: false, zero: 1}; ";
  const auto ring_seconds = [&](Collective collective, double bytes) {
    return predict_collective(job_with(job).cluster, collective, 64, 8, bytes).choice.cost.unshared_seconds();
  };
  const auto both_seconds = [&](double parameters) {
    return ring_seconds(Collective::all_gather, 2 * parameters) +
           ring_seconds(Collective::reduce_scatter, 4 * parameters);
  };
  constexpr double layer_parameters = 12 * 256 * 256;
  const double ends_s = 2 * both_seconds(256 * 256);  // the embedding and the head
  const auto data_seconds = [&](const std::string& more) { return predict(job_with(job + more)).time[TimePart::data]; };
  EXPECT_NEAR(data_seconds("") / (ends_s + both_seconds(16 * layer_parameters)), 1, 0.05);
  EXPECT_NEAR(data_seconds("software.sharding=deepspeed; software.bucket_parameters=1") /
                  (ends_s + 16 * both_seconds(layer_parameters)),
              1, 0.05);
}

TEST(Buckets, OnlyLoneRanksGatherSmallBuffersByTrees) {
  const Cluster cluster = job_with(small_dense_job).cluster;
  const auto algorithm = [&](int per_node, double bytes) {
    return std::string(predict_collective(cluster, Collective::all_gather, 64, per_node, bytes).choice.algorithm);
  };
  EXPECT_EQ(algorithm(1, 4e6), "pat");
  EXPECT_EQ(algorithm(1, 4e9), "ring");
  EXPECT_EQ(algorithm(8, 4e6), "ring");
}

// SGLang's median times between tokens, from sgl-project/sgl-cookbook at 7b5bd9c.
TEST(Decode, OneSequenceOfAnMoeModelTakesItsMeasuredTime) {
  const std::string job =
      "cluster=dgx-b200; gpus=8; workload={kind: decode, context: 1K, batch: 1}; "
      "layout={tensor: 8, expert_tensor: 8}; ";
  EXPECT_NEAR(seconds_with(job + "model=deepseek-v3; software.weight_bits=8; workload.precision=fp8") / 9.15e-3, 1,
              0.15);
  EXPECT_NEAR(seconds_with(job + "model=qwen3-235b-a22b") / 10.12e-3, 1, 0.15);
}

TEST(Decode, TheEnginesAllReduceHoldsOnGpusThatItWasNotFittedTo) {
  SKIP_WITHOUT_SHARED_DATA();
  std::map<std::string, Cluster> clusters;
  for (const auto& [gpu, name] : {std::pair("H200", "dgx-h200"), std::pair("B300", "dgx-b300"),
                                  std::pair("GB200", "gb200-nvl72"), std::pair("GB300", "gb300-nvl72")})
    clusters[gpu] = job_with(small_dense_job + "cluster=" + name).cluster;
  std::ifstream table(shared_data() / "kernels-2026/allreduce.csv");
  std::array<std::vector<double>, 2> errors;  // of NCCL alone, and with the engines' kernel
  for (std::string line; std::getline(table, line);) {
    std::istringstream row(line);
    std::vector<std::string> cells;
    for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
    if (!clusters.contains(cells[0]) || cells[5] != "graph" || std::stod(cells[4]) > 8 << 20) continue;
    Cluster& cluster = clusters[cells[0]];
    const int gpus = std::stoi(cells[3]);
    for (const int is_direct : {0, 1}) {
      cluster.nccl.has_direct_all_reduce = is_direct == 1;
      const CollectiveResult result =
          predict_collective(cluster, Collective::all_reduce, gpus, gpus, std::stod(cells[4]));
      errors[is_direct].push_back(std::abs(result.choice.cost.unshared_seconds() / std::stod(cells[6]) * 1e6 - 1));
    }
  }
  ASSERT_GT(errors[1].size(), 400U);
  for (std::vector<double>& sorted : errors) std::ranges::sort(sorted);
  const std::size_t middle = errors[1].size() / 2;
  RecordProperty("nccl", std::to_string(errors[0][middle]));
  RecordProperty("direct", std::to_string(errors[1][middle]));
  EXPECT_LT(errors[1][middle], 0.16);
  EXPECT_GT(errors[0][middle], 2 * errors[1][middle]);
}

}  // namespace
}  // namespace ringsim::test

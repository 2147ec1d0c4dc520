#include "sim/serving/pools/pool_network.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "sim/cost/collectives/transfer_costs.hpp"
#include "sim/serving/pools/pool_jobs.hpp"
#include "sim/workload/calibration/calibration.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t sent_tokens = 1 << 19;
constexpr double llama_cache_bytes = 32 * test::llama_kv_token_bytes * sent_tokens;
constexpr double deepseek_cache_bytes = 61.0 * (512 + 64) * 2 * sent_tokens;
constexpr double nic_bytes_per_s = 50e9;

/// Two pools and the network between them. Ideal software has the links' rated speeds.
struct TwoPools {
  explicit TwoPools(const std::string& settings, const TimeRatios* ratios = nullptr)
      : job(with_calibration(
            test::job_with("model=llama-3.1-8b; software=ideal; traffic={prompt: 1K, output: 1, concurrency: 1};" +
                           settings),
            ratios)),
        prefill(pool_job(job, WorkerRole::prefill), WorkerRole::prefill),
        decode(job, WorkerRole::decode),
        topology(job.cluster.fabric, job.gpus),
        network(topology, job.service->prefill_pool->gpus, prefill.job(), decode.job()) {}

  static Job with_calibration(const Job& job, const TimeRatios* ratios) {
    return ratios != nullptr ? with_ratios(job, *ratios) : job;
  }
  double seconds(int from = 0, int to = 0) { return network.arrival_s(0, from, to, sent_tokens, 0); }

  Job job;
  Worker prefill;
  Worker decode;
  Topology topology;
  PoolNetwork network;
};

const std::string node_to_node = "gpus=16; layout={tensor: 8}; prefill_pool={gpus: 8};";

TEST(PoolNetwork, EachGpuSendsItsHeadsThroughItsOwnNic) {
  TwoPools pools(node_to_node);
  const double wire_s = llama_cache_bytes / 8 / nic_bytes_per_s;
  EXPECT_NEAR(pools.seconds(), wire_s + 2.7e-6, 1e-9);
  EXPECT_NEAR(pools.network.busiest_link_s(), wire_s, 1e-9);
  EXPECT_NEAR(pools.seconds(), 2 * wire_s + 2.7e-6, 1e-9);  // behind the first
  pools.network.reset();
  EXPECT_NEAR(pools.network.arrival_s(100, 0, 0, sent_tokens, 0), 100 + wire_s + 2.7e-6, 1e-9);
}

TEST(PoolNetwork, TheSmallerWorkerHasTheNarrowerWay) {
  EXPECT_NEAR(TwoPools("gpus=16; layout={tensor: 2}; prefill_pool={gpus: 8, layout: {tensor: 8}}").seconds(),
              llama_cache_bytes / 2 / nic_bytes_per_s, 1e-5);
  EXPECT_NEAR(TwoPools("gpus=16; layout={tensor: 8}; prefill_pool={gpus: 8, layout: {tensor: 1}}").seconds(5, 0),
              llama_cache_bytes / nic_bytes_per_s, 1e-5);
}

TEST(PoolNetwork, AnNvlinkDomainCarriesItsOwn) {
  EXPECT_NEAR(TwoPools(node_to_node + "cluster=gb200-nvl72").seconds(), llama_cache_bytes / 8 / 900e9, 1e-6);
  EXPECT_NEAR(TwoPools("gpus=8; layout={tensor: 4}; prefill_pool={gpus: 4}").seconds(), llama_cache_bytes / 4 / 450e9,
              1e-6);
}

TEST(PoolNetwork, WorkersShareAnOversubscribedUplink) {
  for (const int ratio : {1, 4}) {
    TwoPools pools(fmt::format(
        "gpus=64; layout.tensor=8; prefill_pool.gpus=32; cluster.nodes_per_leaf=4; cluster.oversubscription={}",
        ratio));
    double last_s = 0;
    for (int worker = 0; worker < 4; ++worker) last_s = pools.seconds(worker, worker);
    EXPECT_NEAR(last_s, ratio * llama_cache_bytes / 8 / nic_bytes_per_s, 1e-5);
  }
}

TEST(PoolNetwork, ASlowNicOrASiteLinkHoldsUpTheWholeCache) {
  TwoPools faulty(
      "gpus=24; layout.tensor=8; prefill_pool.gpus=8; cluster.faults=[{node: 2, nic: 3, bandwidth: 5GB/s}]");
  EXPECT_NEAR(faulty.seconds(0, 0), llama_cache_bytes / 8 / nic_bytes_per_s, 1e-5);
  faulty.network.reset();
  EXPECT_NEAR(faulty.seconds(0, 1), llama_cache_bytes / 8 / 5e9, 1e-5);
  EXPECT_NE(faulty.network.busiest_link_name().find("node2/nic3"), std::string::npos);

  TwoPools apart(node_to_node + "cluster.sites={count: 2, bandwidth: 100GB/s, latency: 5ms}");
  EXPECT_NEAR(apart.seconds(), llama_cache_bytes / 100e9 + 5e-3, 1e-5);
}

TEST(PoolNetwork, EveryCopyOfALatentCrossesUnlessDecodeShardsIt) {
  const std::string deepseek = "model=deepseek-v3; gpus=16; prefill_pool={gpus: 8, layout: {tensor: 8}};";
  TwoPools copied(deepseek + "layout.tensor=8");
  EXPECT_DOUBLE_EQ(copied.network.sent_bytes(sent_tokens), 8 * deepseek_cache_bytes);
  EXPECT_NEAR(copied.seconds(), deepseek_cache_bytes / nic_bytes_per_s, 1e-5);

  TwoPools sharded(deepseek + "layout.tensor=8; software.shard_kv_cache=true");
  EXPECT_DOUBLE_EQ(sharded.network.sent_bytes(sent_tokens), deepseek_cache_bytes);
  EXPECT_NEAR(sharded.seconds(), deepseek_cache_bytes / 8 / nic_bytes_per_s, 1e-5);

  // All ranks of data-parallel attention fetch from the first copy.
  TwoPools ranks(deepseek + "layout.expert=8");
  EXPECT_NEAR(ranks.seconds(0, 3), deepseek_cache_bytes / nic_bytes_per_s, 1e-5);
  EXPECT_NEAR(ranks.seconds(0, 4), 2 * deepseek_cache_bytes / nic_bytes_per_s, 1e-5);
}

TEST(PoolNetwork, RanksOfDataParallelAttentionHaveTheirOwnNics) {
  TwoPools pools("model=deepseek-v3; gpus=16; layout.expert=8; prefill_pool.gpus=8");
  for (int rank = 0; rank < 8; ++rank)
    EXPECT_NEAR(pools.seconds(rank, 7 - rank), deepseek_cache_bytes / nic_bytes_per_s, 1e-5);
}

TEST(PoolNetwork, ChunksSentAheadLeaveOnlyTheLastAndTheWindows) {
  // Half of Gemma 2's 42 layers keep 4,096 tokens. Each GPU has one KV head of 256.
  TwoPools pools(node_to_node + "model=gemma-2-9b");
  const double token_s = 21 * 2 * 256 * 2 / nic_bytes_per_s;
  pools.network.send_ahead(0, 0, 0, sent_tokens - 1000);
  EXPECT_NEAR(pools.network.arrival_s(60, 0, 0, sent_tokens, sent_tokens - 1000), 60 + (1000 + 4096) * token_s, 1e-5);
  EXPECT_NEAR(pools.network.busiest_link_s(), (sent_tokens + 4096) * token_s, 1e-9);

  pools.network.reset();  // a link that is slower than the prefill falls behind
  pools.network.send_ahead(0, 0, 0, sent_tokens - 1000);
  EXPECT_NEAR(pools.network.arrival_s(1e-3, 0, 0, sent_tokens, sent_tokens - 1000), (sent_tokens + 4096) * token_s,
              1e-5);
}

TEST(PoolNetwork, TakesAsLongAsTheSameSendsOfAStep) {
  for (const auto& [software, tolerance] : {std::pair{"ideal", 1e-9}, {"vllm", 0.1}}) {
    for (const char* cluster : {"dgx-h100", "gb200-nvl72", "pcie-l40s"}) {
      TwoPools pools(
          fmt::format("gpus=16; prefill_pool.gpus=8; layout.tensor=1; software={}; cluster={}", software, cluster));
      Cluster unbound = pools.job.cluster;  // no thread blocks copy a cache
      unbound.nccl.network_channel_bytes_per_s = unbound.nccl.scale_up_channel_bytes_per_s = 1e15;
      const TransferCosts costs(pools.topology, unbound.nccl, pools.job.software.ideal);
      std::vector<LinkLoads> flows(2);
      costs.route_sends(std::array{0, 8}, std::array{1, -1}, false, flows);
      EXPECT_NEAR(pools.seconds() / costs.unshared_seconds(flows[0].shape, llama_cache_bytes), 1, tolerance)
          << software << " " << cluster;
    }
  }
}

TEST(PoolNetwork, FollowsACalibrationUpToTheLinksRating) {
  const std::string settings = node_to_node + "software=vllm";
  TimeRatios ratios;
  ratios[Constant::network] = 2;
  EXPECT_NEAR(TwoPools(settings, &ratios).seconds() / TwoPools(settings).seconds(), 2, 1e-3);
  ratios[Constant::network] = 0.5;
  EXPECT_NEAR(TwoPools(settings, &ratios).seconds(), llama_cache_bytes / 8 / nic_bytes_per_s, 1e-4);
}

TEST(CacheMoves, StagesAndRingRanksSendTheirOwnParts) {
  TwoPools pools("gpus=16; layout={tensor: 2, pipeline: 2}; prefill_pool={gpus: 8, layout: {ring: 2, pipeline: 4}}");
  const std::vector<CacheMove> moves = cache_moves(pools.prefill.job(), pools.decode.job());
  ASSERT_EQ(moves.size(), 16U);
  for (const CacheMove& move : moves) {
    EXPECT_EQ(move.from / 4, move.to / 2);  // the same half of the layers
    EXPECT_DOUBLE_EQ(move.token_bytes * sent_tokens, llama_cache_bytes / 16);
  }
}

TEST(CacheMoves, FillEachDecodeGpuAsTheMemoryModelDoes) {
  std::mt19937 random(1);
  const auto degree = [&](int choices) { return 1 << random() % choices; };
  for (const char* model : {"llama-3.1-8b", "qwen3-30b-a3b", "deepseek-v3.2", "deepseek-v4-flash", "gpt-oss-20b",
                            "nemotron-3-nano-30b-a3b", "qwen3-next-80b-a3b", "llama-4-scout"}) {
    for (int draw = 0; draw < 3; ++draw) {
      const std::string settings = fmt::format(
          "model={}; gpus=64; layout={{tensor: {}, ring: {}}}; software.shard_kv_cache={}; software.kv_cache={};"
          "prefill_pool={{gpus: 32, layout: {{tensor: {}, ring: {}, pipeline: {}}}}}",
          model, degree(4), degree(2), draw == 1, draw == 2 ? "fp8" : "bf16", degree(4), degree(2), degree(2));
      const TwoPools pools(settings);
      std::vector<double> received(pools.decode.shape().gpus);
      for (const CacheMove& move : cache_moves(pools.prefill.job(), pools.decode.job())) {
        ASSERT_LT(move.from, pools.prefill.shape().gpus) << settings;
        received.at(move.to) += move.token_bytes * (move.window > 0 ? move.window : sent_tokens);
      }
      Job step = pools.decode.job();
      step.workload = {.kind = WorkloadKind::decode, .context = sent_tokens};
      const double held = peak_memory(step, partition_of(step)).sequence_bytes;
      for (const double bytes : received) EXPECT_NEAR(bytes / held, 1, 1e-4) << settings;
    }
  }
}

}  // namespace
}  // namespace ringsim

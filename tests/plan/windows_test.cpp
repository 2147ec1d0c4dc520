#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/engine/exact.hpp"
#include "sim/plan/search/search_space.hpp"
#include "sim/predict/simulator.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

const std::string windowed_layer = "model={base: llama-3.1-8b, layers: 1, pattern: WF, window: 1024};";

TEST(Windows, ARingSendsOnlyTheBlocksThatTheWindowReaches) {
  const auto sent_blocks = [](const std::string& settings) {
    const std::string job = windowed_layer +
                            "software={base: ideal, window_stops_ring: true}; gpus=8; cluster.nvlink_bandwidth=1MB/s;" +
                            "workload={kind: prefill, context: 32K}; layout={ring: 8, exchange: pass_kv};";
    return 1e6 * predict(job_with(job + settings)).time[TimePart::ring] / (4096 * llama_kv_token_bytes);
  };
  EXPECT_NEAR(sent_blocks("layout.tokens=contiguous"), 1, 1e-3);
  EXPECT_NEAR(sent_blocks("layout.tokens=contiguous; model.window=10000"), 3, 1e-3);
  EXPECT_NEAR(sent_blocks("layout.tokens=contiguous; model.chunked=true"), 0, 1e-3);
  EXPECT_NEAR(sent_blocks(""), 2, 1e-3);
  EXPECT_NEAR(sent_blocks("layout.inner_ring=4"), 2, 1e-3);
  EXPECT_NEAR(sent_blocks("software.window_stops_ring=false"), 7, 1e-3);
  // Every rank has an eighth of the cached window.
  EXPECT_NEAR(sent_blocks("workload.context=1056K; workload.cached=1M"), 7 * (1 + 128.0 / 4096), 1e-3);
}

TEST(Windows, RingsThatStopEqualExactAndAreAboveTheSearchsBounds) {
  RandomJobs(5).for_legal(&RandomJobs::windowed_ring, 200, [](const Job& job, const std::string& settings) {
    Simulator simulator(job);
    const Partition partition = partition_of(job);
    const double step_s = simulator.step_seconds(job, partition);
    const Step step = build_step(job, partition, simulator.machine());
    EXPECT_NEAR(step_s / exact_step_seconds(step, simulator.machine(), step_s), 1, 1e-6) << settings;
    for (const Detail detail : {Detail::sketch, Detail::full})
      EXPECT_LE(simulator.least_seconds(job, partition, detail), step_s * (1 + 1e-7)) << settings;
  });
}

TEST(Windows, ChunksCostTheirOwnPairsUnderRingsDocumentsAndPrefill) {
  const auto pairs = [](const std::string& settings) {
    const Job job = job_with(windowed_layer + "model.chunked=true; software=ideal; workload.kind=prefill;" + settings);
    return predict(job).time[TimePart::attention] * job.gpus * h100_flops_per_s / llama_pair_flops;
  };
  const double whole = 9 * causal_pairs(1024) + causal_pairs(384);
  for (const char* split : {"gpus=1", "gpus=1; workload.chunk=1600", "gpus=4; layout={ring: 4}; workload.chunk=1600",
                            "gpus=4; layout={ring: 4, tokens: striped}", "gpus=4; layout={ring: 4, tokens: contiguous}",
                            "gpus=4; layout={ring: 4, exchange: all_gather}"}) {
    EXPECT_NEAR(pairs(std::string("workload.context=9600;") + split) / whole, 1, 1e-9) << split;
  }
  EXPECT_NEAR(pairs("gpus=4; layout.ring=4; workload.documents=[1536, 2560]") /
                  (3 * causal_pairs(1024) + 2 * causal_pairs(512)),
              1, 1e-9);
}

const std::string sparse_layers =
    "model={base: deepseek-v3, layers: 4, indexer: {heads: 64, dim: 128, top_k: 2048}}; gpus=16; workload.context=64K;";

TEST(Gathers, SparseAttentionHasNoOtherExchangeAndNoUlysses) {
  for (const char* settings :
       {"software=ideal", "software=megatron", "workload.kind=prefill", "workload.kind=decode"}) {
    const Scenario scenario = scenario_with(sparse_layers + settings);
    int rings = 0;
    for (const Layout& layout : candidate_layouts(scenario.job, scenario.pinned)) {
      EXPECT_EQ(layout.ulysses, 1);
      if (layout.ring == 1) continue;
      ++rings;
      EXPECT_EQ(layout.exchange, Exchange::all_gather);
      EXPECT_EQ(layout.inner_ring, 0);
    }
    EXPECT_GT(rings, 0) << settings;
    const Prediction given = predict(job_with(sparse_layers + "layout={ring: 16, exchange: pass_kv};" + settings));
    EXPECT_EQ(given.job.layout.exchange, Exchange::all_gather);
    EXPECT_THAT(given.refusals, ::testing::IsEmpty());
  }
  for (const char* layout : {"layout={ulysses: 2}", "layout={ring: 16, inner_ring: 8}"}) {
    EXPECT_THAT(input_error_of([&] { partition_of(job_with(sparse_layers + layout)); }),
                ::testing::HasSubstr("sparse attention gathers its keys"));
  }
}

TEST(Gathers, CompressedAttentionPadsEachRunOfTokensToItsRatio) {
  const auto queries = [](const char* tokens) {
    return partition_of(job_with(fmt::format("model={{base: llama-3.1-8b, kv_heads: 1, window: 128, pattern: WF, "
                                             "compression: {{ratio: 128, q_rank: 1024, output_rank: 1024, "
                                             "output_groups: 8}}}}; gpus=4; workload.context=1100;"
                                             "layout={{ring: 4, tokens: {}}}",
                                             tokens)))
        .queries;
  };
  EXPECT_EQ(queries("contiguous"), 4 * 384);
  EXPECT_EQ(queries("zigzag"), 8 * 256);
}

}  // namespace
}  // namespace ringsim::test

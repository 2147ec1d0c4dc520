#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string sites(const std::string& keys) { return " --set 'cluster.sites={" + keys + "}'"; }

double collective_seconds(const std::string& arguments) {
  return json_output("collective --op " + arguments)["time_s"];
}

TEST(Sites, ARingCrossesTheLinkOnceEachWay) {
  // However many NICs carry it, all that one rank sends goes over the link.
  const double seconds = collective_seconds("all_gather --gpus 32 --bytes 8GB --set cluster.nccl.network_efficiency=1" +
                                            sites("bandwidth: 10GB/s, latency: 0s"));
  EXPECT_NEAR(seconds, 8 * 31.0 / 32 / 10, 0.005);
}

TEST(Sites, AnAllToAllSendsAQuarterOfItsBytesOverTheLink) {
  const double seconds =
      collective_seconds("all_to_all --gpus 32 --bytes 1GB --set cluster.nccl.network_send_efficiency=1" +
                         sites("bandwidth: 10GB/s, latency: 0s"));
  EXPECT_NEAR(seconds, 32 / 4.0 / 10, 0.005);
}

TEST(Sites, ASendHasEightChunksInFlightOnEachChannel) {
  const std::string send = "sendrecv --gpus 2 --gpus-per-node 1 --set cluster.nccl.channels_per_net_peer=2" +
                           sites("bandwidth: 1TB/s, distance: 1000km");
  EXPECT_NEAR(collective_seconds(send + " --bytes 1KiB"), 4.9e-3, 1e-4);
  EXPECT_NEAR(collective_seconds(send + " --bytes 200MiB"), (1 + 2 * 99) * 4.9e-3, 2e-3);
  EXPECT_NEAR(collective_seconds(send + " --bytes 200MiB --set cluster.nccl.send_chunk_size=4MiB"),
              (1 + 2 * 24) * 4.9e-3, 2e-3);  // a chunk is at most an eighth of the buffer
}

const std::string two_stages =
    "run --model llama-3.1-8b --gpus 32 --context 8K --batch 16 --set layout.tensor=8 --set layout.pipeline=2";

TEST(Sites, AreTheSameAsTheirGraph) {
  const Scratch scratch;
  const auto graph = scratch.write("graph.yaml", R"(
base: dgx-h100
network: graph
nics_per_node: 1
hosts: [a, b, c, d]
links:
  - {from: a, to: east, bandwidth: 50GB/s, latency: 1us}
  - {from: b, to: east, bandwidth: 50GB/s, latency: 1us}
  - {from: c, to: west, bandwidth: 50GB/s, latency: 1us}
  - {from: d, to: west, bandwidth: 50GB/s, latency: 1us}
  - {from: east, to: west, bandwidth: 5GB/s, latency: 1ms}
)");
  for (const char* order : {"data, pipeline", "pipeline, data"}) {
    const std::string job =
        two_stages +
        fmt::format(" --exact --set model.layers=8 --set 'layout.order=[tensor, ulysses, ring, {}]'", order);
    const double by_hand_s = json_output(job + " --cluster " + graph.string())["step_time_s"];
    EXPECT_NEAR(
        json_output(job + " --set cluster.nics_per_node=1" + sites("bandwidth: 5GB/s, latency: 1ms"))["step_time_s"],
        by_hand_s, 0.01 * by_hand_s)
        << order;
  }
}

TEST(Sites, TheFastPathAgreesWithTheExactOne) {
  for (const char* order : {"data, pipeline", "pipeline, data"}) {
    const std::string job =
        two_stages + sites("bandwidth: 2GB/s, latency: 1ms") +
        fmt::format(" --set model.layers=8 --set 'layout.order=[tensor, ulysses, ring, {}]'", order);
    const double exact_s = json_output(job + " --exact")["step_time_s"];
    EXPECT_NEAR(json_output(job)["step_time_s"], exact_s, 0.01 * exact_s) << order;
  }
}

TEST(Sites, NoStepBeatsTheTimeThatItsSendsTakeOnTheLink) {
  // Of the seven boundaries between eight chunks, three cross. Too large for --exact to be taken unasked.
  const nlohmann::json step = json_output(
      "run --model llama-3.1-8b --gpus 64 --context 16K --batch 1024 --set layout.tensor=8 --set layout.pipeline=4 "
      "--set layout.virtual_stages=2" +
      sites("bandwidth: 1GB/s, latency: 0.1ms"));
  const double crossing_s = 3 * 1024.0 * 16384 * 4096 * 2 / 1e9;
  EXPECT_EQ(step["method"], "estimate");
  EXPECT_GT(step["step_time_s"], crossing_s);
  EXPECT_LT(step["step_time_s"], 1.2 * crossing_s);
}

TEST(Sites, TheSearchKeepsTheRingWithinASite) {
  const std::string job = "run --model llama-3.1-8b --gpus 16 --context 128K --batch 8";
  const nlohmann::json apart = json_output(job + sites("bandwidth: 100Gb/s, distance: 50km"));
  EXPECT_LT(apart["step_time_s"], 1.15 * json_output(job)["step_time_s"].get<double>());
  const std::string one_ring = " --set layout.tensor=4 --set layout.ring=4";
  EXPECT_GT(json_output(job + one_ring + sites("bandwidth: 100Gb/s, distance: 50km"))["step_time_s"],
            1.5 * apart["step_time_s"].get<double>());
}

TEST(Sites, TheLinkIsNamedAsTheLimitAndAsUnvalidated) {
  const std::string job = "run --model llama-3.1-8b --gpus 16 --context 8K --set layout.tensor=8";
  const nlohmann::json slow = json_output(job + sites("bandwidth: 10Gb/s, distance: 100km"));
  EXPECT_EQ(slow["bottleneck"], "site_link");
  EXPECT_THAT(slow["outside_validation"], Contains("a link between sites"));
  EXPECT_NEAR(slow["step_time_s"].get<double>() - slow["site_link_s"].get<double>(), json_output(job)["step_time_s"],
              1e-6);

  const nlohmann::json within =
      json_output(job + " --set cluster.nodes=4" + sites("bandwidth: 10Gb/s, distance: 100km"));
  EXPECT_EQ(within["step_time_s"], json_output(job)["step_time_s"]);
  EXPECT_THAT(within["notes"].dump(), HasSubstr("within one site"));
}

TEST(Sites, MistakesAreNamed) {
  const std::string job = "run --model llama-3.1-8b --gpus 16 --context 8K";
  EXPECT_THAT(refusal(job + sites("bandwidth: 1Tb/s")), HasSubstr("distance: 800km"));
  EXPECT_THAT(refusal(job + sites("latency: 1ms")), HasSubstr("bandwidth"));
  EXPECT_THAT(refusal(job + sites("bandwidth: 1Tb/s, distance: 800")), HasSubstr("in km"));
  EXPECT_THAT(refusal(job + sites("bandwidth: 1Tb/s, distance: 8km, latency: 1ms")), HasSubstr("only one"));
  EXPECT_THAT(refusal(job + " --set cluster.network=torus" + sites("bandwidth: 1Tb/s, latency: 1ms")),
              HasSubstr("fat_tree"));
}

}  // namespace
}  // namespace ringsim::test

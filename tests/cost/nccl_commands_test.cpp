#include <gmock/gmock.h>

#include "sim/core/files.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "tests/cost/nccl_logs.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Node collective_result(const std::string& options, const std::filesystem::path& folder = source_dir()) {
  const Outcome outcome = shell("ringsim collective --json " + options, folder);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return parse_document(outcome.out);
}

double busbw_gb_per_s(const std::string& options, const std::filesystem::path& folder = source_dir()) {
  return std::stod(collective_result(options, folder).at("busbw_bytes_per_s").text) / 1e9;
}

auto is_within(double fraction, double measured) { return ::testing::DoubleNear(measured, fraction * measured); }

TEST(LongLinks, DelayEveryHopOfARingAndEveryLevelOfATree) {
  const auto seconds = [](const std::string& op) {
    return std::stod(
        collective_result("--gpus 64 --bytes 1KiB --set cluster.nic_latency=10ms --op " + op).at("time_s").text);
  };
  EXPECT_THAT(seconds("all_gather"), is_within(0.01, 7 * 10e-3));      // from the first of 8 nodes to the last
  EXPECT_THAT(seconds("all_reduce"), is_within(0.01, 2 * 3 * 10e-3));  // up and down
}

// RCCL counts on 48 GB/s of each xGMI link.
TEST(Rccl, AGroupGetsOnlyTheLinksBetweenItsOwnGpus) {
  for (const int gpus : {2, 3, 4, 8}) {
    const std::string large = "--cluster mi300x --bytes 8GiB --gpus " + std::to_string(gpus) + " --op ";
    EXPECT_THAT(busbw_gb_per_s(large + "all_reduce"), is_within(0.03, 48 * (gpus - 1))) << gpus;
    EXPECT_THAT(busbw_gb_per_s(large + "all_to_all"), is_within(0.03, 48 * (gpus - 1))) << gpus;
    EXPECT_THAT(busbw_gb_per_s(large + "sendrecv"), is_within(0.03, 48)) << gpus;
  }
}

// The counts for two and four GPUs are in RCCL's manual.
TEST(Rccl, HasItsOwnChannelsAndIsNamed) {
  const std::string gather = "--cluster mi355x --bytes 1GiB --op all_gather --gpus ";
  EXPECT_EQ(collective_result(gather + "2").at("channels").text, "32");
  EXPECT_EQ(collective_result(gather + "4").at("channels").text, "24");
  EXPECT_EQ(collective_result(gather + "16").at("channels").text, "64");
  EXPECT_THAT(shell("ringsim collective " + gather + "8").out, HasSubstr("RCCL figures"));
}

// Both were measured on two p5 nodes. The second takes 30 us on InfiniBand.
TEST(Efa, FillsItsNicsButStartsSlowly) {
  const std::string all_reduce = "--cluster aws-p5 --op all_reduce --gpus 16 --bytes ";
  EXPECT_THAT(busbw_gb_per_s(all_reduce + "1GiB"), is_within(0.1, 437));
  EXPECT_THAT(std::stod(collective_result(all_reduce + "1KiB").at("time_s").text), is_within(0.2, 69e-6));
}

std::string bad_input_message(const std::string& command, const std::filesystem::path& folder = source_dir()) {
  const Outcome outcome = shell("ringsim " + command, folder);
  EXPECT_EQ(outcome.status, 2) << command;
  EXPECT_EQ(outcome.out, "");
  return outcome.err;
}

// The expected rates in these tests were measured with nccl-tests; docs/nccl.md credits the logs.

TEST(CollectiveCommand, ASendInANodeClimbsAStaircase) {
  const std::string send = "--cluster dgx-h100 --op sendrecv --gpus 8 --bytes ";
  EXPECT_THAT(busbw_gb_per_s(send + "64MiB"), is_within(0.1, 82));
  EXPECT_THAT(busbw_gb_per_s(send + "128m"), is_within(0.1, 163));
  EXPECT_THAT(busbw_gb_per_s(send + "536870912"), is_within(0.1, 356));
}

TEST(CollectiveCommand, ASendBetweenNodesSlowsAsItsCommunicatorGrowsUnlessItGetsMoreChannels) {
  const std::string send = "--cluster dgx-h100 --op sendrecv --bytes 4G ";
  EXPECT_THAT(busbw_gb_per_s(send + "--gpus 16"), is_within(0.1, 45));
  EXPECT_THAT(busbw_gb_per_s(send + "--gpus 10 --gpus-per-node 1"), is_within(0.1, 25));
  EXPECT_THAT(busbw_gb_per_s(send + "--gpus 80"), is_within(0.2, 15));
  EXPECT_THAT(busbw_gb_per_s(send + "--gpus 80 --set cluster.nccl.channels_per_net_peer=4"), is_within(0.1, 45));
  EXPECT_THAT(shell("ringsim collective " + send + "--gpus 80").out, HasSubstr("NCCL_NCHANNELS_PER_NET_PEER"));
}

TEST(CollectiveCommand, ReducingInTheSwitchGivesABusbwAboveTheLinksRating) {
  const std::string reduce = "--cluster dgx-h100 --op all_reduce --gpus 8 --bytes 16GiB";
  EXPECT_THAT(busbw_gb_per_s(reduce), is_within(0.05, 482));
  EXPECT_EQ(collective_result(reduce).at("algorithm").text, "nvls");
  EXPECT_LT(busbw_gb_per_s(reduce + " --set cluster.nccl.nvls_channels=0"), 450);
}

TEST(CollectiveCommand, TwoNodesDoNotPredictMany) {
  const std::string gh200 =
      "--cluster '{base: dgx-h200, gpus_per_node: 4, nics_per_node: 4, nic_bandwidth: 200Gb/s, nccl: {nvls_channels: "
      "0}}'"
      " --op all_reduce --bytes 4GiB --gpus ";
  EXPECT_THAT(busbw_gb_per_s(gh200 + "8"), is_within(0.1, 158));
  EXPECT_THAT(busbw_gb_per_s(gh200 + "16"), is_within(0.1, 92));
  EXPECT_THAT(busbw_gb_per_s(gh200 + "64"), is_within(0.1, 92));
}

TEST(CollectiveCommand, RunsOnEveryPresetWithNcclTestsDefinitions) {
  for (const Preset& preset : test::shipped().all(PresetKind::cluster)) {
    const Node result = collective_result("--op AllToAll --gpus 16 --bytes 1GB --cluster " + preset.name);
    const double seconds = std::stod(result.at("time_s").text);
    EXPECT_DOUBLE_EQ(std::stod(result.at("algbw_bytes_per_s").text), 1e9 / seconds) << preset.name;
    EXPECT_DOUBLE_EQ(std::stod(result.at("busbw_bytes_per_s").text), 1e9 / seconds * 15 / 16);
  }
}

TEST(CollectiveCommand, ReadsAClusterFileWithItsFaults) {
  const Scratch scratch;
  const std::string cluster = R"(base: dgx-h100
switches:
  - {name: top}
  - {name: a, parent: top, hosts: "gpu[01-02]"}
  - {name: b, parent: top, hosts: "gpu[03-04]"}
nccl: {network_send_efficiency: 1}
faults:
  - {leaf: 0, rail: 0, uplink: 0, dead: true}
  - {node: gpu03, nic: 0, bandwidth: 50Gb/s}
)";
  scratch.write("mine.yaml", cluster);
  const std::string send = "--cluster mine.yaml --op sendrecv --gpus 32 --bytes 16G";
  EXPECT_THAT(busbw_gb_per_s(send, scratch.path()), is_within(1e-3, 50.0 / 8));
  EXPECT_THAT(collective_result(send, scratch.path()).at("narrowest_link").text, HasSubstr("gpu03/nic0"));
  scratch.write("mine.yaml", cluster + "nics_per_node: 12\n");
  EXPECT_THAT(bad_input_message("collective " + send, scratch.path()), HasSubstr("mine.yaml:10: nics_per_node"));
}

TEST(CollectiveCommand, NamesBadInput) {
  EXPECT_THAT(bad_input_message("collective --op gather --gpus 8 --bytes 1M"),
              AllOf(HasSubstr("--op"), HasSubstr("all_gather")));
  EXPECT_THAT(bad_input_message("collective --op sendrecv --gpus 1 --bytes 1M"), HasSubstr("--gpus"));
  EXPECT_THAT(bad_input_message("collective --op sendrecv --gpus 8 --bytes 0"), HasSubstr("--bytes"));
  EXPECT_THAT(bad_input_message("collective --op sendrecv --gpus 18 --gpus-per-node 9 --bytes 1M"),
              HasSubstr("has 8 GPUs"));
  EXPECT_THAT(bad_input_message("collective --op sendrecv --gpus 512 --bytes 1M --cluster tpu-v5e"),
              HasSubstr("has 256"));
}

TEST(CalibrateNccl, FitsASlowClusterSaysSoAndKeepsWhatTheLogsDoNotTouch) {
  const Scratch scratch;
  scratch.write("send.log", straight_log("sendrecv", 2, 1, 1, 14e9));
  const Outcome outcome = shell("ringsim calibrate nccl send.log --cluster dgx-h100 -o mine.yaml", scratch.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("far below the hardware's rating"));
  EXPECT_THAT(read_text_file(scratch.path() / "mine.yaml"), AllOf(HasSubstr("base: dgx-h100"), HasSubstr("median")));
  EXPECT_THAT(
      busbw_gb_per_s("--cluster mine.yaml --op sendrecv --gpus 2 --gpus-per-node 1 --bytes 1GiB", scratch.path()),
      is_within(0.02, 14));
  const std::string local = " --op all_gather --gpus 8 --bytes 1GiB";
  EXPECT_THAT(busbw_gb_per_s("--cluster mine.yaml" + local, scratch.path()),
              is_within(0.01, busbw_gb_per_s("--cluster dgx-h100" + local)));
}

TEST(CalibrateNccl, AJobLargerThanTheLogsIsOutsideValidation) {
  const Scratch scratch;
  scratch.write("send.log", straight_log("sendrecv", 4, 1, 1, 24e9));
  ASSERT_EQ(shell("ringsim calibrate nccl send.log --cluster dgx-h100 -o mine.yaml", scratch.path()).status, 0);
  const auto result_of = [&](const std::string& options) {
    return parse_document(shell("ringsim run --json " + options, scratch.path()).out);
  };
  const std::string job = "--model llama-3.1-8b --context 4K --set layout.tensor=4 --cluster mine.yaml --gpus ";
  EXPECT_TRUE(result_of(job + "4").at("outside_validation").items().empty());
  scratch.write("stored.json", json_text(result_of(job + "64").at("scenario")));
  EXPECT_THAT(result_of("stored.json").at("outside_validation").items().at(0).text,
              HasSubstr("than the 4 in the logs"));
}

TEST(CalibrateNccl, FitsAFasterClusterWithAFlagForEachFile) {
  const Scratch scratch;
  scratch.write("a.log", straight_log("", 2, 1, 1, 49.5e9));
  scratch.write("b.log", straight_log("", 4, 1, 1.5, 20e9));
  ASSERT_EQ(shell("ringsim calibrate nccl a.log b.log --op sendrecv --op all_reduce --cluster dgx-h100 -o mine.yaml",
                  scratch.path())
                .status,
            0);
  const std::string mine = "--cluster mine.yaml --gpus-per-node 1 --bytes 4GiB ";
  EXPECT_THAT(busbw_gb_per_s(mine + "--op sendrecv --gpus 2", scratch.path()), is_within(0.02, 49.5));
  EXPECT_THAT(busbw_gb_per_s(mine + "--op all_reduce --gpus 4", scratch.path()), is_within(0.03, 30));
}

/// Sends that each take 100 us, plus their bytes at this rate.
std::string link_timings(int gpus, int gpus_per_node, double bytes_per_s) {
  std::string text = "op,gpus,gpus_per_node,size_bytes,time_us\n";
  for (double size = 4096; size <= 0x1p30; size *= 4) {
    text += fmt::format("sendrecv,{},{},{:.0f},{}\n", gpus, gpus_per_node, size, 100 + 1e6 * size / bytes_per_s);
  }
  return text;
}

TEST(CalibrateNccl, PutsRightOnlyTheRatingsThatTheTimingsContradict) {
  const Scratch scratch;
  const auto fitted = [&](const std::string& timings, const std::string& cluster) {
    scratch.write("links.csv", timings);
    const Outcome outcome =
        shell("ringsim calibrate nccl links.csv --fit-bandwidths -o mine.yaml --cluster " + cluster, scratch.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return load_document(scratch.path() / "mine.yaml");
  };
  const std::string send = "--cluster mine.yaml --op sendrecv --gpus 2 --bytes ";
  for (const double gb_per_s : {1.1, 95.0}) {
    const Node cluster = fitted(link_timings(2, 1, gb_per_s * 1e9), "dgx-h100");
    EXPECT_NE(cluster.find("nic_bandwidth"), nullptr);
    EXPECT_EQ(cluster.find("nvlink_bandwidth"), nullptr);
    EXPECT_THAT(busbw_gb_per_s(send + "1GiB --gpus-per-node 1", scratch.path()), is_within(0.03, gb_per_s));
  }
  EXPECT_EQ(fitted(link_timings(2, 1, 40e9), "dgx-h100").find("nic_bandwidth"), nullptr);
  EXPECT_THAT(fitted(link_timings(2, 2, 350e9), "dgx-h100").at("nccl").at("source").text,
              HasSubstr("the network was not measured"));

  // This preset has no latencies to start from.
  fitted(link_timings(2, 2, 0.8e9), "cpu");
  EXPECT_THAT(busbw_gb_per_s(send + "1GiB", scratch.path()), is_within(0.03, 0.8));
  EXPECT_THAT(busbw_gb_per_s(send + "1000B", scratch.path()), is_within(0.1, 1000 / 101.25e-6 / 1e9));
}

TEST(CalibrateNccl, NamesTheLineAndColumnOfABadLinkTiming) {
  const Scratch scratch;
  for (const auto& [row, column] : {std::pair{"gather,2,2,1024,5", "op"},
                                    {"sendrecv,1,1,1024,5", "gpus"},
                                    {"sendrecv,4,1.5,1024,5", "gpus_per_node"},
                                    {"sendrecv,2,2,,5", "size_bytes"},
                                    {"sendrecv,2,2,1024,0", "time_us"}}) {
    scratch.write("links.csv", fmt::format("op,gpus,gpus_per_node,size_bytes,time_us\n{}\n", row));
    EXPECT_THAT(bad_input_message("calibrate nccl links.csv --cluster dgx-h100 --no-fit", scratch.path()),
                HasSubstr(fmt::format("links.csv:2: {}: ", column)));
  }
}

TEST(CalibrateNccl, WritesNothingFromLogsThatItCannotUse) {
  const Scratch scratch;
  const std::string options = " --cluster dgx-h100 -o mine.yaml";
  scratch.write("fast.log", straight_log("sendrecv", 2, 1, 1, 95e9));
  EXPECT_THAT(bad_input_message("calibrate nccl fast.log" + options, scratch.path()), HasSubstr("nic_bandwidth"));
  std::filesystem::resize_file(scratch.write("huge.log", ""), max_data_file_bytes + 1);
  EXPECT_THAT(bad_input_message("calibrate nccl huge.log" + options, scratch.path()), HasSubstr("256 MB"));
  EXPECT_THAT(bad_input_message("calibrate nccl fast.log --cluster dgx-h100 -o fast.log", scratch.path()),
              HasSubstr("one of the logs"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "mine.yaml"));
}

}  // namespace
}  // namespace ringsim::test

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <sstream>

#include "sim/core/files.hpp"
#include "sim/cost/collectives/transfer_costs.hpp"
#include "sim/scenario/scenario.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

Cluster cluster_named(const std::string& name) {
  return read_scenario(shipped(), {.overrides = {{"model", "llama-3.1-8b", ""}, {"cluster", name, ""}}}).job.cluster;
}

/// As a router does it: the groups with the best scores, and the best experts in those.
std::vector<int> routed(const ExpertChoice& choice, std::mt19937& random) {
  std::vector<int> by_score(choice.experts);
  std::iota(by_score.begin(), by_score.end(), 0);
  std::ranges::shuffle(by_score, random);
  std::set<int> groups;
  std::vector<int> picks;
  for (const int expert : by_score) {
    const int group = choice.groups > 0 ? expert / (choice.experts / choice.groups) : 0;
    if (choice.groups == 0 || std::ssize(groups) < choice.top_groups) groups.insert(group);
    if (groups.contains(group)) picks.push_back(expert);
    if (std::ssize(picks) == choice.top_k) break;
  }
  return picks;
}

TEST(Dispatch, ATokenVisitsAsManyPlacesAsARouterSendsItTo) {
  std::mt19937 random(1);
  constexpr int tokens = 3000;
  for (const ExpertChoice choice :
       {ExpertChoice{256, 8}, {256, 8, 8, 4}, {160, 6, 8, 3}, {64, 4, 4, 1}, {32, 2, 8, 4}}) {
    std::map<int, double> visits{{1, 0}, {2, 0}, {4, 0}, {8, 0}, {16, 0}, {32, 0}};
    for (int token = 0; token < tokens; ++token) {
      const std::vector<int> picks = routed(choice, random);
      for (auto& [places, mean] : visits) {
        std::set<int> visited;
        for (const int expert : picks) visited.insert(expert * places / choice.experts);
        mean += 1.0 * visited.size() / tokens;
      }
    }
    for (const auto& [places, mean] : visits)
      EXPECT_NEAR(places * choice.visit_chance(1.0 / places), mean, 0.015 * mean) << choice.experts << " on " << places;
  }
}

/// One exchange of the first GPUs of a cluster, alone.
class LoneDispatch {
 public:
  LoneDispatch(const Cluster& cluster, int gpus) : topology_(cluster.fabric, gpus), nccl_(cluster.nccl), gpus_(gpus) {
    std::iota(gpus_.begin(), gpus_.end(), 0);
  }

  double seconds(const Dispatch& dispatch, double tokens) const {
    const TransferCosts costs(topology_, nccl_, false);
    return costs.unshared_seconds(costs.dispatch(dispatch, gpus_).shape, size_bytes(dispatch, tokens));
  }

  /// Tokens over each link that it loads, by name, for each token of a rank.
  std::map<std::string, double> crossings(const Dispatch& dispatch) const {
    const TransferCosts costs(topology_, nccl_, true);
    const LinkLoads flow = costs.dispatch(dispatch, gpus_);
    const double bytes = costs.cost(flow.shape, size_bytes(dispatch, 1)).bytes;
    std::map<std::string, double> tokens;
    for (const LinkLoad& load : flow.loads)
      tokens[topology_.link_name(load.link)] = load.weight * bytes / dispatch.token_bytes;
    return tokens;
  }

 private:
  double size_bytes(const Dispatch& dispatch, double tokens) const {
    const int ranks = static_cast<int>(gpus_.size());
    const double copies = dispatch.is_relayed() ? ranks * dispatch.visit_chance(1, ranks) : dispatch.choice.top_k;
    return tokens * copies * dispatch.token_bytes;
  }

  Topology topology_;
  NcclModel nccl_;
  std::vector<int> gpus_;
};

double most_over(const std::map<std::string, double>& crossings, const std::string& part) {
  double most = 0;
  for (const auto& [name, tokens] : crossings) most = std::max(most, name.find(part) == std::string::npos ? 0 : tokens);
  return most;
}

TEST(Dispatch, CrossesTheNetworkOnceForEachNodeAndStaysOnItsRail) {
  const LoneDispatch four_nodes(cluster_named("{base: dgx-h100, nodes_per_leaf: 4}"), 32);
  // Two picks of 32 experts miss a node's 8 with a chance of 24/32 x 23/31, and a GPU's one with 30/32.
  Dispatch dispatch{.kernel = DispatchKernel::deepep, .sms = 20, .token_bytes = 4096, .choice = {32, 2}};
  const auto relayed = four_nodes.crossings(dispatch);
  EXPECT_NEAR(most_over(relayed, "node1/nic3 ->"), 3 * (1 - 24.0 / 32 * 23 / 31), 0.01);
  EXPECT_NEAR(most_over(relayed, "-> node1/nic3"), 3 * (1 - 24.0 / 32 * 23 / 31), 0.01);
  EXPECT_NEAR(most_over(relayed, "gpu3 ->"), 4 * 7 * 2.0 / 32, 0.02);
  EXPECT_EQ(most_over(relayed, "spine"), 0);

  dispatch.kernel = DispatchKernel::deepep_low_latency;
  const auto direct = four_nodes.crossings(dispatch);
  EXPECT_NEAR(most_over(direct, "node1/nic3 ->"), 24 * 2.0 / 32, 0.01);
  EXPECT_GT(most_over(direct, "spine"), 0);
}

TEST(Dispatch, ASmallDomainsFewNicsCarryAllThatItsExpertsGet) {
  const LoneDispatch eight_and_four(cluster_named("dgx-h100"), 12);
  Dispatch dispatch{.kernel = DispatchKernel::hybridep, .sms = 16, .token_bytes = 4096, .choice = {12, 2}};
  const double into_small = 8 * (1 - 8.0 / 12 * 7 / 11) / 4;
  EXPECT_NEAR(most_over(eight_and_four.crossings(dispatch), "-> node1/nic0"), into_small, 0.01);
  EXPECT_NEAR(most_over(eight_and_four.crossings(dispatch.reversed()), "node1/nic0 ->"), into_small, 0.01);
}

double median_error(std::vector<double> errors) {
  for (double& error : errors) error = std::abs(error);
  std::ranges::sort(errors);
  return errors.at(errors.size() / 2);
}

// DeepEP's docs/legacy.md: 4,096 tokens on H800s, from at most 4 nodes. A rate counts the copy that stays at home.
TEST(Dispatch, DeepEpReachesTheRatesOfItsManualWhichNothingWasFittedTo) {
  const std::map<int, std::pair<double, double>> rates{
      {8, {153e9, 158e9}}, {16, {43e9, 43e9}}, {32, {58e9, 57e9}}, {64, {51e9, 50e9}}};
  for (const auto& [gpus, bytes_per_s] : rates) {
    const LoneDispatch lone(cluster_named("dgx-h800"), gpus);
    const int places = gpus == 8 ? 8 : gpus / 8;
    for (const bool combines : {false, true}) {
      const Dispatch dispatch{DispatchKernel::deepep, combines, 24, combines ? 14336 : 7392, {256, 8, gpus / 8, 4}};
      const double bytes = 4096.0 * places * dispatch.choice.visit_chance(1.0 / places) * dispatch.token_bytes;
      const double measured_s = bytes / (combines ? bytes_per_s.second : bytes_per_s.first);
      EXPECT_NEAR(lone.seconds(dispatch, 4096) / measured_s, 1, 0.12) << gpus << " " << combines;
    }
  }
}

/// Errors on dispatch.csv, by mode and by the part of the file.
std::map<std::string, std::vector<double>> measured_errors() {
  const std::map<std::string, std::string> clusters{
      {"H100-SXM", "dgx-h100"}, {"H200", "dgx-h200"},     {"H800", "dgx-h800"},    {"B200", "dgx-b200"},
      {"B300", "dgx-b300"},     {"GB200", "gb200-nvl72"}, {"GB300", "gb300-nvl72"}};
  std::map<std::pair<std::string, int>, LoneDispatch> machines;
  std::map<std::string, std::vector<double>> errors;
  std::string text = read_text_file(shared_data() / "kernels-2026/dispatch.csv");
  std::ranges::replace(text, ',', ' ');
  std::istringstream rows(text.substr(text.find('\n')));
  std::string device, mode, type, op, source;  // NOLINT(readability-isolate-declaration)
  int gpus = 0, nodes = 0, tokens = 0, hidden = 0, top_k = 0, experts = 0,
      sms = 0;                        // NOLINT(readability-isolate-declaration)
  double time_us = 0, notify_us = 0;  // NOLINT(readability-isolate-declaration)
  while (rows >> device >> mode >> type >> op >> gpus >> nodes >> tokens >> hidden >> top_k >> experts >> sms >>
         time_us >> notify_us >> source) {
    if (!machines.contains({device, gpus}))
      machines.try_emplace({device, gpus}, cluster_named(clusters.at(device)), gpus);
    const bool is_normal = mode == "deepep-normal";
    // DeepEP's benchmark keeps a token to 4 nodes.
    const Dispatch dispatch{is_normal ? DispatchKernel::deepep : DispatchKernel::deepep_low_latency,
                            op == "combine",
                            sms,
                            type == "fp8" ? hidden + hidden / 32 : 2 * hidden,
                            {experts > 0 ? experts : 256, top_k, nodes, 4}};
    std::string part = (device == "H100-SXM" || device == "B200") && nodes != 4 ? "fitted" : "left out";
    if (is_normal && nodes == 8) part = "8 nodes";
    const double error = machines.at({device, gpus}).seconds(dispatch, tokens) * 1e6 / (time_us + notify_us) - 1;
    errors[std::string(mode).append(", ").append(part)].push_back(error);
    if (part == "left out" && nodes > 1) errors[mode + ", left out, between nodes"].push_back(error);
  }
  return errors;
}

TEST(Dispatch, DeepEpTakesTheMeasuredTimesOnRowsLeftOutOfTheFit) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto errors = measured_errors();
  for (auto [name, each] : errors) {
    const double median = median_error(each);
    std::ranges::sort(each, {}, [](double error) { return std::abs(error); });
    std::cout << name << ": " << each.size() << " rows, median " << median << ", 90th percentile "
              << std::abs(each[each.size() * 9 / 10]) << "\n";
  }
  EXPECT_LT(median_error(errors.at("deepep-normal, left out")), 0.1);
  EXPECT_LT(median_error(errors.at("deepep-normal, left out, between nodes")), 0.1);
  EXPECT_LT(median_error(errors.at("deepep-ll, left out")), 0.15);
  EXPECT_LT(median_error(errors.at("deepep-ll, left out, between nodes")), 0.1);
}

}  // namespace
}  // namespace ringsim::test

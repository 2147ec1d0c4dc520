#include <gmock/gmock.h>

#include <map>
#include <random>

#include "sim/engine/block_times.hpp"
#include "sim/topology/traffic/communicator.hpp"
#include "sim/topology/wiring.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

using Loads = std::vector<std::pair<LinkId, int>>;

/// Against routing each flow of each stage by itself.
void expect_own_routes(const Job& job, const std::string& settings) {
  const Partition partition = partition_of(job);
  Machine machine(job);
  const Step step = build_step(job, partition, machine);
  const DistinctStages stages = distinct_stages(step, machine);
  for (int stage = 0; stage < step.placement.stages(); ++stage) {
    const StageGraph& graph = stages.graphs[stages.graph_of_stage[stage]];
    for (std::size_t index = 0; index < step.patterns.size(); ++index) {
      const StageGraph::Traffic& traffic = graph.traffic[index];
      for (int rank = 0; rank < graph.rank_count(); ++rank) {
        std::vector<int> gpus = step.placement.members(step.patterns[index].group, rank);
        const auto place = std::ranges::find(gpus, rank) - gpus.begin();
        for (int& gpu : gpus) gpu = step.placement.gpu(stage, gpu);
        std::vector<LinkLoads> routed;
        machine.route(step.patterns[index], gpus, routed);
        const LinkLoads& own = routed.at(traffic.is_send ? place : 0);
        const StageGraph::Flow& flow = traffic.flows[traffic.flows_of_rank[rank][0]];
        Loads expected;
        Loads found;
        for (const LinkLoad& load : own.loads) expected.emplace_back(load.link, load.weight);
        for (const LinkLoad& load : flow.loads) found.emplace_back(stages.link_ids[stage][load.link], load.weight);
        ASSERT_EQ(found, expected) << settings;
        ASSERT_TRUE(traffic.shapes[flow.shape] == own.shape) << settings;
        ASSERT_EQ(graph.slowdowns[rank], machine.topology().gpu_slowdown(gpus[place])) << settings;
      }
    }
  }
}

TEST(SharedRoutes, EachStageKeepsItsOwnLinksInRandomJobs) {
  RandomJobs(5).for_legal(&RandomJobs::step, 60, expect_own_routes);
}

TEST(SharedRoutes, OnlyAFaultyStageHasAGraphOfItsOwn) {
  const Job job = job_with(
      "model=llama-3.1-8b; gpus=64; layout={tensor: 8, ring: 2, pipeline: 4}; workload.context=32K; "
      "cluster.faults=[{node: 4, nic: 0, bandwidth: 50Gb/s}]");
  const Partition partition = partition_of(job);
  Machine machine(job);
  EXPECT_THAT(distinct_stages(build_step(job, partition, machine), machine).graph_of_stage,
              testing::ElementsAre(0, 0, 1, 0));
}

TEST(SharedRoutes, ATypicalFlowDoesNotDependOnThoseBeforeIt) {
  const Job job = job_with("model=qwen3-30b-a3b; gpus=64; layout={pipeline: 2, expert: 32}; workload.context=4K");
  const Placement placement(job.layout, partition_of(job).data);
  const Group group = placement.expert_group();
  std::vector<Pattern> patterns;
  patterns.reserve(enum_values<Collective>.size());
  for (const Collective collective : enum_values<Collective>) patterns.push_back({collective, group, {0, 1}});
  for (const auto kernel : {DispatchKernel::deepep, DispatchKernel::hybridep, DispatchKernel::deepep_low_latency}) {
    for (const int variant : {1, 2, 3, 4}) {
      const Dispatch dispatch{kernel, variant == 3, 8 * variant, 2048 * variant, {128, variant == 4 ? 2 : 8}};
      patterns.push_back({.collective = Collective::all_to_all, .group = group, .dispatch = dispatch});
    }
  }
  Machine used(job);
  for (const Pattern& pattern : patterns) {
    Machine fresh(job);
    EXPECT_TRUE(std::ranges::equal(used.typical_flows(placement, pattern, 1),
                                   fresh.typical_flows(placement, pattern, 1), {}, &LinkLoads::shape,
                                   &LinkLoads::shape));
  }
}

/// Against one send for each rank and domain, and one from each relay to each of its neighbours.
void expect_relayed_sends(const Topology& topology, const std::vector<int>& gpus, bool is_reversed) {
  const Communicator communicator(topology, gpus, false);
  std::map<LinkId, double> messages;
  const auto send = [&](int from, int to, double count) {
    std::vector<LinkLoad> loads;
    const double route_s = communicator.send(is_reversed ? to : from, is_reversed ? from : to, loads);
    for (const LinkLoad& load : loads) messages[load.link] += count;
    return route_s;
  };
  const auto domain_of = [&](int gpu) { return topology.wiring().nodes.domain_of(gpu); };
  std::map<int, std::vector<int>> domains;
  for (const int gpu : gpus) domains[domain_of(gpu)].push_back(gpu);
  double route_s = 0;
  for (const auto& [domain, members] : domains) {
    for (std::size_t rank = 0; rank < gpus.size(); ++rank) {
      const bool is_remote = domain_of(gpus[rank]) != domain;
      const int relay = is_remote ? members[rank % members.size()] : gpus[rank];
      if (is_remote) route_s = std::max(route_s, send(gpus[rank], relay, 0.5 * members.size()));
      for (const int member : members) send(relay, member, 1);
    }
  }
  route_s += send(domains.begin()->second.front(), domains.begin()->second.back(), 0);

  const LinkTraffic traffic = communicator.relayed_all_to_all([](int ranks) { return 0.5 * ranks; }, is_reversed);
  EXPECT_NEAR(traffic.latency_s, route_s, 1e-12);
  const double per_weight = traffic.share * (communicator.rank_count() - 1);
  for (const LinkLoad& load : traffic.loads) {
    EXPECT_GT(messages[load.link], 0);
    messages[load.link] -= load.weight * per_weight;
  }
  for (const auto& [link, left] : messages) EXPECT_LT(std::abs(left), per_weight) << link;  // large weights round
}

TEST(SharedRoutes, ARelayedAllToAllLoadsWhatItsSendsDo) {
  std::mt19937 random(1);
  for (const std::string cluster : {"dgx-h100", "{base: dgx-h100, nodes_per_leaf: 3, leaves_per_pod: 2}",
                                    "{base: dgx-h100, nodes_per_leaf: 4, routing: ecmp}",
                                    "{base: dgx-h100, nodes_per_nvlink_domain: 2, nics_per_node: 2, nodes_per_leaf: 4}",
                                    "{base: pcie-l40s, nodes_per_leaf: 5}",
                                    "{base: dgx-h100, nodes_per_leaf: 4, faults: [{node: 2, nic: 3, dead: true}]}"}) {
    SCOPED_TRACE(cluster);
    const Job job = job_with("model=llama-3.1-8b; workload.context=8K; gpus=192; cluster=" + cluster);
    const Topology topology(job.cluster.fabric, job.gpus);
    for (const unsigned left_out : {0, 1, 4}) {
      std::vector<int> gpus;
      for (int gpu = 0; gpu < job.gpus; ++gpu) {
        if (random() % 8 >= left_out) gpus.push_back(gpu);
      }
      for (const bool is_reversed : {false, true}) expect_relayed_sends(topology, gpus, is_reversed);
    }
  }
}

TEST(Machine, AStopEndsEveryPartOfAPrediction) {
  const Job job = job_with("model=llama-3.1-8b; gpus=16; layout={ring: 8, pipeline: 2}; workload.context=32K");
  const Partition partition = partition_of(job);
  std::stop_source source;
  Machine machine(job, source.get_token());
  const Step step = build_step(job, partition, machine);
  const FoldedJob folded = fold_job(step, machine);
  const BlockTimes times(step, folded, machine);
  source.request_stop();
  EXPECT_THROW(build_step(job, partition, machine), Cancelled);
  EXPECT_THROW(fold_job(step, machine), Cancelled);
  EXPECT_THROW(BlockTimes(step, folded, machine), Cancelled);
  EXPECT_THROW(times.step_seconds(), Cancelled);
  EXPECT_THROW(Machine(job, machine, false).throw_if_cancelled(), Cancelled);
}

}  // namespace
}  // namespace ringsim::test

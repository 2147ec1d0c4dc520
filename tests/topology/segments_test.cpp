#include "sim/topology/network/segments.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "sim/topology/wiring.hpp"
#include "tests/support/support.hpp"
#include "tests/topology/fabrics.hpp"

namespace ringsim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

Fabric racks(std::vector<int> sizes = {18}, std::optional<int> segment = std::nullopt) {
  Fabric fabric = plain_fabric();
  fabric.gpus_per_node = fabric.nics_per_node = 4;
  fabric.nodes_per_leaf = 18;
  fabric.nodes_per_segment = segment;
  set_nvlink_domains(fabric, std::move(sizes));
  return fabric;
}

/// The job's nodes in each rack that it takes.
std::map<int, int> nodes_by_rack(const Fabric& fabric, int gpus) {
  const Topology topology(fabric, gpus);
  const NodePlacement& placement = topology.wiring().placement;
  std::map<int, int> nodes;
  for (int node = 0; node < placement.node_count(); ++node) ++nodes[placement.cluster_domain(node)];
  return nodes;
}

TEST(Segments, AreTheLargestThatDivideTheJob) {
  EXPECT_THAT(nodes_by_rack(racks(), 68), ElementsAre(Pair(0, 17)));
  EXPECT_THAT(nodes_by_rack(racks(), 96), ElementsAre(Pair(0, 12), Pair(1, 12)));
  EXPECT_THAT(nodes_by_rack(racks(), 144), ElementsAre(Pair(0, 18), Pair(1, 18)));
  EXPECT_THAT(nodes_by_rack(racks(), 192), ElementsAre(Pair(0, 16), Pair(1, 16), Pair(2, 16)));
  EXPECT_THAT(nodes_by_rack(racks(), 100), ElementsAre(Pair(0, 18), Pair(1, 7)));
  EXPECT_THAT(
      Topology(racks(), 256).notes(),
      ElementsAre(HasSubstr("4 racks (NVLink domains) and 64 GPUs of each, which leaves 32 of their GPUs free")));
  for (const int gpus : {8, 64, 100, 144}) EXPECT_THAT(Topology(racks(), gpus).notes(), IsEmpty()) << gpus;
}

TEST(Segments, OfAGivenSizeShareARack) {
  EXPECT_THAT(nodes_by_rack(racks({18}, 1), 128), ElementsAre(Pair(0, 18), Pair(1, 14)));
  EXPECT_THAT(nodes_by_rack(racks({18}, 8), 96), ElementsAre(Pair(0, 16), Pair(1, 8)));
  EXPECT_THAT(nodes_by_rack(racks({18}, 16), 80), ElementsAre(Pair(0, 16), Pair(1, 4)));
  EXPECT_THAT(input_error_of([] { nodes_by_rack(racks({18}, 64), 256); }), HasSubstr("which has 18"));
  EXPECT_THAT(input_error_of([] { nodes_by_rack(racks({18, 15}, 16), 128); }), HasSubstr("only 16 in segments of 16"));
}

TEST(Segments, GiveWayToAPlacementAndToTheClustersEnd) {
  Fabric fabric = racks();
  fabric.nodes = 34;
  EXPECT_THAT(nodes_by_rack(fabric, 128), ElementsAre(Pair(0, 16), Pair(1, 16)));
  fabric.nodes = 33;
  EXPECT_THAT(nodes_by_rack(fabric, 128), ElementsAre(Pair(0, 18), Pair(1, 14)));
  EXPECT_THAT(nodes_by_rack(racks({16, 13, 18}), 128), ElementsAre(Pair(0, 16), Pair(2, 16)));
  EXPECT_THAT(nodes_by_rack(racks({3, 18}), 16), ElementsAre(Pair(1, 4)));
  fabric = racks({18}, 2);
  fabric.placement = {"17", "18"};
  EXPECT_THAT(nodes_by_rack(fabric, 8), ElementsAre(Pair(0, 1), Pair(1, 1)));

  // No switch joins the third rack to the others.
  fabric = racks({3, 1, 3});
  fabric.switches = {{"top"}, {"a", "top", {"a0", "a1", "a2"}}, {"b", "top", {"b0"}}, {"c", "", {"c0", "c1", "c2"}}};
  EXPECT_THAT(nodes_by_rack(fabric, 16), ElementsAre(Pair(0, 3), Pair(1, 1)));
}

TEST(Segments, LeaveOnlySoundNodesFree) {
  Fabric fabric = racks();
  fabric.faults = {NicFault{"17", 0, nic / 2}, LinkFault{"node16/nic1", "leaf0/rail1", nic / 4}};
  const Topology topology(fabric, 128);
  std::map<std::string, double> rates;
  for (int link = 0; link < topology.link_count(); ++link)
    rates[topology.link_name(link)] = topology.link_bytes_per_s(link);
  EXPECT_EQ(rates["node17/nic0 -> leaf0/rail0"], nic / 2);
  EXPECT_EQ(rates["node16/nic1 -> leaf0/rail1"], nic / 4);
  EXPECT_THAT(nodes_by_rack(fabric, 128), ElementsAre(Pair(0, 16), Pair(1, 16)));

  fabric.faults = {NicFault{"34", 0, 0}};
  EXPECT_THAT(input_error_of([&] { nodes_by_rack(fabric, 128); }), HasSubstr("on nodes 0 to 33"));
  set_nvlink_domains(fabric, {18, 13, 5, 18});
  EXPECT_THAT(Topology(fabric, 128).notes(), ElementsAre(HasSubstr("passes over 2"), HasSubstr("has no effect")));
}

Fabric random_racks(std::mt19937& random) {
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  std::vector<int> sizes(up_to(2) == 1 ? 1 : 6);
  for (int& size : sizes) size = up_to(9);
  Fabric fabric = racks(sizes);
  if (up_to(4) == 1) fabric.network = NetworkKind::torus;
  if (sizes.size() == 1 && up_to(2) == 1) fabric.nodes = up_to(40);
  if (stated_nodes(fabric) == 0 && up_to(2) == 1) fabric.nodes_per_segment = up_to(sizes.front());
  if (up_to(5) > 1) return fabric;
  for (int node = stated_nodes(fabric) - 1; node >= 0; --node) fabric.placement.push_back(std::to_string(node));
  return fabric;
}

TEST(Segments, HoldAnyJobThatFitsAndEndWhereTheRoutesSay) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 300; ++trial) {
    const Fabric fabric = random_racks(random);
    const int span = 1 + static_cast<int>(random() % 16);
    const int most_gpus = stated_nodes(fabric) > 0 ? 4 * stated_nodes(fabric) : 160;
    if (span > most_gpus) continue;
    const int gpus = span * (1 + static_cast<int>(random() % (most_gpus / span)));
    const Topology topology(fabric, gpus);
    const NodeLinks& nodes = topology.wiring().nodes;
    const auto stays_inside = [&](int run) {
      return std::ranges::all_of(first_gpus(gpus),
                                 [&](int gpu) { return nodes.domain_of(gpu) == nodes.domain_of(gpu - gpu % run); });
    };
    int run = span;
    while (span % run != 0 || !stays_inside(run)) --run;
    EXPECT_EQ(gpus_sharing_a_domain(fabric, gpus, span), run) << trial;
    EXPECT_EQ(spans_domains(fabric, gpus), nodes.domain_count() > 1) << trial;
  }
}

}  // namespace
}  // namespace ringsim::test

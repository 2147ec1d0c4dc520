// Each expected rate is worked out by hand from the links that the traffic must cross.

#include <gmock/gmock.h>

#include <set>

#include "sim/topology/network/host_list.hpp"
#include "tests/support/support.hpp"
#include "tests/topology/fabrics.hpp"

namespace ringsim::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum Collective;

/// Size over time, on links at their rating.
double algbw(const Fabric& fabric, Collective collective, const std::vector<int>& gpus) {
  constexpr double size_bytes = 1e9;
  const Topology topology(fabric, std::ranges::max(gpus) + 1);
  const NcclModel nccl;
  const TransferCosts costs(topology, nccl, true);
  return size_bytes / costs.unshared_seconds(costs.collective(collective, gpus).shape, size_bytes);
}

/// The links of one send within a communicator of all the job's GPUs.
std::vector<std::string> route(const Fabric& fabric, int gpus, int from, int to, bool pxn = true) {
  const Topology topology(fabric, gpus);
  const NcclModel nccl{.pxn = pxn};
  std::vector<int> receivers(gpus, -1);
  receivers[from] = to;
  std::vector<LinkLoads> sends(gpus);
  TransferCosts(topology, nccl, true).route_sends(first_gpus(gpus), receivers, true, sends);
  std::vector<std::string> names;
  for (const LinkLoad& load : sends.at(from).loads) names.push_back(topology.link_name(load.link));
  return names;
}

std::string refusal(const Fabric& fabric, int gpus) {
  return input_error_of([&] { const Topology topology(fabric, gpus); });
}

auto is_rate(double bytes_per_s) { return ::testing::DoubleNear(bytes_per_s, 1e-9 * bytes_per_s); }

Fabric with_faults(Fabric fabric, std::vector<Fault> faults) {
  fabric.faults = std::move(faults);
  return fabric;
}

Fabric mesh_fabric(int gpus, std::vector<NvlinkBond> bonds, double bytes_per_s) {
  Fabric fabric = plain_fabric();
  fabric.node = NodeKind::nvlink_mesh;
  fabric.gpus_per_node = gpus;
  fabric.nics_per_node = 1;
  fabric.nvlinks = std::move(bonds);
  fabric.nvlink_bytes_per_s = bytes_per_s;
  return fabric;
}

Fabric torus_fabric(std::vector<int> shape) {
  Fabric fabric = thin_fabric(NetworkKind::torus);
  fabric.torus_shape = std::move(shape);
  return fabric;
}

/// Hosts a and b, joined through s at 10 GB/s and, one hop longer, through t and u at 4 GB/s.
Fabric two_way_graph() {
  Fabric fabric = thin_fabric(NetworkKind::graph);
  fabric.hosts = {"a", "b"};
  fabric.links = {{"a", "s", 10e9}, {"s", "b", 10e9}, {"a", "t", 4e9}, {"t", "u", 4e9}, {"u", "b", 4e9}};
  return fabric;
}

TEST(Nvswitch, GivesEveryGpuItsWholeRate) {
  EXPECT_THAT(algbw(plain_fabric(), sendrecv, first_gpus(8)), is_rate(nvlink));
  EXPECT_THAT(algbw(plain_fabric(), all_gather, first_gpus(8)), is_rate(nvlink * 8 / 7));
  EXPECT_THAT(algbw(plain_fabric(), all_reduce, first_gpus(8)), is_rate(nvlink * 8 / 14));
  EXPECT_THAT(algbw(plain_fabric(), all_to_all, first_gpus(8)), is_rate(nvlink * 8 / 7));
}

TEST(Nvswitch, JoinsTheNodesOfOneDomain) {
  Fabric fabric = plain_fabric();
  fabric.gpus_per_node = fabric.nics_per_node = 4;
  fabric.nodes_per_nvlink_domain = 18;
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(72)), is_rate(nvlink));
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(76)), is_rate(nic));
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(144)), is_rate(2 * nic));
}

TEST(FatTree, DoesNotStoreAndForward) {
  Fabric fabric = plain_fabric();
  fabric.nic_latency_s = 3e-6;
  fabric.switch_latency_s = 1e-6;
  const Topology topology(fabric, 64);
  const NcclModel nccl;
  const TransferCosts costs(topology, nccl, true);
  const TransferShape shape = costs.collective(sendrecv, first_gpus(8, 8)).shape;
  EXPECT_NEAR(costs.unshared_seconds(shape, 1e6), 5e-6 + 1e6 / nic, 1e-15);
}

TEST(FatTree, CollectivesUseTheNicsOfTheirRanksAndASendUsesOne) {
  EXPECT_THAT(algbw(plain_fabric(), sendrecv, first_gpus(32)), is_rate(nic));
  EXPECT_THAT(algbw(plain_fabric(), all_gather, first_gpus(32)), is_rate(8 * nic * 32 / 31));
  EXPECT_THAT(algbw(plain_fabric(), all_gather, first_gpus(4, 8)), is_rate(nic * 4 / 3));
  EXPECT_THAT(algbw(plain_fabric(), all_to_all, first_gpus(32)), is_rate(nic * 32 / 24));
}

TEST(FatTree, GpusShareOrStripeTheirNics) {
  Fabric fabric = plain_fabric();
  fabric.nics_per_node = 2;
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(16)), is_rate(nic / 4 * 2));
  fabric.nics_per_node = 16;
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(16)), is_rate(2 * nic));
}

TEST(FatTree, OversubscriptionSlowsAnAllToAllButNotAPackedRing) {
  Fabric fabric = plain_fabric();
  fabric.oversubscription = 4;
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(64)), is_rate(nic / 4 * 2));  // half leaves the leaf
  EXPECT_THAT(algbw(fabric, all_gather, first_gpus(64)), is_rate(8 * nic * 64 / 63));
  fabric.placement = {"0", "4", "1", "5", "2", "6", "3", "7"};  // now every hop crosses the spine
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(8, 8)), is_rate(nic / 4));
}

TEST(FatTree, ThreeLevelsAreOversubscribedEach) {
  Fabric fabric = thin_fabric(NetworkKind::fat_tree);
  fabric.leaves_per_pod = 2;
  fabric.oversubscription = 2;
  fabric.core_oversubscription = 4;
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(16)), is_rate(nic / 8 * 2));
  EXPECT_THAT(route(fabric, 16, 0, 15), ElementsAre("node0/nic0 -> leaf0", "leaf0 -> pod0", "pod0 -> core",
                                                    "core -> pod1", "pod1 -> leaf3", "leaf3 -> node15/nic0"));
}

TEST(FatTree, PxnKeepsASendOnTheReceiversRail) {
  EXPECT_THAT(route(plain_fabric(), 16, 7, 8), ElementsAre("gpu7 -> nvswitch0", "nvswitch0 -> gpu0",
                                                           "node0/nic0 -> leaf0/rail0", "leaf0/rail0 -> node1/nic0"));
  EXPECT_THAT(route(plain_fabric(), 16, 7, 8, false), ElementsAre("node0/nic7 -> leaf0/rail7", "leaf0/rail7 -> spine",
                                                                  "spine -> leaf0/rail0", "leaf0/rail0 -> node1/nic0"));
  Fabric fabric = plain_fabric();
  fabric.rail_optimized = false;
  EXPECT_THAT(route(fabric, 16, 7, 8, false), ElementsAre("node0/nic7 -> leaf0", "leaf0 -> node1/nic0"));
}

TEST(FatTree, RailOnlyChangesRailInsideTheNodeEvenWithoutPxn) {
  Fabric fabric = plain_fabric();
  fabric.network = NetworkKind::rail_only;
  EXPECT_EQ(route(fabric, 16, 7, 8, false), route(plain_fabric(), 16, 7, 8));
}

TEST(FatTree, EcmpCollidesAndItsSeedDecidesWhere) {
  Fabric fabric = thin_fabric(NetworkKind::fat_tree);
  fabric.nodes_per_leaf = 16;
  std::vector<int> zigzag;
  for (int i = 0; i < 16; ++i) zigzag.insert(zigzag.end(), {i, 16 + i});
  EXPECT_THAT(algbw(fabric, sendrecv, zigzag), is_rate(nic));
  fabric.routing = PathChoice::ecmp;
  std::set<double> flows_on_busiest;
  for (fabric.ecmp_seed = 1; fabric.ecmp_seed <= 20; ++fabric.ecmp_seed) {
    EXPECT_EQ(algbw(fabric, sendrecv, zigzag), algbw(fabric, sendrecv, zigzag));
    flows_on_busiest.insert(std::round(nic / algbw(fabric, sendrecv, zigzag)));
  }
  EXPECT_GE(*flows_on_busiest.begin(), 2);  // 16 flows miss each other on 16 uplinks once in a million
  EXPECT_GT(flows_on_busiest.size(), 1);
}

TEST(FatTree, NamedSwitchesPlaceTheirHosts) {
  Fabric fabric = thin_fabric(NetworkKind::fat_tree);
  fabric.switches = {{"top"}, {"left", "top", {"a", "b"}}, {"right", "top", {"c"}}};
  fabric.placement = {"c", "a"};
  EXPECT_THAT(route(fabric, 2, 0, 1), ElementsAre("c/nic0 -> right", "right -> top", "top -> left", "left -> a/nic0"));
  EXPECT_THAT(refusal(fabric, 3), HasSubstr("lists 2 nodes, but 3 GPUs need 3"));
}

TEST(Pcie, TrafficSharesSwitchesAndSockets) {
  Fabric fabric = plain_fabric();
  fabric.node = NodeKind::pcie;
  fabric.gpus_per_pcie_switch = 2;
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(4)), is_rate(pcie));
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(8)), is_rate(between_sockets));
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(8)), is_rate(between_sockets * 8 / 16));  // 4 x 4 pairs
}

TEST(Mesh, ASendHasOneBondAndRingsHaveThemAll) {
  const Fabric fabric = mesh_fabric(4, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}, {1, 2, 4}, {1, 3, 4}, {2, 3, 4}}, 300e9);
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(4)), is_rate(100e9));
  EXPECT_THAT(algbw(fabric, all_gather, first_gpus(4)), is_rate(300e9 * 4 / 3));
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(4)), is_rate(100e9 * 4));
}

TEST(Mesh, FourGpusJoinedAllAlikeUseEveryLink) {
  EXPECT_THAT(algbw(mesh_fabric(4, {}, 300e9), all_gather, first_gpus(4)), is_rate(300e9 * 4 / 3));
}

TEST(Mesh, ARingBetweenNodesLeavesByItsLastGpusNic) {
  Fabric fabric = mesh_fabric(4, {}, 3e9);
  fabric.nics_per_node = 4;
  // A ring takes three of the mesh's links in a node, and not four.
  EXPECT_THAT(algbw(fabric, all_gather, first_gpus(8)), is_rate(3e9 * 4 / 3 * 8 / 7));
}

TEST(Mesh, ACubeMeshHoldsSixRings) {
  const Fabric dgx1 = mesh_fabric(8,
                                  {{0, 1, 1},
                                   {0, 2, 1},
                                   {0, 3, 2},
                                   {0, 4, 2},
                                   {1, 2, 2},
                                   {1, 3, 1},
                                   {1, 5, 2},
                                   {2, 3, 2},
                                   {2, 6, 1},
                                   {3, 7, 1},
                                   {4, 5, 1},
                                   {4, 6, 1},
                                   {4, 7, 2},
                                   {5, 6, 2},
                                   {5, 7, 1},
                                   {6, 7, 2}},
                                  150e9);
  EXPECT_THAT(algbw(dgx1, all_gather, first_gpus(8)), is_rate(150e9 * 8 / 7));
  EXPECT_THAT(algbw(dgx1, sendrecv, first_gpus(8)), is_rate(50e9));  // the ring of double links
}

TEST(Mesh, PairsFallBackOnPcie) {
  const Fabric fabric = mesh_fabric(4, {{0, 1, 12}, {2, 3, 12}}, 300e9);
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(2)), is_rate(300e9));
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(4)), is_rate(between_sockets));
}

TEST(Torus, RingsGoBothWaysRoundEveryAxis) {
  EXPECT_THAT(algbw(torus_fabric({4, 4, 4}), sendrecv, first_gpus(64)), is_rate(nic));
  EXPECT_THAT(algbw(torus_fabric({4, 4, 4}), all_gather, first_gpus(64)), is_rate(6 * nic * 64 / 63));
  EXPECT_THAT(algbw(torus_fabric({4, 4}), all_gather, first_gpus(16)), is_rate(4 * nic * 16 / 15));
}

TEST(Torus, AnAllToAllOnAWholePodFillsTheBisection) {
  // 2,048 x 2,048 messages, each 1/4,096 of the size, cross the 2 x 16 x 16 links between the halves.
  EXPECT_THAT(algbw(torus_fabric({16, 16, 16}), all_to_all, first_gpus(4096)), is_rate(512 * nic / 1024));
}

TEST(Torus, AnAllToAllFillsTheBisection) {
  // 8 x 8 pairs cross 8 links, or 4 without the wrap, with a sixteenth of the size each.
  Fabric fabric = torus_fabric({4, 4});
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(16)), is_rate(2 * nic));
  fabric.torus_wraps_from = 16;
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(16)), is_rate(nic));
}

TEST(Dragonfly, GroupsShareTheirGlobalLinks) {
  Fabric fabric = thin_fabric(NetworkKind::dragonfly);
  fabric.nodes_per_leaf = fabric.leaves_per_pod = 2;
  fabric.core_oversubscription = 4;
  // Three groups of four: 16 pairs, with a twelfth each, on a link of 4 NICs / 2 other groups / 4.
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(12)), is_rate(nic / 2 * 12 / 16));
}

TEST(Graph, TakesTheFewestHops) { EXPECT_THAT(algbw(two_way_graph(), sendrecv, {0, 1}), is_rate(10e9)); }

TEST(Faults, ASlowGpuIsTheOnlyOne) {
  const Topology topology(with_faults(plain_fabric(), {GpuFault{3, 1.3}}), 8);
  EXPECT_EQ(topology.gpu_slowdown(3), 1.3);
  EXPECT_EQ(topology.gpu_slowdown(4), 1);
}

TEST(Faults, ASlowNicSetsThePaceOfWhatCrossesIt) {
  const Fabric fabric = with_faults(plain_fabric(), {NicFault{"2", 0, nic / 8}});
  EXPECT_THAT(algbw(fabric, sendrecv, first_gpus(4, 8)), is_rate(nic / 8));
  EXPECT_THAT(algbw(fabric, sendrecv, {1, 9, 17, 25}), is_rate(nic));
  EXPECT_THAT(algbw(fabric, all_gather, first_gpus(32)), is_rate(nic * 32 / 31));  // all 8 rings wait for one
}

TEST(Faults, ADeadNicsGpuBorrowsTheNext) {
  const Fabric fabric = with_faults(plain_fabric(), {NicFault{"1", 0, 0}});
  EXPECT_THAT(algbw(fabric, all_gather, first_gpus(16)), is_rate(7 * nic * 16 / 15));
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(16)), is_rate(nic));  // two GPUs' halves on one NIC
}

TEST(Faults, ADeadUplinkAndBackgroundLoadNarrowTheLeaf) {
  Fabric fabric = with_faults(thin_fabric(NetworkKind::fat_tree), {UplinkFault{0, 0, 1, 0}});
  fabric.oversubscription = 2;
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(8)), is_rate(nic * 8 / 16));
  fabric.background_load = 0.25;
  EXPECT_THAT(algbw(fabric, all_to_all, first_gpus(8)), is_rate(0.75 * nic * 8 / 16));
}

TEST(Faults, TrafficGoesRoundADeadLink) {
  EXPECT_THAT(algbw(with_faults(two_way_graph(), {LinkFault{"a", "s", 0}}), sendrecv, {0, 1}), is_rate(4e9));
  EXPECT_THAT(route(with_faults(torus_fabric({4}), {LinkFault{"node0", "node1", 0}}), 4, 0, 1),
              ElementsAre("node0 -> node3", "node3 -> node2", "node2 -> node1"));
  EXPECT_EQ(route(with_faults(mesh_fabric(4, {}, 300e9), {LinkFault{"gpu0", "gpu1", 0}}), 4, 0, 1).size(), 2);
}

TEST(Faults, APartitionIsAnError) {
  const auto is_cut = AllOf(HasSubstr("cluster.faults"), HasSubstr("cut"));
  const Fabric tree = thin_fabric(NetworkKind::fat_tree);
  EXPECT_THAT(refusal(with_faults(tree, {NicFault{"1", 0, 0}}), 2), is_cut);
  EXPECT_THAT(refusal(with_faults(tree, {LinkFault{"leaf0", "spine", 0}}), 8), is_cut);
  EXPECT_THAT(refusal(with_faults(plain_fabric(), {LinkFault{"gpu1", "nvswitch0", 0}}), 8), is_cut);
  EXPECT_THAT(refusal(with_faults(two_way_graph(), {LinkFault{"a", "s", 0}, LinkFault{"t", "u", 0}}), 2), is_cut);
  Fabric rails = with_faults(plain_fabric(), {NicFault{"0", 0, 0}, NicFault{"1", 1, 0}});
  rails.network = NetworkKind::rail_only;
  rails.nics_per_node = 2;
  EXPECT_THAT(refusal(rails, 16), HasSubstr("no live rail in common"));
}

TEST(Faults, OneThatCannotBeMeantIsRefused) {
  EXPECT_THAT(refusal(with_faults(plain_fabric(), {GpuFault{8, 2}}), 8), HasSubstr("outside the job"));
  EXPECT_THAT(refusal(with_faults(plain_fabric(), {NicFault{"0", 8, 1}}), 16), HasSubstr("no NIC 8"));
  EXPECT_THAT(refusal(with_faults(plain_fabric(), {NicFault{"0", 0, 2 * nic}}), 16), HasSubstr("Gb/s is bits"));
  EXPECT_THAT(refusal(with_faults(plain_fabric(), {LinkFault{"gpu0", "gpu1", 0}}), 8), HasSubstr("no link to"));
}

TEST(Symmetry, SixteenThousandGpusHaveAFewKindsOfTransfer) {
  Fabric fabric = plain_fabric();
  fabric.nodes_per_leaf = 32;
  fabric.oversubscription = 4;
  const Topology topology(fabric, 16'384);
  const NcclModel nccl;
  const TransferCosts costs(topology, nccl, false);
  std::vector<int> next(16);
  for (int rank = 0; rank < 16; ++rank) next[rank] = (rank + 1) % 16;
  std::set<TransferShape> shapes;
  for (int group = 0; group < 1024; ++group) {
    std::vector<int> ring = first_gpus(16, 8);
    for (int& gpu : ring) gpu += group / 8 * 128 + group % 8;
    std::vector<LinkLoads> sends(ring.size());
    costs.route_sends(ring, next, true, sends);
    for (const LinkLoads& send : sends) shapes.insert(send.shape);
    shapes.insert(costs.collective(all_gather, ring).shape);
  }
  EXPECT_EQ(shapes.size(), 2);
  // 63 leaves of 64 are remote, and a leaf's uplinks are a quarter of its NICs.
  EXPECT_NEAR(algbw(fabric, all_to_all, first_gpus(16'384)), nic / 4 * 64 / 63, 1);
}

TEST(HostList, ReadsAndWritesSlurmsRanges) {
  EXPECT_THAT(expand_hosts("a[01-03,7],b"), ElementsAre("a01", "a02", "a03", "a7", "b"));
  const std::vector<std::string> hosts{"n9", "n10", "n011", "x", "n9b", "3"};
  EXPECT_EQ(expand_hosts(compress_hosts(hosts)), hosts);
  EXPECT_THAT(input_error_of([] { expand_hosts("a[1-2000]b[1-2000]"); }), HasSubstr("million"));
}

}  // namespace
}  // namespace ringsim::test

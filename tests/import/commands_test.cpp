#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/import/import_fixture.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(Import, FourNvswitchesGiveTheFullRate) {
  const Cluster cluster = imported("four_nvswitches.xml");
  EXPECT_EQ(cluster.gpu.name, "h200");
  EXPECT_EQ(cluster.fabric.nvlink_bytes_per_s, 18 * 25e9);
  EXPECT_EQ(all_gather_gb_per_s("out.yaml", 4), all_gather_gb_per_s("dgx-h200", 4));
}

TEST_F(Import, ACubeMeshRunsRingsOnAllSixLinks) {
  EXPECT_EQ(imported("cube_mesh.txt --cluster dgx-h100").fabric.nvlink_bytes_per_s, 6 * 25e9);
  EXPECT_THAT(all_gather_gb_per_s("out.yaml", 8), ::testing::AllOf(::testing::Gt(4 * 25), ::testing::Lt(6 * 25)));
  EXPECT_DOUBLE_EQ(scale_up_bisection_gb_per_s("out.yaml"), (2 + 2 + 1 + 1) * 25);
}

TEST_F(Import, MarksWhatItTookFromTheBase) {
  EXPECT_EQ(imported("switched.txt --cluster dgx-b200").fabric.nvlink_bytes_per_s, 18 * 50e9);
  for (const std::string key : {"gpu", "nic_bandwidth", "oversubscription", "nodes_per_leaf", "host_memory"}) {
    EXPECT_THAT(written(), ContainsRegex("\n" + key + ": [^#]*# ASSUMED: from the base, dgx-b200"));
  }
  EXPECT_THAT(written(), ContainsRegex("\nnics_per_node: 4 *# switched.txt"));
  EXPECT_LT(std::ranges::count(written(), '\n'), 25);
}

TEST_F(Import, NamesTheGpusThatAMatrixCannotTellApart) {
  imported("switched.txt");
  EXPECT_THAT(written(),
              HasSubstr("dgx-h100, hgx-h20, dgx-h200, dgx-b200, gb200-nvl72, dgx-b300, gb300-nvl72 all show NV18"));
  imported("switched.txt four_nvswitches.xml");
  EXPECT_THAT(written(), Not(HasSubstr("all show")));
}

TEST_F(Import, ARunSaysWhenItsTransfersRestOnEstimates) {
  const auto run_on = [&](const std::string& cluster) {
    return ringsim("run --model gpt2 --gpus 4 --context 1K --set layout.ring=4 --cluster " + cluster).out;
  };
  EXPECT_THAT(run_on("dgx-h100"), ::testing::AllOf(HasSubstr("Fits"), Not(HasSubstr("Transfer times on"))));
  EXPECT_THAT(run_on("tpu-v5e"), HasSubstr("Transfer times on tpu-v5e rest on datasheet estimates"));
  EXPECT_THAT(run_on("pcie-l40s"), HasSubstr("up to 8 times as long"));
  imported("cube_mesh.txt --cluster dgx-a100");
  EXPECT_THAT(run_on("out.yaml"), HasSubstr("rest on estimates from another kind of node"));
}

TEST_F(Import, JoinsTheThreeFormatsInAnyOrder) {
  const Fabric fabric = imported("topology.conf switched.txt four_nvswitches.xml --hosts 'gpu[01-07,10]'").fabric;
  EXPECT_EQ(fabric.gpus_per_node, 4);
  EXPECT_EQ(fabric.nics_per_node, 4);
  EXPECT_EQ(fabric.nic_bytes_per_s, 25e9);
  EXPECT_EQ(host_names(fabric).size(), 8U);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("out.yaml"), 4 * 4 * 25);
  const std::string first = written();
  imported("four_nvswitches.xml switched.txt topology.conf --hosts 'gpu[01-07,10]'");
  EXPECT_EQ(written(), first);
}

TEST_F(Import, APcieNodeGetsNoNvlinkProtocolsFromItsBase) {
  scratch.write("pcie.txt", "GPU0 GPU1\nGPU0 X PHB\nGPU1 PHB X\n");
  const Cluster cluster = imported("pcie.txt --cluster gb200-nvl72");
  EXPECT_EQ(cluster.fabric.node, NodeKind::pcie);
  EXPECT_EQ(cluster.fabric.nics_per_node, 2);
  EXPECT_EQ(cluster.nccl.nvls_channels, 0);
  EXPECT_FALSE(cluster.nccl.ll128);
  EXPECT_LT(all_gather_gb_per_s("out.yaml", 2), 31.5);
}

TEST_F(Import, HintsThatNameAnotherGpuBringItsLinks) {
  scratch.write("hints.xml",
                "<system><cpu><pci busid='a' class='0x030200' device='0x2901'/>"
                "<pci busid='b' class='0x030200' device='0x2901'/></cpu></system>");
  const Cluster cluster = imported("hints.xml --cluster dgx-h100");
  EXPECT_EQ(cluster.gpu.name, "b200");
  EXPECT_EQ(cluster.fabric.nvlink_bytes_per_s, 18 * 50e9);
}

TEST_F(Import, ANicIsNoFasterThanItsPcieLink) {
  scratch.write("slow.xml", replaced(fixture_text("four_nvswitches.xml"), "32.0 GT/s", "8.0 GT/s"));
  EXPECT_NEAR(imported("slow.xml").fabric.nic_bytes_per_s, 8e9 * 16 / 8 * 128 / 130, 1e7);
}

TEST_F(Import, BlocksAreNvlinkDomainsOnlyOnABaseThatHasThem) {
  scratch.write("blocks.conf", "BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[5-8]\nBlockSizes=4\n");
  EXPECT_EQ(imported("blocks.conf --cluster gb200-nvl72").fabric.nodes_per_nvlink_domain, 4);
  EXPECT_EQ(imported("blocks.conf").fabric.nodes_per_nvlink_domain, 1);
  EXPECT_THAT(imported("blocks.conf --cluster gb200-nvl72 --hosts 'n[1-7]'").fabric.nvlink_domain_nodes,
              ::testing::ElementsAre(4, 3));
}

TEST_F(Import, FindsABaseFileFromTheOutputsFolder) {
  scratch.write("it's mine.yaml", "base: dgx-h100\noversubscription: 3\ngpu: {memory: 70GB}\n");
  std::filesystem::create_directory(scratch.path() / "sub");
  EXPECT_EQ(ringsim("topology import switched.txt --cluster \"it's mine.yaml\" -o sub/out.yaml").status, 0);
  const Cluster cluster = read_cluster(test::shipped(), Node::string((scratch.path() / "sub/out.yaml").string()));
  EXPECT_EQ(cluster.fabric.oversubscription, 3);
  EXPECT_EQ(cluster.gpu.memory_bytes, 70e9);
}

TEST_F(Import, NamesStayText) {
  scratch.write("odd.conf", "SwitchName=null Nodes=a'b,{c}\nSwitchName=x\":& Switches=null\n");
  const Fabric fabric = imported("odd.conf").fabric;
  EXPECT_THAT(host_names(fabric), ::testing::ElementsAre("a'b", "{c}"));
  EXPECT_EQ(ringsim("topology show out.yaml --dot out.dot").status, 0);
  EXPECT_THAT(read_text_file(scratch.path() / "out.dot"), HasSubstr(R"(label="x\":&amp;")"));
}

TEST_F(Import, RefusesWithTheCause) {
  scratch.write("notes.txt", "hello\n");
  std::filesystem::resize_file(scratch.write("huge.txt", ""), 256'000'001);
  EXPECT_THAT(refusal("notes.txt"), HasSubstr("notes.txt: not the output of"));
  EXPECT_THAT(refusal("huge.txt"), HasSubstr("256 MB"));
  EXPECT_THAT(refusal("cube_mesh.txt four_nvswitches.xml"), HasSubstr("has 8 GPUs and four_nvswitches.xml has 4"));
  EXPECT_THAT(refusal("cube_mesh.txt switched.txt"), HasSubstr("same format"));
  EXPECT_THAT(refusal("topology.conf --hosts gpu99"), HasSubstr("no host 'gpu99'"));
  EXPECT_THAT(refusal("topology.conf --cluster tpu-v4"), HasSubstr("network: torus"));
  EXPECT_EQ(ringsim("topology import switched.txt -o ./switched.txt").status, 2);
  EXPECT_EQ(read_text_file(scratch.path() / "switched.txt"), fixture_text("switched.txt"));
}

using Show = Import;

TEST_F(Show, BisectionHasItsClosedForm) {
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("dgx-h100 --gpus 1024"), 512 * 50);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("dgx-h100 --gpus 1024 --set cluster.oversubscription=4"), 512 * 50 / 4.0);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("dgx-h100 --gpus 16 --set cluster.oversubscription=4"), 8 * 50);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("'{base: dgx-h100, leaves_per_pod: 2, core_oversubscription: 8}'"),
                   512 * 50 / 8.0);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("'{base: dgx-h100, faults: [{node: 0, nic: 0, dead: true}]}' --gpus 16"), 7 * 50);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("gb200-nvl72"), 72 * 50);
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("'{base: tpu-v4, torus_shape: [8, 4, 4]}'"), 2 * 4 * 4 * 45);
  EXPECT_DOUBLE_EQ(scale_up_bisection_gb_per_s("dgx-h100"), 4 * 450);
  EXPECT_DOUBLE_EQ(scale_up_bisection_gb_per_s("gb200-nvl72"), 36 * 900);
  EXPECT_DOUBLE_EQ(scale_up_bisection_gb_per_s("pcie-l40s"), 22);
}

TEST_F(Show, FindsTheWorstSplitOfANode) {
  scratch.write("pairs.txt",
                "GPU0 GPU1 GPU2 GPU3\nGPU0 X SYS NV4 SYS\nGPU1 SYS X SYS NV4\nGPU2 NV4 SYS X SYS\n"
                "GPU3 SYS NV4 SYS X\n");
  imported("pairs.txt");
  EXPECT_DOUBLE_EQ(scale_up_bisection_gb_per_s("out.yaml"), 22);
}

TEST_F(Show, DrawsLikeNodesAsOneAndAFaultInRed) {
  ringsim("topology show dgx-h100 --gpus 16384 --dot whole.dot");
  const std::string whole = read_text_file(scratch.path() / "whole.dot");
  EXPECT_THAT(whole, HasSubstr("node32 and 31 more"));
  EXPECT_THAT(whole, Not(HasSubstr("red")));
  EXPECT_LT(std::ranges::count(whole, '\n'), 400);
  ringsim("topology show '{base: dgx-h100, faults: [{node: 2, nic: 0, bandwidth: 80Gb/s}]}' --dot slow.dot");
  EXPECT_THAT(read_text_file(scratch.path() / "slow.dot"), HasSubstr(R"("10.0 GB/s of 50.0 GB/s", color=red)"));
}

struct RealDump {
  const char* file;
  int gpus;
  NodeKind node;
  double nvlink_gb_per_s;  // 0: not in the file
  int nics;                // likewise
  double nic_gbit_per_s;   // likewise
};

TEST_F(Import, ReadsRealNodes) {
  SKIP_WITHOUT_SHARED_DATA();
  const NodeKind switched = NodeKind::nvswitch;
  const NodeKind mesh = NodeKind::nvlink_mesh;
  const NodeKind pcie = NodeKind::pcie;
  const std::vector<RealDump> dumps{{"smi/2gpu_nv2.txt", 2, mesh, 50},
                                    {"smi/2gpu_phb.txt", 2, pcie},
                                    {"smi/a100_4gpu_nv4.txt", 4, mesh, 300, 4},
                                    {"smi/a100_8gpu_spaces.txt", 8, switched, 300},
                                    {"smi/a800_crlf.txt", 8, switched, 200, 4},
                                    {"smi/a800_damaged.txt", 8, switched, 200, 4},
                                    {"smi/b200_13nic.txt", 8, switched, 0, 8},
                                    {"smi/dgx_h100_12nic.txt", 8, switched, 450, 8},
                                    {"smi/h100_12nic.txt", 8, switched, 450, 8},
                                    {"smi/h100_8gpu_spaces.txt", 8, switched, 450},
                                    {"smi/nv18_10nic.txt", 8, switched, 450, 8},
                                    {"smi/nvlink_pairs_nv12.txt", 4, mesh, 300, 2},
                                    {"smi/nvlink_pairs_nv3_oldformat.txt", 4, mesh, 75, 4},
                                    {"smi/pcie_8gpu_uneven.txt", 8, pcie},
                                    {"smi/rtx6000ada_pcie.txt", 4, pcie, 0, 4},
                                    {"smi/rtxpro6000_pcie.txt", 8, pcie, 0, 3},
                                    {"smi/v100_cube_mesh.txt", 8, mesh, 150, 1},
                                    {"xml/aws_p4d-24xl.xml", 8, switched, 300, 4},
                                    {"xml/aws_p4de-24xl.xml", 8, switched, 300, 4},
                                    {"xml/aws_p5.48xl.xml", 8, switched, 450, 32, 100},
                                    {"xml/azure_ncv4.xml", 4, pcie, 0, 1, 100},
                                    {"xml/azure_ndv2.xml", 8, switched, 0, 1},
                                    {"xml/azure_ndv4.xml", 8, switched, 300, 8, 200},
                                    {"xml/azure_ndv5.xml", 8, switched, 0, 8},
                                    {"xml/crusoe_b300.xml", 8, switched, 900, 8},
                                    {"xml/dump_2gpu_bridge.xml", 2, mesh, 300, 1, 200},
                                    {"xml/dump_4gpu_sm86.xml", 4, pcie, 0, 1, 1},
                                    {"xml/dump_4gpu_sm89_61net.xml", 4, pcie, 0, 1, 1},
                                    {"xml/dump_sandbox.xml", 8, switched, 900, 8, 400},
                                    {"xml/oci_h100.xml", 8, switched, 450, 16, 180}};
  const auto agrees = [](double read, double known) { return known == 0 || read == known; };
  for (const RealDump& dump : dumps) {
    SCOPED_TRACE(dump.file);
    const Fabric fabric = imported((shared_data() / "topologies" / dump.file).string()).fabric;
    EXPECT_EQ(fabric.gpus_per_node, dump.gpus);
    EXPECT_EQ(fabric.node, dump.node);
    EXPECT_PRED2(agrees, fabric.nvlink_bytes_per_s, dump.nvlink_gb_per_s * 1e9);
    EXPECT_PRED2(agrees, fabric.nics_per_node, dump.nics);
    EXPECT_PRED2(agrees, fabric.nic_bytes_per_s, dump.nic_gbit_per_s * 125e6);
    // Every ring passes through the NICs.
    const double nics_gb_per_s = fabric.nics_per_node * fabric.nic_bytes_per_s / 1e9;
    EXPECT_LE(all_gather_gb_per_s("out.yaml", 2 * dump.gpus), nics_gb_per_s);
  }
  EXPECT_THAT(refusal((shared_data() / "topologies/xml/aws_g5.48xl.xml").string()), HasSubstr("GPUs cannot be told"));
}

TEST_F(Import, ReadsRealSlurmFiles) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<std::tuple<std::string, std::size_t, std::size_t>> files{{"site_mixed_names", 4, 39},
                                                                             {"site_no_root", 5, 79},
                                                                             {"site_two_level", 5, 10},
                                                                             {"slurm_test_4level", 529, 10'000},
                                                                             {"slurm_test_blocks", 9, 32}};
  for (const auto& [name, switches, hosts] : files) {
    const Fabric fabric = imported((shared_data() / "topologies/slurm" / (name + ".conf")).string()).fabric;
    EXPECT_EQ(fabric.switches.size(), switches) << name;
    EXPECT_EQ(host_names(fabric).size(), hosts) << name;
    EXPECT_EQ(all_gather_gb_per_s("out.yaml", 32), all_gather_gb_per_s("dgx-h100", 32)) << name;
  }
}

}  // namespace
}  // namespace ringsim::test

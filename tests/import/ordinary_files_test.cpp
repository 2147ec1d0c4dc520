// Dumps as users post them.

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <functional>

#include "sim/import/cluster/rocm_topology.hpp"
#include "sim/import/cluster/smi_matrix.hpp"
#include "tests/import/import_fixture.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<int> gpu_sockets(const NodeDump& dump) {
  std::vector<int> sockets;
  sockets.reserve(dump.gpu_places.size());
  for (const PciePlace& place : dump.gpu_places) sockets.push_back(place.socket);
  return sockets;
}

std::vector<PciePlace> all_places(const NodeDump& dump) {
  std::vector<PciePlace> places = dump.gpu_places;
  for (const DumpedNic& nic : dump.nics) places.push_back(nic.place);
  return places;
}

TEST_F(Import, SysWithinANumaNodeMakesNoSocket) {
  const std::string text = fixture_text("topo-h100-four-nics.txt");
  const std::string without_numa = replaced(replaced(text, "\t0\t\tN/A", ""), "\t1\t\tN/A", "");
  for (const std::string& variant : {text, replaced(without_numa, "\tNUMA Affinity\tGPU NUMA ID", "")}) {
    scratch.write("node.txt", variant);
    const Fabric fabric = imported("node.txt").fabric;
    EXPECT_EQ(fabric.nics_per_node, 4);
    EXPECT_EQ(fabric.sockets, 2);
    EXPECT_THAT(gpu_sockets(parse_smi_matrix(variant, "f")), ElementsAre(0, 0, 0, 0, 1, 1, 1, 1));
  }
}

TEST(SmiMatrix, NicsThatAreSysToAllAreOnTheGpusSockets) {
  const NodeDump dump = parse_smi_matrix(replaced(fixture_text("topo-h100-four-nics.txt"), "PIX", "SYS"), "f");
  EXPECT_EQ(std::ranges::max(all_places(dump), {}, &PciePlace::socket).socket, 1);
}

TEST(SmiMatrix, SysPartsGpusWhoseAffinitySaysNothing) {
  const char* text = "GPU0 GPU1 CPU Affinity NUMA Affinity\nGPU0 X SYS 0-63 0-1\nGPU1 SYS X 0-63 0-1\n";
  EXPECT_THAT(gpu_sockets(parse_smi_matrix(text, "f")), ElementsAre(0, 1));
}

TEST_F(Import, PartsHeaderNamesThatRanTogether) {
  const Fabric fabric = imported("topo-b200-joined-header.txt --cluster dgx-b200").fabric;
  EXPECT_EQ(fabric.node, NodeKind::nvswitch);
  EXPECT_EQ(fabric.gpus_per_node, 8);
  EXPECT_EQ(fabric.nics_per_node, 8);
}

TEST(SmiMatrix, ReadsTheSameWhicheverTabsATerminalDropped) {
  for (const char* name : {"topo-h100-four-nics.txt", "cube_mesh.txt"}) {
    const std::string text = replaced(fixture_text(name), " X ", "X");
    const NodeDump whole = parse_smi_matrix(text, "f");
    EXPECT_TRUE(rc::check([&] {
      const int one_in = *rc::gen::element(1, 3, 20);
      std::string joined;
      for (std::size_t i = 0; i < text.size(); ++i) {
        // Two numbers that ran together cannot be parted.
        const bool parts_numbers = i > 0 && std::isdigit(text[i - 1]) != 0 && std::isdigit(text[i + 1]) != 0;
        if (text[i] != '\t' || parts_numbers || *rc::gen::resize(100, rc::gen::inRange(0, one_in)) > 0)
          joined += text[i];
      }
      RC_LOG() << joined;
      const NodeDump dump = parse_smi_matrix(joined, "f");
      RC_ASSERT(dump.kind == whole.kind && dump.nvlinks_per_gpu == whole.nvlinks_per_gpu);
      RC_ASSERT(all_places(dump) == all_places(whole));
    })) << name;
  }
}

TEST(SmiMatrix, PartsALinkCountFromTheCpusAfterIt) {
  for (const auto& [cell, links] : {std::pair{"NV12", 12}, {"NV4", 4}, {"NV1", 1}}) {
    const std::string text = fmt::format("GPU0 GPU1CPU Affinity\nGPU0 X {0}0-15\nGPU1 {0} X 0-15\n", cell);
    EXPECT_EQ(parse_smi_matrix(text, "f").nvlinks_per_gpu, links);
  }
}

/// Eight GPUs that are all joined by XGMI, four on each NUMA node.
std::string xgmi_node(bool by_amd_smi) {
  const auto name = [&](int gpu) { return fmt::format(fmt::runtime(by_amd_smi ? "0000:{}c:00.0" : "GPU{}"), gpu); };
  std::string text = by_amd_smi ? "LINK TYPE TABLE:\n" : "==== Link Type between two GPUs ====\n";
  for (int gpu = 0; gpu < 8; ++gpu) text += "  " + name(gpu);
  for (int row = 0; row < 8; ++row) {
    text += "\n" + name(row);
    for (int column = 0; column < 8; ++column) text += row != column ? " XGMI" : (by_amd_smi ? " SELF" : " 0");
  }
  for (int gpu = 0; gpu < 8 && !by_amd_smi; ++gpu) {
    text += fmt::format("\nGPU[{0}]\t\t: (Topology) Numa Node: {1}\nGPU[{0}]\t\t: (Topology) Numa Affinity: {1}", gpu,
                        gpu / 4);
  }
  return text;
}

TEST_F(Import, ReadsRocmSmi) {
  const Cluster cluster = imported("topo-rocm-smi.txt");
  EXPECT_EQ(cluster.fabric.gpus_per_node, 4);
  EXPECT_EQ(cluster.fabric.node, NodeKind::pcie);
  EXPECT_EQ(cluster.fabric.sockets, 1);
  EXPECT_TRUE(cluster.gpu_is_assumed);
  EXPECT_THAT(written(), HasSubstr("AMD"));
  const char* pair =
      "Weight between two GPUs\nGPU0 GPU1\nGPU0 0 72\nGPU1 72 0\n"
      "Link Type between two GPUs\nGPU0 GPU1\nGPU0 0 PCIE\nGPU1 PCIE 0\n";
  EXPECT_THAT(gpu_sockets(parse_rocm_topology(pair, "f")), ElementsAre(0, 1));
}

TEST_F(Import, XgmiIsAMesh) {
  EXPECT_THAT(gpu_sockets(parse_rocm_topology(xgmi_node(false), "f")), ElementsAre(0, 0, 0, 0, 1, 1, 1, 1));
  for (const bool by_amd_smi : {false, true}) {
    scratch.write("amd.txt", xgmi_node(by_amd_smi));
    const Cluster cluster = imported("amd.txt --cluster dgx-h200");
    EXPECT_EQ(cluster.fabric.node, NodeKind::nvlink_mesh);
    EXPECT_TRUE(cluster.gpu_is_assumed);
    EXPECT_DOUBLE_EQ(scale_up_bisection_gb_per_s("out.yaml"), 4 * 4 * 64);
  }
}

TEST_F(Import, AmdsMatrixTakesAnAmdBase) {
  scratch.write("amd.txt", xgmi_node(false));
  const Cluster guessed = imported("amd.txt");
  EXPECT_EQ(guessed.gpu.name, "mi300x");
  EXPECT_TRUE(guessed.gpu_is_assumed);
  EXPECT_EQ(guessed.nccl.library, CollectiveLibrary::rccl);
  const Cluster named = imported("amd.txt --cluster mi355x");
  EXPECT_FALSE(named.gpu_is_assumed);
  EXPECT_DOUBLE_EQ(named.fabric.nvlink_bytes_per_s, 7 * 76.5e9);
}

/// Eight GPUs, each with a NIC. `links` gives what is inside one's <gpu>.
std::string xml_node(const std::string& pci, const std::string& gpu, const std::function<std::string(int)>& links,
                     const std::string& nic = "mlx5_") {
  std::string text = "<system><cpu>";
  for (int i = 0; i < 8; ++i) {
    text += fmt::format(R"(<pci class="0x060400"><pci busid="{0}" {1}><gpu {2}>{3}</gpu></pci>)"
                        R"(<pci class="0x020000"><nic><net name="{4}{0}" speed="400000"/></nic></pci></pci>)",
                        i, pci, gpu, links(i), nic);
  }
  return text + "</cpu></system>";
}

TEST_F(Import, XmlFindsThePresetOfItsGpuAndItsNics) {
  const auto on_switch = [](int) { return R"(<nvlink target="s" count="18" tclass="0x068000"/>)"; };
  const auto on_pcie = [](int) { return ""; };
  const auto on_mesh = [](int gpu) {
    std::string links;
    for (int step = 1; step < 8; ++step) links += fmt::format(R"(<xgmi target="{}" count="1"/>)", (gpu + step) % 8);
    return links;
  };
  const auto nvidia = [](const char* device) { return fmt::format(R"(vendor="0x10de" device="{}")", device); };
  for (const auto& [xml, preset, gpu, node] :
       {std::tuple{xml_node(nvidia("0x3182"), "", on_switch), "dgx-b300", "b300", NodeKind::nvswitch},
        {xml_node(nvidia("0x31c2"), "", on_switch), "gb300-nvl72", "gb300", NodeKind::nvswitch},
        {xml_node(nvidia("0x232c"), "", on_switch), "hgx-h20", "h20-141gb", NodeKind::nvswitch},
        {xml_node(nvidia("0x2bb5"), "", on_pcie), "pcie-rtx-pro-6000", "rtx-pro-6000", NodeKind::pcie},
        {xml_node(nvidia("0x2335"), "", on_switch, "rdmap"), "aws-p5", "h200", NodeKind::nvswitch},
        {xml_node(R"(vendor="0x1002" device="0x75a3")", R"(sm="256" gcn="gfx950")", on_mesh), "mi355x", "mi355x",
         NodeKind::nvlink_mesh}}) {
    scratch.write("node.xml", xml);
    const Cluster cluster = imported("node.xml");
    EXPECT_EQ(cluster.preset, preset);
    EXPECT_EQ(cluster.gpu.name, gpu);
    EXPECT_EQ(cluster.fabric.node, node) << preset;
    EXPECT_FALSE(cluster.gpu_is_assumed) << preset;
  }
}

TEST_F(Import, NamesRocmSmiWhereItsOutputIsDamaged) {
  const std::string text = fixture_text("topo-rocm-smi.txt");
  scratch.write("weights.txt", text.substr(0, text.find("==================== Hops")));
  scratch.write("short.txt", text.substr(0, text.rfind("GPU3")));
  scratch.write("odd.txt", replaced(text, "GPU1   PCIE", "GPU1   XGMI"));
  for (const char* file : {"weights.txt", "short.txt", "odd.txt"}) EXPECT_THAT(refusal(file), HasSubstr("rocm-smi"));
}

TEST_F(Import, RacksKeepTheNodesThatTheyHave) {
  const Fabric fabric = imported("slurm-uneven-blocks.conf --cluster gb200-nvl72").fabric;
  EXPECT_THAT(fabric.nvlink_domain_nodes, ElementsAre(16, 13, 18));
  EXPECT_EQ(host_names(fabric).size(), 47U);
  EXPECT_EQ(all_gather_gb_per_s("out.yaml", 64), all_gather_gb_per_s("gb200-nvl72", 64));
  EXPECT_EQ(all_gather_gb_per_s("out.yaml", 68), all_gather_gb_per_s("gb200-nvl72", 68)) << "the third rack holds it";
  EXPECT_LT(all_gather_gb_per_s("out.yaml --set cluster.nodes_per_segment=1", 68), 4 * 50)
      << "the 17th node is in the next rack, behind its 4 NICs";
  EXPECT_DOUBLE_EQ(bisection_gb_per_s("out.yaml"), 18 * 4 * 50);
  EXPECT_THAT(ringsim("topology show out.yaml").out, HasSubstr("domains of 16, 13 and 18 nodes"));
  EXPECT_THAT(ringsim("topology show out.yaml --set cluster.nodes_per_nvlink_domain=[16,13]").err,
              HasSubstr("29 nodes in all, but the cluster has 47"));
}

TEST_F(Import, LeavesOfARacksSizeAreRacks) {
  scratch.write("tree.conf", "SwitchName=a Nodes=n[1-17]\nSwitchName=b Nodes=n[19-36]\nSwitchName=top Switches=a,b\n");
  EXPECT_THAT(imported("tree.conf --cluster gb200-nvl72").fabric.nvlink_domain_nodes, ElementsAre(17, 18));
  scratch.write("wide.conf", "SwitchName=a Nodes=n[1-36]\n");
  EXPECT_EQ(imported("wide.conf --cluster gb200-nvl72").fabric.nodes_per_nvlink_domain, 18);
}

TEST_F(Import, ReadsSlurmsYamlAsItsConf) {
  scratch.write("same.conf", "BlockName=rack1 Nodes=n[01-18]\nBlockName=rack2 Nodes=n[19-36]\n");
  const Cluster cluster = imported("slurm-topology.yaml --cluster gb200-nvl72");
  EXPECT_EQ(cluster.fabric.nodes_per_nvlink_domain, 18);
  EXPECT_EQ(host_names(cluster.fabric).size(), 36U);
  EXPECT_EQ(write_cluster(test::shipped(), cluster),
            write_cluster(test::shipped(), imported("same.conf --cluster gb200-nvl72")));
}

TEST_F(Import, PicksOneOfSeveralTopologies) {
  scratch.write("all.yaml", R"(
- {topology: none, flat: true}
- topology: racks
  block:
    blocks:
      - {block: r1, nodes: "gpu0[1-3]"}
      - {block: spare}
      - {block: r2, nodes: [gpu04, gpu10]}
- topology: network
  cluster_default: true
  tree:
    switches:
      - {switch: top, children: "s[1-2]"}
      - {switch: s1, nodes: "gpu0[1-4]"}
      - {switch: s2, nodes: gpu10}
)");
  EXPECT_EQ(imported("all.yaml").fabric.switches.front().name, "top");
  EXPECT_THAT(written(), HasSubstr("--topology picks another: racks"));
  EXPECT_EQ(imported("all.yaml --topology racks").fabric.switches.back().name, "r2");
  EXPECT_THAT(imported("all.yaml --cluster gb200-nvl72").fabric.nvlink_domain_nodes, ElementsAre(3, 2));
  EXPECT_THAT(refusal("all.yaml --topology none"), HasSubstr("all.yaml:2: [0]: this topology has no 'tree' or"));
  EXPECT_THAT(refusal("all.yaml --topology rack"), HasSubstr("did you mean 'racks'?"));
  scratch.write("typo.yaml", replaced(fixture_text("slurm-topology.yaml"), "nodes: n[19", "node: n[19"));
  EXPECT_THAT(refusal("typo.yaml"), HasSubstr("typo.yaml:10: [0].block.blocks[1].node: unknown key"));
}

TEST_F(Import, AGuessedGpuStaysMarkedUntilTheUserNamesIt) {
  EXPECT_FALSE(imported("switched.txt --cluster h200").gpu_is_assumed);
  EXPECT_FALSE(imported("four_nvswitches.xml").gpu_is_assumed);
  scratch.write("other.xml", replaced(fixture_text("four_nvswitches.xml"), "0x2335", "0x2331"));
  EXPECT_TRUE(imported("other.xml --cluster dgx-h100").gpu_is_assumed);

  const Cluster guessed = imported("switched.txt");
  EXPECT_TRUE(guessed.gpu_is_assumed);
  const std::string file = written();
  scratch.write("guessed.yaml", file);
  scratch.write("resolved.yaml", yaml_of(write_cluster(test::shipped(), guessed)));
  scratch.write("edited.yaml", replaced(file, "\ngpu: h100", "\ngpu: h200"));
  scratch.write("confirmed.yaml", replaced(file, "\nassumed_gpu", "\n#"));
  const auto is_marked = [&](const std::string& words) {
    const Outcome outcome = ringsim("topology show --json " + words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_cluster(test::shipped(), parse_document(outcome.out).at("cluster")).gpu_is_assumed;
  };
  for (const std::string cluster : {"guessed.yaml", "resolved.yaml", "'{base: dgx-h100, assumed_gpu: h100}'"}) {
    SCOPED_TRACE(cluster);
    EXPECT_TRUE(is_marked(cluster + " --set cluster.nics_per_node=2"));
    EXPECT_TRUE(is_marked(cluster + " --set cluster.gpu.memory=70GiB"));
    EXPECT_FALSE(is_marked(cluster + " --set cluster.gpu=h100"));
    EXPECT_FALSE(is_marked(cluster + " --set cluster.gpu.base=h100"));
  }
  EXPECT_FALSE(is_marked("edited.yaml"));
  EXPECT_FALSE(is_marked("confirmed.yaml"));
  EXPECT_TRUE(imported("topology.conf --cluster guessed.yaml").gpu_is_assumed);
  EXPECT_FALSE(imported("four_nvswitches.xml --cluster guessed.yaml").gpu_is_assumed);
}

}  // namespace
}  // namespace ringsim::test

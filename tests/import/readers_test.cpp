#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "sim/import/cluster/nccl_xml.hpp"
#include "sim/import/cluster/slurm_topology.hpp"
#include "sim/import/cluster/smi_matrix.hpp"
#include "sim/topology/network/host_list.hpp"
#include "tests/import/fixtures.hpp"

namespace ringsim::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// "SOCKET.SWITCH" for each GPU, then each NIC's name and place.
std::string places_of(const NodeDump& dump) {
  std::string text;
  const auto place = [](const PciePlace& at) {
    return at.pcie_switch < 0 ? fmt::format("{} ", at.socket) : fmt::format("{}.{} ", at.socket, at.pcie_switch);
  };
  for (const PciePlace& gpu : dump.gpu_places) text += place(gpu);
  for (const DumpedNic& nic : dump.nics) text += nic.name + "@" + place(nic.place);
  return text;
}

std::string uniform_matrix(int gpus, const std::string& cell, const std::string& affinity = "0-7") {
  std::string text;
  for (int gpu = 0; gpu < gpus; ++gpu) text += fmt::format("\tGPU{}", gpu);
  text += "\tCPU Affinity\tNUMA Affinity\n";
  for (int row = 0; row < gpus; ++row) {
    text += fmt::format("GPU{}", row);
    for (int column = 0; column < gpus; ++column) text += "\t" + (row == column ? " X " : cell);
    text += fmt::format("\t{0}\t{0}\n", affinity);
  }
  return text;
}

std::string matrix_error(const std::string& text) {
  return input_error_of([&] { parse_smi_matrix(text, "f"); });
}

std::string xml_error(const std::string& text) {
  return input_error_of([&] { parse_nccl_xml(text, "f"); });
}

std::string slurm_error(const std::string& text) {
  return input_error_of([&] { parse_slurm_topology(text, "f"); });
}

/// "PARENT>NAME:HOSTS" for each switch.
std::vector<std::string> tree_of(const std::string& text, const std::vector<std::string>& only_hosts = {}) {
  std::vector<std::string> lines;
  for (const NamedSwitch& named : parse_slurm_topology(text, "f", only_hosts).switches) {
    lines.push_back(fmt::format("{}>{}:{}", named.parent, named.name, compress_hosts(named.hosts)));
  }
  return lines;
}

TEST(SmiMatrix, ReadsACubeMesh) {
  const NodeDump dump = parse_smi_matrix(fixture_text("cube_mesh.txt"), "f");
  EXPECT_EQ(dump.kind, NodeKind::nvlink_mesh);
  EXPECT_EQ(dump.nvlinks_per_gpu, 6);
  EXPECT_EQ(dump.nvlinks.size(), 16U);
  EXPECT_EQ(places_of(dump), "0.0 0.0 0 0 1.1 1.1 1 1 mlx5_0@0.0 mlx5_1@1.1 ");
}

TEST(SmiMatrix, TellsASwitchFromAMeshByTheLinksThatAGpuHas) {
  const std::vector<std::tuple<int, std::string, NodeKind, int>> cases{
      {8, "NV12", NodeKind::nvswitch, 12},    {16, "NV6", NodeKind::nvswitch, 6},
      {3, "NV8", NodeKind::nvswitch, 8},      {2, "NV18", NodeKind::nvswitch, 18},
      {4, "NV4", NodeKind::nvlink_mesh, 12},  {4, "NV6", NodeKind::nvlink_mesh, 18},
      {2, "NV12", NodeKind::nvlink_mesh, 12}, {4, "PHB", NodeKind::pcie, 0}};
  for (const auto& [gpus, cell, kind, links] : cases) {
    const NodeDump dump = parse_smi_matrix(uniform_matrix(gpus, cell), "f");
    EXPECT_EQ(dump.kind, kind) << gpus << " " << cell;
    EXPECT_EQ(dump.nvlinks_per_gpu, links) << gpus << " " << cell;
  }
}

TEST(SmiMatrix, ASwitchedNodeHasItsWeakestGpusLinks) {
  const NodeDump dump = parse_smi_matrix("GPU0 GPU1 GPU2\nGPU0 X NV18 NV16\nGPU1 NV18 X NV16\nGPU2 NV16 NV16 X", "f");
  EXPECT_EQ(dump.nvlinks_per_gpu, 16);
  EXPECT_THAT(dump.nvlink_notes, ElementsAre(HasSubstr("16 NVLinks where others have 18")));
}

TEST(SmiMatrix, TakesAnyAffinity) {
  for (const char* affinity : {"0-1", "N/A", "", "0,2,4"}) {
    EXPECT_EQ(places_of(parse_smi_matrix(uniform_matrix(2, "NV2", affinity), "f")), "0 0 ") << affinity;
  }
}

TEST(SmiMatrix, LeavesOutTheStorageNic) {
  const NodeDump dump = parse_smi_matrix(fixture_text("switched.txt"), "f");
  EXPECT_EQ(places_of(dump), "0.0 0.1 1.2 1.3 ib0@0.0 ib1@0.1 ib2@1.2 ib3@1.3 ");
  EXPECT_THAT(dump.notes, ElementsAre(HasSubstr("storage0")));
}

TEST(SmiMatrix, ReadsItAsPeopleSaveIt) {
  const std::string text = fixture_text("cube_mesh.txt");
  const std::string expected = places_of(parse_smi_matrix(text, "f"));
  for (const std::string& variant :
       {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), replaced(text, "\n", "\n\n"), lower_case(text),
        replaced(text, "\t", "\u00A0"), replaced(text, "\t", " | "), "$ nvidia-smi topo -m\n" + text, text + text,
        "\x1b[4m" + text.substr(1), replaced(text, "NIC0\t", "^[[1;32mNIC0^[[0m\t"),
        "0: " + replaced(text, "\n", "\n0: ")}) {
    EXPECT_EQ(places_of(parse_smi_matrix(variant, "f")), expected) << variant;
  }
}

TEST(SmiMatrix, NamesTheDamage) {
  const std::string text = fixture_text("cube_mesh.txt");
  EXPECT_THAT(matrix_error(text.substr(0, text.find("GPU5\tSYS"))), HasSubstr("the row of GPU5 is missing"));
  EXPECT_THAT(matrix_error(text.substr(0, text.find("GPU5\tSYS") + 12)), HasSubstr("f:7: GPU5 has 2 of 10 cells"));
  EXPECT_THAT(matrix_error(text.substr(text.find('\n'))), HasSubstr("header that names the columns is missing"));
  EXPECT_THAT(matrix_error(replaced(text, "GPU1\tNV1", "GPU1\tNV2")), HasSubstr("f:3: GPU1 to GPU0 is 'nv2', unlike"));
  EXPECT_THAT(matrix_error(uniform_matrix(2, "OK")), HasSubstr("'nvidia-smi topo -m' prints NV#"));
  EXPECT_THAT(matrix_error(text + uniform_matrix(2, "SYS")), HasSubstr("differs from that at line 2"));
  EXPECT_THAT(matrix_error(uniform_matrix(257, "SYS")), HasSubstr("over 256"));
}

TEST(SmiMatrix, GivesBackAnyPcieTree) {
  EXPECT_TRUE(rc::check([] {
    const int gpus = *rc::gen::inRange(1, 12);
    std::vector<int> switches(gpus);  // three to a socket
    for (int& at : switches) at = *rc::gen::inRange(0, 9);
    std::string text;
    for (int gpu = 0; gpu < gpus; ++gpu) text += fmt::format(" GPU{}", gpu);
    for (int a = 0; a < gpus; ++a) {
      text += fmt::format("\nGPU{}", a);
      for (int b = 0; b < gpus; ++b) {
        const char* off_switch = switches[a] / 3 == switches[b] / 3 ? " NODE" : " SYS";
        text += a == b ? " X" : (switches[a] == switches[b] ? " PXB" : off_switch);
      }
    }
    const std::vector<PciePlace> places = parse_smi_matrix(text, "f").gpu_places;
    for (int a = 0; a < gpus; ++a) {
      for (int b = 0; b < a; ++b) {
        RC_ASSERT((places[a].socket == places[b].socket) == (switches[a] / 3 == switches[b] / 3));
        RC_ASSERT((places[a] == places[b] && places[a].pcie_switch >= 0) == (switches[a] == switches[b]));
      }
    }
  }));
}

TEST(NcclXml, SumsTheLinksToFourNvswitches) {
  const NodeDump dump = parse_nccl_xml(fixture_text("four_nvswitches.xml"), "f");
  EXPECT_EQ(dump.kind, NodeKind::nvswitch);
  EXPECT_EQ(dump.nvlinks_per_gpu, 4 + 5 + 5 + 4);
  EXPECT_EQ(places_of(dump), "0.0 0.1 1.2 1.3 ib0@0.0 ib1@0.1 ib2@1.2 ib3@1.3 ");
  EXPECT_EQ(dump.nics.at(0).bytes_per_s, 25e9);
  EXPECT_NEAR(dump.pcie_bytes_per_s, 32e9 * 16 / 8 * 128 / 130, 1e7);
  EXPECT_EQ(dump.socket_bytes_per_s, 22e9);
}

std::string two_gpus_xml(const std::string& attributes, const std::string& first, const std::string& second) {
  return fmt::format(
      "<system><cpu>\n<pci busid='a' class='0x030200' {0}>{1}</pci>\n"
      "<pci busid='b' class='0x030200' {0}>{2}</pci></cpu></system>",
      attributes, first, second);
}

std::string gpu_linked_to(const std::string& target, const std::string& target_class = "0x030200") {
  return fmt::format("<gpu><nvlink target='{}' count='12' tclass='{}'/></gpu>", target, target_class);
}

TEST(NcclXml, TellsAHintFromAGpuWithoutNvlink) {
  EXPECT_EQ(parse_nccl_xml(two_gpus_xml("", "", ""), "f").kind, std::nullopt);
  EXPECT_EQ(parse_nccl_xml(two_gpus_xml("", "<gpu/>", "<gpu/>"), "f").kind, std::nullopt);
  EXPECT_EQ(parse_nccl_xml(two_gpus_xml("vendor='0x10de'", "<gpu/>", "<gpu/>"), "f").kind, NodeKind::pcie);
}

TEST(NcclXml, CountsABridgeOnceAndALinkToItselfNotAtAll) {
  const NodeDump bridged = parse_nccl_xml(two_gpus_xml("", gpu_linked_to("b"), gpu_linked_to("a")), "f");
  EXPECT_EQ(bridged.kind, NodeKind::nvlink_mesh);
  EXPECT_EQ(bridged.nvlinks_per_gpu, 12);
  const NodeDump looped = parse_nccl_xml(two_gpus_xml("", gpu_linked_to("a"), gpu_linked_to("b")), "f");
  EXPECT_EQ(looped.kind, NodeKind::pcie);
  EXPECT_THAT(looped.nvlink_notes, Contains(HasSubstr("names that GPU itself")));
}

TEST(NcclXml, NamesTheDamage) {
  const std::string text = fixture_text("four_nvswitches.xml");
  EXPECT_THAT(xml_error(text.substr(0, text.find("<gpu"))), HasSubstr("f:5: not valid XML"));
  EXPECT_THAT(xml_error(replaced(text, "200000", "200G")), HasSubstr("f:13: speed '200g'"));
  EXPECT_THAT(xml_error("<graphs/>"), HasSubstr("one <system>"));
  EXPECT_THAT(xml_error("<system><cpu><pci busid='a'/></cpu></system>"), HasSubstr("GPUs cannot be told"));
  EXPECT_THAT(xml_error(two_gpus_xml("", "<gpu sm='80'/>", "<gpu sm='90'/>")),
              HasSubstr("f:3: this GPU is of another"));
  EXPECT_THAT(xml_error(two_gpus_xml("vendor='0x10de'", gpu_linked_to("s", "0x068000"), "<gpu/>")),
              HasSubstr("only some GPUs"));
  const auto repeated = [](const std::string& tag, int count) { return replaced(std::string(count, '*'), "*", tag); };
  EXPECT_THAT(xml_error("<system><cpu>" + repeated("<pci>", 5000) + repeated("</pci>", 5000) + "</cpu></system>"),
              HasSubstr("nested over 32"));
}

TEST(SlurmTopology, MergesParallelSpines) {
  EXPECT_THAT(
      tree_of(fixture_text("topology.conf")),
      ElementsAre(">spine1:", "spine1>leaf1:gpu[01-04]", "spine1>leaf2:gpu[05-07],gpu10", "spine1>service:login[1-2]"));
  EXPECT_THAT(tree_of(fixture_text("topology.conf"), {"gpu02", "gpu10"}),
              ElementsAre(">spine1:", "spine1>leaf1:gpu02", "spine1>leaf2:gpu10"));
}

TEST(SlurmTopology, KeepsOneLeafOfThoseThatAreRails) {
  EXPECT_THAT(tree_of("SwitchName=r0 Nodes=n[1-2]\nSwitchName=r1 Nodes=n[1-2]\nSwitchName=top Switches=r[0-1]"),
              ElementsAre(">top:", "top>r0:n[1-2]"));
}

TEST(SlurmTopology, KeepsAllJoinedWhereALeafAlsoHangsOnAHigherSwitch) {
  EXPECT_THAT(tree_of("SwitchName=a Nodes=a1\nSwitchName=b Nodes=b1\nSwitchName=pa Switches=a\n"
                      "SwitchName=pb Switches=b\nSwitchName=top Switches=pb,a"),
              ElementsAre(">top:", "top>pa:", "pa>a:a1", "top>pb:", "pb>b:b1"));
}

TEST(SlurmTopology, InventsNoRoot) {
  const SlurmTopology topology = parse_slurm_topology("SwitchName=a Nodes=a1\nSwitchName=b Nodes=b1", "f");
  EXPECT_EQ(topology.switches.size(), 2U);
  EXPECT_THAT(topology.notes, ElementsAre(HasSubstr("2 separate trees")));
}

TEST(SlurmTopology, ReadsSlurmsOtherSpellings) {
  for (const char* text :
       {"My cluster\r\n\r\n  switchname = s0\tNODES=\"n[1-2]\"  # rack 1\r\nSwitchName=top Switches=s0",
        "SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-2] Switches=s0\n"}) {
    EXPECT_THAT(tree_of(text), ElementsAre(">top:", "top>s0:n[1-2]")) << text;
  }
}

TEST(SlurmTopology, NamesTheMistake) {
  const std::string leaf = "SwitchName=a Nodes=n1\n";
  EXPECT_THAT(slurm_error(leaf + "SwitchName=b Switches=c"), HasSubstr("f:2: 'b' lists the switch 'c'"));
  EXPECT_THAT(slurm_error(leaf + "SwitchName=b Switches=a,c\nSwitchName=c Switches=b"), HasSubstr("loop"));
  EXPECT_THAT(slurm_error(leaf + "SwitchName=a Nodes=n2"), HasSubstr("f:2: 'a' is defined twice"));
  EXPECT_THAT(slurm_error(leaf + "SwitchName=b Node=n2"), HasSubstr("f:2: unknown key 'node'"));
  EXPECT_THAT(slurm_error(leaf + "SwitchName=b Nodes=n2 Switches=a"), HasSubstr("either Nodes or Switches"));
  EXPECT_THAT(slurm_error(leaf + "SwitchName=b Nodes=n[5-2]"), HasSubstr("f:2: 'n[5-2]' is not"));
  EXPECT_THAT(slurm_error(leaf + "SwitchName=b Nodes=n2, n3"), HasSubstr("f:2: 'n3' is not KEY=VALUE"));
  EXPECT_THAT(slurm_error(leaf + "BlockName=b Nodes=n2"), HasSubstr("mixes switches and blocks"));
  EXPECT_THAT(slurm_error("Include more.conf\n" + leaf), HasSubstr("f:1: Include"));
}

TEST(SlurmTopology, RefusesOverAMillionHosts) {
  for (const char* hosts : {"n[0-1000000]", "n[0-999999999999999]", "r[0-999]n[0-9999]"}) {
    EXPECT_THAT(slurm_error(std::string("SwitchName=a Nodes=") + hosts), HasSubstr("over a million hosts"));
  }
}

}  // namespace
}  // namespace ringsim::test

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "sim/predict/advice/conventions.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "tests/plan/jobs.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using SettingsAndText = std::vector<std::pair<std::string, std::string>>;

Job two_node_job(const std::string& settings) {
  return job_with("model=llama-3.1-8b; gpus=16; workload.context=8K;" + settings);
}

Job stored_and_reloaded(const Job& job) {
  return scenario_from_document(test::shipped(), parse_document(scenario_json(test::shipped(), job).dump()), {}).job;
}

TEST(Doubt, HardwareUnlikeEveryPublishedRunIsMarkedAlsoOnceStored) {
  for (const auto& [settings, mark] : SettingsAndText{
           {"cluster.gpu.peak_flops=3000TFLOP/s", "a GPU with overridden peak_flops"},
           {"cluster.gpu.peak_flops=800TFLOP/s", "a GPU with overridden peak_flops"},
           {"cluster.gpu.peak_fp8_flops=1000TFLOP/s", "a GPU with overridden peak_fp8_flops"},
           {"cluster.gpu={base: h200, memory_bandwidth: 8TB/s}", "a GPU with overridden memory_bandwidth"},
           {"cluster.gpu.sms=114", "a GPU with overridden sms"},
           {"cluster.oversubscription=4", "a network oversubscribed 4:1"},
           {"cluster.leaves_per_pod=2; cluster.core_oversubscription=7", "a core oversubscribed 7:1"},
           {"cluster.nic_latency=10ms", "a NIC latency of 10.0 ms"},
           {"cluster.switch_latency=10ms", "a link latency of 10.0 ms"},
           {"cluster.nvlink_latency=1ms", "a scale-up latency of 1.00 ms"},
           {"cluster.nic_bandwidth=25Gb/s", "NICs of 3.12 GB/s a GPU"},
           {"cluster.nics_per_node=1", "NICs of 6.25 GB/s a GPU"},
           {"cluster.nvlink_bandwidth=900GB/s", "NVLinks of 900 GB/s a GPU"},
           {"cluster.nodes_per_nvlink_domain=2", "a larger NVLink domain than this GPU's own"},
           {"cluster.nccl.network_step=10ms", "NCCL with overridden network_step"},
           {"cluster.nccl.network_efficiency=0.1", "NCCL with overridden network_efficiency"},
           {"cluster={base: gb200-nvl72, nodes_per_nvlink_domain: [3, 18], nodes_per_segment: 1, oversubscription: 4}",
            "a network oversubscribed 4:1"},
           {"workload.kind=decode; software.weight_bits=4", "4-bit weights"},
           {"workload.kind=prefill; software.offload=[parameters]", "offloaded weights"},
           {"layout={pipeline: 2, schedule: zero_bubble}", "the zero_bubble schedule"},
           {"cluster.network=rail_only", "a rail_only network"},
           {"cluster.routing=ecmp", "ECMP routing"},
           {"cluster.background_load=0.3", "background load"},
           {"cluster.faults=[{gpu: 1, slowdown: 1.4}]", "faults"},
           {"cluster=dgx-a100; gpus=128", "more GPUs than the 16 in the logs that the cluster was fitted to"},
           {"cluster=gb200-nvl72; gpus=1024", "more GPUs than the 128 in the logs that the cluster was fitted to"},
           {"gpus=128; workload.kind=decode; workload.context=8K; cluster.nccl.fitted_gpus=128", "over 16 GPUs"},
       }) {
    const Job job = two_node_job(settings);
    EXPECT_THAT(beyond_validation(job), ElementsAre(mark)) << settings;
    EXPECT_THAT(beyond_validation(stored_and_reloaded(job)), ElementsAre(mark)) << settings;
  }
  EXPECT_THAT(beyond_validation(two_node_job("cluster={base: dgx-h100, network: graph, hosts: [a, b], links: [{from: "
                                             "a, to: b, bandwidth: 400Gb/s, latency: 10ms}]}")),
              ElementsAre("a graph network", "a link latency of 10.0 ms"));
}

TEST(Doubt, WhatWasValidatedOrIsNotUsedIsNotMarked) {
  for (const char* settings :
       {"gpus=1024", "cluster=dgx-a100; gpus=64", "cluster=dgx-h800", "cluster=dgx-h200", "cluster=gb200-nvl72",
        "cluster.gpu.peak_flops=989.4TFLOP/s", "cluster.gpu.memory=60GiB", "cluster.nic_bandwidth=200Gb/s",
        "cluster.nccl.channels_per_net_peer=4", "workload.kind=decode; software.weight_bits=8",
        "cluster={base: gb200-nvl72, nodes_per_nvlink_domain: [4, 3], oversubscription: 4}",
        "gpus=8; cluster.oversubscription=4; cluster.nic_latency=10ms"}) {
    EXPECT_THAT(beyond_validation(two_node_job(settings)), IsEmpty()) << settings;
    EXPECT_THAT(beyond_validation(stored_and_reloaded(two_node_job(settings))), IsEmpty()) << settings;
  }
}

TEST(Doubt, FilesOfTheFirstReleaseAreMarkedForWhatTheyHold) {
  const std::filesystem::path fixtures = source_dir() / "tests/plan/doubt";
  EXPECT_THAT(beyond_validation(read_scenario(test::shipped(), {fixtures / "resolved-v1.json"}).job), IsEmpty());
  const Job fitted = two_node_job("cluster=" + (fixtures / "fitted-v1.yaml").string());
  EXPECT_THAT(beyond_validation(fitted), ElementsAre("a cluster fitted to logs of unknown size"));
  EXPECT_EQ(beyond_validation(stored_and_reloaded(fitted)), beyond_validation(fitted));
}

TEST(Conventions, ADatasheetsFigureInAnotherConventionIsNoted) {
  for (const auto& [settings, note] : SettingsAndText{
           {"cluster.gpu.memory=80GB", "80GB, which is 74.5 GiB"},
           {"cluster=dgx-h200; cluster.gpu.memory=141GB", "141GB, which is 131 GiB"},
           {"cluster.gpu.memory=80GiB", "the driver offers less"},
           {"cluster.gpu.peak_flops=1979TFLOP/s", "with sparsity or in fp8"},
           {"cluster=dgx-b200; cluster.gpu.peak_flops=4.5PFLOP/s", "with sparsity or in fp8"},
           {"cluster.gpu.peak_fp8_flops=3958TFLOP/s", "with sparsity."},
           {"cluster.gpu.memory_bandwidth=3.35Tb/s", "Tb/s are bits"},
           {"cluster.nvlink_bandwidth=900GB/s", "for both directions together"},
           {"cluster=dgx-a100; cluster.nvlink_bandwidth=600GB/s", "for both directions together"},
           {"cluster=gb200-nvl72; cluster.nvlink_bandwidth=130TB/s", "all GPUs and both directions"},
           {"cluster.nvlink_bandwidth=450Gb/s", "written as bits"},
           {"cluster=pcie-l40s; cluster.pcie_bandwidth=64GB/s", "both directions of PCIe"},
           {"cluster.nic_bandwidth=400GB/s", "write 400Gb/s"},
       }) {
    const Job job = two_node_job(settings);
    EXPECT_THAT(convention_notes(job.cluster), ElementsAre(HasSubstr(note))) << settings;
    EXPECT_EQ(convention_notes(stored_and_reloaded(job).cluster), convention_notes(job.cluster)) << settings;
  }
}

TEST(Conventions, PresetsAndRightFiguresAreNotNoted) {
  for (const Preset& preset : test::shipped().all(PresetKind::cluster))
    EXPECT_THAT(convention_notes(two_node_job("cluster=" + preset.name).cluster), IsEmpty()) << preset.name;
  for (const char* settings : {"cluster.nic_bandwidth=800Gb/s", "cluster.nic_bandwidth=50GB/s", "cluster.gpu=h800",
                               "cluster.gpu.memory=79GiB", "cluster=pcie-l40s; cluster.gpu.memory=48GB"}) {
    EXPECT_THAT(convention_notes(two_node_job(settings).cluster), IsEmpty()) << settings;
  }
}

}  // namespace
}  // namespace ringsim::test

#include "sim/scenario/presets/presets.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <chrono>
#include <deque>
#include <fstream>
#include <thread>

#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/scenario/scenario.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

namespace fs = std::filesystem;

/// In place, and leaving the size and the time of modification.
void overwrite_first_letter(const fs::path& file) {
  const auto time = fs::last_write_time(file);
  std::fstream(file, std::ios::in | std::ios::out) << '#';
  fs::last_write_time(file, time);
}

TEST(Presets, AreCurrentOnlyUntilAFileOrAFolderChanges) {
  const std::vector<void (*)(const fs::path&)> changes{
      [](const fs::path& data) { overwrite_first_letter(data / "gpus/ours.yaml"); },
      [](const fs::path& data) { overwrite_first_letter(data / "gpus/fitted/ours.yaml"); },
      [](const fs::path& data) { overwrite_first_letter(data / "outside.yaml"); },
      [](const fs::path& data) { overwrite_first_letter(data / "linked.yaml"); },
      [](const fs::path& data) { fs::copy(data / "outside.yaml", data / "gpus/new.yaml"); },
      [](const fs::path& data) { fs::copy(data / "outside.yaml", data / "gpus/fitted/new.yaml"); },
      [](const fs::path& data) { fs::remove(data / "gpus/ours.yaml"); },
      [](const fs::path& data) { fs::create_directory(data / "models"); }};
  const std::deque<Scratch> folders(changes.size());
  for (const Scratch& folder : folders) {
    fs::create_directories(folder.path() / "gpus/fitted");
    for (const char* file : {"gpus/ours.yaml", "gpus/fitted/ours.yaml", "outside.yaml", "linked.yaml"})
      folder.write(file, "sms: 1");
    fs::create_symlink("../linked.yaml", folder.path() / "gpus/link.yaml");
    EXPECT_FALSE(Presets(folder.path()).is_current()) << "a further edit this soon might not show in a file's times";
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(3100));
  for (std::size_t change = 0; change < changes.size(); ++change) {
    const fs::path& data = folders[change].path();
    const Presets presets(data);
    for (const char* file : {"gpus/ours.yaml", "gpus/fitted/ours.yaml", "gpus/link.yaml", "outside.yaml"})
      presets.document(data / file);
    EXPECT_TRUE(presets.is_current()) << change;
    changes[change](data);
    EXPECT_FALSE(presets.is_current()) << change;
  }
}

TEST(Presets, AGpuThatSharesItsPresetsFitsIsWrittenAsOneWithACopyOfThem) {
  for (const Preset& cluster : shipped().all(PresetKind::cluster)) {
    Job job = read_scenario(shipped(), {.text = "{model: gpt2, cluster: " + cluster.name + "}"}).job;
    const nlohmann::ordered_json shared = scenario_json(shipped(), job);
    job.cluster.gpu.kernels = std::make_shared<const KernelFits>(*job.cluster.gpu.kernels);
    EXPECT_EQ(scenario_json(shipped(), job), shared) << cluster.name;
  }
}

TEST(Presets, WhatOneScenarioChangesOfThemDoesNotReachTheNext) {
  const auto resolved = [](const Presets& presets, const std::string& sections) {
    return scenario_json(presets, read_scenario(presets, {.text = "{model: gpt2, " + sections + "}"}).job);
  };
  const Presets kept(shipped().data_dir());
  for (const char* sections :
       {"cluster: {base: dgx-h100, gpu: {sms: 100}}", "cluster: {base: dgx-a100, gpu: H100}", "cluster: dgx-h100",
        "cluster: dgx-h200", "software: {refusals: none, zero: 3}", "software: {zero: 1}", "software: torchtitan",
        "workload: {kind: decode}", "software: {features: [ring], fused_elementwise: false}", "software: megatron"}) {
    EXPECT_EQ(resolved(kept, sections), resolved(Presets(shipped().data_dir()), sections)) << sections;
  }
}

}  // namespace
}  // namespace ringsim::test

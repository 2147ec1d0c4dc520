// Presets under the names that users know, and names that a terminal must not obey.

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <nlohmann/json.hpp>

#include "sim/core/printable.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "tests/import/import_fixture.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Names = Import;

std::string model_name_error(const std::string& name) {
  return input_error_of([&] { read_model(test::shipped(), Node::string(name)); });
}

TEST_F(Names, AHubIdIsItsPreset) {
  for (const auto& [id, preset] : {std::pair{"meta-llama/Llama-3.1-70B", "llama-3.1-70b"},
                                   {"meta-llama/Meta-Llama-3.1-8B-Instruct", "llama-3.1-8b"},
                                   {"https://huggingface.co/meta-llama/Llama-2-7b-chat-hf", "llama-2-7b"},
                                   {"Llama-3.1-405B-Instruct", "llama-3.1-405b"},
                                   {"Qwen/Qwen3-32B", "qwen3-32b"},
                                   {"Qwen/Qwen3-235B-A22B-Instruct-2507", "qwen3-235b-a22b"},
                                   {"deepseek-ai/DeepSeek-V3", "deepseek-v3"},
                                   {"meta-llama/Llama-4-Scout-17B-16E-Instruct", "llama-4-scout"},
                                   {"Qwen/Qwen3-Coder-480B-A35B-Instruct", "qwen3-coder-480b"},
                                   {"moonshotai/Kimi-K2.5", "kimi-k2.5"},
                                   {"google/gemma-3-27b-it", "gemma-3-27b"},
                                   {"mistralai/Mixtral-8x7B-Instruct-v0.1", "mixtral-8x7b"},
                                   {"mistralai/Mistral-7B-Instruct-v0.1", "mistral-7b-v0.1"},
                                   {"microsoft/Phi-3-mini-128k-instruct", "phi-3-mini-128k"},
                                   {"nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "nemotron-3-nano-30b-a3b"},
                                   {"nvidia/Nemotron-H-56B-Base-8K", "nemotron-h-56b"},
                                   {"THUDM/CogVideoX-5b", "cogvideox-5b"},
                                   {"openai-community/gpt2", "gpt2"}}) {
    EXPECT_EQ(write_model(test::shipped(), read_model(test::shipped(), Node::string(id))).text, preset) << id;
  }
}

TEST_F(Names, ABf16ReleaseOfAQuantizedPresetHasTwoBytesAWeight) {
  for (const char* id : {"unsloth/gpt-oss-20b-BF16", "unsloth/DeepSeek-V3-bf16"}) {
    const auto model = nlohmann::json::parse(ringsim(fmt::format("model {} --json", id)).out);
    EXPECT_EQ(model.at("stored_weight_bytes").get<double>(), 2 * model.at("parameters").get<double>()) << id;
  }
}

TEST_F(Names, AnotherShapeOrFormatIsNoPreset) {
  for (const char* id : {"meta-llama/Llama-3.1-405B-FP8", "Qwen/Qwen3-32B-AWQ", "unsloth/Llama-3.1-8B-bnb-4bit",
                         "meta-llama/Llama-2-70b-hf", "mistralai/Mistral-7B-v0.3", "mistralai/Mistral-7B-Instruct",
                         "zai-org/GLM-4.5-Air", "deepseek-ai/DeepSeek-V2.5", "openai-community/gpt2-large",
                         "microsoft/Phi-3-mini-4k-instruct", "checkpoints/llama-3.1-8b"}) {
    EXPECT_THAT(model_name_error(id), HasSubstr("is not a model preset")) << id;
  }
  EXPECT_THAT(model_name_error("Qwen/Qwen3-32B-AWQ"), HasSubstr("give the path of its config.json"));
}

TEST_F(Names, AFileWinsOverAnotherNameOfAPreset) {
  std::filesystem::create_directories(scratch.path() / "Qwen/Qwen3-32B");
  std::filesystem::create_directory(scratch.path() / "h200");
  scratch.write("Qwen/Qwen3-32B/config.json", "{");
  scratch.write("h100", "{base: dgx-a100, name: mine}");
  EXPECT_THAT(ringsim("model Qwen/Qwen3-32B").err, HasSubstr("config.json"));
  EXPECT_THAT(ringsim("topology show h100").out, HasSubstr("mine:"));
  EXPECT_THAT(ringsim("topology show h200").out, HasSubstr("dgx-h200:"));
}

TEST_F(Names, AGpuStandsForItsCluster) {
  for (const auto& [name, gpu, preset] :
       {std::tuple{"h100", "h100", "dgx-h100"},
        {"H100-80GB", "h100", "dgx-h100"},
        {"NVIDIA H100 80GB HBM3", "h100", "dgx-h100"},
        {"H200 SXM 141 GB", "h200", "dgx-h200"},
        {"A100", "a100", "dgx-a100"},
        {"NVIDIA A100-SXM4-40GB", "a100-40gb", "dgx-a100"},
        {"B200-192GB", "b200", "dgx-b200"},
        {"GB200", "gb200", "gb200-nvl72"},
        {"NVIDIA B300 SXM6 AC", "b300", "dgx-b300"},
        {"NVIDIA GB300", "gb300", "gb300-nvl72"},
        {"H20", "h20", "hgx-h20"},
        {"NVIDIA H20-3e", "h20-141gb", "hgx-h20"},
        {"RTX PRO 6000", "rtx-pro-6000", "pcie-rtx-pro-6000"},
        {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx-pro-6000", "pcie-rtx-pro-6000"},
        {"AMD Instinct MI325X", "mi325x", "mi300x"},
        {"AMD Instinct MI355X VF", "mi355x", "mi355x"},
        {"NVIDIA L40S", "l40s", "pcie-l40s"}}) {
    const Cluster cluster = read_cluster(test::shipped(), Node::string(name));
    EXPECT_EQ(cluster.gpu.name, gpu) << name;
    EXPECT_EQ(cluster.preset, preset) << name;
    EXPECT_EQ(read_gpu(test::shipped(), Node::string(name)).name, gpu) << name;
  }
  for (const char* other : {"NVIDIA H100 PCIe", "H100 NVL", "H100-94GB", "GH200", "A10", "RTX 6000 Ada",
                            "NVIDIA H100 94GB", "AMD Instinct MI210", "V100", "L40", "tpu-v5p"}) {
    const std::string error = input_error_of([&] { read_cluster(test::shipped(), Node::string(other)); });
    EXPECT_THAT(error, HasSubstr("is not a cluster preset")) << other;
    EXPECT_THAT(error, Not(HasSubstr("did you mean"))) << other;
    EXPECT_THAT(input_error_of([&] { read_gpu(test::shipped(), Node::string(other)); }), HasSubstr("for another GPU"))
        << other;
  }
  EXPECT_THAT(input_error_of([] { read_cluster(test::shipped(), Node::string("nvl72")); }),
              HasSubstr("did you mean 'gb200-nvl72' or 'gb300-nvl72'?"));
  EXPECT_THAT(input_error_of([] { read_cluster(test::shipped(), Node::string("dxg-h200")); }),
              HasSubstr("did you mean 'dgx-h200'?"));
}

TEST_F(Names, ASuggestionKeepsTheNumbers) {
  EXPECT_THAT(model_name_error("llama-70b"), HasSubstr("did you mean 'llama-3.1-70b'?"));
  EXPECT_THAT(model_name_error("lama-3.1-8b"), HasSubstr("did you mean 'llama-3.1-8b'?"));
  EXPECT_THAT(model_name_error("qwen3-235b"), HasSubstr("did you mean 'qwen3-235b-a22b'?"));
  EXPECT_THAT(model_name_error("meta-llama/Meta-Llama-3-8B-Instruct"), HasSubstr("did you mean 'llama-3.1-8b'?"));
  for (const char* other : {"llama-2-13b", "llama-3.1-7b", "qwen3-14b", "gemma-3-12b", "phi-3-mini-8k"}) {
    EXPECT_THAT(model_name_error(other), Not(HasSubstr("did you mean"))) << other;
  }
}

TEST_F(Names, ControlCharactersDoNotReachTheTerminal) {
  const std::string name = R"("a\e[2J\r\x9b\x7f\u202e\u00e9")";
  scratch.write("job.yaml", fmt::format("model: {{base: gpt2, name: {0}}}\ncluster: {{base: pcie-l40s, name: {0}}}\n"
                                        "gpus: 2\nworkload: {{context: 1K}}\nlayout: {{ring: 2}}\n",
                                        name));
  scratch.write("host.yaml", fmt::format("base: dgx-h100\nplacement: [{}]\n", name));
  scratch.write("a\x1b[2J.yaml", "base: dgx-h100\n");
  for (const char* words :
       {"run job.yaml", "run job.yaml --json", "topology show host.yaml", "topology show a?*2J.yaml", "run a?*2J.yaml",
        "list a?*2J.yaml", "topology import switched.txt -o a?*2J.yaml"}) {
    const Outcome outcome = ringsim(words);
    const std::string shown = outcome.out + outcome.err;
    EXPECT_THAT(shown, HasSubstr(R"(a\u001b)")) << words;
    for (const char* control : {"\x1b", "\r", "\x7f", "\xc2\x9b"}) EXPECT_THAT(shown, Not(HasSubstr(control))) << words;
  }
  EXPECT_THAT(ringsim("run job.yaml").out, HasSubstr("a\\u001b[2J\\u000d\\u009b\\u007f\\u202e\u00e9"));
  const auto json = nlohmann::json::parse(ringsim("run job.yaml --json").out);
  EXPECT_THAT(json["scenario"]["model"]["name"].get<std::string>(), ::testing::StartsWith("a\x1b[2J\r\xc2\x9b\x7f"));
}

TEST_F(Names, ALineEndInANameStartsNoLine) {
  const std::string name = R"("mine\nForged\n")";
  scratch.write("mine\nForged.yaml", "base: megatron\n");
  scratch.write("cluster.yaml",
                fmt::format("{{base: tpu-v4, name: {0}, gpu: {{name: {0}}}, nccl: {{source: {0}}}}}", name));
  scratch.write("model.yaml", fmt::format("{{base: gpt2, name: {}}}", name));
  scratch.write("job.yaml",
                "{model: model.yaml, cluster: cluster.yaml, software: \"mine\\nForged.yaml\", gpus: 2,\n"
                " workload: {context: 1K}, layout: {ring: 2}}");
  for (const char* words :
       {"run job.yaml", "plan job.yaml", "compare job.yaml --vary gpus=2,4", "model model.yaml",
        "sweep job.yaml --vary gpus=2,4 -j 1", "export job.yaml -o job.json", "topology show cluster.yaml",
        "collective --cluster cluster.yaml --op all_reduce --gpus 2 --bytes 1MiB"}) {
    const Outcome outcome = ringsim(words);
    EXPECT_THAT(outcome.out, HasSubstr("mine Forged")) << words << outcome.err;
    EXPECT_THAT(outcome.out, Not(HasSubstr("\nForged"))) << words;
  }
  scratch.write("tree.yaml", R"({base: dgx-h100, switches: [{name: "mine\nForged", hosts: "n[1-2]"}]})");
  EXPECT_THAT(ringsim("run --model gpt2 --gpus 16 --context 1K --set layout.data=16 --cluster tree.yaml").out,
              HasSubstr("mine Forged/rail"));
}

TEST_F(Names, AFullDiskIsStillAnError) { EXPECT_THAT(ringsim("list > /dev/full").err, HasSubstr("cannot write")); }

TEST(Printable, LeavesNoControlByteAndIsSettledAfterOnePass) {
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::string shown = printable(text);
    RC_ASSERT(std::ranges::none_of(shown, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }));
    RC_ASSERT(printable(shown) == shown);
  }));
  EXPECT_EQ(printable("a\tb\n\u65e5\x9b", "\n"), "a\\u0009b\n\u65e5\\u009b");
}

}  // namespace
}  // namespace ringsim::test

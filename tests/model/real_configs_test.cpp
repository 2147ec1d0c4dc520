// Configs of 2025 and 2026, as their makers published them.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <regex>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/hf_config/config.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

std::filesystem::path real_configs() { return test::shared_data() / "models-2026"; }

/// A count, or a rounded figure such as "2.8T", which holds to 2%.
void expect_indexed(const Node& row, const char* key, std::int64_t count) {
  const Node* figure = row.find(key);
  if (figure != nullptr && figure->is_null()) return;
  const std::string text = figure != nullptr ? figure->text : "0";
  if (text.ends_with('B') || text.ends_with('T')) {
    EXPECT_NEAR(count / (std::stod(text) * (text.ends_with('B') ? 1e9 : 1e12)), 1, 0.02) << key;
  } else {
    EXPECT_EQ(count, std::stoll(text)) << key;
  }
}

std::int64_t recurrent_elements(const Model& model) {
  std::int64_t elements = 0;
  for (const Layer& layer : model.layers) {
    if (const auto* mamba = find_part<Mamba>(layer)) elements += std::int64_t{mamba->inner} * mamba->state;
    if (const auto* net = find_part<DeltaNet>(layer))
      elements += std::int64_t{net->value_heads} * net->key_dim * net->value_dim;
  }
  return elements;
}

void expect_indexed_counts(const Node& row, const Model& model) {
  expect_indexed(row, "total_parameters", parameters(model));
  expect_indexed(row, "active_parameters", active_parameters(model));
  if (row.find("vision_parameters") != nullptr) {
    expect_indexed(row, "vision_parameters", model.vision ? model.vision->parameters : 0);
  }
  const KvElements kv = kv_elements_per_token(model);
  expect_indexed(row, "kv_bytes_per_token", 2 * kv.full);
  expect_indexed(row, "windowed_kv_bytes_per_token", 2 * kv.windowed);
  expect_indexed(row, "indexer_bytes_per_token", 2 * kv.indexer);
  expect_indexed(row, "window", spec_of(model).part<Attention>().window);
  expect_indexed(row, "recurrent_state_elements", recurrent_elements(model));
  EXPECT_EQ(model.quantization.unread, "");
  EXPECT_EQ(model.quantization.weights.empty(), row.find("quantization") == nullptr);
}

TEST(RealConfigs, HaveTheirIndexsCountsEqualTheirPresetsAndReadBack) {
  SKIP_WITHOUT_SHARED_DATA();
  const Node index = load_document(real_configs() / "index.yaml");
  int presets = 0;
  for (const Node& row : index.items()) {
    SCOPED_TRACE(row.at("file").text);
    const Model model = read_model_config(real_configs() / row.at("file").text);
    expect_indexed_counts(row, model);
    EXPECT_EQ(read_model(test::shipped(), parse_document(json_text(write_model(test::shipped(), model)))), model);

    // A preset has 16 bits where its file is a quantized copy.
    ModelSpec spec = spec_of(model);
    spec.outer.name = std::regex_replace(model.name, std::regex("-(fp8|nvfp4)$"), "");
    if (spec.outer.name != model.name) spec.outer.quantization = {};
    if (!test::shipped().find(PresetKind::model, spec.outer.name)) continue;
    EXPECT_EQ(read_model(test::shipped(), Node::string(spec.outer.name)), build_model(spec));
    ++presets;
  }
  EXPECT_GE(presets, 21);
}

nlohmann::json answer_to(const std::string& arguments) {
  const test::Outcome outcome = test::shell("ringsim " + arguments + " --json", real_configs());
  EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
  return nlohmann::json::parse(outcome.status == 0 ? outcome.out : "{}");
}

// The figures of users' reports, and of their engines' logs.
TEST(RealConfigs, GiveTheCachesThatUsersReported) {
  SKIP_WITHOUT_SHARED_DATA();
  const nlohmann::json hybrid = answer_to("model qwen3.6-27b-nvfp4.json");
  EXPECT_EQ(hybrid.at("kv_bytes_per_token"), 65'536);
  EXPECT_EQ(hybrid.at("state_bytes_per_sequence"), 156'893'184);
  EXPECT_EQ(answer_to("model gemma-4-31b-nvfp4.json --context 4K").at("kv_bytes"), 81'920 * 4096 + 819'200 * 1024);
  const nlohmann::json sparse = answer_to("model deepseek-v3.2.json");
  EXPECT_EQ(sparse.at("kv_bytes_per_token"), 70'272);
  EXPECT_EQ(sparse.at("indexer_bytes_per_token"), 15'616);
  EXPECT_EQ(answer_to("model minimax-m2.json").at("kv_bytes_per_token"), 253'952);
}

TEST(RealConfigs, AUsersLoraJobOnAVisionLanguageModelFits) {
  SKIP_WITHOUT_SHARED_DATA();
  EXPECT_EQ(
      answer_to(
          "run --model qwen3-vl-4b.json --gpus 2 --context 16K --set software=ring-flash-attn --set layout.ring=2 "
          "--set software.lora_rank=8 --set software.recompute=full --set software.zero=0")
          .at("fits"),
      true);
}

TEST(RealConfigs, GetATrainingAndADecodePlan) {
  SKIP_WITHOUT_SHARED_DATA();
  const Node index = load_document(real_configs() / "index.yaml");
  for (const Node& row : index.items()) {
    const std::string& file = row.at("file").text;
    // Eight layers have every kind of part, and keep the search for training short.
    for (const char* job : {"--gpus 32 --context 256K --set workload.batch=1 --set model.layers=8",
                            "--gpus 16 --context 32K --set workload.kind=decode"}) {
      const nlohmann::json plan = answer_to(fmt::format("plan --model {} --cluster dgx-b200 {}", file, job));
      EXPECT_GT(plan.value("/rows/0/step_time_s"_json_pointer, 0.0), 0) << file << " " << job;
    }
  }
}

TEST(RealConfigs, StoreEachMatrixInItsDeclaredFormat) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto bits_saved = [](const char* file) {
    const Model model = read_model_config(real_configs() / file);
    return 16.0 * parameters(model) - 8.0 * stored_weight_bytes(model);
  };
  EXPECT_EQ(bits_saved("kimi-k3.json"), 92.0 * 896 * 3 * 3584 * 3072 * (16 - 4.25));
  EXPECT_EQ(bits_saved("gemma-4-31b-nvfp4.json"), 60.0 * 3 * 5376 * 21'504 * (16 - 4.5));
  const double mixers = 5120 * (48.0 * (10'240 + 2 * 6144) + 16.0 * (3 * 6144 + 2 * 1024));
  EXPECT_EQ(bits_saved("qwen3.6-27b-nvfp4.json"), mixers * 8 + 5120 * (64.0 * 3 * 17'408 + 248'320) * (16 - 4.5));
}

}  // namespace
}  // namespace ringsim

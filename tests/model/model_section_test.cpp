#include "sim/scenario/sections/model_section.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <nlohmann/json.hpp>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/model_overrides.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using testing::HasSubstr;

Model section(const std::string& yaml) { return read_model(test::shipped(), parse_document(yaml, "test", "model")); }

std::string layers_of(const std::string& yaml) {
  const ModelSpec spec = spec_of(section(yaml));
  std::vector<LayerKind> kinds(spec.layers);
  for (int index = 0; index < spec.layers; ++index) kinds[index] = spec.kind_of_layer(index);
  return format_pattern(kinds);
}

Attention attention_of(const std::string& yaml) { return spec_of(section(yaml)).part<Attention>(); }

TEST(ModelSection, APresetIsWrittenByNameAndReadsBackFromItsKeys) {
  ASSERT_GE(test::shipped().all(PresetKind::model).size(), 30);
  for (const Preset& preset : test::shipped().all(PresetKind::model)) {
    const Model model = section(preset.name);
    EXPECT_EQ(write_model(test::shipped(), model), Node::string(preset.name));
    EXPECT_EQ(section(json_of(model_keys(model)).dump()), model) << preset.name;
  }
}

TEST(ModelSection, AChangedModelDoesNotPassForItsBase) {
  EXPECT_EQ(section("{base: LLAMA-3.1-70B, layers: 12}").name, "llama-3.1-70b (changed)");
  EXPECT_EQ(section("{base: llama-3.1-70b, layers: 80}").name, "llama-3.1-70b");
  EXPECT_TRUE(
      write_model(test::shipped(), section("{base: llama-3.1-70b, layers: 12, name: llama-3.1-70b}")).is_mapping());
}

TEST(ModelSection, SizesOverrideTheBase) {
  const Model model = section("{base: llama-3.1-8b, layers: 80, hidden: 8k, heads: 64, ffn: 28_672}");
  EXPECT_EQ(parameters(model), 70'553'706'496);
  EXPECT_EQ(attention_of("{base: llama-2-7b, heads: 16}").kv_heads, 16);
  EXPECT_EQ(attention_of("{base: llama-3.1-8b, heads: 16}").kv_heads, 8);
  EXPECT_EQ(attention_of("{base: llama-3.1-8b, head_dim: 64}").dim_v, 64);
  EXPECT_EQ(spec_of(section("{base: mixtral-8x7b, ffn: 1024}")).part<Moe>().width, 1024);
  EXPECT_EQ(spec_of(section("{base: mamba2-370m, mamba: {inner: 4096}}")).part<Mamba>().heads, 64);
}

TEST(ModelSection, LayersCutOrRepeatThePattern) {
  EXPECT_EQ(layers_of("{base: gemma-3-27b, layers: 13}"), "5WF AF 5WF AF WF");
  EXPECT_EQ(layers_of("{base: deepseek-v3, layers: 100}"), "3AF 97AE");
  EXPECT_EQ(layers_of("{base: deepseek-v3, layers: 2}"), "2AF");
  EXPECT_EQ(layers_of("{base: llama-3.1-8b, layers: 8, pattern: '3mf, af'}"), "3MF AF 3MF AF");
  EXPECT_EQ(layers_of("{base: llama-3.1-8b, layers: 9, pattern: F 2(2M AF) (A) 1(M)}"), "F 2M AF 2M AF A M");
  EXPECT_EQ(layers_of("{layers: 2, hidden: 64, vocab: 9, delta_net: {value_heads: 2}}"), "2DF");
}

TEST(ModelSection, WindowsAndExpertsAreAddedAndRemoved) {
  EXPECT_EQ(layers_of("{base: llama-3.1-8b, window: 4K}"), "32WF");
  EXPECT_EQ(layers_of("{base: gemma-2-9b, window: 0}"), "42AF");
  EXPECT_EQ(layers_of("{base: deepseek-v3, experts: 0}"), "61AF");
  EXPECT_EQ(parameters(section("{base: mistral-7b-v0.1, experts: 8, top_k: 2}")), 46'702'792'704);
}

TEST(ModelSection, AnOutputLatentReplacesTheOutputMatrix) {
  const std::int64_t saved = 16384 * 7168 - (16384 * 3072 + 3072 + 3072 * 7168);
  EXPECT_EQ(parameters(section("{base: deepseek-v3, output_latent: 3072}")), 671'026'404'352 - 61 * saved);
}

TEST(ModelSection, WithoutABaseTheModelIsGptStyle) {
  EXPECT_EQ(parameters(section("{layers: 2, hidden: 64, heads: 4, vocab: 100}")),
            2 * (12 * 64 * 64 + 2 * 64) + 2 * 100 * 64 + 64);
  const std::string heads_only = "{heads: 32, kv_heads: 8, head_dim: 128}";
  EXPECT_EQ(layers_of(heads_only), "A");
  EXPECT_EQ(attention_of(heads_only), attention_of("llama-3.1-8b"));
}

TEST(ModelSection, MistakesAreRefusedAtTheirKey) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"{base: llama-3.1-8b, output_latent: 512}", "model.output_latent: output_latent (MLA-o) needs an MLA model"},
      {"{base: llama-3.1-8b, kv_heads: 5}", "model.kv_heads: 5 KV heads do not divide 32"},
      {"{base: llama-3.1-8b, heads: 12}", "model.heads: 8 KV heads do not divide 12"},
      {"{base: llama-3.1-8b, top_k: 2}", "model.top_k: does not apply"},
      {"{base: llama-3.1-8b, zero_computation_experts: {zero: 1}}", "model.zero_computation_experts: does not apply"},
      {"{base: llama-3.1-8b, mixture_of_heads: {shared: 30, routed: 3}}", "from 1 to the 32 heads"},
      {"{base: llama-3.1-8b, mamba: {state: 64}}", "model.mamba: does not apply"},
      {"{base: llama-3.1-8b, experts: 8}", "needs the key 'top_k'"},
      {"{base: llama-3.1-8b, pattern: AF XF}", "'XF' is not a layer"},
      {"{base: llama-3.1-8b, pattern: 99999999999AF}", "at most 4096 layers"},
      {"{base: llama-3.1-8b, pattern: 999(99AF)}", "at most 4096 layers"},
      {"{base: llama-3.1-8b, pattern: 2(AF}", "a bracket is not closed"},
      {"{base: llama-3.1-8b, pattern: 2(2(AF))}", "'2(AF' is not a layer"},
      {"{base: llama-3.1-8b, pattern: AF 2()}", "a group needs a layer"},
      {"{base: llama-3.1-8b, pattern: 40AF}", "set layers too"},
      {"{base: llama-3.1-8b, pattern: WF AF}", "needs the key 'window'"},
      {"{base: llama-3.1-8b, layers: 0}", "model.layers: '0' is out of range"},
      {"{base: llama-3.1-8b, hidden: 1e12}", "model.hidden"},
      {"{base: llama-3.1-8b, layer: 2}", "did you mean 'layers'"},
      {"{base: mixtral-8x7b, top_k: 9}", "model.top_k: top_k is 9, but there are only 8"},
      {"{base: mixtral-8x7b, layers: 4K, hidden: 256K, ffn: 1M, experts: 64K}", "the model has over"},
      {"{base: deepseek-v3, kv_heads: 8}", "model.kv_heads: does not apply to MLA"},
      {"{base: mamba-2.8b, heads: 8}", "model.heads: does not apply"},
      {"{base: mamba-2.8b, mamba: {groups: 8}}", "does not apply to Mamba-1"},
      {"{layers: 2, hidden: 64, heads: 4}", "needs the key 'vocab'"},
      {"{layers: 2, hidden: 64, heads: 5, vocab: 9}", "set head_dim"},
      {"{layers: 2, hidden: 64, heads: 4, vocab: 9, gated: true}", "needs the key 'ffn'"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(test::input_error_of([&] { section(mistake.first); }), HasSubstr(mistake.second)) << mistake.first;
  }
}

TEST(ModelSection, AFileIsWrittenWithoutItsPath) {
  Model model;
  Node written;
  {
    const test::Scratch scratch;
    scratch.write("config.json", R"({"model_type": "gpt2", "n_layer": 2, "n_embd": 8, "n_head": 2, "vocab_size": 9})");
    model = section(scratch.write("deep.yaml", "base: config.json\nlayers: 3\n").string());
    written = write_model(test::shipped(), model);
  }
  EXPECT_EQ(model.name, "deep");
  EXPECT_EQ(model.layers.size(), 3);
  EXPECT_EQ(section(json_of(written).dump()), model);
}

RC_GTEST_PROP(ModelSection, WhateverIsAcceptedReadsBackEqual, ()) {
  const std::vector<std::string> overrides{
      "layers: 5",
      "layers: 130",
      "pattern: MF AE W F",
      "pattern: 2AF ME",
      "hidden: 1024",
      "heads: 16",
      "kv_heads: 2",
      "head_dim: 96",
      "value_dim: 48",
      "window: 512",
      "window: 0",
      "ffn: 640",
      "gated: false",
      "ffn_bias: true",
      "vocab: 0",
      "mask: none",
      "quantization: null",
      "quantization: {kv_cache: fp8, weights: [{bits: 4.1}, {bits: 8, layers: [1, 3], matrices: [output, head]}]}",
      "layer_sizes: [{layers: [0, 2], kv_heads: 1}, {layers: 1, post_norms: true}]",
      "layer_sizes: null",
      "post_norms: true",
      "experts: 12, top_k: 3",
      "dense_layers: 2",
      "latent: {kv_rank: 64, rope_dim: 16}",
      "latent: null",
      "output_latent: 64",
      "mamba: {version: 1}",
      "mamba: {version: 2}",
      "mixture_of_heads: {shared: 2, routed: 1, learned_router: true}",
      "zero_computation_experts: {zero: 1, tau: 0.1}"};
  Model model = section((*rc::gen::elementOf(test::shipped().all(PresetKind::model))).name);
  for (int round = 0; round < 6; ++round) {
    const std::string keys = fmt::format("{{{}, {}}}", *rc::gen::elementOf(overrides), *rc::gen::elementOf(overrides));
    test::input_error_of([&] { model = apply_model_keys(model, parse_document(keys)); });
    const std::string written = json_of(write_model(test::shipped(), model)).dump();
    RC_LOG() << keys << " gives " << written << '\n';
    RC_ASSERT(section(written) == model);
  }
}

TEST(ModelCommand, JsonHasTheCountsOfASequence) {
  const test::Outcome outcome = test::shell("ringsim model gemma-3-27b --context 128K --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(json.at("parameters"), 27'009'346'304);
  EXPECT_EQ(json.at("active_parameters"), 27'009'346'304);
  EXPECT_EQ(json.at("kv_bytes_per_token"), 81'920);
  EXPECT_EQ(json.at("windowed_kv_bytes_per_token"), 425'984);
  EXPECT_EQ(json.at("kv_bytes"), 11'173'625'856);
  EXPECT_EQ(json.at("layers").at(0).at("count"), 52);
}

TEST(ModelCommand, ABadFileExitsWithTwoAndPrintsNoResult) {
  const test::Scratch scratch;
  scratch.write("config.json", "{\n\"model_type\": \"rwkv\"}");
  const test::Outcome outcome = test::shell("ringsim model . --json", scratch.path());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("config.json:2: model_type: ringsim does not know 'rwkv'"));
}

TEST(ModelCommand, SettingsChangeTheModelAndNothingElse) {
  EXPECT_THAT(test::shell("ringsim model deepseek-tiny-mla --set model.output_latent=96").out, HasSubstr("16,955,392"));
  const test::Outcome outcome = test::shell("ringsim model gpt2 --set layers=2");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("model.layers=12"));
}

}  // namespace
}  // namespace ringsim

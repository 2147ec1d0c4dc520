#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <nlohmann/json.hpp>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/sections/model_overrides.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t llama_8b_parameters = 8'030'261'248;
constexpr const char* narrow_start = "{base: llama-3.1-8b, layer_sizes: [{layers: [0, 1], ffn: 1024}]}";

Model sized(const std::string& yaml) { return read_model(test::shipped(), parse_document(yaml, "test", "model")); }

Model with_keys(const std::string& base, const std::string& keys) {
  return apply_model_keys(sized(base), parse_document(keys, "test", "model"));
}

std::vector<int> ffn_widths(const Model& model) {
  std::vector<int> widths;
  widths.reserve(model.layers.size());
  for (const Layer& layer : model.layers) widths.push_back(std::get<DenseFfn>(layer.feed_forward).width);
  return widths;
}

TEST(LayerSizes, ASizeThatALaterEntryReplacesLeavesNoTrace) {
  const Model model = sized("{base: llama-3.1-8b, layer_sizes: [{layers: 0, heads: 8}, {layers: 0, heads: 32}]}");
  EXPECT_EQ(model.layers, sized("llama-3.1-8b").layers);
}

TEST(LayerSizes, ChangeTheCountsOfTheirLayersAlone) {
  EXPECT_EQ(parameters(sized(narrow_start)), llama_8b_parameters - std::int64_t{2} * 3 * 4096 * (14'336 - 1024));
  const Model fewer_kv = sized("{base: llama-3.1-8b, layer_sizes: [{layers: [5, 6, 7], kv_heads: 2}]}");
  EXPECT_EQ(parameters(fewer_kv), llama_8b_parameters - std::int64_t{3} * 4096 * 6 * 256);
  EXPECT_EQ(kv_elements_per_token(fewer_kv).full, (29 * 8 + 3 * 2) * 256);
  const Model fewer_experts = sized("{base: mixtral-8x7b, layer_sizes: [{layers: 31, experts: 4}]}");
  EXPECT_EQ(parameters(fewer_experts), 46'702'792'704 - std::int64_t{4} * (3 * 4096 * 14'336 + 4096));
}

TEST(LayerSizes, EachLayerMayHaveItsOwnWindow) {
  const Model model = sized("{base: mistral-7b-v0.1, layer_sizes: [{layers: 0, window: 1}]}");
  EXPECT_EQ(kv_cache_elements(model, 8192), (31 * 4096 + 1) * 8 * 256);
  const double pairs = 31 * (4096.0 * 8192 - 4096.0 * 4095 / 2) + 8192;
  EXPECT_EQ(model_flops(model, {.tokens = 8192}).attention, pairs * 32 * 4 * 128);
}

TEST(LayerSizes, ALaterEntryOverridesAnEarlierOneAndABasesEntries) {
  const std::string base =
      "{base: llama-3.1-8b, layers: 4, layer_sizes: [{layers: [0, 1], ffn: 8}, {layers: 1, ffn: 16}]}";
  EXPECT_THAT(ffn_widths(sized(base)), testing::ElementsAre(8, 16, 14'336, 14'336));
  EXPECT_THAT(ffn_widths(with_keys(base, "{layer_sizes: [{layers: [0, 3], ffn: 32}]}")),
              testing::ElementsAre(32, 16, 14'336, 32));
  EXPECT_THAT(ffn_widths(with_keys(base, "{layers: 5}")), testing::ElementsAre(8, 16, 14'336, 14'336, 14'336));
  EXPECT_THAT(ffn_widths(with_keys(base, "{layers: 1}")), testing::ElementsAre(8));
  EXPECT_THAT(ffn_widths(with_keys(base, "{ffn: 64, layer_sizes: null}")), testing::Each(64));
}

TEST(LayerSizes, ARangeRunsToTheLastLayerUnlessItHasAnEnd) {
  const auto widths = [](const std::string& layers) {
    return ffn_widths(
        with_keys("llama-3.1-8b", "{layers: 6, ffn: 1, layer_sizes: [{ffn: 2, layers: " + layers + "}]}"));
  };
  EXPECT_THAT(widths("{from: 1, every: 2}"), testing::ElementsAre(1, 2, 1, 2, 1, 2));
  EXPECT_THAT(widths("[{to: 1}, 4]"), testing::ElementsAre(2, 2, 1, 1, 2, 1));
  EXPECT_THAT(widths("{from: 9}"), testing::Each(1));
}

TEST(LayerSizes, AnotherDepthKeepsTheBasesRepeatingSizes) {
  for (const int layers : {8, 121}) {
    const std::string depth = fmt::format("{{layers: {}}}", layers);
    const KvElements gemma = kv_elements_per_token(with_keys("gemma-4-31b", depth));
    EXPECT_EQ(gemma.full, layers / 6 * 2 * 4 * 512);
    EXPECT_EQ(gemma.windowed, (layers - layers / 6) * 2 * 16 * 256);
    const int picking = (layers - 1) / 2;
    EXPECT_EQ(kv_elements_per_token(with_keys("deepseek-v4-flash", depth)).full,
              picking * 128 + (layers - 2 - picking) * 4);
  }
}

TEST(LayerSizes, AnIndexersKeyReachesEveryLayerThatHasOne) {
  for (const char* base : {"deepseek-v4-flash", "minimax-m3",
                           "{base: glm-5, layer_sizes: [{layers: {from: 9}, indexer: {shared: true}}]}"}) {
    std::vector<Layer> expected = sized(base).layers;
    for (Layer& layer : expected) {
      if (auto& indexer = std::get<Attention>(layer.mixer).indexer) indexer->top_k = 256;
    }
    EXPECT_EQ(with_keys(base, "{indexer: {top_k: 256}}").layers, expected) << base;
  }
}

TEST(LayerSizes, TheirLayersFollowTheModelInEveryOtherKey) {
  EXPECT_EQ(
      with_keys(narrow_start, "{kv_heads: 4, gated: false}").layers,
      sized("{base: llama-3.1-8b, kv_heads: 4, gated: false, layer_sizes: [{layers: [0, 1], ffn: 1024}]}").layers);
}

TEST(LayerSizes, AreWrittenAsTheKeysInWhichTheyDiffer) {
  EXPECT_EQ(json_of(write_model(test::shipped(), sized(narrow_start))).at("layer_sizes").dump(),
            R"([{"layers":[0,1],"ffn":1024}])");
  EXPECT_EQ(model_keys(sized("llama-3.1-8b")).find("layer_sizes"), nullptr);
}

TEST(LayerSizes, MistakesAreRefusedAtTheirKey) {
  const std::vector<std::array<std::string, 3>> mistakes{
      {"llama-3.1-8b", "layer_sizes: [{ffn: 8}]", "model.layer_sizes[0]: the key 'layers' is missing"},
      {"llama-3.1-8b", "layer_sizes: [{layers: [], ffn: 8}]", "model.layer_sizes[0].layers: names no layer"},
      {"llama-3.1-8b", "layer_sizes: [{layers: 32, ffn: 8}]",
       "there is no layer 32; the model's are numbered from 0 to 31"},
      {"llama-3.1-8b", "layer_sizes: [{layers: 0, hidden: 8}]", "model.layer_sizes[0].hidden: unknown key"},
      {"llama-3.1-8b", "layer_sizes: [{layers: 0, kv_heads: 5}]",
       "layer_sizes[0].kv_heads: 5 KV heads do not divide 32"},
      {"llama-3.1-8b", "layer_sizes: [{layers: 3, experts: 8}]", "does not apply, since layer 3 lacks experts"},
      {"llama-3.1-8b", "layer_sizes: [{layers: 3, window: 8}]", "layer 3 is not a W layer"},
      {"mistral-7b-v0.1", "layer_sizes: [{layers: 3, window: 0}]", "0 would make layer 3 another kind"},
      {"deepseek-v3", "layer_sizes: [{layers: [2, 3], ffn: 8}]", "layer 3 has experts; their width is expert_ffn"},
      {"llama-3.1-8b", "layer_sizes: {layers: 0, ffn: 8}", "model.layer_sizes: expected a list"},
      {"llama-3.1-8b", "layer_sizes: [{layers: {from: 3, to: 2}, ffn: 8}]", "`to` is below `from`"},
      {"llama-3.1-8b", "layer_sizes: [{layers: {to: 32}, ffn: 8}]", "there is no layer 32"},
      {"llama-3.1-8b", "shared_kv: true", "layer 0 shares keys and values, but no earlier layer has any"},
      {"glm-5", "indexer: {shared: true}", "layer 0 shares an indexer's picks"},
      {"deepseek-v4-flash", "compression: {ratio: 8}", "the base's layers differ in 'compression'"},
      {narrow_start, "ffn: 2048", "model.ffn: the base's layers differ in 'ffn'"},
      {narrow_start, "ffn: 14336", "model.ffn: the base's layers differ in 'ffn'"},
      {"{base: mixtral-8x7b, layer_sizes: [{layers: 0, expert_ffn: 8}]}", "ffn: 16", "differ in 'expert_ffn'"},
      {narrow_start, "experts: 8, top_k: 2", "the base gives layer 0 sizes of its own, which no longer fit"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(test::input_error_of([&] { with_keys(mistake[0], "{" + mistake[1] + "}"); }),
                testing::HasSubstr(mistake[2]));
  }
}

TEST(LayerSizes, ASettingBesideThemChangesTheOtherLayers) {
  const test::Scratch scratch;
  scratch.write("job.yaml", fmt::format("model: {}\ngpus: 8\nworkload: {{context: 1K}}\n", narrow_start));
  const test::Outcome outcome = test::shell("ringsim run job.yaml --set model.ffn=2048 --json", scratch.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Model resolved = sized(nlohmann::json::parse(outcome.out).at("scenario").at("model").dump());
  EXPECT_EQ(parameters(resolved), llama_8b_parameters - std::int64_t{3} * 4096 * (32 * 14'336 - 30 * 2048 - 2 * 1024));
}

// Layers of many families side by side differ in every size and flag.
RC_GTEST_PROP(LayerSizes, AnyMixOfLayersReadsBackEqual, ()) {
  static const std::vector<Layer> pool = [] {
    std::vector<Layer> layers;
    for (const char* yaml : {"llama-2-7b",
                             "{base: llama-2-7b, heads: 64, kv_heads: 32}",
                             "{base: llama-2-7b, head_dim: 64, value_dim: 128}",
                             "gemma-3-27b",
                             "mistral-7b-v0.1",
                             "gpt2",
                             "gpt-oss-20b",
                             "deepseek-v3",
                             "deepseek-tiny-mla-o",
                             "moh-llama3-8b",
                             "moe++-1b",
                             "mamba-2.8b",
                             "mamba2-370m",
                             "nemotron-3-nano-30b-a3b",
                             "cogvideox-5b",
                             "qwen3-next-80b-a3b",
                             "kimi-k3",
                             "deepseek-v4-flash",
                             "minimax-m3",
                             "gemma-4-31b",
                             "llama-4-scout"}) {
      for (Layer layer : sized(yaml).layers) {
        layer.formats = 0;
        if (std::ranges::count(layers, layer) == 0) layers.push_back(layer);
      }
    }
    return layers;
  }();
  const Model model{.name = "mixed",
                    .hidden = 512,
                    .vocab = 100,
                    .layers = *rc::gen::nonEmpty(
                        rc::gen::resize(12, rc::gen::container<std::vector<Layer>>(rc::gen::elementOf(pool))))};
  RC_ASSERT(build_model(spec_of(model)) == model);
  const std::string written = json_of(write_model(test::shipped(), model)).dump();
  RC_LOG() << written << '\n';
  RC_ASSERT(sized(written) == model);
  RC_ASSERT(apply_model_keys(model, Node::mapping()) == model);
}

}  // namespace
}  // namespace ringsim

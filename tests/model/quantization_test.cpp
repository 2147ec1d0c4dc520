#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <nlohmann/json.hpp>

#include "sim/scenario/hf_config/config.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using testing::HasSubstr;

// Four layers of hidden size 256, with FFNs or eight experts of width 512.
constexpr double layer_attention = 256 * (256 + 64 + 64 + 256);
constexpr double one_ffn = 3 * 256 * 512;
constexpr double dense_matrices = 4 * (layer_attention + one_ffn);
constexpr double dense_rows = 4 * (256 + 64 + 64 + 256 + 512 + 512 + 256);
constexpr double one_table = 256 * 1000;

std::string sizes_of(const std::string& type) {
  const bool has_experts = type == "mixtral" || type == "qwen3_moe" || type == "gpt_oss";
  return fmt::format(
      R"("model_type": "{}", "hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 8,
                        "num_key_value_heads": 2, "head_dim": 32, "intermediate_size": 512, "vocab_size": 1000{})",
      type, has_experts ? R"(, "num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 512)" : "");
}

Model checkpoint(const std::string& json) {
  const test::Scratch scratch;
  return read_model_config(scratch.write("quantized.json", json));
}

Model quantized(const std::string& keys, const std::string& type = "llama") {
  return checkpoint(fmt::format("{{{},\n\"quantization_config\": {{{}}}}}", sizes_of(type), keys));
}

/// Against 16 bits a parameter. Every model must also read back from what a result stores.
double bits_saved(const Model& model) {
  EXPECT_EQ(model.quantization.unread, "");
  EXPECT_EQ(read_model(test::shipped(), parse_document(json_text(write_model(test::shipped(), model)))), model);
  return 16.0 * parameters(model) - 8.0 * stored_weight_bytes(model);
}

std::string tensors_group(const std::string& weights, const std::string& more = "") {
  return R"("quant_method": "compressed-tensors", "config_groups": {"g": {"targets": ["Linear"], "weights": {)" +
         weights + "}}}" + more;
}

TEST(Quantization, EachMethodStoresItsScalesAndZeroPoints) {
  const std::vector<std::pair<std::string, double>> bits{
      {R"("quant_method": "awq", "bits": 4, "group_size": 128)", 4 + 20.0 / 128},
      {R"("quant_method": "AWQ", "w_bit": 4, "q_group_size": 64)", 4 + 20.0 / 64},
      {R"("quant_method": "gptq", "bits": 8, "group_size": 32)", 8 + 24.0 / 32},
      {R"("quant_method": "gptq", "bits": 3, "group_size": -1)", 3 + 19 * dense_rows / dense_matrices},
      {R"("quant_method": "fp8", "weight_block_size": null)", 8},
      {R"("quant_method": "fp8", "weight_block_size": [128, 128])", 8 + 32.0 / 128 / 128},
      {R"("quant_method": "fbgemm_fp8")", 8 + 32 * dense_rows / dense_matrices},
      {R"("quant_method": "mxfp4")", 4.25},
      {R"("quant_method": "modelopt", "quant_algo": "NVFP4")", 4.5},
      {R"("quant_algo": "FP8")", 8},
      {R"("quant_method": "bitsandbytes", "load_in_4bit": true)", 4.5},
      {R"("quant_method": "bitsandbytes", "load_in_4bit": true, "bnb_4bit_use_double_quant": true)",
       4 + 8.0 / 64 + 32.0 / 64 / 256},
      {R"("load_in_4bit": false, "load_in_8bit": true)", 8 + 32 * dense_rows / dense_matrices},
      {R"("quant_method": "fp8", "dequantize": true)", 16},
      {tensors_group(R"("num_bits": 4, "type": "int", "strategy": "group", "group_size": 32)"), 4.5},
      {tensors_group(R"("num_bits": 4, "type": "int", "group_size": 128, "symmetric": false)"), 4 + 20.0 / 128},
      {tensors_group(R"("num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16)"), 4.5},
      {tensors_group(R"("num_bits": 8, "type": "float", "strategy": "channel")"),
       8 + 16 * dense_rows / dense_matrices}};
  for (const auto& [keys, expected] : bits) {
    EXPECT_NEAR(bits_saved(quantized(keys)), dense_matrices * (16 - expected), 8) << keys;
  }
}

TEST(Quantization, ListsOfNamesGlobsAndExpressionsLeaveMatricesWide) {
  const auto wide = [](const std::string& list) {
    return dense_matrices - bits_saved(quantized(R"("quant_method": "fp8", )" + list)) / 8;
  };
  EXPECT_EQ(wide(R"("modules_to_not_convert": ["lm_head", "gate", "mlp.gate", "model.layers.10", "visual"])"), 0);
  EXPECT_EQ(wide(R"("ignore": ["vision_model.model.layers.0.self_attn.q_proj", "mtp.layers.0*"])"), 0);
  EXPECT_EQ(wide(R"("modules_to_not_convert": ["self_attn"])"), 4 * layer_attention);
  EXPECT_EQ(wide(R"("modules_to_not_convert": ["model.layers.*.self_attn"])"), 4 * layer_attention);
  EXPECT_EQ(wide(R"("modules_to_not_convert": ["model.layers.1."])"), layer_attention + one_ffn);
  EXPECT_EQ(wide(R"("ignored_layers": ["model.layers.2.self_attn.k_proj", "gate_proj"])"), 256 * 64 + 4 * 256 * 512);
  EXPECT_EQ(wide(R"("exclude_modules": ["model.layers.0.self_attn*", "*down_proj"])"), layer_attention + 4 * 256 * 512);
  EXPECT_EQ(wide(R"("ignore": ["re:model\\.layers\\.[02]\\.mlp\\..*"])"), 2 * one_ffn);
  EXPECT_EQ(wide(R"("ignore": ["re:^(?!.*mlp).*"])"), 4 * layer_attention);
  EXPECT_EQ(wide(R"("ignore": ["re:lm_head|.*o_proj$", "re:(.*)*(.*)*never"])"), 4 * 256 * 256);
}

TEST(Quantization, ExpertsHaveTheirFamilysNames) {
  const double all = 4 * (layer_attention + 8 * one_ffn);
  const auto wide = [&](const std::string& type, const std::string& list) {
    return all - bits_saved(quantized(R"("quant_method": "fp8", "ignore": [)" + list + "]", type)) / 8;
  };
  EXPECT_EQ(wide("mixtral", R"("gate")"), 0);
  EXPECT_EQ(wide("mixtral", R"("re:.*w2")"), 4 * 8 * 256 * 512);
  EXPECT_EQ(wide("mixtral", R"("model.layers.3.block_sparse_moe.experts.5")"), one_ffn);
  EXPECT_EQ(wide("qwen3_moe", R"("re:.*mlp.gate$")"), 0);
  EXPECT_EQ(wide("qwen3_moe", R"("re:.*experts\\.[0-2]\\..*")"), 4 * 3 * one_ffn);
  EXPECT_EQ(wide("qwen3_moe", R"("re:.*experts\\.\\d+\\.down_proj")"), 4 * 8 * 256 * 512);
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "mxfp4")", "gpt_oss")), 4 * 8 * one_ffn * (16 - 4.25));
}

TEST(Quantization, TheMatricesOfLinearAndSparseAttentionHaveTheirNames) {
  const auto wide = [](const std::string& type, const std::string& name) {
    const auto ignoring = [&](const std::string& list) {
      return quantized(R"("quant_method": "fp8", "ignore": [)" + list + "]", type);
    };
    return (bits_saved(ignoring("")) - bits_saved(ignoring('"' + name + '"'))) / 8;
  };
  EXPECT_EQ(wide("qwen3_5_text", "layers.0.linear_attn.out_proj"), 32 * 128 * 256);
  EXPECT_EQ(wide("qwen3_5_text", "layers.3.self_attn.q_proj"), 2 * 256 * 256);  // with the gate
  EXPECT_EQ(wide("qwen3_next", "layers.0.linear_attn.in_proj_qkvz"), 256 * 2 * (16 + 32) * 128);
  EXPECT_EQ(wide("qwen3_next", "layers.1.mlp.shared_expert"), one_ffn);
  EXPECT_EQ(wide("kimi_linear", "layers.0.self_attn.o_proj"), 32 * 128 * 256);
  EXPECT_EQ(wide("glm_moe_dsa", "layers.2.self_attn.indexer"), 2048 * 32 * 128 + 256 * 128);
  EXPECT_EQ(wide("llama4_text", "layers.1.feed_forward.experts"), 16 * one_ffn);
  EXPECT_EQ(wide("step3p5", "layers.3.moe.down_proj"), 288 * 1280 * 256);
  EXPECT_EQ(wide("step3p5", "layers.3.share_expert"), 3 * 1280 * 256);
}

TEST(Quantization, DeepSeekV4sExpertsHaveAFormatOfTheirOwn) {
  const auto saved = [](const std::string& outer, const std::string& inner) {
    return bits_saved(
        checkpoint(fmt::format(R"({{"model_type": "deepseek_v4", "hidden_size": 256, "num_hidden_layers": 4,
        "n_routed_experts": 8, "moe_intermediate_size": 512, {} "quantization_config": {{{} "quant_method": "fp8"}}}})",
                               outer, inner)));
  };
  const double experts = 4 * 8 * one_ffn;
  const std::string fp4 = R"("expert_dtype": "fp4",)";
  EXPECT_EQ(saved(fp4, "") - saved("", ""), experts * (8 - 4.25));
  EXPECT_EQ(saved("", fp4), saved(fp4, ""));
  EXPECT_EQ(saved(fp4, R"("moe_quant_algo": "NVFP4", "ignore": ["*.attn.*"],)") - saved("", ""), experts * (8 - 4.5));
}

TEST(Quantization, TargetsGiveMatricesTheirOwnFormats) {
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "compressed-tensors", "config_groups": {
      "a": {"targets": ["re:.*mlp.*", "lm_head"], "weights": {"num_bits": 4, "group_size": 32}},
      "b": {"targets": ["Linear"], "weights": {"num_bits": 8, "strategy": "tensor"}}})")),
            (4 * one_ffn + one_table) * 11.5 + 4 * layer_attention * 8);
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "modelopt", "quant_algo": "MIXED_PRECISION", "quantized_layers": {
      "model.layers.0.mlp.down_proj": {"quant_algo": "NVFP4"}, "model.layers.1.self_attn.o_proj": {"quant_algo": "MXFP8"}})")),
            256 * 512 * 11.5 + 256 * 256 * 7.75);
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "gptq", "bits": 4, "group_size": 32, "lm_head": true,
      "dynamic": {"-:.*attn.*": {}, "+:.*\\.0\\..*": {"bits": 8}})")),
            (3 * one_ffn + one_table) * (12 - 20.0 / 32) + one_ffn * (8 - 24.0 / 32));
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "gptq", "bits": 4, "group_size": 32,
      "modules_in_block_to_quantize": [["mlp.up_proj", "mlp.gate_proj"], ["mlp.down_proj"]])")),
            4 * one_ffn * (12 - 20.0 / 32));
}

TEST(Quantization, ItIsFoundInsideOrBesideTheTextModelOrInAFileOfItsOwn) {
  const std::string keys = R"("quantization_config": {"quant_method": "fp8", "ignore": [
      "language_model.model.layers.0.mlp", "model.language_model.layers.1.mlp*"]})";
  const double expected = 8 * (dense_matrices - 2 * one_ffn);
  EXPECT_EQ(bits_saved(checkpoint(R"({"text_config": {)" + sizes_of("llama") + "}, " + keys + "}")), expected);
  EXPECT_EQ(bits_saved(checkpoint(R"({"text_config": {)" + sizes_of("llama") + ", " + keys + "}}")), expected);

  const test::Scratch scratch;
  scratch.write("config.json", "{" + sizes_of("llama") + "}");
  scratch.write("hf_quant_config.json", R"({"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8"}})");
  const Model model = read_model_config(scratch.path());
  EXPECT_EQ(bits_saved(model), 11.5 * dense_matrices);
  EXPECT_EQ(model.quantization.kv_cache, DataType::fp8);
}

TEST(Quantization, WhatIsNotUnderstoodIsNamed) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {R"("quant_method": "hqq")", "quantized.json:3: quantization_config.quant_method: ringsim does not know 'hqq'"},
      {R"("bits": 4)", "quant_method: missing"},
      {R"("quant_method": "awq", "bits": 40)", "bits: expected a whole number"},
      {R"("quant_method": "awq", "extra_config": {"lm_head": {"bits": 8}})", "extra_config: ringsim does not read"},
      {R"("quant_method": "modelopt", "quant_algo": "FP3")", "quant_algo: ringsim does not know 'FP3'"},
      {R"("quant_method": "fp8", "weight_block_size": [0, 128])", "weight_block_size: expected two sides"},
      {R"("quant_method": "fp8", "ignore": ["re:(mlp"])", "quantization_config: '(mlp' is not a regular expression"},
      {R"("quant_method": "fp8", "kv_cache_scheme": {"num_bits": 4})", "kv_cache_scheme.num_bits"},
      {R"("quant_method": "fp8", "store_dtype": "mxfp4")", "store_dtype: ringsim does not read"},
      {R"("quant_method": "fp8", "exclude": ["self_attn"])", "exclude: ringsim does not read"},
      {R"("quant_method": "awq", "quantize_embeddings": true)", "quantize_embeddings: ringsim does not read"},
      {R"("quant_method": "gptq", "bits": 4, "checkpoint_format": "marlin_24")", "does not know 'marlin_24'"},
      {tensors_group(R"("num_bits": 8)", R"(, "sparsity_config": {"format": "sparse-24-bitmask"})"),
       "sparsity_config"}};
  for (const auto& [keys, message] : mistakes) EXPECT_THAT(quantized(keys).quantization.unread, HasSubstr(message));
  EXPECT_THAT(checkpoint("{" + sizes_of("llama") + R"(, "torch_dtype": "float8_e4m3fn"})").quantization.unread,
              HasSubstr("torch_dtype"));
  EXPECT_THAT(checkpoint("{" + sizes_of("llama") + R"(, "load_in_4bit": true})").quantization.unread,
              HasSubstr("load_in_4bit"));
}

TEST(Quantization, TheCachesTypeIsReadInEachSpelling) {
  const auto cache = [](const Model& model) {
    EXPECT_EQ(model.quantization.unread, "");
    return model.quantization.kv_cache;
  };
  EXPECT_EQ(cache(quantized(R"("quant_method": "fp8", "kv_cache_scheme": "static")")), DataType::fp8);
  EXPECT_EQ(
      cache(quantized(R"("quant_algo": "FP8", "kv_cache_scheme": {"num_bits": 8}, "kv_cache_quant_algo": "FP8")")),
      DataType::fp8);
  EXPECT_EQ(cache(quantized(R"("quant_method": "fp8", "kv_cache_dtype": "bfloat16")")), std::nullopt);
  EXPECT_EQ(cache(checkpoint("{" + sizes_of("llama") + R"(, "kv_cache_dtype": "fp8_e4m3"})")), DataType::fp8);
}

TEST(Quantization, OverlappingRulesHoldInTheLoadersOrder) {
  const auto gptq = [](const std::string& rules) {
    return bits_saved(quantized(R"("quant_method": "gptq", "bits": 4, "group_size": 32, "dynamic": {)" + rules + "}"));
  };
  const std::string ffn = R"("+:.*mlp.*": {"bits": 8})";
  const std::string all = R"("+:.*proj": {"bits": 2})";
  EXPECT_EQ(gptq(ffn + ", " + all), 4 * one_ffn * (8 - 24.0 / 32) + 4 * layer_attention * (14 - 18.0 / 32));
  EXPECT_EQ(gptq(all + ", " + ffn), dense_matrices * (14 - 18.0 / 32));
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "compressed-tensors", "config_groups": {
      "a": {"targets": ["model.layers.0.mlp.up_proj"], "weights": {"num_bits": 8, "strategy": "tensor"}},
      "b": {"targets": ["re:.*mlp.*"], "weights": {"num_bits": 4, "strategy": "tensor"}}})")),
            4 * one_ffn * 12 - 256 * 512 * 4);
}

TEST(Quantization, AwqFindsAWordInsideAName) {
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "awq", "modules_to_not_convert": ["attn", "gate"])")),
            4 * one_ffn * (12 - 20.0 / 128));
}

TEST(Quantization, AnIgnoreListOfMegabytesIsRead) {
  std::string list = R"("re:.*self_attn.*")";
  for (int layer = 0; layer < 60; ++layer) {
    for (int expert = 0; expert < 384; expert += 2) {
      for (const char* matrix : {"gate_proj", "up_proj", "down_proj"}) {
        const char* root = layer % 3 == 0 ? "model." : layer % 3 == 1 ? R"(re:model\\.)" : "re:.*";
        list += fmt::format(",\n{:80}\"{}layers.{}.mlp.experts.{}.{}\"", "", root, layer, expert, matrix);
      }
    }
  }
  ASSERT_GT(list.size(), 4'000'000);
  const Model model = checkpoint(R"({"model_type": "qwen3_moe", "hidden_size": 256, "num_hidden_layers": 60,
      "num_attention_heads": 8, "vocab_size": 1000, "num_experts": 384, "num_experts_per_tok": 2,
      "moe_intermediate_size": 512, "quantization_config": {"quant_method": "fp8", "ignore": [)" +
                                 list + "]}}");
  EXPECT_EQ(bits_saved(model), 8 * 60 * 192 * one_ffn);
}

TEST(Quantization, ThousandsOfWildcardPatternsAreRead) {
  std::string list = R"("lm_head")";
  for (int layer = 2; layer < 5000; ++layer) {
    list += fmt::format(R"(, "re:.*layers\\.{0}\\.mlp.*", "*layers.{0}.self_attn*")", layer);
  }
  EXPECT_EQ(bits_saved(quantized(R"("quant_method": "fp8", "ignore": [)" + list + "]")), 8 * dense_matrices / 2);
}

RC_GTEST_PROP(Quantization, EachIgnoredModuleAddsItsOwnWeights, ()) {
  const std::vector<std::pair<std::string, int>> modules{{"self_attn.q_proj", 256 * 256},
                                                         {"self_attn.v_proj", 256 * 64},
                                                         {"mlp.experts.0.up_proj", 256 * 512},
                                                         {"mlp.experts.7.gate_proj", 256 * 512},
                                                         {"mlp.experts.3.down_proj", 256 * 512}};
  std::string list = R"("lm_head")";
  double narrow = 4 * (layer_attention + 8 * one_ffn);
  for (int layer = 0; layer < 4; ++layer) {
    for (const auto& [name, weights] : modules) {
      if (*rc::gen::arbitrary<bool>()) continue;
      list += fmt::format(R"(, "model.layers.{}.{}")", layer, name);
      narrow -= weights;
    }
  }
  RC_ASSERT(bits_saved(quantized(R"("quant_method": "fp8", "ignore": [)" + list + "]", "qwen3_moe")) == 8 * narrow);
}

nlohmann::json model_json(const std::filesystem::path& file) {
  const test::Outcome outcome = test::shell("ringsim model --json " + file.string());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return nlohmann::json::parse(outcome.out);
}

TEST(ModelCommand, StoredBytesAreTheCheckpoints) {
  const std::int64_t matrices = std::int64_t{80} * 8192 * (2 * 8192 + 2 * 1024 + 3 * 28672);
  EXPECT_EQ(model_json("tests/model/fixtures/awq-70b.json").at("stored_weight_bytes"),
            matrices / 2 + matrices / 128 * 5 / 2 + 2 * (70'553'706'496 - matrices));
  EXPECT_EQ(model_json("llama-3.1-8b").at("stored_weight_bytes"), 2 * 8'030'261'248);
}

TEST(ModelCommand, AnUnknownQuantizationIsRefusedUntilItIsRemoved) {
  const test::Scratch scratch;
  scratch.write("config.json", "{" + sizes_of("llama") + R"(, "quantization_config": {"quant_method": "hqq"}})");
  const test::Outcome outcome = test::shell("ringsim model .", scratch.path());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("'hqq'"));
  EXPECT_EQ(test::shell("ringsim model . --set model.quantization=null", scratch.path()).status, 0);
}

TEST(ModelCommand, RealConfigsHaveTheirKnownFigures) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto real = [](const char* name) { return model_json(test::shared_data() / "models-2026" / name); };
  EXPECT_EQ(real("qwen3-coder-480b.json").at("parameters"), 480'154'875'392);
  EXPECT_EQ(real("nemotron-3.5-lightning-30b-nvfp4.json").at("state_bytes_per_sequence"), 49'364'992);
  const std::int64_t kimi_experts = std::int64_t{60} * 384 * 3 * 7168 * 2048;
  EXPECT_EQ(real("kimi-k2.5.json").at("stored_weight_bytes"),
            kimi_experts / 16 * 9 + 2 * (1'026'408'209'408 - kimi_experts));
  const std::int64_t oss_experts = std::int64_t{36} * 128 * 3 * 2880 * 2880;
  EXPECT_EQ(real("gpt-oss-120b.json").at("stored_weight_bytes"),
            oss_experts / 32 * 17 + 2 * (116'829'156'672 - oss_experts));
}

}  // namespace
}  // namespace ringsim

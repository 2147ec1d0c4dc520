#include "sim/scenario/hf_config/config.hpp"
#include "sim/scenario/hf_config/keys.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sim/model/model_spec.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using testing::HasSubstr;

Model from_config(const std::string& text) {
  const test::Scratch scratch;
  return read_model_config(scratch.write("small.json", text));
}

std::string config_error(const std::string& text) {
  return test::input_error_of([&] { from_config(text); });
}

/// A small model with one key on each of the first lines.
std::string small_config(const std::string& model_type, const std::string& more = "") {
  return R"({"model_type": ")" + model_type + R"(",
    "hidden_size": 64,
    "num_hidden_layers": 6,
    "num_attention_heads": 8, "num_key_value_heads": 2, "intermediate_size": 96, "vocab_size": 100)" +
         (more.empty() ? "" : ",\n" + more) + "}";
}

std::string config_layers(const std::string& text) {
  const ModelSpec spec = spec_of(from_config(text));
  return format_pattern(spec.pattern);
}

struct FamilyCase {
  std::string model_type;
  std::string more;
  std::int64_t parameters;  // of the model that Transformers builds from the same text
};

TEST(ModelConfig, EachFamilyHasTheParametersThatTransformersBuilds) {
  const std::string mixtral = R"("num_local_experts": 4, "num_experts_per_tok": 2)";
  const std::string qwen = R"("num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 40)";
  const std::string routed = R"("n_routed_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 40)";
  const std::string latent = routed + R"(, "kv_lora_rank": 16, "qk_rope_head_dim": 8, "qk_nope_head_dim": 12,
                                           "v_head_dim": 10)";
  const std::vector<FamilyCase> cases{
      {"llama", R"("attention_bias": true, "mlp_bias": true)", 188'160},
      {"granite", "", 185'664},
      {"olmo2", "", 186'144},
      {"mistral", R"("head_dim": 12)", 216'384},
      {"ministral", R"("head_dim": 12)", 216'384},
      {"mixtral", mixtral, 518'976},
      {"phi3", R"("pad_token_id": 0)", 185'664},
      {"gpt_oss", mixtral, 960'264},
      {"qwen2", "", 186'240},
      {"qwen2_moe", qwen + R"(, "shared_expert_intermediate_size": 56)", 326'400},
      {"qwen3", "", 1'108'800},
      {"qwen3_moe", qwen + R"(, "decoder_sparse_step": 2, "mlp_only_layers": [3])", 210'848},
      {"gemma", "", 2'083'904},
      {"gemma2", "", 2'084'672},
      {"gemma3_text", "", 2'087'744},
      {"glm4_moe", routed + R"(, "use_qk_norm": true, "attention_bias": true)", 442'336},
      {"deepseek_v2", latent + R"(, "q_lora_rank": null)", 595'872},
      {"deepseek_v3", latent + R"(, "attention_bias": true)", 2'418'096},
      {"gpt2", "", 371'968},
      {"vit", "", 242'240},
      {"mamba", R"("use_bias": true)", 155'264},
      {"falcon_mamba", "", 153'728},
      {"mamba2", R"("num_heads": 8, "head_dim": 16)", 1'016'400},
      {"jamba", mixtral, 464'500},
      {"nemotron_h", routed + R"(, "hybrid_override_pattern": "M-M*EM", "mamba_num_heads": 8, "ssm_state_size": 8,
                   "moe_shared_expert_intermediate_size": 56)",
       570'248}};
  for (const FamilyCase& family : cases) {
    EXPECT_EQ(parameters(from_config(small_config(family.model_type, family.more))), family.parameters)
        << family.model_type;
  }
}

/// The sizes that most decoder families spell alike.
struct DecoderSizes {
  std::string model_type;
  int layers, hidden, heads, kv_heads, ffn, vocab;
  std::string more;
  std::int64_t parameters;  // of the released checkpoint
};

TEST(ModelConfig, OtherSizesOfTheFamiliesHaveTheirCheckpointsParameters) {
  const std::map<std::string, DecoderSizes> models{
      {"Llama-3.2-1B", {"llama", 16, 2048, 32, 8, 8192, 128'256, R"("tie_word_embeddings": true)", 1'235'814'400}},
      {"Llama-2-13B", {"llama", 40, 5120, 40, 40, 13'824, 32'000, "", 13'015'864'320}},
      {"Mistral-Nemo", {"mistral", 40, 5120, 32, 8, 14'336, 131'072, R"("head_dim": 128)", 12'247'782'400}},
      {"Phi-3-medium", {"phi3", 40, 5120, 40, 10, 17'920, 32'064, "", 13'960'238'080}},
      {"Qwen2.5-72B", {"qwen2", 80, 8192, 64, 8, 29'568, 152'064, "", 72'706'203'648}},
      {"Qwen3-8B", {"qwen3", 36, 4096, 32, 8, 12'288, 151'936, "", 8'190'735'360}},
      {"Gemma-2-2B", {"gemma2", 26, 2304, 8, 4, 9216, 256'000, "", 2'614'341'888}},
      {"Gemma-3-1B", {"gemma3_text", 26, 1152, 4, 1, 6912, 262'144, "", 999'885'952}},
      {"Mixtral-8x22B",
       {"mixtral", 56, 6144, 48, 8, 16'384, 32'000, R"("num_local_experts": 8, "num_experts_per_tok": 2)",
        140'620'634'112}},
      {"gpt-oss-120b",
       {"gpt_oss", 36, 2880, 64, 8, 2880, 201'088, R"("num_local_experts": 128, "num_experts_per_tok": 4)",
        116'829'156'672}},
      {"Qwen3-30B-A3B",
       {"qwen3_moe", 48, 2048, 32, 4, 6144, 151'936,
        R"("head_dim": 128, "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768)",
        30'532'122'624}},
      {"DeepSeek-V2",
       {"deepseek_v2", 60, 5120, 128, 128, 12'288, 102'400,
        R"("kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128, "v_head_dim": 128,
           "n_routed_experts": 160, "num_experts_per_tok": 6, "moe_intermediate_size": 1536,
           "first_k_dense_replace": 1)",
        235'741'434'880}}};
  for (const auto& [name, sizes] : models) {
    const std::string text =
        fmt::format(R"({{"model_type": "{}", "num_hidden_layers": {}, "hidden_size": {}, "num_attention_heads": {},
                         "num_key_value_heads": {}, "intermediate_size": {}, "vocab_size": {}{}{}}})",
                    sizes.model_type, sizes.layers, sizes.hidden, sizes.heads, sizes.kv_heads, sizes.ffn, sizes.vocab,
                    sizes.more.empty() ? "" : ", ", sizes.more);
    EXPECT_EQ(parameters(from_config(text)), sizes.parameters) << name;
  }
  const char* gpt2_xl = R"({"model_type": "gpt2", "n_layer": 48, "n_embd": 1600, "n_head": 25, "vocab_size": 50257})";
  EXPECT_EQ(parameters(from_config(gpt2_xl)), 1'557'611'200);
  const char* mamba = R"({"model_type": "mamba", "num_hidden_layers": 24, "hidden_size": 768, "vocab_size": 50280})";
  EXPECT_EQ(parameters(from_config(mamba)), 129'135'360);
}

TEST(ModelConfig, WindowsFollowEachFamilysRule) {
  EXPECT_EQ(config_layers(small_config("mistral")), "WF");
  EXPECT_EQ(config_layers(small_config("mistral", R"("sliding_window": null)")), "AF");
  EXPECT_EQ(config_layers(small_config("qwen2", R"("sliding_window": 9, "max_window_layers": 0)")), "AF");
  EXPECT_EQ(config_layers(small_config("qwen2", R"("use_sliding_window": true, "max_window_layers": 2)")), "2AF 4WF");
  EXPECT_EQ(config_layers(small_config("gemma2")), "WF AF");
  EXPECT_EQ(config_layers(small_config("gemma3_text", R"("sliding_window_pattern": 3)")), "2WF AF");
}

// Transformers ignores these keys, but the code that such checkpoints bring along follows them.
TEST(ModelConfig, ACheckpointsOwnListsPlaceItsLayers) {
  const Model mimo = from_config(
      small_config("mimo_v2", R"("hybrid_layer_pattern": [1, 0, 1, 0, 1, 0], "moe_layer_freq": [0, 1, 0, 1, 0, 1],
      "swa_num_key_value_heads": 8, "sliding_window_size": 16)"));
  EXPECT_EQ(format_pattern(spec_of(mimo).pattern), "WF AE");
  EXPECT_EQ(kv_cache_elements(mimo, 100), 3 * (2 * 100 + 8 * 16) * (192 + 128));
  EXPECT_EQ(spec_of(from_config(small_config("step3p7", R"("first_k_dense_replace": 2)"))).dense_layers, 2);
}

TEST(ModelConfig, ASearchedBlockMayLackEitherPartOrBoth) {
  const std::string whole = R"({"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 6.5}})";
  const std::string only_ffn = R"({"attention": {"no_op": true}, "ffn": {"ffn_mult": 1}})";
  const std::string empty = R"({"attention": {"no_op": true}, "ffn": {"no_op": true}})";
  const auto searched = [&](const std::string& last, const std::string& more = "") {
    return small_config("nemotron-nas", fmt::format(R"("block_configs": [{0}, {1}, {1}, {2}, {1}, {3}]{4})", whole,
                                                    empty, only_ffn, last, more));
  };
  const Model model =
      from_config(searched(whole, R"(, "quantization_config": {"quant_method": "fp8", "ignore": ["layers.3"]})"));
  // Two thirds of 6.5 x 64 and of 64, each rounded up to 256.
  const int whole_matrices = 64 * (64 + 16 + 16 + 64) + 3 * 64 * 512;
  EXPECT_EQ(parameters(model), 2 * (whole_matrices + 2 * 64) + (3 * 64 * 256 + 64) + 2 * 6400 + 64);
  EXPECT_EQ(stored_weight_bytes(model), 2 * parameters(model) - std::int64_t{2} * whole_matrices);
  EXPECT_THAT(config_error(searched(R"({"attention": {"replace_with_linear": true}})")),
              HasSubstr("small.json:5: block_configs.5.attention.replace_with_linear: this setting"));
}

TEST(ModelConfig, MultiTokenPredictionIsDescribedAndLeftOff) {
  const std::string hybrid =
      R"("hybrid_override_pattern": "M-M*M-", "mamba_num_heads": 8, "ssm_state_size": 8, "num_nextn_predict_layers": 1,
      "mtp_hybrid_override_pattern": "*-")";
  const Model model = from_config(small_config("nemotron_h", hybrid));
  EXPECT_EQ(model.mtp_pattern, "A F");
  EXPECT_EQ(model.mtp_layers, 0);
  EXPECT_EQ(from_config(small_config("qwen3_5")).mtp_pattern, "AF");  // its last layer here is linear
}

TEST(ModelConfig, AnUnknownFamilyIsRefusedWithWhatIsMissing) {
  const std::vector<std::pair<std::string, std::string>> families{
      {small_config("minimax"), "it has lightning attention"},
      {small_config("new", R"("attn_type_list": [0, 0, 1])"), "it has lightning attention"},
      {small_config("falcon_h1"), "it has attention and Mamba side by side"},
      {small_config("new", R"("conv_L_cache": 3, "ngram_size": 3)"), "in place of attention and n-gram embeddings"},
      {small_config("new", R"("layer_types": ["full_attention", "retention"])"), "its own kind of 'retention' layer"},
      {R"({"model_type": "new", "text_config": {"cross_attention_layers": [3]}})", "it has cross-attention"},
      {small_config("new"), "lacks a reader for this family's keys"}};
  for (const auto& [text, message] : families) EXPECT_THAT(config_error(text), HasSubstr(message));
}

TEST(ModelConfig, AnUnknownTypeIsReadByItsArchitecture) {
  EXPECT_EQ(from_config(small_config("renamed", R"("architectures": ["Qwen3ForCausalLM"])")),
            from_config(small_config("qwen3")));
}

TEST(ModelConfig, AKeyThatRepeatsWhatTheFamilyDoesIsAccepted) {
  EXPECT_EQ(from_config(small_config("qwen3", R"("use_qk_norm": true, "v_head_dim": 128)")),
            from_config(small_config("qwen3")));
  EXPECT_EQ(from_config(small_config("qwen2", R"("attention_bias": true)")), from_config(small_config("qwen2")));
  EXPECT_THAT(config_error(small_config("llama", R"("use_qk_norm": true)")), HasSubstr("use_qk_norm: this setting"));
  EXPECT_THAT(config_error(small_config("llama", R"("v_head_dim": 4)")), HasSubstr("v_head_dim: this setting"));
}

TEST(ModelConfig, TheRecurrentStateHasTheDeclaredType) {
  const auto state = [](const std::string& more) { return state_bytes(from_config(small_config("mamba", more))); };
  EXPECT_EQ(state(R"("mamba_ssm_cache_dtype": "auto")"), 6 * 96 * (16 * 2 + 4 * 2));
  EXPECT_EQ(state(R"("mamba_ssm_cache_dtype": "float32")"), 6 * 96 * (16 * 4 + 4 * 2));
  EXPECT_EQ(state(R"("mamba_ssm_dtype": "float32")"), 6 * 96 * (16 * 4 + 4 * 2));
  EXPECT_THAT(config_error(small_config("mamba", R"("mamba_ssm_cache_dtype": "int4")")),
              HasSubstr("small.json:5: mamba_ssm_cache_dtype"));
}

TEST(ModelConfig, TheTextModelIsTakenFromAMultimodalFile) {
  const std::string wrapped = R"({"model_type": "wrapper", "vision_config": {"hidden_size": 8}, "text_config": )";
  EXPECT_EQ(from_config(wrapped + small_config("mistral") + "}"), from_config(small_config("mistral")));
  EXPECT_TRUE(from_config(wrapped + small_config("llama") + R"(, "tie_word_embeddings": true})").tied_embeddings);
}

TEST(ModelConfig, AMultimodalTypeNamesItsTextModelAndSaysWhoTiesTheHead) {
  EXPECT_EQ(from_config(small_config("qwen3_5")), from_config(small_config("qwen3_5_text")));
  const auto is_tied = [](const std::string& type) {
    const std::string text = small_config(type + "_text", R"("tie_word_embeddings": true)");
    return from_config(
               fmt::format(R"({{"model_type": "{}", "tie_word_embeddings": false, "text_config": {}}})", type, text))
        .tied_embeddings;
  };
  EXPECT_FALSE(is_tied("qwen3_vl_moe"));
  EXPECT_TRUE(is_tied("qwen2_5_vl"));
}

TEST(ModelConfig, TheMambaPackagesOwnFormatIsRead) {
  const Model model = from_config(R"({"d_model": 64, "n_layer": 2, "vocab_size": 99, "ssm_cfg": {}})");
  const int mixer = 3 * 64 * 128 + 128 * (2 * 4 + 2 * 16) + 128 * (4 + 16 + 3);
  EXPECT_EQ(parameters(model), 2 * (mixer + 64) + 104 * 64 + 64);
}

TEST(ModelConfig, AFileAsPythonOrWindowsWritesItLoads) {
  const Model clean = from_config(small_config("llama"));
  EXPECT_EQ(from_config(small_config("llama", R"("limit": [-Infinity, Infinity, NaN], "note": "\"NaN: {")")), clean);
  EXPECT_EQ(from_config("\xEF\xBB\xBF" + small_config("llama") + "\r\n"), clean);
}

TEST(ModelConfig, AFolderIsReadAndNamesTheModel) {
  const test::Scratch scratch;
  scratch.write("config.json", small_config("llama"));
  EXPECT_EQ(read_model_config(scratch.path() / "").name, scratch.path().filename().string());
  EXPECT_TRUE(is_model_config(scratch.path()));
  EXPECT_FALSE(is_model_config(scratch.write("own.json", R"({"base": "gpt2", "hidden": 64})")));
}

TEST(ModelConfig, WhatIsNotUnderstoodIsRefusedByName) {
  const std::string hybrid = R"("mamba_num_heads": 8, "ssm_state_size": 8, "hybrid_override_pattern": )";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {small_config("rwkv"), "small.json:1: model_type: ringsim does not know 'rwkv'"},
      {small_config("new", R"("architectures": ["Llama9ForCausalLM"])"), "'Llama9ForCausalLM' is unknown"},
      {small_config("llama", R"("num_local_experts": 8)"), "small.json:5: num_local_experts: this setting"},
      {small_config("llama", R"("attention_chunk_size": 8192)"), "attention_chunk_size: this setting"},
      {small_config("llama", R"("total_ut_steps": 4)"), "total_ut_steps: this setting gives the model layers that run"},
      {small_config("minimax_m2", R"("attn_type_list": [0, 1])"),
       "small.json:5: attn_type_list: this setting gives the model lightning"},
      {small_config("minimax_m2", R"("num_local_experts": 4)"),
       "num_experts_per_tok: missing, and its default of 8 is above 4"},
      {small_config("minimax_m3_vl_text", R"("attention_output_gate": true)"), "attention_output_gate: this setting"},
      {small_config("gemma4_text", R"("use_bidirectional_attention": "all")"),
       "use_bidirectional_attention: this setting"},
      {small_config("gemma4_text", R"("num_kv_shared_layers": 1)"), "no earlier layer makes keys for layer 5"},
      {small_config("gemma4_text", R"("per_layer_config": {"1": {"intermediate_size": 8}})"),
       "per_layer_config.1.intermediate_size: this setting"},
      {small_config("gemma4_text", R"("per_layer_config": {"6": {}})"), "a layer's number, from 0 to 5"},
      {small_config("deepseek_v4"), "num_key_value_heads: this setting"},
      {small_config("glm_moe_dsa", R"("index_topk_pattern": "SFFFFF")"), "the first layer has no earlier indexer"},
      {small_config("glm_moe_dsa", R"("index_topk_pattern": "FS")"), "lists 2 layers"},
      {small_config("mistral_large4_text", R"("kv_source_layers": [0, 0, 1, 3, 4, 5])"), "layer 2 must name itself"},
      {small_config("kimi_linear", R"("linear_attn_config": {"kda_layers": [1], "full_attn_layers": [2]})"),
       "layer 3 must be here or in full_attn_layers"},
      {small_config("step3p5", R"("moe_layers_enum": "1-3x")"), "moe_layers_enum: expected layers' numbers"},
      {small_config("nemotron-nas", R"("block_configs": [{}])"), "block_configs: lists 1 layers"},
      {small_config("llama", R"("architectures": ["LlamaForSequenceClassification"])"), "not its family's language"},
      {small_config("qwen3", R"("layer_types": ["linear_attention"])"), "unknown layer type 'linear_attention'"},
      {small_config("qwen3", R"("layer_types": ["full_attention"])"), "lists 1 layers, but num_hidden_layers is 6"},
      {small_config("nemotron_h", hybrid + R"("M-M*X-")"), "hybrid_override_pattern: unknown layer type 'X'"},
      {small_config("mixtral"), "num_local_experts: missing"},
      {small_config("mixtral", R"("num_local_experts": 2, "num_experts_per_tok": 3)"), "from 1 to 2, not 3"},
      {small_config("llama", R"("hidden_size": 128)"), "small.json:2: hidden_size: repeated on line 5"},
      {small_config("llama", R"("head_dim": 1e30)"), "head_dim: expected a whole number"},
      {small_config("llama", R"("head_dim": NaN)"), "head_dim: expected a whole number"},
      {R"({"model_type": "llama", "vocab_size": 9})", "hidden_size: missing"},
      {R"({"hidden_size": 64})", "model_type: missing"},
      {R"({"model_type": "llama",)", "not valid JSON"},
      {R"({"model_type": ")", "not valid JSON"},
      {"[]", "expected a JSON object"},
      {std::string(100'000, '['), "nested over 32 deep"},
      {std::string(max_config_bytes + 1, ' '), "larger than the limit"}};
  for (const auto& [text, message] : mistakes) EXPECT_THAT(config_error(text), HasSubstr(message));
}

}  // namespace
}  // namespace ringsim

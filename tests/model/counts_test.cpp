#include "sim/workload/layers/counts.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>

#include "sim/scenario/hf_config/config.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/workload/layers/attention.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

Model counted(const std::string& yaml) { return read_model(test::shipped(), parse_document(yaml, "test", "model")); }

std::int64_t full_kv_bytes(const std::string& name) { return 2 * kv_elements_per_token(counted(name)).full; }

/// The cells of each row of the index of real configs.
std::vector<std::map<std::string, std::string>> config_index() {
  std::ifstream file(test::shared_data() / "models/index.csv");
  std::vector<std::string> header;
  std::vector<std::map<std::string, std::string>> rows;
  for (std::string line; std::getline(file, line);) {
    std::vector<std::string> cells(1);
    bool quoted = false;
    for (const char letter : line) {
      quoted ^= letter == '"';
      if (letter == ',' && !quoted) {
        cells.emplace_back();
      } else {
        cells.back() += letter;
      }
    }
    if (header.empty()) {
      header = cells;
      continue;
    }
    auto& row = rows.emplace_back();
    for (std::size_t i = 0; i < header.size(); ++i) row[header[i]] = cells.at(i);
  }
  return rows;
}

TEST(ModelCounts, RealConfigsAndTheirPresetsGiveTheKnownCounts) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto rows = config_index();
  ASSERT_GE(rows.size(), 23);
  for (const auto& row : rows) {
    const std::string& file = row.at("file");
    SCOPED_TRACE(file);
    const auto known = [&](const char* column) { return std::stoll(row.at(column)); };
    Model model = read_model_config(test::shared_data() / "models" / file);
    EXPECT_EQ(parameters(model), known("total_params"));
    EXPECT_EQ(active_parameters(model), known("active_params"));
    EXPECT_EQ(2 * kv_elements_per_token(model).full, known("kv_bytes_per_token_full_layers"));
    EXPECT_EQ(2 * kv_elements_per_token(model).windowed, known("kv_bytes_per_token_window_layers"));
    EXPECT_EQ(2 * kv_cache_elements(model, 1 << 20), known("kv_bytes_per_token_full_layers") * (1 << 20) +
                                                         known("kv_bytes_per_token_window_layers") * known("window"));
    EXPECT_EQ(state_elements(model), known("ssm_state_elements") + known("conv_state_elements"));

    model.name = file.substr(0, std::min(file.find(".train"), file.find(".json")));
    EXPECT_EQ(counted(model.name), model);
  }
}

// MoE++'s totals are arithmetic on the paper's sizes; the others are what transformers or diffusers builds.
TEST(ModelCounts, PresetsHaveTheirKnownTotals) {
  const std::map<std::string, std::int64_t> totals{{"cogvideox-5b", 5'570'283'072},
                                                   {"deepseek-tiny-mla", 17'053'120},
                                                   {"deepseek-tiny-mla-o", 16'955'392},
                                                   {"deepseek-v2-lite", 15'706'484'224},
                                                   {"deepseek-v3", 671'026'404'352},
                                                   {"gemma-2-9b", 9'241'705'984},
                                                   {"gemma-3-27b", 27'009'346'304},
                                                   {"glm-4.5", 352'797'814'784},
                                                   {"gpt-oss-20b", 20'914'757'184},
                                                   {"gpt2", 124'439'808},
                                                   {"llama-2-7b", 6'738'415'616},
                                                   {"llama-3.1-405b", 405'853'388'800},
                                                   {"llama-3.1-70b", 70'553'706'496},
                                                   {"llama-3.1-8b", 8'030'261'248},
                                                   {"mamba-2.8b", 2'768'345'600},
                                                   {"mamba2-370m", 368'346'624},
                                                   {"mistral-7b-v0.1", 7'241'732'096},
                                                   {"mixtral-8x7b", 46'702'792'704},
                                                   {"moe++-0.6b", 582'146'496},
                                                   {"moe++-1b", 1'035'208'128},
                                                   {"moe++-2b", 1'941'487'104},
                                                   {"moe++-7b", 7'676'619'648},
                                                   {"moh-llama3-8b", 8'030'261'248},
                                                   {"nemotron-3-nano-30b-a3b", 31'577'937'344},
                                                   {"nemotron-h-56b", 56'324'350'464},
                                                   {"phi-3-mini-128k", 3'821'079'552},
                                                   {"qwen2.5-7b", 7'615'616'512},
                                                   {"qwen3-235b-a22b", 235'093'634'560},
                                                   {"qwen3-32b", 32'762'123'264},
                                                   {"qwen3-8b", 8'190'735'360},
                                                   {"vit-l-16", 304'326'632}};
  for (const auto& [name, total] : totals) EXPECT_EQ(parameters(counted(name)), total) << name;
}

TEST(ModelCounts, KvBytesFollowTheKvHeadsAndTheStatedHeadSize) {
  EXPECT_EQ(full_kv_bytes("llama-2-7b"), 524'288);
  EXPECT_EQ(full_kv_bytes("llama-3.1-8b"), 131'072);
  EXPECT_EQ(full_kv_bytes("qwen3-32b"), 262'144);
}

TEST(ModelCounts, MlaCachesItsLatentOnce) { EXPECT_EQ(full_kv_bytes("deepseek-v3"), 70'272); }

TEST(ModelCounts, OnlyAHybridsAttentionLayersHaveACache) { EXPECT_EQ(full_kv_bytes("nemotron-h-56b"), 40'960); }

TEST(ModelCounts, WindowedLayersKeepOnlyTheirWindow) {
  const Model oss = counted("gpt-oss-20b");
  EXPECT_EQ(2 * kv_cache_elements(oss, 100), 2 * 24'576 * 100);
  EXPECT_EQ(2 * kv_cache_elements(oss, 1000), 24'576 * (1000 + 128));
  EXPECT_EQ(2 * kv_cache_elements(counted("gemma-3-27b"), 131'072), 11'173'625'856);
}

TEST(ModelCounts, OnlySelectedExpertsAreActive) {
  EXPECT_EQ(active_parameters(counted("mixtral-8x7b")), 12'879'925'248);
}

TEST(ModelCounts, ASharedExpertHasItsOwnWidth) {
  EXPECT_EQ(active_parameters(counted("nemotron-3-nano-30b-a3b")), 3'580'073'408);
}

TEST(ModelCounts, AnInputEmbeddingHasNoFlops) {
  const Model model = counted("llama-3.1-8b");
  const ModelFlops flops = model_flops(model, {.tokens = 1});
  const std::int64_t norms = std::int64_t{65} * 4096;
  EXPECT_EQ(flops.linear + flops.head, 2.0 * (7'504'924'672 - norms));
  EXPECT_EQ(model_flops(counted("{base: llama-3.1-8b, tied_embeddings: true}"), {.tokens = 1}).total(), flops.total());
}

TEST(ModelCounts, WindowedAttentionFlopsFollowTheWindowAndTheQueryHeads) {
  const double window = 4096;
  const double pairs = window * 32768 - window * (window - 1) / 2;
  EXPECT_EQ(model_flops(counted("mistral-7b-v0.1"), {.tokens = 32768}).attention, pairs * 32 * 32 * 4 * 128);
}

TEST(ModelCounts, MlaAttendsInItsExpandedForm) {
  EXPECT_EQ(flops_per_pair(std::get<Attention>(counted("deepseek-v3").layers[0].mixer)), 81'920);
}

TEST(ModelCounts, ZeroComputationExpertsTakeAShareOfTheSlots) {
  const Model plain = counted("{base: moe++-0.6b, zero_computation_experts: null}");
  const Model cheap = counted("moe++-0.6b");
  const double experts = 2 * 2.0 * 3 * 768 * 2048;
  const double more_routing = 2.0 * (4 * 768 + 12 * 12);
  const double share = 0.75 * 8 / (0.75 * 8 + 4);
  EXPECT_DOUBLE_EQ(linear_flops_per_token(cheap, cheap.layers[0]),
                   linear_flops_per_token(plain, plain.layers[0]) - (1 - share) * experts + more_routing);
}

TEST(ModelCounts, OnlyASparseMixtureOfHeadsSavesFlopsAndNoneSavesKv) {
  const Sequence sequence{.tokens = 1000};
  const ModelFlops dense = model_flops(counted("llama-3.1-8b"), sequence);
  EXPECT_EQ(model_flops(counted("moh-llama3-8b"), sequence).total(), dense.total());
  const std::string sparse = "{base: moh-llama3-8b, mixture_of_heads: {sparse: true}}";
  EXPECT_EQ(model_flops(counted(sparse), sequence).attention, 0.75 * dense.attention);
  EXPECT_EQ(model_flops(counted(sparse), sequence).linear, dense.linear - 1000 * 32 * 0.25 * 2 * 4096 * 4096);
  EXPECT_EQ(full_kv_bytes(sparse), 131'072);
}

TEST(ModelCounts, MambaFlopsMatchTheirClosedForms) {
  const Model first = counted("mamba-2.8b");
  const double matrices1 = 3.0 * 2560 * 5120 + 5120.0 * (2 * 160 + 2 * 16);
  EXPECT_EQ(linear_flops_per_token(first, first.layers[0]), 2 * matrices1 + 2 * 4 * 5120 + 7 * 5120 * 16);
  const Model second = counted("mamba2-370m");
  const double matrices2 = 1024.0 * (2048 + 2304 + 32) + 2048.0 * 1024;
  EXPECT_EQ(linear_flops_per_token(second, second.layers[0]),
            2 * matrices2 + 2 * 4 * 2304 + 2 * 256 * (128 + 2048) + 4 * 128 * 2048);
}

RC_GTEST_PROP(ModelCounts, PairsEqualABruteForceCount, (bool causal)) {
  const auto documents = *rc::gen::nonEmpty(rc::gen::resize(
      6, rc::gen::container<std::vector<std::int64_t>>(rc::gen::resize(100, rc::gen::inRange<std::int64_t>(1, 12)))));
  std::vector<std::size_t> document_of;
  for (std::size_t i = 0; i < documents.size(); ++i) document_of.insert(document_of.end(), documents[i], i);
  const auto tokens = std::ssize(document_of);
  const auto cached = *rc::gen::inRange<std::int64_t>(0, tokens);
  const auto window = *rc::gen::inRange<std::int64_t>(0, 15);
  double pairs = 0;
  for (std::int64_t query = cached; query < tokens; ++query) {
    for (std::int64_t key = 0; key <= (causal ? query : tokens - 1); ++key) {
      if (document_of[query] == document_of[key] && (window == 0 || key > query - window)) ++pairs;
    }
  }
  RC_ASSERT(attention_pairs({tokens, causal ? Mask::causal : Mask::none, documents, cached}, {window}) == pairs);
}

}  // namespace
}  // namespace ringsim

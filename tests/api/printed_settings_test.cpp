// What `run` prints for a framework must import back to the job that it predicted.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "ringsim/ringsim.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

class PrintedJobs {
 public:
  explicit PrintedJobs(const std::string& software) : software_(software) {}

  std::string draw() {
    text_.clear();
    const bool has_experts = add("model", {"llama-3.1-8b", "qwen3-8b", "deepseek-v2-lite", "qwen3-30b-a3b"}) >= 2;
    add("cluster", {"dgx-h200", "dgx-b200"});
    add("gpus", {"8", "16", "32"});
    text_ += "workload:\n";
    add("  context", {"2048", "4096", "5000"});
    add("  batch", {"64", "128"});
    add("  micro_batch", {"1", "2"});
    add("  precision", is("megatron") || is("torchtitan") ? Choices{"bf16", "bf16", "fp8", "mxfp8", "fp4", "fp16"}
                                                          : Choices{"bf16", "fp16"});
    layout(has_experts);
    software(has_experts);
    return text_;
  }

 private:
  using Choices = std::vector<const char*>;

  bool is(const char* name) const { return software_ == name; }
  std::size_t add(const char* key, const Choices& values) {
    const std::size_t index = random_() % values.size();
    text_ += fmt::format("{}: {}\n", key, values[index]);
    return index;
  }
  void sometimes(const char* key, const Choices& values) {
    if (random_() % 4 == 0) add(key, values);
  }

  void layout(bool has_experts) {
    text_ += "layout:\n";
    const bool has_stages = is("megatron") || is("torchtitan");
    if (has_stages) add("  tensor", {"1", "2"});
    if (has_stages && add("  pipeline", {"1", "1", "2", "4"}) >= 2) {
      if (add("  virtual_stages", {"1", "2"}) == 1 && is("torchtitan"))
        sometimes("  schedule", {"zero_bubble", "dualpipe_v"});
    }
    if (is("megatron") || is("deepspeed")) add("  ulysses", {"1", "1", "2"});
    if (!is("deepspeed") && add("  ring", {"1", "2"}) == 1) {
      is("torchtitan") ? sometimes("  tokens", {"contiguous"}) : sometimes("  exchange", {"all_gather"});
    }
    if (has_experts && !is("huggingface")) add("  expert", {"2", "4"});
    if (is("megatron")) sometimes("  order", {"[tensor, ulysses, ring, pipeline, data]"});
  }

  void software(bool has_experts) {
    text_ += "software:\n  base: " + software_ + "\n";
    const std::size_t zero =
        add("  zero", is("megatron") || is("deepspeed") ? Choices{"0", "1", "2", "3"} : Choices{"0", "2", "3"});
    if (zero > 0 && !is("deepspeed")) sometimes("  shard_group", {"4"});
    const std::size_t recompute = add("  recompute", {"none", "full", "selective"});
    sometimes("  expandable_segments", {"true"});
    sometimes("  optimizer_state_bits", {"16", "8"});
    sometimes("  offload", {"[optimizer]", "[optimizer, parameters]", "[checkpoints]"});
    sometimes("  optimizer", {"muon"});
    if (is("megatron") || is("torchtitan")) {
      add("  overlap_tensor", {"false", "true"});
      sometimes("  cuda_graphs", {"true"});
      sometimes("  sequence_parallel", {"false"});
      if (has_experts) sometimes("  dispatcher", {"deepep", "hybridep"});
    } else {
      sometimes("  fused_elementwise", {"true"});
      sometimes("  attention_kernel", {"fa3", "cudnn"});
    }
    if (is("megatron")) {
      if (recompute == 1) sometimes("  recompute_layers", {"2"});
      if (recompute == 0) sometimes("  recompute_modules", {"[layernorm]", "[mlp]"});
      sometimes("  attention_kernel", {"fa2"});
      sometimes("  logit_bytes", {"2", "10"});
      sometimes("  overlap_data", {"false"});
      sometimes("  gradient_bits", {"16"});
      sometimes("  fused_activation", {"false"});
      if (has_experts) sometimes("  overlap_dispatch", {"true"});
    } else {
      add("  chunked_loss", {"false", "true"});
      add("  compile", {"false", "true"});
      sometimes("  lora_rank", {"16"});
    }
    if (is("deepspeed")) sometimes("  blockwise_ffn", {"true"});
  }

  std::string software_;
  std::mt19937 random_{18};
  std::string text_;
};

std::string settings_part(const std::string& result) {
  return result.substr(std::min(result.size(), result.find("\nSettings for ")));
}

/// Settings say where they cannot ask for all of a job. The length of a dataset's rows is in the result's own lines.
bool asks_for_all(const std::string& result) {
  const std::string settings = settings_part(result);
  const std::string gaps = settings.substr(std::min(settings.size(), settings.find("# Assumed, but not set")));
  const bool only_rows = gaps.ends_with("tokens in the dataset\n") && gaps.find(';') == std::string::npos;
  return !settings.empty() && result.find("would refuse") == std::string::npos && (gaps.empty() || only_rows);
}

class PrintedSettings : public testing::TestWithParam<const char*> {};

TEST_P(PrintedSettings, ImportBackToTheSameJob) {
  const Workspace workspace;
  const Scratch scratch;
  PrintedJobs jobs(GetParam());
  const PredictRequest quick{.gains = false};
  int checked = 0;
  constexpr int wanted = 25;
  for (int tries = 0; checked < wanted; ++tries) {
    ASSERT_LT(tries, 100 * wanted);
    const std::string scenario = jobs.draw();
    std::optional<PredictionResult> first;
    input_error_of([&] { first = workspace.predict(workspace.load_text(scenario), quick); });
    const std::string printed = first ? first->text() : "";
    if (!asks_for_all(printed)) continue;
    ++checked;
    SCOPED_TRACE(scenario);
    const ImportedJob imported = workspace.import_job({{scratch.write("result.txt", printed)}});
    SCOPED_TRACE(imported.yaml());
    const PredictionResult second = workspace.predict(workspace.load_text(imported.yaml()), quick);
    EXPECT_EQ(settings_part(second.text()), settings_part(printed));
    EXPECT_DOUBLE_EQ(second.step_time_if_it_fit_s(), first->step_time_if_it_fit_s());
    EXPECT_DOUBLE_EQ(second.memory().needed_bytes, first->memory().needed_bytes);
    EXPECT_THAT(imported.not_modelled(), testing::IsEmpty());
  }
}

INSTANTIATE_TEST_SUITE_P(Frameworks, PrintedSettings,
                         testing::Values("megatron", "torchtitan", "huggingface", "deepspeed"),
                         [](const auto& param) { return std::string(param.param); });

}  // namespace
}  // namespace ringsim::test

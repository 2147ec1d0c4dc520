// A lone request through the whole service, against the prediction of the same prefill and decode.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "sim/serving/serving.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim {
namespace {

const std::string without_host_times =
    "software={base: serving, request_time: 0s, prompt_token_time: 0s, response_time: 0s, iteration_time: 0s, "
    "sequence_time: 0s};";

RequestLatencies lone_latencies(const std::string& settings, std::int64_t prompt, int chunk, int requests = 1) {
  const ServingOutcome outcome = ServingSimulator().serve(
      test::job_with(fmt::format("{}; software.token_budget={}; traffic={{prompt: {}, output: 3, concurrency: {}, "
                                 "requests: {}}}",
                                 settings, chunk, prompt, requests, requests)));
  EXPECT_TRUE(outcome.is_sustained()) << outcome.limit_because;
  return outcome.is_sustained() ? *outcome.queue->latencies : RequestLatencies{};
}

struct LoneCase {
  const char* name;
  const char* settings;
  std::int64_t prompt = 262'144;
  int chunk = 16'384;
  int requests = 1;  // one on each rank of data-parallel attention
};

void PrintTo(const LoneCase& lone, std::ostream* out) { *out << lone.name; }

class LoneRequest : public testing::TestWithParam<LoneCase> {};

TEST_P(LoneRequest, TakesAsLongAsItsPrefillAndItsDecode) {
  const auto& [name, given, prompt, chunk, requests] = GetParam();
  const std::string settings = without_host_times + given;
  const RequestLatencies served = lone_latencies(settings, prompt, chunk, requests);
  const auto step_s = [&](const std::string& workload) {
    return test::seconds_with(fmt::format("{}; workload.batch={}; {}", settings, requests, workload));
  };
  const double prefill_s =
      step_s(fmt::format("workload.kind=prefill; workload.context={}; workload.chunk={}", prompt, chunk));
  EXPECT_NEAR(served.ttft_s.mean / prefill_s, 1, 0.02) << prefill_s;
  const double decode_s = step_s(fmt::format("workload.kind=decode; workload.context={}", prompt + 1));
  EXPECT_NEAR(served.tpot_s.mean / decode_s, 1, 0.02) << decode_s;
}

INSTANTIATE_TEST_SUITE_P(
    Layouts, LoneRequest,
    testing::Values(
        LoneCase{"tensor", "model=llama-3.1-70b; gpus=8; layout.tensor=8"},
        LoneCase{"uneven_chunks", "model=llama-3.1-8b; gpus=1; layout.tensor=1", 100'000, 6000},
        LoneCase{"ring", "model=llama-3.1-70b; gpus=32; layout={tensor: 8, ring: 4}", 1'048'576, 131'072},
        LoneCase{"ring_of_small_chunks", "model=llama-3.1-8b; gpus=16; layout={ring: 16}", 262'144, 8192},
        LoneCase{"pipeline", "model=llama-3.1-70b; gpus=16; layout={tensor: 4, pipeline: 4}"},
        LoneCase{"ring_in_a_pipeline", "model=llama-3.1-8b; gpus=16; layout={tensor: 2, ring: 2, pipeline: 4}"},
        LoneCase{"pipeline_of_unlike_layers", "model=gpt-oss-120b; gpus=16; layout={tensor: 2, pipeline: 8}"},
        LoneCase{"sharded_cache",
                 "model=deepseek-v3; cluster=dgx-b200; gpus=8; layout.tensor=8; software.weight_bits=8; "
                 "software.shard_kv_cache=true"},
        LoneCase{"experts", "model=qwen3-235b-a22b; cluster=dgx-h200; gpus=8; layout={tensor: 8, expert: 8}"},
        LoneCase{"data_parallel_attention",
                 "model=deepseek-v3; cluster=dgx-b200; gpus=16; layout.expert=16; software.weight_bits=8", 262'144,
                 16'384, 16},
        LoneCase{"sliding_windows", "model=gpt-oss-120b; gpus=4; layout.tensor=4"},
        LoneCase{"chunked_attention", "model=llama-4-scout; gpus=8; layout.tensor=8"},
        LoneCase{"mamba", "model=nemotron-h-56b; gpus=8; layout.tensor=8"},
        LoneCase{"linear_attention", "model=qwen3-next-80b-a3b; gpus=4; layout.tensor=4"},
        LoneCase{"sparse_attention",
                 "model=deepseek-v3.2; cluster=dgx-b200; gpus=8; layout.tensor=8; software.weight_bits=8"},
        LoneCase{"compressed_attention", "model=deepseek-v4-flash; cluster=dgx-b200; gpus=8; layout.tensor=8"}),
    [](const testing::TestParamInfo<LoneCase>& of) { return of.param.name; });

TEST(LongContext, PipelinedPrefillsTakeThePublishedTimes) {
  // validation/published/sglang_pp_h20.yaml.
  for (const char* software : {"serving", "sglang"}) {
    SCOPED_TRACE(software);
    const std::string h20 = fmt::format(
        "cluster=hgx-h20; gpus=32; workload.precision=fp8; software={{base: {}, attention_kernel: fa3, weight_bits: "
        "8}};",
        software);
    const std::string qwen = h20 + "model=qwen3-235b-a22b; layout={tensor: 4, expert_tensor: 4, pipeline: 8}";
    for (const auto& [prompt, measured_s] :
         {std::pair{1 << 17, 10.54}, {1 << 18, 32.68}, {1 << 19, 114.33}, {1 << 20, 420.91}}) {
      EXPECT_NEAR(lone_latencies(qwen, prompt, 6144).ttft_s.mean / measured_s, 1, 0.1) << prompt;
    }
    const std::string deepseek = h20 + "model=deepseek-v3; layout={tensor: 8, expert_tensor: 8, pipeline: 4}";
    EXPECT_NEAR(lone_latencies(deepseek, 1 << 17, 4096).ttft_s.mean / 15.5, 1, 0.1);
  }
}

TEST(LongContext, EveryPresetModelIsServedOrToldWhyNot) {
  int served = 0;
  for (const auto& file : std::filesystem::directory_iterator(test::source_dir() / "scenarios/models")) {
    const std::string model = file.path().stem();
    SCOPED_TRACE(model);
    const std::string error = test::input_error_of([&] {
      const ServingOutcome outcome = ServingSimulator().serve(
          test::job_with("cluster=dgx-b300; gpus=8; layout={tensor: 2, pipeline: 2};"
                         "prefill_pool={gpus: 4, layout: {pipeline: 4}};"
                         "traffic={prompt: 16K, output: 2, concurrency: 1, requests: 1}; model=" +
                         model));
      EXPECT_FALSE(outcome.limit_because.empty());
      if (!outcome.fits()) return;
      const RequestLatencies& latencies = *outcome.queue->latencies;
      EXPECT_GT(latencies.mean_transfer_s, 0);
      EXPECT_GT(latencies.tpot_s.mean, 0);
      EXPECT_GT(latencies.ttft_s.mean, latencies.tpot_s.mean);
      EXPECT_LT(latencies.ttft_s.mean, 60);
      ++served;
    });
    const bool generates = model != "cogvideox-5b" && model != "vit-l-16";
    EXPECT_EQ(error.empty(), generates) << error;
    EXPECT_EQ(error.find("does not generate tokens") == std::string::npos, generates) << error;
  }
  EXPECT_GE(served, 45);
}

}  // namespace
}  // namespace ringsim

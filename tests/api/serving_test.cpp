#include <gmock/gmock.h>

#include "ringsim/ringsim.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

constexpr const char* one_client_service =
    "{model: llama-3.1-8b, gpus: 1, layout: {tensor: 1}, traffic: {prompt: 2K, output: 101, concurrency: 1}}";

TEST(Serve, OneClientWaitsForEachWholeAnswer) {
  const Workspace workspace;
  const ServingResult result = workspace.serve(workspace.load_text(one_client_service), {.gpu_hour_price = 3.6});
  ASSERT_TRUE(result.succeeds());
  const ServingResult::Deployment found = *result.deployment();
  const double request_s = found.ttft_s->mean + 100 * found.tpot_s->mean;
  EXPECT_NEAR(found.requests_per_s * request_s, 1, 0.01);
  EXPECT_NEAR(*found.cost_per_million_output_tokens, 1e3 / found.output_tokens_per_s, 1e-9);
  EXPECT_EQ(workspace.serve(workspace.load_text(*result.scenario_yaml()), {.gpu_hour_price = 3.6}).json(),
            result.json());
  EXPECT_THAT(input_error_of([&] { result.csv(); }), testing::HasSubstr("ServingRequest::curve"));
}

TEST(Serve, RefusesABadRequest) {
  const Workspace workspace;
  const LoadedScenario scenario = workspace.load_text(one_client_service);
  EXPECT_THROW(workspace.serve(scenario, {.max_ttft_s = NAN}), InputError);
  EXPECT_THROW(workspace.serve(scenario, {.figure = "p95"}), InputError);
  EXPECT_THROW(workspace.serve(scenario, {.gpu_hour_price = -1}), InputError);
  EXPECT_THROW(workspace.serve({{"priced", scenario, 2}, {"free", scenario}}, {}), InputError);
}

}  // namespace
}  // namespace ringsim::test

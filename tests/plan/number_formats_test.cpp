// Narrow products, fp8 attention and Muon, against closed forms.

#include <gmock/gmock.h>

#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/step/step.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

using ::testing::HasSubstr;

const std::string llama_on_b200 = "model=llama-3.1-8b; cluster=dgx-b200; gpus=1; layout.ring=1; workload.context=8K;";
constexpr double all_matrices = 32 * llama_layer_matrices;
constexpr double mxfp8_bytes = 33.0 / 32;
constexpr double nvfp4_bytes = 9.0 / 16;

double bytes_sent_with(const std::string& settings) { return sent_bytes_of(job_with(settings)); }

/// Those that a role runs in all the distinct blocks of a step.
template <typename Shape>
std::vector<Shape> kernels_with(const std::string& settings, OpRole role) {
  const Job job = job_with(settings);
  const Partition partition = partition_of(job);
  Machine machine(job);
  std::vector<Shape> shapes;
  const Step step = build_step(job, partition, machine, Detail::with_kernel_list);
  for (const Block& block : step.blocks) {
    for (const Operation& operation : block.operations) {
      for (const Kernel& kernel : step.kernels_of(operation, {})) {
        const auto* shape = std::get_if<Shape>(&kernel.shape);
        if (shape != nullptr && kernel.role == role) shapes.push_back(*shape);
      }
    }
  }
  return shapes;
}

TEST(NumberFormats, OnlyTheLayersProductsRunAtTheirPeak) {
  const std::string job = llama_on_b200 + "software=ideal;";
  const double wide_s = 6 * 8192 * all_matrices / 2250e12;
  EXPECT_NEAR(seconds_with(job) - seconds_with(job + "workload.precision=mxfp8"), wide_s / 2, 1e-9);
  EXPECT_NEAR(seconds_with(job) - seconds_with(job + "workload.precision=fp4"), wide_s * 3 / 4, 1e-9);
}

TEST(NumberFormats, NeedTheirUnits) {
  const auto error_with = [](const std::string& settings) {
    return input_error_of([&] { predict_scenario(scenario_with(llama_on_b200 + settings)); });
  };
  EXPECT_THAT(error_with("cluster=dgx-h100; workload.precision=fp4"), HasSubstr("no fp4 units; use bf16 or fp8"));
  EXPECT_THAT(error_with("cluster=dgx-h100; workload.precision=mxfp8"), HasSubstr("no mxfp8 units"));
  EXPECT_THAT(error_with("cluster=dgx-a100; software.attention_precision=fp8"), HasSubstr("attention_precision"));
}

TEST(NumberFormats, TrainingHoldsBothOrientationsOfTheWeightsAndOneOfTheInputs) {
  const auto added = [](MemoryItem item, const std::string& precision, const std::string& software = "") {
    const std::string job = llama_on_b200 + software;
    return memory_with(job + "workload.precision=" + precision)[item] - memory_with(job)[item];
  };
  EXPECT_NEAR(added(MemoryItem::weights, "fp4"), 2 * nvfp4_bytes * all_matrices, 1);
  EXPECT_NEAR(added(MemoryItem::weights, "mxfp8", "software.zero=0;"), 2 * mxfp8_bytes * all_matrices, 1);
  EXPECT_NEAR(added(MemoryItem::weights, "mxfp8"), (2 * mxfp8_bytes - 2) * all_matrices, 1);
  // The inputs of the QKV, up and down projections. The output projection reads what attention saves.
  const double inputs = 32 * 8192.0 * (2 * 4096 + 14336);
  EXPECT_NEAR(added(MemoryItem::activations, "fp4"), (nvfp4_bytes - 2) * inputs, 1);
  EXPECT_NEAR(added(MemoryItem::activations, "mxfp8"), (mxfp8_bytes - 2) * inputs, 1);
}

TEST(NumberFormats, TensorRanksGatherAGradientInBothOrientations) {
  const std::string job = llama_on_b200 + "gpus=2; layout.tensor=2;";
  // A rank sends half of each gather. Each half of a layer gathers its input twice, and its output's gradient.
  const double elements = 32 * 2 * 8192.0 * 4096 / 2;
  const double wide_bytes = bytes_sent_with(job);
  EXPECT_NEAR(bytes_sent_with(job + "workload.precision=fp8") - wide_bytes, (3 - 3 * 2) * elements, 1);
  EXPECT_NEAR(bytes_sent_with(job + "workload.precision=fp4") - wide_bytes, (4 * nvfp4_bytes - 3 * 2) * elements, 1);
}

TEST(NumberFormats, AnEngineQuantizesWiderWeightsAsItLoadsThem) {
  const std::string job = llama_on_b200 + "workload.kind=decode; workload.precision=fp4;";
  const auto matrix_bytes = [](const std::string& settings) {
    return memory_with(settings)[MemoryItem::weights] - 2 * (llama_parameters - all_matrices);
  };
  EXPECT_NEAR(matrix_bytes(job), nvfp4_bytes * all_matrices, 1);
  EXPECT_NEAR(matrix_bytes(job + "model.quantization.weights=[{bits: 8}]"), nvfp4_bytes * all_matrices, 1);
  EXPECT_NEAR(matrix_bytes(job + "model.quantization.weights=[{bits: 4.25}]"), 4.25 / 8 * all_matrices, 1);
}

TEST(NumberFormats, ACheckpointRunsOnItsUnitsOrIsWidened) {
  const std::string nvfp4 =
      llama_on_b200 + "workload.kind=prefill; model.quantization.weights=[{bits: 4.5, input_bits: 4}];";
  EXPECT_EQ(kernels_with<GemmShape>(nvfp4, OpRole::ffn_down).front(), (GemmShape{8192, 4096, 14336, 1, DataType::fp4}));
  EXPECT_EQ(weight_storage_note(job_with(nvfp4)), std::nullopt);
  EXPECT_EQ(kernels_with<GemmShape>(nvfp4 + "cluster=dgx-h100", OpRole::ffn_down).front(),
            (GemmShape{8192, 4096, 14336, 1, DataType::bf16, 4}));
  EXPECT_THAT(weight_storage_note(job_with(nvfp4 + "cluster=dgx-h100")).value_or(""), HasSubstr("widened"));

  for (const auto& [cluster, type] : {std::pair("dgx-b200", DataType::mxfp8), {"dgx-h100", DataType::bf16}}) {
    const std::string mxfp4 = llama_on_b200 + "model=gpt-oss-20b; workload.kind=decode; cluster=" + cluster;
    const ExpertsShape experts = kernels_with<ExpertsShape>(mxfp4, OpRole::routed_experts).front();
    EXPECT_EQ(experts.type, type);
    EXPECT_EQ(experts.weight_bits, 4);
  }
}

TEST(NumberFormats, QloraWidensEachMatrixInBothPasses) {
  const std::string job = llama_on_b200 + "software={base: huggingface, lora_rank: 16, weight_bits: 4};";
  const auto passes = kernels_with<MemoryShape>(job, OpRole::ffn_down);
  EXPECT_EQ(std::ranges::count(passes, MemoryShape{4096.0 * 14336 * (4.25 / 8 + 2)}), 2);
  for (const GemmShape& product : kernels_with<GemmShape>(job, OpRole::ffn_down)) EXPECT_EQ(product.weight_bits, 0);
}

TEST(Fp8Attention, HalvesARingsBytesButNotThoseOfPartialOutputs) {
  const std::string job = "model=llama-3.1-8b; gpus=4; layout.ring=4; workload={kind: attention, context: 16K};";
  const std::string fp8 = job + "software.attention_precision=fp8;";
  // Three hops of K and V in each pass, and three of their gradients.
  EXPECT_EQ(bytes_sent_with(fp8), 9 * 4096 * llama_kv_token_bytes / 2);
  EXPECT_EQ(bytes_sent_with(fp8 + "workload.backward=false; layout.exchange=pass_q"),
            3 * 4096 * 32 * (128 + (2 * 128 + 4)));
  EXPECT_DOUBLE_EQ(
      seconds_with(llama_on_b200 + "workload.kind=attention; software=ideal"),
      2 * seconds_with(llama_on_b200 + "workload.kind=attention; software={base: ideal, attention_precision: fp8}"));
}

TEST(Fp8Attention, FollowsAnEnginesCacheInPrefill) {
  const auto type_with = [](const std::string& settings) {
    const std::string job = llama_on_b200 + "workload.kind=prefill; software.kv_cache=fp8;" + settings;
    return kernels_with<AttentionShape>(job, OpRole::attention).front().type;
  };
  EXPECT_EQ(type_with(""), DataType::fp8);
  for (const char* other : {"software.attention_precision=bf16", "software.kv_cache=bf16; workload.precision=fp4",
                            "software.attention_kernel=fa2", "model=deepseek-v2-lite"})
    EXPECT_EQ(type_with(other), DataType::bf16) << other;
}

/// Of five iterations, each with two products of m x m x n and one of m x m x m.
constexpr double newton_schulz_flops(double m, double n) { return 5 * 2 * m * m * (2 * n + m); }
constexpr double muon_layer_flops = newton_schulz_flops(4096, 6144) + newton_schulz_flops(4096, 4096) +
                                    newton_schulz_flops(4096, 2 * 14336) + newton_schulz_flops(4096, 14336);

TEST(Muon, KeepsOneMomentForTheLayersMatrices) {
  const auto spared_bytes = [](const std::string& settings) {
    const std::string job = llama_on_b200 + "software=ideal; gpus=8;" + settings;
    return memory_with(job)[MemoryItem::optimizer] -
           memory_with(job + "software.optimizer=muon")[MemoryItem::optimizer];
  };
  EXPECT_NEAR(spared_bytes(""), 4 * all_matrices / 8, 1);
  EXPECT_NEAR(spared_bytes("software.zero=0; layout.tensor=4;"), 4 * all_matrices / 4, 1);
  // Mixtral has Llama's attention, a router, and eight of its FFNs.
  const double layer = 4096.0 * (2 * 4096 + 2 * 1024 + 8 + 8 * 3 * 14336);
  EXPECT_NEAR(spared_bytes("model=mixtral-8x7b; layout.expert=4;"), 4 * 32 * layer / 8, 1);
}

TEST(Muon, AlsoSparesTheHostAMoment) {
  const std::string job = llama_on_b200 + "software=deepspeed; gpus=8; software.offload=[optimizer];";
  EXPECT_NEAR(memory_with(job).host_bytes - memory_with(job + "software.optimizer=muon").host_bytes, 4 * all_matrices,
              1);
}

TEST(Muon, SharesWholeMatricesOverTheShardsButNotOverTensorRanks) {
  const auto added_s = [](const std::string& settings) {
    const std::string job = "model=llama-3.1-8b; software=ideal; workload.context=4K; layout.ring=1;" + settings;
    return predict(job_with(job + "software.optimizer=muon")).time[TimePart::compute] -
           predict(job_with(job)).time[TimePart::compute];
  };
  const double layer_s = muon_layer_flops / h100_flops_per_s;
  EXPECT_NEAR(added_s("gpus=1;"), 32 * layer_s, 1e-9);
  EXPECT_NEAR(added_s("gpus=8;"), 4 * layer_s, 1e-9);
  EXPECT_NEAR(added_s("gpus=8; software.zero=0;"), 32 * layer_s, 1e-9);
  EXPECT_NEAR(added_s("gpus=8; layout.tensor=4;"), 16 * layer_s, 1e-9);
  // With a rank for each matrix, the largest sets the pace.
  EXPECT_NEAR(added_s("gpus=128;"), newton_schulz_flops(4096, 2 * 14336) / h100_flops_per_s, 1e-9);
}

TEST(Muon, GathersTheMomentumThatRanksHoldInParts) {
  const auto added_bytes = [](const std::string& settings) {
    const std::string job = llama_on_b200 + "gpus=2;" + settings;
    return bytes_sent_with(job + "software.optimizer=muon") - bytes_sent_with(job);
  };
  EXPECT_EQ(added_bytes(""), 0);
  EXPECT_NEAR(added_bytes("layout.tensor=2;"), 4 * all_matrices / 2, 1);
  // A rank owns half of the matrices. The other's slices of them come, and go back.
  EXPECT_NEAR(added_bytes("software=torchtitan;"), 2 * 4 * all_matrices / 4, 1);
}

TEST(Muon, HoldsItsLargestMatrixsWorkspaceInTheUpdate) {
  const std::string job = llama_on_b200 + "model={base: llama-3.1-8b, vocab: 256}; workload.context=16;";
  const double state_bytes = memory_with(job)[MemoryItem::optimizer] - 4 * all_matrices;
  EXPECT_NEAR(memory_with(job + "software.optimizer=muon")[MemoryItem::optimizer] - state_bytes,
              12 * 4096.0 * 2 * 14336 + 4 * 4096.0 * 4096, 1);
}

}  // namespace
}  // namespace ringsim::test

#include <gmock/gmock.h>

#include "sim/calibrate/gpu_calibration.hpp"
#include "sim/import/traces/trace_timings.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "tests/import/trace_text.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

struct RecordedInput {
  std::string dims;
  std::string type = "c10::BFloat16";
  std::string value = "";
};

const RecordedInput no_input{"", ""};
RecordedInput scalar_input(const std::string& value) { return {"", "Scalar", value}; }

class TraceCalibration : public ::testing::Test {
 protected:
  /// Its kernels run one after the other. Returns when the first starts.
  double call(const std::string& name, const std::vector<RecordedInput>& inputs,
              const std::vector<std::pair<std::string, double>>& kernels) {
    std::array<std::string, 3> lists;
    for (const RecordedInput& input : inputs) {
      const char* comma = lists[0].empty() ? "" : ", ";
      lists[0] += fmt::format("{}[{}]", comma, input.dims);
      lists[1] += fmt::format("{}\"{}\"", comma, input.type);
      lists[2] += fmt::format("{}\"{}\"", comma, input.value);
    }
    now_us += 1e6;
    trace.event("cpu_op", name, 1, now_us, 10,
                fmt::format(R"("Input Dims": [{}], "Input type": [{}], "Concrete Inputs": [{}])", lists[0], lists[1],
                            lists[2]));
    double start_us = now_us + 20;
    for (const auto& [kernel, length_us] : kernels) {
      trace.kernel(kernel, now_us + 1, start_us, length_us);
      start_us += length_us + 1;
    }
    return now_us + 20;
  }

  double product(const GemmShape& shape, double length_us) {
    return call("aten::mm", {{fmt::format("{}, {}", shape.m, shape.k)}, {fmt::format("{}, {}", shape.k, shape.n)}},
                {{"nvjet", length_us}});
  }

  void flash(const std::string& query, const std::string& keys, const std::string& causal, double length_us,
             const std::string& dropout = "0.") {
    call("aten::_scaled_dot_product_flash_attention",
         {{query}, {keys}, {keys}, scalar_input(dropout), scalar_input(causal), scalar_input("False"), no_input},
         {{"flash_fwd", length_us}});
  }

  std::filesystem::path file() const { return scratch.write("t.json", trace.text()); }
  KernelTimings timings() const { return read_trace_timings({file()}, {}); }

  static Gpu calibrated(const std::vector<std::filesystem::path>& files, const std::optional<std::string>& base = {}) {
    const Gpu gpu = calibrate_gpu(shipped(), {files}, base, ProfileKind::exact, {}).calibration.gpu;
    return read_gpu(shipped(), parse_document(gpu_profile_yaml(gpu), "profile"));
  }

  static double time_us(const Gpu& gpu, const KernelShape& shape) {
    return 1e6 * KernelCosts(gpu, AttentionKernel::torch, false).time(shape, Pass::forward).seconds;
  }

  Scratch scratch;
  TraceText trace;
  double now_us = 0;
  const Gpu h100 = read_gpu(shipped(), Node::string("h100"));
  const GemmShape far_product{131072, 28672, 16384};
};

TEST_F(TraceCalibration, AShapeTakesTheMedianOfItsCallsThatRanAlone) {
  for (const double length_us : {900, 100, 110}) product({64, 32, 16}, length_us);
  trace.event("kernel", "nccl", 9, product({64, 32, 16}, 500) - 5, 100);
  trace.event("kernel", "nccl", 9, product({64, 32, 16}, 500) + 400, 200);
  const KernelTimings read = timings();
  ASSERT_EQ(read.rows.size(), 1);
  EXPECT_EQ(read.rows[0].shape, KernelShape(GemmShape{64, 32, 16}));
  EXPECT_DOUBLE_EQ(read.rows[0].seconds, 110e-6);
  EXPECT_THAT(read.unmodelled, UnorderedElementsAre(Pair(HasSubstr("beside other kernels"), 2)));
}

TEST_F(TraceCalibration, ShapesFollowTheOperatorsSchemas) {
  const std::string fp8 = "c10::Float8_e4m3fn";
  const RecordedInput query{"2, 100, 8, 64"};
  const RecordedInput keys{"2, 300, 4, 64"};
  const RecordedInput off = scalar_input("0.");
  call("aten::addmm", {{"32"}, {"64, 16"}, {"16, 32"}, scalar_input("1"), scalar_input("1")},
       {{"gemm", 0.25}, {"cublasLt::splitKreduce", 0.75}});
  call("aten::bmm", {{"5, 64, 16"}, {"5, 16, 32"}}, {{"gemm", 2}});
  call("aten::_scaled_mm", {{"64, 256", fp8}, {"256, 32", fp8}, {"64, 1", "float"}, {"1, 32", "float"}}, {{"gemm", 3}});
  call("aiter::gemm_a8w8_blockscale_ck", {{"64, 256", fp8}, {"128, 256", fp8}, {"64, 2", "float"}, {"1, 2", "float"}},
       {{"gemm", 4}});
  flash("2, 8, 100, 64", "2, 4, 300, 64", "False", 5);
  call("flash_attn::_flash_attn_backward",
       {query,
        query,
        keys,
        keys,
        query,
        {"2, 8, 100", "float"},
        query,
        keys,
        keys,
        off,
        scalar_input("0.125"),
        scalar_input("True"),
        scalar_input("127"),
        scalar_input("-1"),
        off,
        no_input,
        scalar_input("False"),
        {"2", "long int"}},
       {{"flash_bwd_dot_do_o", 1}, {"flash_bwd", 4}, {"reduce", 1}});
  std::vector<KernelTiming> rows = timings().rows;
  std::ranges::sort(rows, {}, &KernelTiming::seconds);
  const std::vector<KernelShape> shapes{GemmShape{64, 32, 16},
                                        GemmShape{64, 32, 16, 5},
                                        GemmShape{64, 32, 256, 1, DataType::fp8},
                                        GemmShape{64, 128, 256, 1, DataType::fp8},
                                        AttentionShape{2, 100, 300, 8, 4, 64, 64},
                                        AttentionShape{2, 100, 300, 8, 4, 64, 64, Mask::causal, 128}};
  ASSERT_EQ(rows.size(), shapes.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_TRUE(rows[i].shape == shapes[i]) << i;
    EXPECT_DOUBLE_EQ(rows[i].seconds, (i + 1) * 1e-6);
  }
  EXPECT_EQ(rows[2].op, "product");
  EXPECT_EQ(rows[3].scaling, "fp8_block");
  EXPECT_EQ(rows[5].pass, TimedPass::backward);
  EXPECT_EQ(rows[5].implementation, "fa2");
}

TEST_F(TraceCalibration, UncertainShapesAreCountedAndNeverGuessed) {
  flash("1, 8, 100, 64", "1, 8, 100, 64", "", 5);      // PyTorch 2.0 records no values
  flash("1, 8, 100, 64", "1, 8, 300, 64", "True", 5);  // aligned to the top left
  flash("1, 8, 100, 64", "1, 8, 100, 64", "True", 5, "0.1");
  call("flash_attn::_flash_attn_varlen_forward", {{"100, 8, 64"}}, {{"flash_fwd", 5}});
  call("aten::mm", {{"8, 8", "float"}, {"8, 8", "float"}}, {{"gemm", 5}});
  call("aten::mm", {{"8, 8"}, {"8, 8"}}, {{"copy", 5}, {"gemm", 5}});
  call("aten::mm", {{"8, 8"}, {"8, 8"}, scalar_input("6")}, {{"gemm", 5}});
  call("aten::addmm", {{"8, 8"}, {"8, 8"}, {"8, 8"}}, {{"gemm", 5}});
  EXPECT_THAT(
      timings().unmodelled,
      UnorderedElementsAre(Pair(HasSubstr("mask is not recorded"), 2), Pair(HasSubstr("dropout"), 1),
                           Pair(HasSubstr("its lengths"), 1), Pair(HasSubstr("TF32"), 1), Pair(HasSubstr("a copy"), 1),
                           Pair(HasSubstr("another type"), 1), Pair(HasSubstr("add a matrix"), 1)));
  EXPECT_THAT(input_error_of([&] { calibrated({file()}); }), HasSubstr("as TF32 (1)"));
}

TEST_F(TraceCalibration, ATraceWithoutShapesSaysHowToRecordThem) {
  trace.kernel("gemm", 0, 1, 1);
  EXPECT_THAT(input_error_of([&] { calibrated({file()}); }), HasSubstr("record_shapes=True"));
}

TEST_F(TraceCalibration, ShortKernelsChangeOnlyTheirOwnShapes) {
  for (const int n : {128, 640, 2880}) product({888, n, 512}, 30);
  const Gpu gpu = calibrated({file()});
  EXPECT_NEAR(time_us(gpu, GemmShape{888, 640, 512}), 30, 1e-3);
  EXPECT_NEAR(time_us(gpu, far_product) / time_us(h100, far_product), 1, 1e-9);
  EXPECT_NEAR(time_us(gpu, MemoryShape{1e9}) / time_us(h100, MemoryShape{1e9}), 1, 1e-9);
}

TEST_F(TraceCalibration, OneOddProductBendsLittleAndSeveralThatAgreeCarryOver) {
  const auto slow_down = [&](const GemmShape& shape, double factor) { product(shape, factor * time_us(h100, shape)); };
  slow_down({8192, 4096, 4097}, 3);
  EXPECT_NEAR(time_us(calibrated({file()}), far_product) / time_us(h100, far_product), 1, 0.1);
  for (const int n : {4096, 6144, 14336}) {
    slow_down({8192, n, 4096}, 1.2);
    slow_down({n, 4096, 8192}, 1.2);
  }
  EXPECT_NEAR(time_us(calibrated({file()}), far_product) / time_us(h100, far_product), 1.2, 0.03);
}

TEST_F(TraceCalibration, AttentionCarriesOverToALongerContext) {
  AttentionShape shape{1, 8192, 8192, 32, 8, 128, 128, Mask::causal};
  flash("1, 32, 8192, 128", "1, 8, 8192, 128", "True", 1.15 * time_us(h100, shape));
  shape.q_len = shape.kv_len = 131072;
  EXPECT_NEAR(time_us(calibrated({file()}), shape) / time_us(h100, shape), 1.15, 0.02);
}

TEST_F(TraceCalibration, MixesWithTimingFiles) {
  product({8192, 8192, 8192}, 2500);
  const std::filesystem::path rows =
      scratch.write("t.csv",
                    "device,dtype,m,n,k,time_us\nNVIDIA H100 80GB HBM3,bf16,4096,4096,4096,200\nNVIDIA H100 80GB "
                    "HBM3,bf16,8192,8192,8192,1600\n");
  const Gpu gpu = calibrated({file(), rows});
  EXPECT_NEAR(time_us(gpu, GemmShape{4096, 4096, 4096}), 200, 1e-2);
  EXPECT_NEAR(time_us(gpu, GemmShape{8192, 8192, 8192}), 2500, 1e-2);
}

TEST_F(TraceCalibration, ASharedTraceGivesItsTimesBackAndStaysNearItsBase) {
  SKIP_WITHOUT_SHARED_DATA();
  const Gpu gpu = calibrated({shared_data() / "traces/sglang-qwen3-8b-prefill-mi300x.json.gz"});
  EXPECT_NEAR(time_us(gpu, GemmShape{15360, 24576, 4096}), 6771, 20);  // the median of its 36 kernels
  EXPECT_NEAR(time_us(gpu, far_product) / time_us(read_gpu(shipped(), Node::string("mi300x")), far_product), 1, 0.15);
}

}  // namespace
}  // namespace ringsim::test

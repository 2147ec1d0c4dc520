#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "sim/import/traces/trace_summary.hpp"
#include "tests/import/trace_text.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::HasSubstr;

TraceSummary analysed(const TraceText& trace) {
  const Scratch scratch;
  return summarise_traces({scratch.write("t.json", trace.text())}, {}).ranks.front();
}

TEST(TraceAnalysis, TheFirstMatchingWordClassesAKernel) {
  EXPECT_EQ(classify_kernel("mscclKernel_Sum"), KernelClass::other_comm);
  EXPECT_EQ(classify_kernel("rccl_gemm"), KernelClass::nccl);
  EXPECT_EQ(classify_kernel("flashinfer::RMSNorm"), KernelClass::other);
  EXPECT_EQ(classify_kernel("flashinfer::Flash_gemm"), KernelClass::attention);
  EXPECT_EQ(classify_kernel("Bmm_E4m3"), KernelClass::gemm);
  EXPECT_EQ(classify_kernel("triton_bmm_"), KernelClass::other);
}

TEST(TraceAnalysis, TheLibrariesKernelsHaveTheirClasses) {
  const auto expect = [](KernelClass kind, std::initializer_list<const char*> names) {
    for (const char* name : names) EXPECT_EQ(name_of(classify_kernel(name)), name_of(kind)) << name;
  };
  expect(KernelClass::attention,
         {"cudnn_generated_fort_native_sdpa_sm90_flash_bprop_wgmma_f16",
          "void cutlass::device_kernel<flash::FlashAttnFwdSm90<cutlass::gemm::GemmShape>>",
          "kernel_cutlass_kernel_flash_attncuteflash_fwd_sm100FlashAttentionForwardSm100",
          "void flashinfer::BatchPrefillWithPagedKVCacheKernel<flashinfer::KernelTraits>",
          "void flashinfer::BatchPrefillWithRaggedKVCacheKernel", "void flashinfer::PrefillWithKVCacheKernel",
          "_fwd_kernel", "_fwd_grouped_kernel_stage1", "triton_tem_fused_flex_attention_0"});
  expect(KernelClass::gemm,
         {"void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<GroupProblemShape>>",
          "void deep_gemm::sm90_fp8_gemm_1d2d_impl", "Cijk_Alik_Bljk_BBS_BH", "triton_tem_fused_mm_t_4",
          "fused_moe_kernel", "void marlin_moe_wna16::Marlin", "aiter::fmoe_bf16_blockscaleFp8_g1u1"});
  expect(KernelClass::other_comm,
         {"void deep_ep::intranode::dispatch", "void hybrid_ep::dispatch_kernel", "EpDispatchIntraNodeKernel",
          "kuserbuffers_pushrecv", "void userbuffers_fp16_sum_inplace_gpu_mc_rs<8>", "two_shot_all_reduce_kernel",
          "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport"});
  expect(KernelClass::other, {"triton_poi_fused__scaled_dot_product_flash_attention_transpose_3",
                              "triton_red_fused_matmul_mean_pow_0", "_fwd_kernel_ep_gather"});
}

struct DrawnWork {
  int part;  // attention, product, other, communication; then a copy
  int launch;
  int start;
  int end;
};

/// Each microsecond in turn: the four parts of the kernels, then the host, copies, waiting, and hidden communication.
std::array<int, 8> counted_microseconds(const std::vector<DrawnWork>& work, int first, int last) {
  std::array<int, 8> counts{};
  for (int now = first; now < last; ++now) {
    std::array<bool, 5> runs{};
    const DrawnWork* next = nullptr;
    for (const DrawnWork& one : work) {
      if (one.start <= now && now < one.end) runs[one.part] = true;
      if (one.part < 4 && one.start > now && (next == nullptr || one.start < next->start)) next = &one;
    }
    const auto part = std::ranges::find(runs, true) - runs.begin();
    const bool is_launched = next != nullptr && next->launch + 1 <= now;
    ++counts[part < 4 ? part : (part == 4 ? 5 : (is_launched ? 6 : 4))];
    if (part < 3 && runs[3]) ++counts[7];
  }
  return counts;
}

TEST(TraceAnalysis, TheSplitAgreesWithCountingEachMicrosecond) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 100; ++trial) {
    TraceText trace;
    std::vector<DrawnWork> work{{2, 0, 0, 1}};
    trace.kernel("add", 0, 0, 1).step(1, 0, 100).step(2, 100, 100).step(3, 200, 100);
    for (int count = random() % 30; count > 0; --count) {
      const int launch = random() % 300;
      const int start = launch + random() % 40;
      const DrawnWork one{static_cast<int>(random() % 5), launch, start, start + static_cast<int>(random() % 40)};
      work.push_back(one);
      if (one.part == 4) trace.event("gpu_memcpy", "copy", 8, start, one.end - start);
      if (one.part < 4)
        trace.kernel(std::array{"fmha", "gemm", "add", "nccl"}[one.part], launch, start, one.end - start);
    }
    const TraceSummary summary = analysed(trace);
    std::vector<TimeSplit> splits{summary.whole};
    for (const TracedStep& step : summary.steps) splits.push_back(step.time);
    EXPECT_EQ(splits[1].kernel_count + splits[2].kernel_count + splits[3].kernel_count, splits[0].kernel_count);
    for (const TimeSplit& t : splits) {
      const auto counts =
          counted_microseconds(work, std::lround(1e6 * t.start_s), std::lround(1e6 * (t.start_s + t.span_s)));
      const std::array parts{t.attention_s, t.products_s,    t.other_kernels_s, t.exposed_communication_s,
                             t.idle.host_s, t.idle.copies_s, t.idle.waiting_s,  t.hidden_communication_s};
      for (std::size_t i = 0; i < parts.size(); ++i) ASSERT_NEAR(1e6 * parts[i], counts[i], 1e-6) << trial << " " << i;
      ASSERT_NEAR(parts[0] + parts[1] + parts[2] + parts[3] + t.idle_s, t.span_s, 1e-15);
    }
  }
}

TEST(TraceAnalysis, WorkBelongsToTheStepThatLaunchedIt) {
  // The host runs ahead, and its last step is cut short.
  TraceText trace;
  trace.step(5, 0, 10).step(6, 10, 10).step(7, 20, 10).step(8, 30, 10).step(9, 40, 1);
  trace.kernel("gemm", 1, 5, 500)
      .kernel("gemm", 11, 505, 120)
      .kernel("gemm", 21, 625, 100)
      .kernel("gemm", 31, 735, 100);
  const TraceSummary summary = analysed(trace);
  std::vector<std::pair<long, bool>> steps;
  steps.reserve(summary.steps.size());
  for (const TracedStep& step : summary.steps) steps.emplace_back(std::lround(1e6 * step.time.span_s), step.is_steady);
  EXPECT_EQ(steps, (decltype(steps){{505, false}, {120, true}, {100, true}, {110, true}, {0, false}}));
  EXPECT_EQ(summary.typical_step, 3);
  EXPECT_DOUBLE_EQ(summary.typical().idle.waiting_s, 10e-6);
}

TEST(TraceAnalysis, WorkFromBeforeTheRecordingIsInNoStep) {
  TraceText trace;
  trace.step(1, 0, 10).event("kernel", "gemm", 7, 2, 98).kernel("gemm", 1, 100, 50);
  EXPECT_DOUBLE_EQ(analysed(trace).typical().span_s, 50e-6);
}

TEST(TraceAnalysis, TheTimelineIsBoundedAndKeepsTheBusyTime) {
  TraceText trace;
  for (int i = 0; i < 1500; ++i)
    trace.kernel(i % 2 == 0 ? "fmha" : "gemm", 0, 10 * i, 6).kernel("nccl", 0, 10 * i + 5, 3);
  const TraceSummary summary = analysed(trace);
  EXPECT_LE(summary.timeline.size(), max_traced_spans);
  std::array<double, 2> ends{};
  std::array<double, 3> seconds{};
  for (const TracedSpan& span : summary.timeline) {
    ASSERT_GE(span.start_s, std::exchange(ends[span.is_communication ? 1 : 0], span.end_s));
    for (std::size_t kind = 0; kind < 3; ++kind) seconds[kind] += span.kernel_s[kind];
  }
  for (const double of_class : seconds) EXPECT_NEAR(of_class, 4500e-6, 1e-12);
}

std::string collective_arguments(const std::string& name, int group) {
  return fmt::format(
      R"(, "Collective name": "{}", "In msg nelems": 100, "Out msg nelems": 400, "Group size": 4, "dtype": "BFloat16",)"
      R"( "Process Group Name": "{}", "Process Group Description": "undefined")",
      name, group);
}

TEST(TraceAnalysis, CollectivesHaveTheirNamesAndSizes) {
  TraceText trace;
  trace.kernel("ncclDevKernel_Generic", 0, 0, 30, collective_arguments("_allgather_base", 2));
  trace.kernel("ncclDevKernel_Generic", 0, 40, 10, collective_arguments("allgather_into_tensor_coalesced", 2));
  const std::vector<CollectiveTotal> all =
      analysed(trace.kernel("ncclKernel_ReduceScatter_RING", 0, 60, 5)).collectives;
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(std::tie(all[0].name, all[0].group, all[0].ranks, all[0].bytes, all[0].count),
            std::tuple("all_gather", "2", 4, 800, 2));
  EXPECT_DOUBLE_EQ(all[0].shortest_s, 10e-6);
  EXPECT_EQ(std::tie(all[1].name, all[1].bytes), std::tuple("reduce_scatter", 0));
}

/// Eight ranks compute for 1 ms with some noise, then reduce in pairs and across the pairs. Each has its own clock, and
/// rank 0 starts its profiler late.
Straggler straggler_of(const std::vector<int>& slow, int given = 8, unsigned seed = 1, bool has_steps = true) {
  std::mt19937 random(seed);
  std::array<TraceText, 8> traces;
  std::array<double, 8> now{50'000};
  const auto clock = [](int rank) { return 1e6 * (rank * 5 % 8); };
  for (int step = 0; step < 4; ++step) {
    const std::array<double, 8> began = now;
    for (int round = 0; round < 6; ++round) {
      const bool is_in_pairs = round % 2 == 0;
      const auto group_of = [&](int rank) { return is_in_pairs ? rank / 2 : 4 + rank % 2; };
      for (int rank = 0; rank < 8 && is_in_pairs; ++rank) {
        const double length = 1000 + random() % 20 + 300 * std::ranges::count(slow, rank);
        traces[rank].kernel("gemm", clock(rank) + now[rank], clock(rank) + now[rank], length);
        now[rank] += length;
      }
      std::array<double, 6> ends{};
      for (int rank = 0; rank < 8; ++rank) ends[group_of(rank)] = std::max(ends[group_of(rank)], now[rank] + 50);
      for (int rank = 0; rank < 8; ++rank) {
        const double start = std::exchange(now[rank], ends[group_of(rank)]);
        traces[rank].kernel("nccl", clock(rank) + start, clock(rank) + start, now[rank] - start,
                            collective_arguments("allreduce", group_of(rank)));
      }
    }
    for (int rank = 0; rank < 8 && has_steps; ++rank)
      traces[rank].step(step, clock(rank) + began[rank], now[rank] - began[rank]);
  }
  const Scratch scratch;
  for (int rank = 0; rank < given; ++rank) scratch.write(fmt::format("{}.json", rank), traces[rank].text(rank, 8));
  return summarise_traces({scratch.path()}, {}).straggler;
}

TEST(TraceStraggler, IsTheSourceOfTheDelayWhateverTheClocks) {
  for (int slow = 0; slow < 8; ++slow) {
    const Straggler straggler = straggler_of({slow}, 8, slow);
    EXPECT_EQ(straggler.rank, slow) << straggler.finding;
    EXPECT_NEAR(straggler.wait_s, 9 * 300e-6, 9 * 20e-6);
    EXPECT_NEAR(straggler.wait_share, 300.0 / 1410, 0.02);
  }
}

TEST(TraceStraggler, StartingTheProfilerLateIsNoDelay) {
  for (const bool has_steps : {true, false}) {
    EXPECT_EQ(straggler_of({}, 8, 1, has_steps).verdict, Straggler::Verdict::none_clear);
    EXPECT_EQ(straggler_of({5}, 8, 1, has_steps).rank, 5);
  }
}

/// Four stages pass eight micro-batches forward and then back, and end each step in an all-reduce. A pass takes 1 ms.
Straggler straggler_of_pipeline(std::optional<int> slow) {
  std::array<TraceText, 4> traces;
  std::array<double, 4> now{};
  const auto meet = [&](const std::vector<int>& ranks, const std::string& name) {
    double end = 0;
    for (const int rank : ranks) end = std::max(end, now[rank] + 10);
    for (const int rank : ranks) {
      const double start = std::exchange(now[rank], end);
      traces[rank].kernel("ncclDevKernel_" + name, start, start, end - start);
    }
  };
  for (int step = 0; step < 3; ++step) {
    const double began = now[0];
    for (int pass = 0; pass < 16 * 4; ++pass) {
      const bool is_forward = pass < 8 * 4;
      const int rank = is_forward ? pass % 4 : 3 - pass % 4;
      const double length = rank == slow ? 1300 : 1000;
      traces[rank].kernel("gemm", now[rank], now[rank], length);
      now[rank] += length;
      if (pass % 4 < 3) meet({rank, is_forward ? rank + 1 : rank - 1}, "SendRecv");
    }
    meet({0, 1, 2, 3}, "AllReduce");
    for (TraceText& trace : traces) trace.step(step, began, now[0] - began);
  }
  const Scratch scratch;
  for (int rank = 0; rank < 4; ++rank) scratch.write(fmt::format("{}.json", rank), traces[rank].text(rank, 4));
  return summarise_traces({scratch.path()}, {}).straggler;
}

TEST(TraceStraggler, OfAPipelineIsItsSlowStageAndNotItsFirst) {
  EXPECT_EQ(straggler_of_pipeline(std::nullopt).verdict, Straggler::Verdict::none_clear);
  for (int slow = 0; slow < 4; ++slow) {
    const Straggler straggler = straggler_of_pipeline(slow);
    EXPECT_EQ(straggler.rank, slow) << straggler.finding;
    EXPECT_NEAR(straggler.wait_s, 2 * 16 * 300e-6, 1e-5);  // over two steady steps
  }
}

TEST(TraceStraggler, SaysWhenItCannotTell) {
  EXPECT_THAT(straggler_of({2, 7}).finding, HasSubstr("wait for ranks 2, 7"));
  EXPECT_EQ(straggler_of({2, 7}).rank, std::nullopt);
  EXPECT_EQ(straggler_of({0}, 1).verdict, Straggler::Verdict::too_few_ranks);
  EXPECT_EQ(straggler_of({0}, 2).verdict, Straggler::Verdict::too_few_ranks);
  EXPECT_THAT(straggler_of({0}, 6).finding, HasSubstr("Only 6 of the 8 ranks"));
}

}  // namespace
}  // namespace ringsim::test

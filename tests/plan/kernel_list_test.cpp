#include <gmock/gmock.h>

#include <map>

#include "sim/engine/block_times.hpp"
#include "sim/engine/timeline.hpp"
#include "sim/predict/simulator.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

/// Visits the spans of one pass of each distinct block, on every distinct rank.
template <typename Visit>
void for_each_span(const Timeline& timeline, Visit visit) {
  for (const Timeline::Stage& stage : timeline.stages) {
    for (const auto& [index, block] : stage.blocks) {
      for (const std::vector<Timeline::Span>& spans : block.by_rank) {
        for (const Timeline::Span& span : spans) visit(block.name, span);
      }
    }
  }
}

TEST(KernelList, HasLlamasProductsByRole) {
  std::map<OpRole, GemmShape> products;
  std::map<OpRole, double> counts;
  const Job job = job_with("model=llama-3.1-8b; gpus=2; layout.tensor=2; workload.context=4K");
  for_each_span(predict(job, {.timeline_ranks = 1, .lists_kernels = true}).timeline.value(),
                [&](const std::string& block, const Timeline::Span& span) {
                  for (const Kernel& kernel : span.kernels) {
                    const auto* product = std::get_if<GemmShape>(&kernel.shape);
                    if (product == nullptr || !block.ends_with("forward")) continue;
                    products[kernel.role] = *product;
                    counts[kernel.role] += kernel.count;
                  }
                });
  using testing::Pair;
  EXPECT_THAT(products, testing::UnorderedElementsAre(Pair(OpRole::qkv_projection, GemmShape{4096, 3072, 4096}),
                                                      Pair(OpRole::output_projection, GemmShape{4096, 4096, 2048}),
                                                      Pair(OpRole::ffn_up, GemmShape{4096, 14336, 4096}),
                                                      Pair(OpRole::ffn_down, GemmShape{4096, 4096, 7168}),
                                                      Pair(OpRole::logits, GemmShape{4096, 64128, 4096})));
  // Each is cut in two around its collective.
  EXPECT_THAT(counts, testing::Each(Pair(testing::_, testing::DoubleNear(1, 1e-9))));
}

TEST(KernelList, IsEmptyUnlessAskedFor) {
  int spans = 0;
  const Job job = job_with("model=llama-3.1-8b; gpus=2; layout.ring=2; workload.context=4K");
  for_each_span(predict(job, {.timeline_ranks = 1}).timeline.value(),
                [&](const std::string& /*block*/, const Timeline::Span& span) {
                  ++spans;
                  EXPECT_TRUE(span.kernels.empty());
                });
  EXPECT_GT(spans, 0);
}

TEST(KernelList, AccountsForEachSpan) {
  RandomJobs random(7);
  random.for_legal(&RandomJobs::step_on_preset, 80, [&](Job job, const std::string& settings) {
    // Transfers beside a kernel take some of its SMs, which the list leaves out.
    Software& software = job.software;
    software.overlap_ring = software.overlap_tensor = software.overlap_data = software.regathers_inputs = false;
    software.gathered_kv_heads = 0;
    if (job.workload.kind == WorkloadKind::train) software.lora_rank = random.pick({0, 0, 16});
    Simulator simulator(job);
    const Partition partition = partition_of(job);
    const Step step = build_step(job, partition, simulator.machine(), Detail::with_kernel_list);
    const BlockTimes times(step, simulator.folded(step),
                           simulator.machine());  // without SimGrid, which stretches spans
    for_each_span(timeline_of(times, job.gpus), [&](const std::string& /*block*/, const Timeline::Span& span) {
      double listed_s = 0;
      for (const Kernel& kernel : span.kernels) listed_s += kernel.seconds;
      if (!span.kernels.empty() && span.kernels.front().role == OpRole::head_transposition) {
        EXPECT_LE(listed_s, span.end_s - span.start_s + 1e-9) << settings;  // beside the last hop of dK and dV
        return;
      }
      const bool is_kernels = span.cause == Cause::attention || span.cause == Cause::compute;
      EXPECT_NEAR(listed_s, is_kernels ? span.end_s - span.start_s : 0, 1e-9 + 1e-6 * listed_s)
          << span.name << ": " << settings;
    });
  });
}

}  // namespace
}  // namespace ringsim::test

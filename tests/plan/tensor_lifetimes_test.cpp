// The search adds up rises, and the timeline and the allocator's replay walk every tensor. They must agree.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "sim/workload/memory/caching_allocator.hpp"
#include "sim/workload/memory/reserved_memory.hpp"
#include "sim/workload/memory/task_walk.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

/// Skips nothing, and fails if a tensor is freed that was not made.
struct EveryTensor {
  const StepTensors& step;
  std::map<std::pair<std::string, double>, int> live{};
  double bytes = 0;
  double peak_bytes = 0;

  void allocate(const Allocation& tensor) {
    if (tensor.bytes > 0) ++live[{tensor.name, tensor.bytes}];
    bytes += tensor.bytes;
  }
  void free(const Allocation& tensor) {
    if (tensor.bytes == 0) return;
    const auto found = live.find({tensor.name, tensor.bytes});
    ASSERT_NE(found, live.end()) << tensor.name;
    if (--found->second == 0) live.erase(found);
    bytes -= tensor.bytes;
  }
  void mark(const LayerOp* /*op*/ = nullptr) { peak_bytes = std::max(peak_bytes, bytes); }
  void run(int unit, PassPart part) { walk_part(*this, step, unit, part); }
  static void repeat(auto visit, int times) {
    while (times-- > 0) visit();
  }
};

double walked_peak_bytes(const StepTensors& step, int stage) {
  const PipelineSchedule& schedule = step.partition.schedule;
  EveryTensor ledger{step};
  TaskWalk walk(ledger, step);
  for (const Turn& turn : schedule.turns(stage)) walk.walk(turn);
  const double peak_bytes = std::max(ledger.peak_bytes, ledger.bytes + step.update_temporaries(stage).bytes);
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) walk.finish(schedule.chunk_at(stage, turn));
  EXPECT_TRUE(ledger.live.empty()) << ledger.live.begin()->first.first;
  return step.resident_bytes(stage).total + peak_bytes;
}

std::string any_training(RandomJobs& random) {
  const int pipeline = random.pick({1, 1, 2, 4});
  const int tensor = random.pick({1, 2});
  const int ring = random.pick({1, 4});
  const int data = random.pick({1, 4});
  return InOrder{
      "model={{base: {}, layers: 24}}; gpus={}; workload={{context: {}, batch: {}}};"
      "layout={{tensor: {}, ring: {}, pipeline: {}, virtual_stages: {}, exchange: {}}};"
      "software={{base: {}, zero: {}, recompute: {}, compile: {}, chunked_loss: {}, lora_rank: {}, offload: [{}]}}",
      random.pick({"llama-3.1-8b", "gemma-2-9b", "deepseek-v2-lite", "mamba2-370m"}),
      pipeline * tensor * ring * data,
      random.pick({"1K", "64K"}),
      data * pipeline * random.pick({1, 2, 7}),
      tensor,
      ring,
      pipeline,
      pipeline > 1 ? random.pick({1, 2, 3}) : 1,
      random.pick({"pass_kv", "all_gather"}),
      random.pick({"megatron", "torchtitan", "huggingface", "deepspeed", "ideal"}),
      random.pick({0, 1, 2, 3}),
      random.pick({"none", "selective", "keep_attention", "full"}),
      random.pick({true, false}),
      random.pick({true, false}),
      random.pick({0, 0, 16}),
      random.pick({"", "", "checkpoints", "optimizer, parameters"})}
      .text;
}

void expect_the_peak_of_every_tensor(Job job, const std::string& settings) {
  SCOPED_TRACE(settings);
  job.software.expandable_segments = true;  // so that the fullest stage is the one with the most tensors
  const Partition partition = partition_of(job);
  const StepTensors step(job, partition);
  double most_bytes = 0;
  for (int stage = 0; stage < job.layout.pipeline; ++stage)
    most_bytes = std::max(most_bytes, walked_peak_bytes(step, stage));
  const Memory memory = peak_memory(job, partition);
  EXPECT_NEAR(memory.tensor_bytes(), most_bytes, 1e-9 * most_bytes);
  EXPECT_GE(std::ranges::min(memory.item_bytes), 0);
  for (const double room : {0.2, 0.999, 1.001, 5.0}) {
    job.cluster.gpu.memory_bytes = room * memory.needed_bytes() / (1 - job.software.headroom);
    EXPECT_EQ(fits_with_headroom(job, partition), room > 1 && memory.fits_host()) << room;
  }
}

TEST(TensorLifetimes, TheQuickPeakIsThatOfEveryTensorOfEveryMicroBatch) {
  RandomJobs random(12);
  for (int draw = 0; draw < 200; ++draw) {
    const std::string settings = any_training(random);
    expect_the_peak_of_every_tensor(job_with(settings), settings);
  }
  random.for_legal(&RandomJobs::scheduled_step, 100, [](const Job& job, const std::string& settings) {
    if (job.workload.kind == WorkloadKind::train) expect_the_peak_of_every_tensor(job, settings);
  });
}

TEST(TensorLifetimes, AJobThatFitsReservesWhatItNeedsAndNoMoreThanItsGpuHas) {
  RandomJobs random(13);
  for (int draw = 0; draw < 100; ++draw) {
    const std::string settings = any_training(random);
    const Job job = job_with(settings);
    const Partition partition = partition_of(job);
    const Memory memory = peak_memory(job, partition);
    const double cached = cached_bytes(job, partition, memory);
    EXPECT_GE(cached, memory.fragmentation_bytes) << settings;
    const double used_bytes = memory.tensor_bytes() + cached + memory.outside_bytes();
    EXPECT_TRUE(!memory.fits() || used_bytes <= memory.limit_bytes + 1) << settings;
  }
}

/// Gives the allocator each tensor as the walk makes it.
struct EveryBlock {
  const StepTensors& step;
  CachingAllocator allocator;
  int micro_batch = 0;
  std::map<std::tuple<const char*, double, int>, std::vector<CachingAllocator::BlockId>> live{};

  void start(const Task& task) { micro_batch = task.micro_batch; }
  std::vector<CachingAllocator::BlockId>& alike(const Allocation& tensor) {
    return live[{tensor.name, tensor.bytes, tensor.item == MemoryItem::activations ? micro_batch : 0}];
  }
  static int pieces(const Allocation& tensor) { return tensor.bytes == 0 ? 0 : std::min(tensor.pieces, 8); }

  void allocate(const Allocation& tensor) {
    for (int piece = 0; piece < pieces(tensor); ++piece) {
      alike(tensor).push_back(
          allocator.allocate(std::llround(tensor.bytes / pieces(tensor)), static_cast<int>(tensor.pool)));
    }
  }
  void free(const Allocation& tensor) {
    for (int piece = 0; piece < pieces(tensor); ++piece) {
      allocator.free(alike(tensor).back());
      alike(tensor).pop_back();
    }
  }
  void mark(const LayerOp* /*op*/ = nullptr) {}
  void run(int unit, PassPart part) { walk_part(*this, step, unit, part); }
  static void repeat(auto visit, int times) {
    while (times-- > 0) visit();
  }
};

TEST(TensorLifetimes, TheReplayReservesWhatAWalkOfEveryLayerDoes) {
  RandomJobs random(14);
  for (int draw = 0; draw < 60; ++draw) {
    const std::string settings = any_training(random);
    Job job = job_with(settings);
    job.software.ideal = false;
    job.software.expandable_segments = random.pick({true, false});
    job.cluster.gpu.memory_bytes = 1e15;
    const Partition partition = partition_of(job);
    Memory memory = peak_memory(job, partition);
    memory.fragmentation_bytes = 0;  // so that it hides nothing
    const StepTensors step(job, partition);
    const PipelineSchedule schedule = step.short_schedule();
    EveryBlock ledger{step, CachingAllocator(HUGE_VAL, job.software.expandable_segments)};
    TaskWalk walk(ledger, step);
    for (int steps = 0; steps < 2; ++steps) {
      for (const Turn& turn : schedule.turns(memory.stage)) walk.walk(turn);
      ledger.allocate(step.update_temporaries(memory.stage));
      ledger.free(step.update_temporaries(memory.stage));
      for (int turn = 0; turn < schedule.virtual_stages(); ++turn) walk.finish(schedule.chunk_at(memory.stage, turn));
    }
    const double reserved_bytes = step.resident_bytes(memory.stage).total + ledger.allocator.most_reserved_bytes();
    EXPECT_NEAR(memory.tensor_bytes() + cached_bytes(job, partition, memory), reserved_bytes, 100) << settings;
  }
}

RC_GTEST_PROP(RingBuffers, AreTheSlotsThatTheScheduleWrites, ()) {
  AttentionScheme scheme{.heads = {.heads = 8, .kv_heads = 4}};
  const int inner = *rc::gen::inRange(1, 5);
  const int outer = *rc::gen::inRange(1, 5);
  scheme.sequence.ranks = inner * outer;
  scheme.exchange = *rc::gen::element(Exchange::pass_kv, Exchange::all_gather, Exchange::pass_q);
  if (scheme.exchange == Exchange::pass_kv && inner > 1 && outer > 1) scheme.inner_ring = inner;
  scheme.gathered_kv_heads = *rc::gen::element(0, 1, 2);
  const Tensor tensor = *rc::gen::element(Tensor::q, Tensor::kv, Tensor::gathered_kv);
  std::set<int> slots;
  for (const Instruction& instruction : attention_schedule(scheme, Pass::forward)) {
    for (const Buffer& buffer : instruction.writes) {
      if (buffer.tensor == tensor) slots.insert(buffer.slot);
    }
  }
  RC_ASSERT(visiting_slots(scheme, tensor) == std::ssize(slots));
}

}  // namespace
}  // namespace ringsim::test

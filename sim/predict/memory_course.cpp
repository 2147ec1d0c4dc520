#include "sim/predict/memory_course.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "sim/workload/memory/task_walk.hpp"

namespace ringsim {
namespace {

/// A task's allocated bytes, counted from its start, at each mark of its walk.
struct TaskLedger {
  struct Level {
    int block = 0;                // of the task's units in turn
    const LayerOp* op = nullptr;  // nothing: before that block's first
    double bytes = 0;
  };

  const StepTensors& step;
  std::vector<Level> levels;
  double left_bytes = 0;
  double peak_bytes = 0;
  int block = 0;

  void allocate(const Allocation& tensor) { left_bytes += tensor.bytes; }
  void free(const Allocation& tensor) { left_bytes -= tensor.bytes; }
  void mark(const LayerOp* op = nullptr) {
    levels.push_back({block, op, left_bytes});
    peak_bytes = std::max(peak_bytes, left_bytes);
  }
  void run(int unit, PassPart part) {
    walk_part(*this, step, unit, part);
    if (part == PassPart::forward || part == PassPart::backward) ++block;
  }
  static void repeat(auto visit, int times) {
    while (times-- > 0) visit();
  }
};

/// Keeps the highest and the last sample of each interval.
class SampleThinner {
 public:
  explicit SampleThinner(double interval_s) : interval_s_(interval_s) {}

  void add(MemorySample sample) {
    sample.time_s = std::max(sample.time_s, last_.time_s);
    if (sample.time_s >= end_s_) {
      flush();
      end_s_ = sample.time_s + interval_s_;
      highest_ = sample;
    }
    if (sample.bytes > highest_.bytes) highest_ = sample;
    last_ = sample;
  }

  std::vector<MemorySample> take() {
    flush();
    return std::move(samples_);
  }

 private:
  void flush() {
    if (end_s_ == 0) return;
    samples_.push_back(highest_);
    if (last_.bytes != highest_.bytes) samples_.push_back(last_);
  }

  double interval_s_;
  double end_s_ = 0;
  MemorySample highest_;
  MemorySample last_;
  std::vector<MemorySample> samples_;
};

/// Neighbouring ops are timed as one span, so each takes the next span of its group and they share it evenly.
void add_block(SampleThinner& samples, std::span<const TaskLedger::Level> levels,
               const std::vector<Timeline::Span>& spans, MemorySample start) {
  std::vector<const Timeline::Span*> span_of;
  auto span = spans.begin();
  for (const TaskLedger::Level& level : levels) {
    if (level.op != nullptr && !std::holds_alternative<std::monostate>(level.op->work)) {
      const auto found = std::find_if(span, spans.end(), [&](const Timeline::Span& later) {
        return later.stream == Stream::compute && later.name.starts_with(label_of(group_of(level.op->role)));
      });
      if (found != spans.end()) span = found;
    }
    span_of.push_back(level.op == nullptr || span == spans.end() ? nullptr : &*span);
  }
  for (std::size_t first = 0; first < levels.size();) {
    std::size_t end = first;
    while (end < levels.size() && span_of[end] == span_of[first]) ++end;
    const Timeline::Span* shared = span_of[first];
    for (std::size_t index = first; index < end; ++index) {
      const double share = static_cast<double>(index - first) / static_cast<double>(end - first);
      const double offset_s = shared == nullptr ? 0 : std::lerp(shared->start_s, shared->end_s, share);
      samples.add({start.time_s + offset_s, start.bytes + levels[index].bytes});
    }
    first = end;
  }
}

/// Returns when the turn ends.
double add_task(SampleThinner& samples, const Timeline::Stage& stage, const Timeline::Stretch& stretch,
                const TaskLedger& task, double start_bytes, double interval_s) {
  double seconds = 0;
  for (const BlockRun& run : stretch.blocks) seconds += run.repeats * stage.blocks.at(run.block).seconds;
  const double end_s = stretch.start_s + seconds;
  if (seconds < interval_s) {
    samples.add({stretch.start_s, start_bytes + task.peak_bytes});
    return end_s;
  }
  if (const TaskKind kind = stretch.turn->back().kind;
      stretch.turn->is_pair() || (kind != TaskKind::forward && kind != TaskKind::backward)) {
    // Its blocks are not one for each pass of a unit, so the levels share its time evenly.
    for (std::size_t index = 0; index < task.levels.size(); ++index)
      samples.add({stretch.start_s + seconds * index / task.levels.size(), start_bytes + task.levels[index].bytes});
    return end_s;
  }
  double now_s = stretch.start_s;
  auto level = task.levels.begin();
  int block = 0;
  for (const BlockRun& run : stretch.blocks) {
    const Timeline::BlockSpans& spans = stage.blocks.at(run.block);
    for (int repeat = 0; repeat < run.repeats; ++repeat, ++block, now_s += spans.seconds) {
      const auto end = std::find_if(level, task.levels.end(), [&](const auto& later) { return later.block > block; });
      add_block(samples, {level, end}, spans.by_rank.front(), {now_s, start_bytes});
      level = end;
    }
  }
  for (; level != task.levels.end(); ++level) samples.add({end_s, start_bytes + level->bytes});
  return end_s;
}

}  // namespace

std::vector<MemorySample> memory_course(const Prediction& prediction, const Timeline& timeline, int most_samples) {
  const Partition partition = partition_of(prediction.job);
  const StepTensors step(prediction.job, partition);
  const int stage = prediction.memory.stage;
  const bool is_training = prediction.job.workload.kind == WorkloadKind::train;
  const double interval_s = 2 * prediction.step_s / most_samples;
  const double resident_bytes =
      step.resident_bytes(stage).total + (is_inference(prediction.job.workload.kind) ? step.stream_bytes() : 0);

  SampleThinner samples(interval_s);
  samples.add({0, resident_bytes});
  std::map<std::tuple<int, int, TaskKind, bool>, TaskLedger> tasks;
  double bytes = resident_bytes;
  for (const Timeline::Stretch& stretch : timeline.stages[stage].stretches) {
    if (!stretch.turn) continue;
    const Task& last = stretch.turn->back();
    const int paired_chunk = stretch.turn->is_pair() ? stretch.turn->front().chunk : -1;
    const auto [entry, is_new] =
        tasks.try_emplace({paired_chunk, last.chunk, last.kind, last.micro_batch == 0}, TaskLedger{step});
    if (is_new) TaskWalk(entry->second, step).walk(*stretch.turn);
    const double end_s = add_task(samples, timeline.stages[stage], stretch, entry->second, bytes, interval_s);
    bytes += entry->second.left_bytes;
    samples.add({end_s, bytes});
  }
  if (is_training)
    samples.add({timeline.stages[stage].stretches.back().start_s, bytes + step.update_temporaries(stage).bytes});
  samples.add({prediction.step_s, resident_bytes});
  return samples.take();
}

}  // namespace ringsim

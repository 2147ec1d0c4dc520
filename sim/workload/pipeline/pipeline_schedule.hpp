#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <optional>

#include "sim/core/kernel_shapes.hpp"
#include "sim/core/names.hpp"

namespace ringsim {

enum class ScheduleKind { one_forward_one_backward, zero_bubble, dualpipe_v };
template <>
inline constexpr auto enum_names<ScheduleKind> = std::array{"1f1b", "zero_bubble", "dualpipe_v"};

enum class TaskKind { forward, backward };
template <>
inline constexpr auto enum_names<TaskKind> = std::array{"forward", "backward"};

/// The direction in which the task's result travels.
constexpr Pass pass_of(TaskKind kind) { return kind == TaskKind::forward ? Pass::forward : Pass::backward; }

/// One pass of one micro-batch through one chunk of layers.
struct Task {
  int chunk = 0;
  int micro_batch = 0;
  TaskKind kind = TaskKind::forward;

  bool operator==(const Task&) const = default;
};

/// Which stage runs which task, in which order: 1F1B, interleaved as in Megatron-LM where a stage has several chunks.
/// Both engines and the memory model learn the order from here alone.
class PipelineSchedule {
 public:
  PipelineSchedule() = default;
  /// `micro_batches` is a multiple of micro_batch_multiple().
  PipelineSchedule(int stages, int virtual_stages, int micro_batches, bool has_backward)
      : stages_(stages), virtual_stages_(virtual_stages), micro_batches_(micro_batches), has_backward_(has_backward) {}

  static constexpr int micro_batch_multiple(int stages, int virtual_stages) { return virtual_stages > 1 ? stages : 1; }

  int stages() const { return stages_; }
  int virtual_stages() const { return virtual_stages_; }
  int chunks() const { return stages_ * virtual_stages_; }
  int micro_batches() const { return micro_batches_; }
  bool has_backward() const { return has_backward_; }

  int stage_of(int chunk) const { return chunk % stages_; }
  int virtual_stage_of(int chunk) const { return chunk / stages_; }
  /// A stage's virtual stages are in the order of their layers.
  int chunk_at(int stage, int virtual_stage) const { return virtual_stage * stages_ + stage; }

  /// Each stage runs its tasks 0 to task_count() - 1 in turn.
  int task_count() const { return micro_batches_ * virtual_stages_ * (has_backward_ ? 2 : 1); }
  Task task(int stage, int index) const;

  /// The task of another chunk whose result this one waits for.
  std::optional<Task> input_of(const Task& task) const { return neighbour(task, -1); }
  /// The task of another chunk that waits for this one's result.
  std::optional<Task> consumer_of(const Task& task) const { return neighbour(task, 1); }
  /// The stage to which a stage sends the results of a pass, if it sends any.
  std::optional<int> receiver_of(int stage, Pass pass) const;
  /// The stages that it can exchange results with.
  std::array<int, 2> neighbours_of(int stage) const { return {(stage + 1) % stages_, (stage + stages_ - 1) % stages_}; }

  /// The most forward tasks of a stage that wait for their backward task at once.
  int most_in_flight(int stage) const { return std::min(warm_up_tasks(stage) + 1, micro_batches_ * virtual_stages_); }

  /// Once the pipeline is full, the order repeats after this many micro-batches.
  int period() const { return stages_; }
  PipelineSchedule with_micro_batches(int count) const { return {stages_, virtual_stages_, count, has_backward_}; }

  auto operator<=>(const PipelineSchedule&) const = default;

 private:
  /// The forward tasks that a stage runs before it starts to alternate.
  int warm_up_tasks(int stage) const;

  /// `distance` chunks further in the task's direction.
  std::optional<Task> neighbour(Task task, int distance) const {
    task.chunk += task.kind == TaskKind::forward ? distance : -distance;
    return task.chunk >= 0 && task.chunk < chunks() ? std::optional(task) : std::nullopt;
  }

  int stages_ = 1;
  int virtual_stages_ = 1;
  int micro_batches_ = 1;
  bool has_backward_ = false;
};

}  // namespace ringsim

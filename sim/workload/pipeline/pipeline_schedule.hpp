#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "sim/workload/pipeline/task.hpp"

namespace ringsim {

enum class ScheduleKind { one_forward_one_backward, zero_bubble, dualpipe_v };
template <>
inline constexpr auto enum_names<ScheduleKind> = std::array{"1f1b", "zero_bubble", "dualpipe_v"};

/// Which stage runs which task, in which order. Both engines and the memory model learn the order from here alone.
///
/// A send goes to the next stage, which is the direction `Pass::forward`, or to the one before. Only in a V does that
/// differ from the pass of the task that it follows.
class PipelineSchedule {
 public:
  PipelineSchedule() = default;
  /// `micro_batches` is a multiple of micro_batch_multiple(), and at least least_micro_batches(). `overlaps_dispatch`
  /// makes 1F1B alternate in pairs, and then takes one stage or virtual stages.
  PipelineSchedule(int stages, int virtual_stages, int micro_batches, bool has_backward,
                   ScheduleKind kind = ScheduleKind::one_forward_one_backward, bool overlaps_dispatch = false)
      : stages_(stages),
        virtual_stages_(virtual_stages),
        micro_batches_(micro_batches),
        has_backward_(has_backward),
        kind_(kind),
        overlaps_dispatch_(overlaps_dispatch),
        is_v_(makes_v(kind, virtual_stages)) {}

  static constexpr int default_virtual_stages(ScheduleKind kind) {
    return kind == ScheduleKind::one_forward_one_backward ? 1 : 2;
  }
  static constexpr int micro_batch_multiple(int stages, int virtual_stages,
                                            ScheduleKind kind = ScheduleKind::one_forward_one_backward) {
    return virtual_stages > 1 && !makes_v(kind, virtual_stages) ? stages : 1;
  }
  static constexpr int least_micro_batches(int stages, ScheduleKind kind) {
    return kind == ScheduleKind::dualpipe_v ? 2 * stages : 1;
  }

  ScheduleKind kind() const { return kind_; }
  int stages() const { return stages_; }
  int virtual_stages() const { return virtual_stages_; }
  int chunks() const { return stages_ * virtual_stages_; }
  int micro_batches() const { return micro_batches_; }
  bool has_backward() const { return has_backward_; }

  /// Stage r holds the r-th chunk from each end. Otherwise the chunks go round the stages.
  bool is_v() const { return is_v_; }
  /// Whether a pair's layers run beside each other. DualPipeV's can also run in turn.
  bool overlaps_dispatch() const { return overlaps_dispatch_; }
  bool has_pairs() const { return overlaps_dispatch_ || kind_ == ScheduleKind::dualpipe_v; }
  bool splits_backward() const { return kind_ != ScheduleKind::one_forward_one_backward; }
  /// Each turn is one whole pass.
  bool is_plain() const { return !has_pairs() && !splits_backward(); }

  int stage_of(int chunk) const { return is_v_ && chunk >= stages_ ? chunks() - 1 - chunk : chunk % stages_; }
  int virtual_stage_of(int chunk) const { return chunk / stages_; }
  /// A stage's virtual stages are in the order of their layers.
  int chunk_at(int stage, int virtual_stage) const {
    return is_v_ && virtual_stage == 1 ? chunks() - 1 - stage : virtual_stage * stages_ + stage;
  }

  /// In the order in which the stage takes them.
  std::vector<Turn> turns(int stage) const;
  /// Turns whose work adds up to that of all the stage's, each with how often it counts, which may be below 0. There
  /// are few however long the step, whose micro-batches repeat after `variants`.
  std::vector<std::pair<Turn, std::int64_t>> counted_turns(int stage, int variants) const;

  /// What such a task runs. The first chunk's input needs no gradient, so PyTorch leaves it its whole pass for later.
  static std::optional<TaskKind> work_of(int chunk, TaskKind kind) {
    if (chunk > 0 || kind == TaskKind::forward) return kind;
    return kind == TaskKind::input_gradients ? std::nullopt : std::optional(TaskKind::backward);
  }
  /// The kind of the task that makes a chunk's last gradients of weights.
  TaskKind closing_kind(int chunk) const {
    const bool is_whole = !splits_backward() || (kind_ == ScheduleKind::dualpipe_v && chunk == chunks() - 1);
    return is_whole ? TaskKind::backward : TaskKind::weight_gradients;
  }

  /// The chunk whose result, of the same pass and micro-batch, the task waits for.
  std::optional<int> source_of(const Task& task) const { return neighbour(task, -1); }
  /// The chunk that waits for the task's result.
  std::optional<int> consumer_of(const Task& task) const { return neighbour(task, 1); }
  /// Of a send between neighbouring chunks; nothing at the tip of a V, where one stage has both.
  std::optional<Pass> direction(int from_chunk, int to_chunk) const {
    const int distance = is_v_ ? stage_of(to_chunk) - stage_of(from_chunk) : to_chunk - from_chunk;
    return distance == 0 ? std::nullopt : std::optional(distance > 0 ? Pass::forward : Pass::backward);
  }
  /// In which the task's result is sent, if it is.
  std::optional<Pass> direction_of(const Task& task) const {
    const std::optional<int> consumer = consumer_of(task);
    return consumer ? direction(task.chunk, *consumer) : std::nullopt;
  }
  /// The stage to which a stage sends in a direction, if it does.
  std::optional<int> receiver_of(int stage, Pass direction) const;
  /// The stages that it can exchange results with.
  std::array<int, 2> neighbours_of(int stage) const { return {(stage + 1) % stages_, (stage + stages_ - 1) % stages_}; }

  /// No fewer than the forward tasks of a stage that wait for their weights' gradients at once.
  int most_in_flight(int stage) const;
  /// Micro-batches that the chunk is sure to hold, at a time when its stage's other chunks hold theirs.
  int least_in_flight(int chunk) const;

  /// Once the pipeline is full, the order repeats after this many micro-batches.
  int period() const { return stages_; }
  PipelineSchedule with_micro_batches(int count) const {
    return {stages_, virtual_stages_, count, has_backward_, kind_, overlaps_dispatch_};
  }

  /// The forward tasks that a stage runs before it starts to alternate, unless the chunks make a V.
  int warm_up_tasks(int stage) const;

  auto operator<=>(const PipelineSchedule&) const = default;

 private:
  static constexpr bool makes_v(ScheduleKind kind, int virtual_stages) {
    return kind != ScheduleKind::one_forward_one_backward && virtual_stages == 2;
  }

  /// `distance` chunks further along the task's pass.
  std::optional<int> neighbour(const Task& task, int distance) const {
    const int chunk = task.chunk + (task.kind == TaskKind::forward ? distance : -distance);
    const bool exists = task.kind != TaskKind::weight_gradients && chunk >= 0 && chunk < chunks();
    return exists ? std::optional(chunk) : std::nullopt;
  }

  int stages_ = 1;
  int virtual_stages_ = 1;
  int micro_batches_ = 1;
  bool has_backward_ = false;
  ScheduleKind kind_ = ScheduleKind::one_forward_one_backward;
  bool overlaps_dispatch_ = false;
  bool is_v_ = false;
};

}  // namespace ringsim

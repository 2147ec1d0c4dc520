#pragma once

#include <array>
#include <cstdint>

#include "sim/core/kernel_shapes.hpp"
#include "sim/core/names.hpp"

namespace ringsim {

/// A backward pass is one task, or two: the gradients that the chunk before waits for, and later the weights'.
enum class TaskKind : std::uint8_t { forward, backward, input_gradients, weight_gradients };
template <>
inline constexpr auto enum_names<TaskKind> = std::array{"forward", "backward", "input gradients", "weight gradients"};

constexpr Pass pass_of(TaskKind kind) { return kind == TaskKind::forward ? Pass::forward : Pass::backward; }

/// One pass of one micro-batch through one chunk of layers.
struct Task {
  int chunk = 0;
  int micro_batch = 0;
  TaskKind kind = TaskKind::forward;
  bool is_of_last_micro_batch = false;

  bool operator==(const Task&) const = default;
};

/// What a stage does at one time: a task, or a forward task beside a backward one. It starts once all of its inputs
/// have come.
class Turn {
 public:
  explicit Turn(const Task& task) : tasks_{task, task} {}
  Turn(const Task& forward, const Task& backward) : tasks_{forward, backward}, size_(2) {}

  bool is_pair() const { return size_ == 2; }
  const Task& front() const { return tasks_.front(); }
  const Task& back() const { return tasks_.back(); }
  const Task* begin() const { return tasks_.data(); }
  const Task* end() const { return tasks_.data() + size_; }

 private:
  std::array<Task, 2> tasks_;
  int size_ = 1;
};

}  // namespace ringsim

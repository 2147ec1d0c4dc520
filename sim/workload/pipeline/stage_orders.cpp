// The order of a stage's turns under each schedule.

#include <algorithm>

#include "sim/workload/pipeline/pipeline_schedule.hpp"

namespace ringsim {
namespace {

/// Lists a stage's turns. Each of its chunks takes the micro-batches in order, so a task is named by its virtual stage.
class StageOrder {
 public:
  StageOrder(const PipelineSchedule& schedule, int stage)
      : schedule_(schedule), stage_(stage), started_(schedule.virtual_stages()) {
    const int tasks = 1 + (schedule.has_backward() ? 1 : 0) + (schedule.splits_backward() ? 1 : 0);
    turns_.reserve(std::int64_t{tasks} * schedule.micro_batches() * schedule.virtual_stages());
  }

  void forward(int virtual_stage) { add(next(virtual_stage, TaskKind::forward)); }
  void backward(int virtual_stage) { add(next(virtual_stage, TaskKind::backward)); }
  void pair(int forward_stage, int backward_stage) {
    turns_.emplace_back(next(forward_stage, TaskKind::forward), next(backward_stage, TaskKind::backward));
  }
  void input_gradients(int virtual_stage) {
    waiting_.push_back(next(virtual_stage, TaskKind::input_gradients));
    add(waiting_.back());
  }
  /// Of the task that has waited longest, or that of one virtual stage. Returns whether there was one.
  bool weight_gradients(std::optional<int> virtual_stage = {}) {
    const auto oldest = std::ranges::find_if(waiting_, [&](const Task& task) {
      return !virtual_stage || schedule_.virtual_stage_of(task.chunk) == *virtual_stage;
    });
    if (oldest == waiting_.end()) return false;
    oldest->kind = TaskKind::weight_gradients;
    add(*oldest);
    waiting_.erase(oldest);
    return true;
  }
  void all_weight_gradients(std::optional<int> virtual_stage = {}) {
    for (bool found = true; found;) found = weight_gradients(virtual_stage);
  }
  void both_gradients(int virtual_stage) {
    input_gradients(virtual_stage);
    weight_gradients(virtual_stage);
  }

  std::vector<Turn> take() { return std::move(turns_); }

 private:
  Task next(int virtual_stage, TaskKind kind) {
    const int micro_batch = started_[virtual_stage][static_cast<int>(pass_of(kind))]++;
    return {schedule_.chunk_at(stage_, virtual_stage), micro_batch, kind, micro_batch == schedule_.micro_batches() - 1};
  }
  /// A short step keeps the order of a longer one.
  void add(const Task& task) {
    if (task.micro_batch < schedule_.micro_batches()) turns_.emplace_back(task);
  }

  const PipelineSchedule& schedule_;
  int stage_;
  std::vector<std::array<int, 2>> started_;  // by virtual stage and pass
  std::vector<Task> waiting_;                // for their weights' gradients
  std::vector<Turn> turns_;
};

/// 1F1B as in Megatron-LM, or ZB-H1 of Qi et al., where stage r's gradients of weights lag by r tasks.
void list_looped(StageOrder& order, const PipelineSchedule& schedule, int stage) {
  // As many micro-batches as there are stages pass through one chunk before the stage turns to its next.
  const auto forward_stage = [&](int ordinal) { return ordinal % schedule.chunks() / schedule.stages(); };
  const int forwards = schedule.micro_batches() * schedule.virtual_stages();
  const int warm_up = schedule.warm_up_tasks(stage);
  for (int ordinal = 0; ordinal < warm_up; ++ordinal) order.forward(forward_stage(ordinal));
  for (int ordinal = 0; ordinal < forwards && schedule.has_backward(); ++ordinal) {
    const int backward_stage = schedule.virtual_stages() - 1 - forward_stage(ordinal);
    const bool alternates = warm_up + ordinal < forwards;
    if (alternates && schedule.has_pairs()) {
      order.pair(forward_stage(warm_up + ordinal), backward_stage);
      continue;
    }
    if (alternates) order.forward(forward_stage(warm_up + ordinal));
    schedule.splits_backward() ? order.input_gradients(backward_stage) : order.backward(backward_stage);
    if (ordinal >= stage) order.weight_gradients();
  }
  order.all_weight_gradients();
}

// A stage's two chunks in a V.
constexpr int outward = 0;
constexpr int homeward = 1;

/// ZB-V of Qi et al., in the phases of PyTorch's ScheduleZBVZeroBubble.
void list_zero_bubble_v(StageOrder& order, const PipelineSchedule& schedule, int stage) {
  const int to_tip = schedule.stages() - stage;
  const int filling = schedule.chunks() - 1;
  const int micro_batches = std::max(schedule.micro_batches(), filling);
  for (int count = 0; count < 2 * to_tip - 1; ++count) order.forward(outward);
  for (int count = 0; count < stage; ++count) {
    order.forward(homeward);
    order.forward(outward);
  }
  for (int count = 0; count < to_tip; ++count) {
    order.forward(homeward);
    order.both_gradients(homeward);
  }
  for (int count = 0; count < micro_batches - schedule.stages(); ++count) {
    if (filling - stage + count < micro_batches) order.forward(outward);
    order.both_gradients(outward);
    order.forward(homeward);
    order.both_gradients(homeward);
  }
  for (int count = 0; count < stage; ++count) {
    order.input_gradients(outward);
    order.input_gradients(homeward);
  }
  for (int count = 0; count < to_tip; ++count) order.both_gradients(outward);
  order.all_weight_gradients(homeward);
  order.all_weight_gradients(outward);
}

/// DeepSeek's DualPipeV, in the phases of PyTorch's ScheduleDualPipeV.
void list_dualpipe_v(StageOrder& order, const PipelineSchedule& schedule, int stage) {
  const int later = schedule.stages() - stage - 1;
  for (int count = 0; count < 2 * later; ++count) order.forward(outward);
  for (int count = 0; count <= stage; ++count) {
    order.forward(outward);
    order.forward(homeward);
  }
  for (int count = 0; count < later; ++count) {
    order.both_gradients(homeward);
    order.forward(homeward);
  }
  for (int count = 0; count <= schedule.micro_batches() - schedule.chunks() + stage; ++count) {
    if (count == 0 && later == 0) {  // the tip need not wait for its first gradient to go forward
      order.forward(outward);
      order.backward(homeward);
    } else {
      order.pair(outward, homeward);
    }
    order.pair(homeward, outward);
  }
  for (int count = 0; count < later; ++count) {
    order.backward(homeward);
    order.pair(homeward, outward);
  }
  // The second half of these leave their weights' gradients for later.
  for (int count = 0; count < 2 * (stage + 1); ++count) {
    const int virtual_stage = count % 2 == 0 ? homeward : outward;
    count <= stage ? order.backward(virtual_stage) : order.input_gradients(virtual_stage);
  }
  for (int count = 0; count < later; ++count) {
    order.weight_gradients();
    order.input_gradients(outward);
  }
  order.all_weight_gradients();
}

}  // namespace

std::vector<Turn> PipelineSchedule::turns(int stage) const {
  StageOrder order(*this, stage);
  if (!is_v_) {
    list_looped(order, *this, stage);
  } else if (kind_ == ScheduleKind::zero_bubble) {
    list_zero_bubble_v(order, *this, stage);
  } else {
    list_dualpipe_v(order, *this, stage);
  }
  return order.take();
}

}  // namespace ringsim

#include "sim/workload/pipeline/pipeline_schedule.hpp"

#include <algorithm>
#include <numeric>

#include "sim/core/arithmetic.hpp"

namespace ringsim {

int PipelineSchedule::warm_up_tasks(int stage) const {
  const int forwards = micro_batches_ * virtual_stages_;
  if (!has_backward_) return forwards;
  // Megatron interleaves with twice the lead, so that its sends have a turn in which to arrive.
  const int lead = (stages_ - stage - 1) * (virtual_stages_ > 1 && !splits_backward() ? 2 : 1);
  // The two tasks of a pair cannot be of one micro-batch.
  return std::min(lead + (virtual_stages_ - 1) * stages_ + (has_pairs() ? 1 : 0), forwards);
}

int PipelineSchedule::most_in_flight(int stage) const {
  const int most = is_v_ ? chunks() + 1 : warm_up_tasks(stage) + 1 + (splits_backward() ? stage : 0);
  return std::min(most, micro_batches_ * virtual_stages_);
}

int PipelineSchedule::least_in_flight(int chunk) const {
  const int stages_on = stages_ - stage_of(chunk);
  if (is_v_) return chunk < stages_ ? std::min(micro_batches_, 2 * stages_on - 1) : 0;
  return std::min(micro_batches_, stages_on);
}

std::optional<int> PipelineSchedule::receiver_of(int stage, Pass direction) const {
  if (direction == Pass::backward && !has_backward_) return std::nullopt;
  const int next = stage + (direction == Pass::forward ? 1 : -1);
  const int receiver = wrap(next, stages_);
  const bool goes_round = virtual_stages_ > 1 && !is_v_;
  return receiver == next || goes_round ? std::optional(receiver) : std::nullopt;
}

std::vector<std::pair<Turn, std::int64_t>> PipelineSchedule::counted_turns(int stage, int variants) const {
  std::vector<std::pair<Turn, std::int64_t>> counted;
  const auto add = [&](int count, std::int64_t times) {
    for (const Turn& turn : with_micro_batches(count).turns(stage)) counted.emplace_back(turn, times);
  };
  // Once the pipeline is full, each further round of micro-batches adds the same turns.
  const int round = std::lcm(period(), variants);
  const int fewer = static_cast<int>(round_up(std::int64_t{4} * period(), round)) + micro_batches_ % round;
  if (micro_batches_ <= 2 * fewer + round) {
    add(micro_batches_, 1);
    return counted;
  }
  const int rounds = (micro_batches_ - fewer) / round;
  add(fewer, 1 - rounds);
  add(fewer + round, rounds);
  return counted;
}

}  // namespace ringsim

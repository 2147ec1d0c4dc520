#include "sim/plan/search/stage_balance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "sim/engine/block_times.hpp"

namespace ringsim {
namespace {

/// Times closer than this share are equal, so that rounding moves no layer.
constexpr double same_time = 1e-9;

double sum_of_squares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// The work of each chunk and stage under one split of the layers.
struct StageLoads {
  std::vector<int> stage_layers;
  std::vector<double> chunks_s;
  std::vector<double> stages_s;

  double most_s() const { return std::ranges::max(stages_s); }
  /// Where several stages are the busiest, relieving one of them shows only in the squares.
  std::array<double, 3> unevenness() const { return {most_s(), sum_of_squares(stages_s), sum_of_squares(chunks_s)}; }
  bool is_more_even_than(const StageLoads& other) const {
    const std::array own = unevenness();
    const std::array others = other.unevenness();
    for (std::size_t index = 0; index < own.size(); ++index) {
      if (std::abs(own[index] / others[index] - 1) > same_time) return own[index] < others[index];
    }
    return false;
  }
};

class StageBalancer {
 public:
  StageBalancer(const ModelSeconds& model, const PipelineSchedule& schedule)
      : model_(model), schedule_(schedule), ends_s_(model.layers.size() + 1) {
    std::partial_sum(model.layers.begin(), model.layers.end(), ends_s_.begin() + 1);
  }

  StageLoads loads_of(std::vector<int> stage_layers) const {
    StageLoads loads{std::move(stage_layers), std::vector<double>(schedule_.chunks()),
                     std::vector<double>(schedule_.stages())};
    loads.chunks_s.front() += model_.before;
    loads.chunks_s.back() += model_.after;
    for (int chunk = 0, first = 0; chunk < schedule_.chunks(); ++chunk) {
      const int end = first + loads.stage_layers[chunk];
      loads.chunks_s[chunk] += ends_s_[end] - ends_s_[first];
      loads.stages_s[schedule_.stage_of(chunk)] += loads.chunks_s[chunk];
      first = end;
    }
    return loads;
  }

  /// The best move of one layer from the busiest stage. A tie goes to the later stage, which holds fewer micro-batches.
  std::optional<StageLoads> improved(const StageLoads& loads, int first_taker) const {
    const int busiest = static_cast<int>(std::ranges::max_element(loads.stages_s) - loads.stages_s.begin());
    const std::optional<int> giver = giver_of(loads, busiest);
    std::optional<StageLoads> best;
    for (int stage = schedule_.stages() - 1; giver && stage >= 0; --stage) {
      if (stage < first_taker && stage != busiest) continue;
      std::vector<int> moved = loads.stage_layers;
      --moved[*giver];
      ++moved[taker_of(loads, stage)];
      if (StageLoads tried = loads_of(std::move(moved)); tried.is_more_even_than(best ? *best : loads))
        best = std::move(tried);
    }
    return best;
  }

 private:
  /// The longest chunk that can spare a layer. When interleaving, the head may fill the last one alone.
  std::optional<int> giver_of(const StageLoads& loads, int stage) const {
    std::optional<int> giver;
    for (int turn = 0; turn < schedule_.virtual_stages(); ++turn) {
      const int chunk = schedule_.chunk_at(stage, turn);
      const int fewest = schedule_.virtual_stages() > 1 && chunk == schedule_.chunks() - 1 ? 0 : 1;
      if (loads.stage_layers[chunk] > fewest && (!giver || loads.chunks_s[chunk] > loads.chunks_s[*giver]))
        giver = chunk;
    }
    return giver;
  }

  int taker_of(const StageLoads& loads, int stage) const {
    int taker = schedule_.chunk_at(stage, 0);
    for (int turn = 1; turn < schedule_.virtual_stages(); ++turn) {
      const int chunk = schedule_.chunk_at(stage, turn);
      if (loads.chunks_s[chunk] <= loads.chunks_s[taker]) taker = chunk;
    }
    return taker;
  }

  const ModelSeconds& model_;
  const PipelineSchedule& schedule_;
  std::vector<double> ends_s_;  // of the layers before each index
};

}  // namespace

ModelSeconds model_seconds(const Job& job, const Partition& partition, Machine& machine) {
  const Step step = build_step(job, partition, machine, Detail::sketch);
  const FoldedJob outline = outline_job(step, machine);
  const BlockTimes times(step, outline, machine);
  std::vector<double> units_s;  // in the model's order
  for (int chunk = 0; chunk < step.schedule.chunks(); ++chunk) {
    const auto each_unit = [&](const BlockList& blocks) {
      std::vector<double> seconds;
      for (const BlockRun& run : blocks) {
        const BlockTime& time = times.at(step.schedule.stage_of(chunk), run.block);
        seconds.insert(seconds.end(), run.repeats, std::ranges::max(time.ends_s));
      }
      return seconds;
    };
    const std::vector<double> forward_s = each_unit(step.chunks[chunk].first_forward.blocks);
    const std::vector<double> backward_s = each_unit(step.chunks[chunk].last_gradients.blocks);
    for (std::size_t unit = 0; unit < forward_s.size(); ++unit)
      units_s.push_back(forward_s[unit] + backward_s.at(forward_s.size() - 1 - unit));
  }
  // The head, and each depth of multi-token prediction with its input.
  const auto end = units_s.end() - 1 - job.model.mtp_layers - std::ssize(job.model.mtp_stack);
  const auto first = end - std::ssize(job.model.layers);
  return {std::accumulate(units_s.begin(), first, 0.0), {first, end}, std::accumulate(end, units_s.end(), 0.0)};
}

std::optional<BalancedStages> balance_stages(const ModelSeconds& model, const PipelineSchedule& schedule,
                                             std::vector<int> stage_layers, int first_taker) {
  const StageBalancer balancer(model, schedule);
  // The busiest stage sets the pace. The pipeline fills through all others, or when interleaving a chunk at a time.
  const auto pipeline_seconds = [&](const StageLoads& loads) {
    const double filling_s = schedule.virtual_stages() == 1
                                 ? model.total() - loads.most_s()
                                 : (schedule.stages() - 1) * std::ranges::max(loads.chunks_s);
    return schedule.micro_batches() * loads.most_s() + filling_s;
  };
  StageLoads loads = balancer.loads_of(std::move(stage_layers));
  const double start_s = pipeline_seconds(loads);
  // Moves that gain nothing count only once they lead to one that does.
  std::optional<BalancedStages> best;
  while (std::optional<StageLoads> next = balancer.improved(loads, first_taker)) {
    loads = std::move(*next);
    const double share = pipeline_seconds(loads) / start_s;
    if (share < (best ? best->share : 1) * (1 - same_time)) best = {loads.stage_layers, share};
  }
  return best;
}

double least_pipeline_seconds(const ModelSeconds& model, const PipelineSchedule& schedule,
                              std::vector<int> stage_layers) {
  const StageLoads loads = StageBalancer(model, schedule).loads_of(std::move(stage_layers));
  double least_s = 0;
  double before_s = 0;
  for (int stage = 0; stage < schedule.stages(); ++stage) {
    least_s = std::max(least_s, before_s + schedule.micro_batches() * loads.stages_s[stage]);
    before_s += loads.chunks_s[stage];
  }
  return least_s;
}

}  // namespace ringsim

#include "sim/plan/trade_offs.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "sim/core/parallel.hpp"
#include "sim/plan/gpu_counts.hpp"
#include "sim/plan/search/search.hpp"
#include "sim/predict/step_timeline.hpp"
#include "sim/workload/layers/vision.hpp"

namespace ringsim {
namespace {

constexpr int shorter_contexts = 5;
constexpr int rivals_by_each_merit = 3;

// These two set how many searches a page costs.
constexpr int searched_doublings = 2;  // on each side of the answer's context
constexpr int rival_counts = 6;

std::int64_t power_of_two_up_to(std::int64_t tokens) { return std::bit_floor(static_cast<std::uint64_t>(tokens)); }

Search search_beside(const Plan& plan, const Prediction& row, const Runtime& runtime) {
  Job job = on_gpus(plan.job, row.job.gpus);
  job.workload.context = row.job.workload.context;
  return {job, plan.pinned, plan.request.max_step_s, runtime};
}

std::vector<const Prediction*> rows_that_hold(const Plan& plan, std::int64_t context) {
  std::vector<const Prediction*> rows;
  for (const PlanRow& row : plan.rows) {
    if (row.prediction && row.prediction->job.workload.context >= context) rows.push_back(&*row.prediction);
  }
  std::ranges::sort(rows, {}, [](const Prediction* row) { return row->job.gpus; });
  // Rows that leave GPUs idle repeat an earlier one.
  const auto repeats = std::ranges::unique(rows, {}, [](const Prediction* row) { return row->job.gpus; });
  rows.erase(repeats.begin(), repeats.end());
  return rows;
}

ContextCurves context_curves(const Plan& plan, const Prediction& answer, const Runtime& runtime) {
  const Workload& workload = answer.job.workload;
  ContextCurves curves{{answer}, {answer}};
  if (has_fixed_length(workload)) return curves;
  Search search = search_beside(plan, answer, runtime);
  Search kept(answer.job, {true, true, true, true, true}, HUGE_VAL, runtime);
  const std::int64_t below = power_of_two_up_to(workload.context - 1);
  const std::int64_t last = std::min(workload.context << searched_doublings, max_context);
  for (std::int64_t context = std::max<std::int64_t>(below >> (shorter_contexts - 1), 1); context <= last;
       context *= 2) {
    if (context < shortest_context(answer.job) || context == workload.context) continue;
    if (const auto job = kept.fastest(context)) curves.same_layout.push_back(predict(*job, kept.simulator()));
    if (context << searched_doublings < workload.context) continue;
    if (const auto job = search.fastest(context)) curves.fastest_layout.push_back(predict(*job, search.simulator()));
  }
  for (std::vector<Prediction>* curve : {&curves.same_layout, &curves.fastest_layout})
    std::ranges::sort(*curve, {}, [](const Prediction& point) { return point.job.workload.context; });
  return curves;
}

std::int64_t common_context(const Study& study) {
  std::int64_t common = 0;
  for (const CasePlans& one : study.cases) {
    const Plan& plan = one.leading();
    const std::vector<const Prediction*> rows = rows_that_hold(plan, 0);
    if (rows.empty()) continue;
    const Job& job = rows[(rows.size() - 1) / 3]->job;
    const Workload& workload = job.workload;
    const std::int64_t rounded = power_of_two_up_to(workload.context);
    const std::int64_t context = plan.request.context || rounded < shortest_context(job) ? workload.context : rounded;
    common = common == 0 ? context : std::min(common, context);
  }
  return common;
}

std::vector<Prediction> rival_layouts(const Plan& plan, std::int64_t context, const Runtime& runtime) {
  const std::vector<const Prediction*> rows = rows_that_hold(plan, context);
  const int count = std::min<int>(rows.size(), rival_counts);
  std::vector<Prediction> rivals;
  for (int turn = 0; turn < count; ++turn) {
    const Prediction& row = *rows[turn * (rows.size() - 1) / std::max(count - 1, 1)];
    Search search = search_beside(plan, row, runtime);
    const Search::Contenders contenders = search.contenders(context, rivals_by_each_merit);
    const std::optional<Job> fastest = row.job.workload.context == context ? row.job : contenders.fastest;
    if (!fastest) continue;
    rivals.push_back(predict(*fastest, search.simulator()));
    const auto degrees = [](const Layout& layout) {
      return std::tie(layout.tensor, layout.ulysses, layout.ring, layout.pipeline);
    };
    for (const Job& job : contenders.promising) {
      if (degrees(job.layout) == degrees(fastest->layout)) continue;
      Prediction rival = predict(job, search.simulator());
      if (rival.step_s <= plan.request.max_step_s) rivals.push_back(std::move(rival));
    }
  }
  return rivals;
}

}  // namespace

TradeOffs trade_offs_of(const Study& study, const Runtime& runtime) {
  TradeOffs found{common_context(study), std::vector<TradeOffs::OfPlan>(study.cases.size())};
  run_in_parallel(runtime, study.cases.size(), [&](int index, const Runtime& part) {
    const CasePlans& one = study.cases[index];
    if (study.answer_of(one) == nullptr) return;
    const Runtime quiet = part.for_part();
    TradeOffs::OfPlan& own = found.by_case[index];
    own.answer = *study.answer_of(one);
    own.curves = context_curves(one.leading(), *own.answer->prediction, quiet);
    part.report(1, 2);
    own.rivals = rival_layouts(one.leading(), found.context, quiet);
    add_page_timeline(*own.answer->prediction, quiet);
  });
  return found;
}

std::vector<int> frontier_of(const std::vector<TimeAndCost>& points) {
  std::vector<int> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return std::pair(points[index].time, points[index].cost); });
  std::vector<int> frontier;
  for (const int index : order) {
    if (frontier.empty() || points[index].cost < points[frontier.back()].cost) frontier.push_back(index);
  }
  return frontier;
}

}  // namespace ringsim

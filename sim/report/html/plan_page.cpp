#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/plan/trade_offs.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_plan_bars = 18;

std::string gpus_phrase(int gpus) { return fmt::format("{} {}", format_count(gpus), gpus == 1 ? "GPU" : "GPUs"); }

std::vector<std::string> point_details(const Prediction& prediction) {
  const Job& job = prediction.job;
  return {fmt::format("{}, {} x {} tokens in {}", gpus_phrase(job.gpus), format_count(*job.workload.batch),
                      format_count(job.workload.context), format_seconds(prediction.step_s)),
          describe_layout(job), describe_choices(job)};
}

class PlanPage {
 public:
  PlanPage(const std::vector<NamedPlan>& plans, const TradeOffs& trade_offs)
      : plans_(plans),
        trade_offs_(trade_offs),
        request_(plans.front().plan.request),
        kind_(plans.front().plan.job.workload.kind),
        marks_batches_(batches_differ(predictions_of(plans))),
        page_("capacity plan", plans_answer(plans), ranked_plans(plans).front()->plan.answer() == nullptr) {
    for (const NamedPlan& named : plans) {
      if (const PlanRow* row = named.plan.answer()) answers_.push_back({row_label(named, *row), &*row->prediction});
      for (const PlanRow& row : named.plan.rows) {
        if (row.prediction) rows_.push_back({row_label(named, row), &*row.prediction});
      }
    }
    std::ranges::stable_sort(rows_, {}, [](const LabelledPrediction& row) { return row.prediction->job.gpus; });
  }

  std::string html(const Presets& presets, const std::string& command) {
    if (answers_.empty()) {
      add_rows();
      page_.add_command(command);
      return page_.html();
    }
    add_answer_tiles();
    page_.start_section(request_.context ? "What more GPUs buy" : "How long a context fits");
    request_.context ? add_scaling() : add_longest_contexts();
    add_rows();
    add_budgets(page_, rows_);
    add_context_curves();
    add_breakdowns();
    add_frontier();
    page_.start_section("One layer, GPU by GPU");
    for (const LabelledPrediction& answer : answers_) add_layer_timelines(page_, answer, plans_.size() == 1);
    add_assumptions(page_, answers_);
    add_reproduction(presets, page_, command, answers_);
    return page_.html();
  }

 private:
  static std::string row_label(const NamedPlan& named, const PlanRow& row) {
    const std::string idle = row.idle_gpus() > 0 ? fmt::format(" ({} idle)", format_count(row.idle_gpus())) : "";
    return (named.name.empty() ? "" : named.name + ", ") + gpus_phrase(row.gpus) + idle;
  }

  std::string name_or(const NamedPlan& named, const std::string& otherwise) const {
    return plans_.size() > 1 ? named.name : otherwise;
  }

  int colour_of(const NamedPlan& named) const { return &named - plans_.data(); }

  const TradeOffs::OfPlan& trade_offs_for(const NamedPlan& named) const {
    return trade_offs_.by_plan.at(&named - plans_.data());
  }

  ChartAxis step_axis() const { return {step_name(kind_), Measure::seconds, true}; }

  std::optional<double> step_limit() const {
    return std::isfinite(request_.max_step_s) ? std::optional(request_.max_step_s) : std::nullopt;
  }

  std::string step_limit_sentence() const { return step_limit() ? " The dashed line is the limit that was set." : ""; }

  Page::Tile answer_tile(const NamedPlan& named) const {
    const PlanRow* row = named.plan.answer();
    if (row == nullptr) return {named.name, "none", "no GPU count will do"};
    const std::string tokens = format_count(row->prediction->job.workload.context);
    const std::string time = format_step(row->prediction->step_s, *row->prediction->job.workload.batch, marks_batches_);
    const std::string step = plans_.size() > 1 ? fmt::format("; {} {}", step_name(kind_), time) : "";
    if (request_.context)
      return {name_or(named, "fewest GPUs"), gpus_phrase(row->gpus), fmt::format("for {} tokens{}", tokens, step)};
    return {name_or(named, "longest context"), tokens,
            fmt::format("tokens on {}, limited by {}{}", gpus_phrase(row->gpus), label_of(row->limit), step)};
  }

  void add_answer_tiles() {
    std::vector<Page::Tile> tiles;
    for (const NamedPlan* named : ranked_plans(plans_)) tiles.push_back(answer_tile(*named));
    if (plans_.size() == 1)
      std::ranges::copy(prediction_tiles(*answers_.front().prediction), std::back_inserter(tiles));
    page_.add_tiles(tiles);
  }

  /// A line for each plan, with a point for each GPU count that will do.
  template <typename Height>
  PointChart against_gpus(ChartAxis y, Height height) const {
    PointChart chart{{"GPUs", Measure::count, true}, std::move(y)};
    for (const NamedPlan& named : plans_) {
      PointChart::Series& series = chart.series.emplace_back(PointChart::Series{named.name, colour_of(named)});
      for (const PlanRow& row : named.plan.rows) {
        if (!row.prediction) continue;
        const Workload& workload = row.prediction->job.workload;
        std::string tag = marks_batches_ ? "batch " + format_count(*workload.batch) : "";
        if (!request_.context) tag = fmt::format("{}, {}", format_tokens(workload.context), label_of(row.limit));
        series.points.push_back({1.0 * row.gpus, 1.0 * height(*row.prediction), point_details(*row.prediction), tag});
      }
      std::ranges::sort(series.points, {}, &PointChart::Point::x);
    }
    return chart;
  }

  void add_longest_contexts() {
    page_.add_chart("Longest context against GPU count",
                    "Beside each point: its tokens, and what stops a longer context. K is 1,024 and M is 1,048,576.",
                    against_gpus({"tokens", Measure::tokens, true},
                                 [](const Prediction& row) { return row.job.workload.context; }));
  }

  void add_scaling() {
    PointChart time = against_gpus(step_axis(), [](const Prediction& row) { return row.step_s; });
    time.y_limit = step_limit();
    page_.add_chart(step_name(kind_) + " against GPU count",
                    (marks_batches_ ? batches_sentence : "Every point has the same batch.") + step_limit_sentence(),
                    time, Page::Width::half);
    page_.add_chart("Throughput against GPU count", "Under the fastest layout of each count.",
                    against_gpus({"tokens a second", Measure::number, true},
                                 [](const Prediction& row) { return row.tokens_per_s(); }),
                    Page::Width::half);
  }

  void add_rows() {
    std::vector<TableRow> rows;
    std::vector<std::string> notes;
    for (const NamedPlan& named : plans_) {
      std::vector<TableRow> table = plan_table(named.plan);
      for (std::size_t row = rows.empty() ? 0 : 1; row < table.size(); ++row) {
        if (plans_.size() > 1) table[row].insert(table[row].begin(), row == 0 ? "" : named.name);
        rows.push_back(std::move(table[row]));
      }
      for (const std::string& note : plan_notes(named.plan))
        notes.push_back(plans_.size() > 1 ? named.name + ". " + note : note);
    }
    if (marks_batches_ && plans_.size() > 1) notes.insert(notes.begin(), batches_sentence);
    page_.add_table(rows, plans_.size() > 1 ? "lrrrrrr" : "rrrrrr");
    page_.add_list(notes);
  }

  void add_context_curves() {
    const ChartAxis contexts{"context in tokens", Measure::tokens, true};
    PointChart time{contexts, step_axis(), {}, step_limit()};
    PointChart use{contexts, {"MFU", Measure::share}};
    for (const NamedPlan& named : plans_) {
      if (named.plan.answer() == nullptr) continue;
      const ContextCurves& curves = trade_offs_for(named).curves;
      PointChart::Series times{row_label(named, *named.plan.answer()), colour_of(named)};
      PointChart::Series same = times;
      PointChart::Series fastest{
          plans_.size() > 1 ? named.name + ", fastest layouts" : "fastest layouts", colour_of(named), {}, false};
      if (marks_batches_) times.name += ", batch " + format_count(*curves.same_layout.front().job.workload.batch);
      for (const Prediction& point : curves.same_layout) {
        times.points.push_back({1.0 * point.job.workload.context, point.step_s, point_details(point)});
        same.points.push_back({1.0 * point.job.workload.context, point.mfu(), point_details(point)});
      }
      for (const Prediction& point : curves.fastest_layout)
        fastest.points.push_back({1.0 * point.job.workload.context, point.mfu(), point_details(point)});
      time.series.push_back(times);
      use.series.insert(use.series.end(), {same, fastest});
    }
    const std::string whose = plans_.size() == 1 ? answers_.front().label : "each answer";
    page_.start_section("What a longer context costs");
    page_.add_chart(
        step_name(kind_) + " against context",
        fmt::format("With the layout and batch of {} kept, for as long as they fit.{}", whose, step_limit_sentence()),
        time, Page::Width::half);
    page_.add_chart("MFU against context",
                    "The share of peak compute that does the model's own work. The faint dots choose the layout anew "
                    "for each context.",
                    use, Page::Width::half);
  }

  void add_breakdowns() {
    const std::vector<LabelledPrediction>& bars = rows_.size() > most_plan_bars ? answers_ : rows_;
    std::vector<double> scales;
    scales.reserve(bars.size());
    for (const LabelledPrediction& bar : bars) scales.push_back(1 / bar.prediction->step_s);
    page_.start_section("Where time and memory go");
    page_.add_chart("Time", "Shares of each row's step. Exposed traffic is what the GPUs wait for.",
                    time_bars(bars, scales, {"", Measure::share}), Page::Width::half);
    add_memory_chart(page_, bars, Page::Width::half);
  }

  bool is_priced() const { return request_.budget.gpu_hour_price || request_.budget.kwh_price; }

  /// Training is judged by when a run ends, and the other workloads by their latency. Nothing if it never ends.
  std::optional<TimeAndCost> time_and_cost(const Prediction& rival, const BudgetTerms& terms) const {
    const bool trains = kind_ == WorkloadKind::train;
    if (!terms.tokens) {
      const double hours = 1e9 / rival.tokens_per_s() / 3600;
      return TimeAndCost{trains ? hours : rival.step_s, hours * rival.job.gpus};
    }
    const std::optional<Totals> totals = budget_of(rival, terms)->totals;
    if (!totals || (is_priced() && !totals->cost)) return std::nullopt;
    return TimeAndCost{trains ? totals->seconds / 86'400 : rival.step_s,
                       is_priced() ? *totals->cost : totals->gpu_hours};
  }

  PointChart frontier_axes() const {
    PointChart chart{{"hours for a billion tokens", Measure::number, true},
                     {"GPU-hours for a billion tokens", Measure::number, true}};
    if (request_.budget.tokens) {
      chart.x.title = "days for the budget";
      chart.y.title = is_priced() ? "cost of the budget" : "GPU-hours for the budget";
    }
    if (kind_ != WorkloadKind::train) chart.x = step_axis();
    return chart;
  }

  void add_frontier() {
    PointChart chart = frontier_axes();
    for (const NamedPlan& named : plans_) {
      std::vector<Prediction> rivals = trade_offs_for(named).rivals;
      const BudgetTerms& terms = named.plan.request.budget;
      std::erase_if(rivals, [&](const Prediction& rival) { return !time_and_cost(rival, terms); });
      std::vector<TimeAndCost> points;
      points.reserve(rivals.size());
      for (const Prediction& rival : rivals) points.push_back(*time_and_cost(rival, terms));
      const std::vector<int> frontier = frontier_of(points);
      PointChart::Series best{name_or(named, "frontier"), colour_of(named)};
      PointChart::Series rest{
          plans_.size() > 1 ? named.name + ", other layouts" : "other layouts", colour_of(named), {}, false};
      for (const int index : frontier)
        best.points.push_back({points[index].time, points[index].cost, point_details(rivals[index]),
                               gpus_phrase(rivals[index].job.gpus)});
      for (int index = 0; index < std::ssize(points); ++index) {
        if (std::ranges::count(frontier, index) == 0)
          rest.points.push_back({points[index].time, points[index].cost, point_details(rivals[index])});
      }
      chart.series.insert(chart.series.end(), {best, rest});
    }
    const bool has_prices = request_.budget.tokens && request_.budget.gpu_hour_price;
    const std::string prices =
        has_prices ? " Each line is at its own cluster's price." : " An hour of any GPU counts the same.";
    page_.start_section("Cost against time");
    page_.add_chart(fmt::format("Layouts at {} tokens", format_count(trade_offs_.context)),
                    "Lower is cheaper, and further left is sooner. Each dot is one of the more promising layouts of a "
                    "GPU count; the line "
                    "joins those that no other dot beats in both." +
                        (plans_.size() > 1 ? prices : ""),
                    chart);
  }

  const std::vector<NamedPlan>& plans_;
  const TradeOffs& trade_offs_;
  const PlanRequest& request_;  // the first plan's: all share it, other than its prices
  WorkloadKind kind_;
  bool marks_batches_;
  Page page_;
  std::vector<LabelledPrediction> answers_;
  std::vector<LabelledPrediction> rows_;  // those that will do, by GPU count
};

}  // namespace

std::string plan_page(const Presets& presets, const std::vector<NamedPlan>& plans, const TradeOffs& trade_offs,
                      const std::string& command) {
  return PlanPage(plans, trade_offs).html(presets, command);
}

}  // namespace ringsim

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "sim/core/units.hpp"
#include "sim/plan/trade_offs.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/html/plan_page_opening.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/ranking_report.hpp"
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
  PlanPage(const Study& study, const TradeOffs& trade_offs)
      : study_(study),
        plans_(study.cases),
        trade_offs_(trade_offs),
        request_(study.request),
        kind_(plans_.front().leading().job.workload.kind),
        page_("capacity plan", study.rankings.empty() ? study_answer(study).front() : rankings_verdict(study),
              !study.succeeds()) {
    std::vector<const Prediction*> predictions;
    for (const CasePlans* named : study.cases_in_order()) {
      if (const PlanRow* row = page_answer_of(*named)) answers_.push_back({row_label(*named, *row), &*row->prediction});
    }
    for (const CasePlans& named : plans_) {
      for (const PlanRow& row : named.leading().rows) {
        if (!row.prediction) continue;
        rows_.push_back({row_label(named, row), &*row.prediction});
        predictions.push_back(&*row.prediction);
      }
    }
    marks_batches_ = batches_differ(predictions);
    std::ranges::stable_sort(rows_, {}, [](const LabelledPrediction& row) { return row.prediction->job.gpus; });
  }

  std::string html(const Presets& presets, const std::string& command) {
    add_plan_opening(page_, study_);
    if (answers_.empty()) {
      if (study_.rankings.empty()) add_rows();
      page_.add_command(command);
      return page_.html();
    }
    page_.start_section(request_.context ? "What more GPUs buy" : "How long a context fits");
    if (request_.stages.size() > 1) {
      page_.add_paragraph(fmt::format("The rest of this page is about the stage at {} tokens, which needs the most.",
                                      format_tokens(*request_.context)));
    }
    request_.context ? add_scaling() : add_longest_contexts();
    add_rows();
    if (is_brief()) {
      page_.add_command(command);
      return page_.html();
    }
    add_budgets(page_, rows_);
    add_context_curves();
    add_breakdowns();
    add_frontier();
    page_.start_section("One layer, GPU by GPU");
    for (const LabelledPrediction& answer : answers_) add_layer_timelines(page_, answer, plans_.size() == 1);
    add_assumptions(page_, answers_);
    add_reproduction(presets, page_, command, request_.stages.size() > 1 ? stages_of_answers() : answers_);
    return page_.html();
  }

 private:
  static std::string row_label(const CasePlans& named, const PlanRow& row) {
    const std::string idle = row.idle_gpus() > 0 ? fmt::format(" ({} idle)", format_count(row.idle_gpus())) : "";
    return (named.name.empty() ? "" : named.name + ", ") + gpus_phrase(row.gpus) + idle;
  }

  std::string name_or(const CasePlans& named, const std::string& otherwise) const {
    return plans_.size() > 1 ? named.name : otherwise;
  }

  int colour_of(const CasePlans& named) const { return &named - plans_.data(); }

  const TradeOffs::OfPlan& trade_offs_for(const CasePlans& named) const {
    return trade_offs_.by_case.at(&named - plans_.data());
  }

  bool is_brief() const { return trade_offs_.by_case.empty(); }

  const PlanRow* page_answer_of(const CasePlans& named) const {
    if (is_brief()) return study_.answer_of(named);
    const std::optional<PlanRow>& with_timeline = trade_offs_for(named).answer;
    return with_timeline ? &*with_timeline : nullptr;
  }

  ChartAxis step_axis() const { return {step_name(kind_), Measure::seconds, true}; }

  std::optional<double> step_limit() const {
    const double limit_s = plans_.front().leading().request.max_step_s;
    return std::isfinite(limit_s) ? std::optional(limit_s) : std::nullopt;
  }

  std::string step_limit_sentence() const {
    if (!step_limit()) return "";
    return plans_.front().usable ? " The dashed line is the usable pace."
                                 : " The dashed line is the limit that was set.";
  }

  std::vector<LabelledPrediction> stages_of_answers() const {
    std::vector<LabelledPrediction> stages;
    for (const CasePlans* named : study_.cases_in_order()) {
      const Quote* quote = study_.best_quote_of(*named);
      if (quote == nullptr) continue;
      for (const PlanRow& row : quote->stages) {
        stages.push_back(
            {row_label(*named, row) + " at " + format_tokens(row.prediction->job.workload.context), &*row.prediction});
      }
    }
    return stages;
  }

  /// With a point for each GPU count that will do.
  template <typename Height>
  PointChart::Series series_of(const CasePlans& named, const Plan& plan, Height height) const {
    PointChart::Series series{named.name, colour_of(named)};
    for (const PlanRow& row : plan.rows) {
      if (!row.prediction) continue;
      const Workload& workload = row.prediction->job.workload;
      std::string tag = marks_batches_ ? "batch " + format_count(*workload.batch) : "";
      if (!request_.context) tag = fmt::format("{}, {}", format_tokens(workload.context), label_of(row.limit));
      series.points.push_back({1.0 * row.gpus, 1.0 * height(*row.prediction), point_details(*row.prediction), tag});
    }
    std::ranges::sort(series.points, {}, &PointChart::Point::x);
    return series;
  }

  /// A line for each case.
  template <typename Height>
  PointChart against_gpus(ChartAxis y, Height height) const {
    PointChart chart{{"GPUs", Measure::count, true}, std::move(y)};
    for (const CasePlans& named : plans_) chart.series.push_back(series_of(named, named.leading(), height));
    return chart;
  }

  static bool leads_with_usable(const CasePlans& named) { return &named.leading() != &named.longest(); }

  void add_longest_contexts() {
    const auto context = [](const Prediction& row) { return row.job.workload.context; };
    PointChart chart = against_gpus({"tokens", Measure::tokens, true}, context);
    for (const CasePlans& named : plans_) {
      if (!leads_with_usable(named)) continue;
      PointChart::Series longest = series_of(named, named.longest(), context);
      longest.name = plans_.size() > 1 ? named.name + ", longest that fits" : "longest that fits";
      longest.joined = plans_.size() == 1;
      if (plans_.size() == 1) {
        chart.series.front().name = "at a usable pace";
        longest.colour = 1;
      }
      chart.series.push_back(longest);
    }
    page_.add_chart("Longest context against GPU count",
                    "Beside each point: its tokens, and what stops a longer context. K is 1,024 and M is 1,048,576.",
                    chart);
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

  void add_case_table(const std::function<std::vector<TableRow>(const CasePlans&)>& table_of) {
    std::vector<TableRow> rows;
    for (const CasePlans& named : plans_) {
      std::vector<TableRow> table = table_of(named);
      for (TableRow& row : table) row.erase(row.end() - 2);  // a page has room for the layout in full
      for (std::size_t row = rows.empty() ? 0 : 1; row < table.size(); ++row) {
        if (plans_.size() > 1) table[row].insert(table[row].begin(), row == 0 ? "" : named.name);
        rows.push_back(std::move(table[row]));
      }
    }
    page_.add_table(rows, std::string(plans_.size() > 1 ? "l" : "") + plan_table_alignment);
  }

  void add_rows() {
    if (std::ranges::any_of(plans_, leads_with_usable))
      add_case_table([](const CasePlans& named) { return plan_table(*named.usable, "usable context"); });
    add_case_table(
        [](const CasePlans& named) { return plan_table(named.longest(), context_header_of(named.longest())); });
    std::vector<std::string> notes;
    if (marks_batches_ && plans_.size() > 1) notes.emplace_back(batches_sentence);
    for (const CasePlans& named : plans_) {
      for (const std::string& note : case_notes(named))
        notes.push_back(plans_.size() > 1 ? named.name + ". " + note : note);
    }
    page_.add_list(notes);
  }

  void add_context_curves() {
    const ChartAxis contexts{"context in tokens", Measure::tokens, true};
    PointChart time{contexts, step_axis(), {}, step_limit()};
    PointChart use{contexts, {"MFU", Measure::share}};
    for (const CasePlans& named : plans_) {
      if (!trade_offs_for(named).answer) continue;
      const ContextCurves& curves = trade_offs_for(named).curves;
      PointChart::Series times{row_label(named, *trade_offs_for(named).answer), colour_of(named)};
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
    return TimeAndCost{trains ? totals->seconds / seconds_a_day : rival.step_s,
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
    for (const CasePlans& named : plans_) {
      std::vector<Prediction> rivals = trade_offs_for(named).rivals;
      const BudgetTerms& terms = named.leading().request.budget;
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

  const Study& study_;
  const std::vector<CasePlans>& plans_;
  const TradeOffs& trade_offs_;
  const PlanRequest& request_;
  WorkloadKind kind_;
  bool marks_batches_ = false;
  Page page_;
  std::vector<LabelledPrediction> answers_;
  std::vector<LabelledPrediction> rows_;  // those that will do, by GPU count
};

}  // namespace

std::string plan_page(const Presets& presets, const Study& study, const TradeOffs& trade_offs,
                      const std::string& command) {
  return PlanPage(study, trade_offs).html(presets, command);
}

}  // namespace ringsim

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/api/states.hpp"
#include "sim/plan/sweep/journal.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/sweep_file.hpp"
#include "sim/report/sweep_report.hpp"

namespace ringsim {
namespace {

SweepResult::Row public_sweep_row(const std::vector<SweepAxis>& axes, const SweepRow& row) {
  SweepResult::Row found{row.point, values_at(axes, row.point), row.status, row.reason};
  if (!row.is_predicted()) return found;
  const bool fits = row.status == PointStatus::fits;
  found.figures = {.verdict = row.verdict,
                   .step_time_s = detail::only_if(fits, row.step_s),
                   .tokens_per_s = detail::only_if(fits, row.tokens_per_s),
                   .tokens_per_s_per_gpu = detail::only_if(fits, row.tokens_per_s / row.gpus),
                   .mfu = detail::only_if(fits, row.mfu),
                   .peak_memory_bytes = row.peak_memory_bytes,
                   .reserved_memory_bytes = row.reserved_memory_bytes,
                   .needed_memory_bytes = row.needed_memory_bytes,
                   .gpus = row.gpus,
                   .context = row.context,
                   .batch = row.batch,
                   .bottleneck = row.bottleneck,
                   .layout = row.layout,
                   .choices = row.choices,
                   .outside_validation = row.outside_validation,
                   .notes = row.notes,
                   .refusals = row.refusals,
                   .totals = row.budget ? row.budget->totals : std::nullopt};
  return found;
}

void check_sweep_budget(const SweepRequest& request, const std::vector<SweepAxis>& axes) {
  BudgetTerms terms = request.budget;
  check_budget_terms(terms);
  if (request.gpu_hour_prices.empty()) return;
  const std::optional<std::size_t> axis = priced_axis(axes);
  if (!axis || axes[*axis].values.size() != request.gpu_hour_prices.size())
    throw InputError("give --gpu-hour-price once, or once for each value of --vary cluster in the same order");
  for (const double price : request.gpu_hour_prices) {
    terms.gpu_hour_price = price;
    check_budget_terms(terms);
  }
}

/// The build and the budget: all that the rows depend on beside their scenarios.
std::string sweep_conditions(const SweepRequest& request) {
  const BudgetTerms& terms = request.budget;
  const FailureTerms failures = terms.failures.value_or(FailureTerms{});
  std::string text(detail::build_id);
  for (const std::optional<double>& figure : std::initializer_list<std::optional<double>>{
           terms.tokens, terms.fewer_steps, terms.gpu_hour_price, terms.gpu_power_w, terms.kwh_price,
           failures.gpu_mtbf_s, failures.checkpoint_s, failures.restart_s, failures.interval_s})
    text += fmt::format(" {}", figure.value_or(-1));
  for (const double price : request.gpu_hour_prices) text += fmt::format(" {}", price);
  return text;
}

SweepRow predict_point(const SweepPoints& points, int point, const SweepRequest& request, const Runtime& runtime) {
  try {
    BudgetTerms terms = request.budget;
    if (!request.gpu_hour_prices.empty())
      terms.gpu_hour_price = request.gpu_hour_prices[value_index(points.axes, *priced_axis(points.axes), point)];
    Prediction prediction = predict_scenario(points.scenario_at(point), {}, runtime);
    prediction.budget = budget_of(prediction, terms);
    return sweep_row_of(point, prediction);
  } catch (const Cancelled&) {
    throw;
  } catch (const InputError& error) {
    return {point, PointStatus::illegal, error.what()};
  } catch (const std::exception& error) {
    return {point, PointStatus::failed, fmt::format("a bug in ringsim, please report it: {}", error.what())};
  }
}

void run_one_by_one(const SweepTasks& tasks) {
  for (const int point : tasks.points) tasks.on_done(point, tasks.work(point));
}

/// Fills the rows of one shard, from its journal and then by predicting.
class SweepRun {
 public:
  SweepRun(const SweepPoints& points, const SweepRequest& request, const Runtime& runtime)
      : points_(points),
        request_(request),
        runtime_(runtime),
        sweep_{points.identity(sweep_conditions(request)), points.axes, request.shard},
        own_points_(points_of(request.shard, point_count(points.axes))) {}

  detail::SweepState run() && {
    if (request_.journal_beside) resume();
    runtime_.report(rows_.size(), own_points_.size());
    request_.run_tasks ? request_.run_tasks(open_tasks()) : run_one_by_one(open_tasks());
    if (rows_.size() < own_points_.size()) throw InputError("run_tasks returned before every point had ended");
    for (auto& [point, row] : rows_) sweep_.rows.push_back(std::move(row));

    if (points_.identity(sweep_conditions(request_)) != sweep_.identity) {
      discard("an input file changed during the sweep; run it again");
    }
    const auto is_illegal = [](const SweepRow& row) { return row.status == PointStatus::illegal; };
    if (sweep_.shard.count == 1 && std::ranges::all_of(sweep_.rows, is_illegal)) {
      discard("no point is legal; the first: " + sweep_.rows.front().reason);
    }
    return {std::move(sweep_), journal_ ? std::optional(journal_->file()) : std::nullopt};
  }

 private:
  /// The journal's name holds the sweep's identity, so a changed sweep starts afresh and leaves the old rows alone.
  void resume() {
    journal_.emplace(fmt::format("{}.{}-{}of{}.partial", request_.journal_beside->string(), sweep_.identity,
                                 sweep_.shard.number, sweep_.shard.count),
                     sweep_header_line(sweep_));
    for (const std::string& line : journal_->take_earlier_lines()) {
      const std::optional<SweepRow> row = parse_sweep_row(line);
      if (row && std::ranges::binary_search(own_points_, row->point)) add(*row);
    }
    if (rows_.empty() || !request_.on_resume) return;
    request_.on_resume({static_cast<int>(rows_.size()), static_cast<int>(own_points_.size())}, journal_->file());
  }

  SweepTasks open_tasks() {
    SweepTasks tasks{own_points_};
    std::erase_if(tasks.points, [&](int point) { return rows_.contains(point); });
    tasks.work = [this](int point) -> std::string {
      try {
        return sweep_row_line(points_.axes, predict_point(points_, point, request_, runtime_.for_part()));
      } catch (const Cancelled&) {
        return "";  // this may be any thread, so on_done throws it again
      }
    };
    tasks.on_done = [this](int point, const std::string& line) {
      if (line.empty()) runtime_.throw_if_cancelled();
      const SweepRow row =
          parse_sweep_row(line).value_or(SweepRow{point, PointStatus::failed, "its result is not finite"});
      // Failed points stay out of the journal, so that they are tried again.
      if (journal_ && row.status != PointStatus::failed) journal_->append(line);
      finish(row);
    };
    tasks.on_worker_death = [this](int point, const std::string& how) {
      finish({point, PointStatus::failed, fmt::format("its worker ended ({}); memory may have run out", how)});
    };
    return tasks;
  }

  void add(const SweepRow& row) {
    if (rows_.emplace(row.point, row).second && request_.on_row) request_.on_row(public_sweep_row(points_.axes, row));
  }

  void finish(const SweepRow& row) {
    add(row);
    runtime_.report(rows_.size(), own_points_.size());
  }

  [[noreturn]] void discard(const std::string& why) {
    if (journal_) journal_->remove();
    throw InputError(why);
  }

  const SweepPoints& points_;
  const SweepRequest& request_;
  const Runtime& runtime_;
  Sweep sweep_;
  std::vector<int> own_points_;
  std::optional<Journal> journal_;
  std::map<int, SweepRow> rows_;
};

}  // namespace

SweepResult Workspace::sweep(const ScenarioSource& source, const std::vector<SweepAxis>& axes,
                             const SweepRequest& request, const Control& control) const {
  if (axes.empty()) throw InputError("a sweep needs a key to vary");
  check_shard(request.shard);
  const detail::SharedPresets presets = state()->presets();
  const SweepPoints points{*presets, document_of(source), source.overrides, checked_axes(axes)};
  check_sweep_budget(request, points.axes);
  const Runtime runtime = state()->runtime(control);
  return SweepResult(detail::shared(SweepRun(points, request, runtime).run()));
}

SweepResult merge_sweeps(const std::vector<std::filesystem::path>& shard_files) {
  if (shard_files.empty()) throw InputError("a merge needs one or more files");
  return SweepResult(detail::shared(detail::SweepState{merge_shards(shard_files)}));
}

const std::vector<SweepAxis>& SweepResult::axes() const { return state()->sweep.axes; }

std::vector<SweepResult::Row> SweepResult::rows() const {
  std::vector<Row> rows;
  rows.reserve(state()->sweep.rows.size());
  for (const SweepRow& row : state()->sweep.rows) rows.push_back(public_sweep_row(axes(), row));
  return rows;
}

bool SweepResult::has_failed_points() const {
  return std::ranges::count(state()->sweep.rows, PointStatus::failed, &SweepRow::status) > 0;
}

std::string SweepResult::answer() const { return sweep_answer(state()->sweep); }
const std::optional<std::filesystem::path>& SweepResult::journal() const { return state()->journal; }

std::string SweepResult::text(std::size_t most_rows) const {
  return sweep_text(state()->sweep, std::min(most_rows, state()->sweep.rows.size()));
}

std::string SweepResult::json() const { return sweep_json_text(state()->sweep); }
std::string SweepResult::csv() const { return sweep_csv(state()->sweep); }
std::string SweepResult::html(const std::string& command) const { return sweep_page(state()->sweep, command); }

}  // namespace ringsim

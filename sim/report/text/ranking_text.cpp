#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/launch/launch_settings.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/ranking_report.hpp"
#include "sim/report/wording.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_missed_rows = 8;

/// Rows are added a cell at a time, and the first one names the columns.
class TableBuilder {
 public:
  void start_row() { table_.rows.resize(std::max<std::size_t>(table_.rows.size() + 1, 2)); }
  void add(const std::string& header, std::string cell, char alignment = 'r') {
    if (table_.rows.size() == 2) {
      table_.rows.front().push_back(header);
      table_.alignment += alignment;
    }
    table_.rows.back().push_back(std::move(cell));
  }
  AlignedTable table() const { return table_; }

 private:
  AlignedTable table_;
};

void add_step_cells(TableBuilder& table, const Prediction& prediction) {
  table.add("batch", format_count(*prediction.job.workload.batch));
  table.add(step_name(prediction.job.workload.kind), format_seconds(prediction.step_s));
  table.add("tokens/s a GPU", format_token_rate(prediction.tokens_per_s() / prediction.job.gpus));
  table.add("TFLOP/s a GPU", format_tflops(flops_per_s_per_gpu(prediction)));
  table.add("layout", layout_shorthand(prediction.job.layout), 'l');
}

std::string standing_of(const Study& study, const Ranking& ranking, const Quote& quote) {
  std::vector<std::string> words;
  const bool has_rivals = ranking.quotes.size() > 1;
  if (&quote == ranking.recommended() && &quote != ranking.best()) words.emplace_back("recommended");
  if (&quote == ranking.best() && has_rivals) words.emplace_back(ranking.is_priced ? "cheapest" : "smallest");
  if (quote.ties_with_best) words.emplace_back("ties on cost");
  if (&quote == ranking.fastest() && has_rivals) words.emplace_back("fastest");
  if (quote.ties_with_fastest) words.emplace_back("ties on time");
  const LimitShares shares = shares_of(quote, study.request);
  const LimitShares slow = slow_end_shares_of(quote, study.request).value_or(shares);
  if (slow.days > 1) words.emplace_back(shares.days > 1 ? "late" : "may be late");
  if (slow.cost > 1) words.emplace_back(shares.cost > 1 ? "too dear" : "may be too dear");
  if (slow.step > 1) words.emplace_back("step may be too slow");
  return fmt::format("{}", fmt::join(words, ", "));
}

std::vector<const Quote*> shown_quotes(const Ranking& ranking) {
  std::vector<const Quote*> shown;
  for (const Quote& quote : ranking.quotes.empty() ? ranking.missed : ranking.quotes) shown.push_back(&quote);
  if (ranking.quotes.empty()) shown.resize(std::min(shown.size(), most_missed_rows));
  return shown;
}

bool is_doubted(const Quote& quote) { return quote.days_range && !quote.outside_validation().empty(); }

/// "dgx-h100 on 64, 128; dgx-b200 on 32"
std::string counts_by_case(const Study& study, const std::vector<Quote>& quotes) {
  std::vector<std::string> parts;
  for (int index = 0; index < std::ssize(study.cases); ++index) {
    std::vector<int> counts;
    for (const Quote& quote : quotes) {
      if (quote.case_index == index) counts.push_back(quote.gpus);
    }
    std::ranges::sort(counts);
    const std::string& name = study.cases[index].name;
    if (!counts.empty())
      parts.push_back(fmt::format("{}{} GPUs", name.empty() ? "" : name + " on ", fmt::join(counts, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// Where ringsim chose the counts, those below the fewest are no news.
void add_empty_counts(const Study& study, const CasePlans& one, std::vector<std::string>& notes) {
  const bool has_quotes = std::ranges::any_of(study.rankings, [&](const Ranking& ranking) {
    const auto is_own = [&](const Quote& quote) { return &study.cases[quote.case_index] == &one; };
    return std::ranges::any_of(ranking.quotes, is_own) || std::ranges::any_of(ranking.missed, is_own);
  });
  for (std::size_t index = 0; index < one.stages.front().rows.size(); ++index) {
    for (const Plan& stage : one.stages) {
      const PlanRow& row = stage.rows[index];
      if (row.prediction && row.prediction->budget->totals) continue;
      if (study.request.gpu_counts.empty() && has_quotes && !row.prediction && row.limit != Limit::layout) break;
      notes.push_back(fmt::format("{} {} {}{}: {}.", one.name.empty() ? "On" : one.name + " on", format_count(row.gpus),
                                  row.gpus == 1 ? "GPU" : "GPUs",
                                  one.stages.size() > 1 ? " at " + format_tokens(*stage.request.context) : "",
                                  row.prediction ? "failures come too often for the run to end" : why_empty(row)));
      break;
    }
  }
}

/// The table has the GPUs in use, so a count that was asked for would otherwise just be missing.
void add_idle_counts(const Study& study, const CasePlans& one, std::vector<std::string>& notes) {
  if (study.request.gpu_counts.empty()) return;
  for (std::size_t row = 0; row < one.stages.front().rows.size(); ++row) {
    const int asked = one.stages.front().rows[row].gpus;
    const std::optional<Quote> quote = quote_of(one.stages, row);
    if (!quote || quote->gpus == asked) continue;
    notes.push_back(fmt::format("{} {} GPUs the best plan uses {}, and the cost leaves out the idle ones.",
                                one.name.empty() ? "On" : one.name + " on", format_count(asked),
                                format_count(quote->gpus)));
  }
}

bool quoted_batches_differ(const Ranking& ranking) {
  std::vector<const Prediction*> predictions;
  for (const Quote* quote : shown_quotes(ranking)) predictions.push_back(&quote->longest());
  return batches_differ(predictions);
}

std::string quote_details(const Presets& presets, const Study& study, const Quote& quote) {
  const Job& job = quote.longest().job;
  std::string text = fmt::format("\n{} on {}\n", job.model.name, quote_name(study, quote));
  if (quote.stages.size() > 1) {
    const AlignedTable table = stage_table(quote);
    text += format_table(table.rows, table.alignment, 2) + "\n";
  }
  std::vector<std::string> notes;
  std::string further;
  for (const PlanRow& stage : quote.stages) {
    const Prediction& prediction = *stage.prediction;
    const std::string context = format_tokens(prediction.job.workload.context);
    const int idle = quote.gpus - prediction.job.gpus;
    text += fmt::format("  At {}: {}{}{}. MFU {}, limited by {}.\n", context, describe_layout(prediction.job),
                        job.workload.kind == WorkloadKind::train ? "; " + describe_choices(prediction.job) : "",
                        idle > 0 ? fmt::format("; {} idle", format_count(idle)) : "", format_percent(prediction.mfu()),
                        describe_bottleneck(prediction));
    for (const std::string& note : prediction.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
    const std::string launch = launch_text(presets, prediction);
    if (!launch.empty() && quote.stages.size() > 1) further += fmt::format("\n== The stage at {} ==", context);
    further += launch;
  }
  for (const std::string& note : notes) text += fmt::format("  Note: {}\n", note);
  if (quote.stages.size() == 1) text += budget_text({&quote.longest()});
  return text + further;
}

}  // namespace

AlignedTable ranking_table(const Study& study, const Ranking& ranking) {
  TableBuilder table;
  for (const Quote* quote : shown_quotes(ranking)) {
    table.start_row();
    if (study.cases.size() > study.rankings.size())
      table.add("cluster", study.rankings.size() == 1 ? quote->plan : quote->cluster(), 'l');
    table.add("GPUs", format_count(quote->gpus) + (is_doubted(*quote) ? "*" : " "));
    table.add("days", format_estimate(quote->days(), quote->days_range));
    if (ranking.is_priced) {
      table.add("cost", format_estimate(*quote->totals.cost, quote->cost_range));
    } else {
      table.add("GPU-hours", format_estimate(quote->totals.gpu_hours));
    }
    table.add("", standing_of(study, ranking, *quote), 'l');
    if (quote->stages.size() == 1) {
      add_step_cells(table, quote->longest());
    } else {
      for (const PlanRow& stage : quote->stages) {
        const Job& job = stage.prediction->job;
        table.add("at " + format_tokens(job.workload.context), layout_shorthand(job.layout), 'l');
      }
    }
  }
  return table.table();
}

AlignedTable stage_table(const Quote& quote) {
  TableBuilder table;
  const auto add_totals = [&](double tokens, const Totals& totals, const LikelyRange& days, const LikelyRange& cost) {
    table.add("tokens", format_token_budget(tokens));
    table.add("days", format_estimate(totals.seconds / seconds_a_day, days));
    table.add("GPU-hours", format_estimate(totals.gpu_hours));
    if (totals.cost) table.add("cost", format_estimate(*totals.cost, cost));
  };
  double tokens = 0;
  for (const PlanRow& stage : quote.stages) {
    const Prediction& prediction = *stage.prediction;
    const Budget& budget = *prediction.budget;
    const Totals& totals = *budget.totals;
    tokens += *budget.terms.tokens;
    table.start_row();
    table.add("context", format_tokens(prediction.job.workload.context));
    add_totals(*budget.terms.tokens, totals, likely_seconds(prediction.job, totals.seconds / seconds_a_day),
               likely_seconds(prediction.job, totals.cost.value_or(0)));
    if (budget.goodput) table.add("goodput", format_percent(budget.goodput->used.goodput));
    add_step_cells(table, prediction);
  }
  table.start_row();
  table.add("context", "total");
  add_totals(tokens, quote.totals, quote.days_range, quote.cost_range);
  AlignedTable built = table.table();
  built.rows.back().resize(built.rows.front().size());
  return built;
}

std::vector<std::string> ranking_notes(const Study& study) {
  const auto any_shown = [&](const auto& holds) {
    return std::ranges::any_of(study.rankings, [&](const Ranking& ranking) {
      return std::ranges::any_of(shown_quotes(ranking), [&](const Quote* quote) { return holds(*quote); });
    });
  };
  std::vector<std::string> notes;
  if (any_shown([](const Quote& quote) { return is_calibrated(quote.stages.front().prediction->job); })) {
    notes.emplace_back("In brackets is the likely range, which is narrower near the runs of the calibration.");
  } else if (any_shown([](const Quote& quote) { return quote.days_range && !is_doubted(quote); })) {
    notes.emplace_back("In brackets is the range that held four of five published runs of the kind.");
  }
  if (any_shown(is_doubted))
    notes.emplace_back("* Outside what was validated: the range is that of other jobs, and the error may exceed it.");
  if (any_shown([](const Quote& quote) { return quote.ties_with_best || quote.ties_with_fastest; })) {
    notes.push_back(fmt::format("A tie is closer than the model can tell: {:g}% on one cluster, {:g}% between two.",
                                100 * tie_on_one_cluster, 100 * tie_between_clusters));
  }
  if (!study.cases.front().longest().job.workload.batch_tokens &&
      std::ranges::any_of(study.rankings, quoted_batches_differ))
    notes.emplace_back("The batches differ. If your recipe fixes the batch, give it with --batch.");
  if (!study.request.budget.failures && study.cases.front().longest().job.workload.kind == WorkloadKind::train)
    notes.emplace_back("Checkpoints and failures are not counted; --gpu-mtbf adds them.");
  for (const Ranking& ranking : study.rankings) {
    if (ranking.best() != nullptr && !ranking.missed.empty())
      notes.push_back(fmt::format("Left out for missing a limit: {}.", counts_by_case(study, ranking.missed)));
  }
  for (const CasePlans& one : study.cases) {
    add_idle_counts(study, one, notes);
    add_empty_counts(study, one, notes);
  }
  if (study.request.gpu_counts.empty()) notes.emplace_back("To rank other counts, list them with --gpus.");
  return notes;
}

std::string rankings_text(const Presets& presets, const Study& study) {
  std::string text = fmt::format("{}\n", fmt::join(study_answer(study), "\n"));
  for (const Ranking& ranking : study.rankings) {
    const AlignedTable table = ranking_table(study, ranking);
    if (table.rows.empty()) continue;
    text += study.rankings.size() > 1 ? fmt::format("\n== {} ==\n", ranking.model) : "\n";
    text += format_table(table.rows, table.alignment);
  }
  text += "\n";
  for (const std::string& note : ranking_notes(study)) text += note + "\n";
  for (const Ranking& ranking : study.rankings) {
    if (const Quote* chosen = ranking.recommended()) text += quote_details(presets, study, *chosen);
  }
  return text;
}

}  // namespace ringsim

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/core/units.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/launch/serving_launch.hpp"
#include "sim/report/serving/serving_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

/// "8,192", or "100 to 8,192"
std::string token_span(std::int64_t least, std::int64_t most) {
  return least == most ? format_count(most) : fmt::format("{} to {}", format_count(least), format_count(most));
}

std::string lengths_phrase(const Traffic& traffic, const TokenLengths& lengths, std::int64_t Request::* part) {
  if (!traffic.listed.empty()) {
    const auto [least, most] = std::ranges::minmax(traffic.listed, {}, part);
    return token_span(least.*part, most.*part);
  }
  const auto [least, most] = std::ranges::minmax(lengths.tokens);
  return token_span(std::max<std::int64_t>(1, std::llround(least * traffic.shortest)), most);
}

double cached_share_of(const Traffic& traffic) {
  double prompts = 0;
  double cached = 0;
  for (const Request& request : traffic.listed) {
    prompts += request.prompt;
    cached += request.cached;
  }
  return cached > 0 ? cached / prompts : traffic.cached_share;
}

std::string traffic_phrase(const ServingOutcome& outcome) {
  const Traffic& traffic = outcome.job.service->traffic;
  std::string text =
      fmt::format("prompts of {} tokens and outputs of {}", lengths_phrase(traffic, traffic.prompt, &Request::prompt),
                  lengths_phrase(traffic, traffic.output, &Request::output));
  if (const double share = cached_share_of(traffic); share > 0)
    text += fmt::format("; {} of the prompts' tokens are cached", format_percent(share));
  return text;
}

std::string arrivals_phrase(const ServingOutcome& outcome) {
  const Traffic& traffic = outcome.job.service->traffic;
  std::string text = describe_load(traffic.concurrency, traffic.rate_per_s);
  text += traffic.concurrency > 0 ? " in a closed loop" : text.empty() ? "the listed arrivals" : ", at random";
  return outcome.queue ? fmt::format("{}; {} simulated", text, describe_count(outcome.queue->requests, "request"))
                       : text;
}

std::string workers_phrase(const ServingPool& pool) {
  return fmt::format("{} x {}: {}; up to {} tokens an iteration", format_count(pool.workers),
                     describe_gpus(pool.shape.gpus), describe_layout(pool.job), format_count(pool.shape.token_budget));
}

std::string pool_use_phrase(const ServingPool& pool, const PoolUse& use) {
  return fmt::format("{} tokens; {} in use on average and {} at most; {}", format_count(pool.cache_tokens),
                     format_percent(use.mean_cache_share), format_percent(use.most_cache_share),
                     describe_count(use.preemptions, "preemption"));
}

/// The columns that a deployment and a point of its curve share.
void add_load_headers(AlignedTable& table, LatencyFigure figure, bool is_priced) {
  TableRow& header = table.rows.front();
  header.insert(header.end(), {"load", name_of(figure) + " TTFT", name_of(figure) + " TPOT", "output tokens/s a GPU",
                               "and a user", "cache"});
  if (is_priced) header.emplace_back("cost a million");
  table.alignment.resize(header.size(), 'r');
}

void add_load_cells(TableRow& row, int gpus, const LoadPoint& point, LatencyFigure figure,
                    std::optional<double> price) {
  const QueueResult& queue = point.queue;
  const std::optional<double> user_rate = tokens_per_s_per_user(queue);
  const std::string load = describe_load(point.concurrency, point.rate_per_s);
  row.insert(row.end(),
             {load.empty() ? "listed" : load,
              queue.latencies ? format_seconds(figure_of(queue.latencies->ttft_s, figure)) : "not sustained",
              user_rate ? format_seconds(figure_of(queue.latencies->tpot_s, figure)) : "-",
              format_token_rate(queue.output_tokens_per_s / gpus), user_rate ? format_token_rate(*user_rate) : "-",
              format_percent(queue.decode.mean_cache_share)});
  if (const auto cost = serving_cost(gpus, queue, price))
    row.push_back(format_estimate(cost->per_million_output_tokens));
}

void add_deployment_row(AlignedTable& table, const ServingAnswer& answer, const ServingChoice* choice) {
  TableRow& row = table.rows.emplace_back();
  if (!answer.name.empty()) row.push_back(answer.name);
  row.push_back(choice != nullptr ? format_count(choice->outcome.job.gpus) : "-");
  row.push_back(choice != nullptr ? deployment_shorthand(choice->outcome) : "-");
  std::string verdict = "does not fit";
  if (choice != nullptr && choice->outcome.fits()) {
    const ServingOutcome& outcome = choice->outcome;
    const Traffic& traffic = outcome.job.service->traffic;
    add_load_cells(row, outcome.job.gpus, {traffic.concurrency, traffic.rate_per_s, *outcome.queue},
                   answer.plan.targets.figure, answer.gpu_hour_price);
    verdict = choice->meets_targets ? name_of(outcome.limit) : outcome.is_sustained() ? "too slow" : "not sustained";
  }
  row.resize(table.rows.front().size() - 1, "-");
  row.push_back(verdict);
}

std::string titled_table(const std::string& title, const AlignedTable& table) {
  return table.rows.size() > 1 ? fmt::format("\n{}\n{}", title, format_table(table.rows, table.alignment, 2)) : "";
}

/// Of a worker's busy time, with a column for each pool.
AlignedTable busy_time_table(const QueueResult& queue) {
  std::vector<const PoolUse*> uses{&queue.decode};
  if (queue.prefill) uses.insert(uses.begin(), &*queue.prefill);
  AlignedTable table{.alignment = "lrr"};
  if (queue.prefill) table.rows.push_back({"", "prefill", "decode"});
  for (const TimePart part : enum_values<TimePart>) {
    TableRow row{label_of(part)};
    bool is_seen = false;
    for (const PoolUse* use : uses) {
      const double whole_s = std::accumulate(use->time.seconds.begin(), use->time.seconds.end(), 0.0);
      const double share = whole_s > 0 ? use->time[part] / whole_s : 0;
      is_seen = is_seen || share >= 5e-4;
      row.push_back(format_percent(share));
    }
    if (is_seen) table.rows.push_back(std::move(row));
  }
  return table;
}

std::string deployment_text(const ServingOutcome& outcome, std::optional<double> price) {
  std::string text = "\n" + format_table(service_facts(outcome), "", 2);
  if (!outcome.fits()) return text;
  if (outcome.is_sustained()) text += titled_table("Latency", latency_table(*outcome.queue->latencies));
  text += titled_table(outcome.is_sustained() ? "Throughput" : "Throughput with a full queue",
                       {serving_rates(outcome, price), ""});
  return text + titled_table("A worker's busy time", busy_time_table(*outcome.queue));
}

}  // namespace

std::vector<TableRow> service_facts(const ServingOutcome& outcome) {
  const Job& job = outcome.job;
  std::vector<TableRow> rows{
      {"service", fmt::format("{}, in {}", describe_service(job), name_of(job.workload.precision))},
      {"traffic", traffic_phrase(outcome)},
      {"load", arrivals_phrase(outcome)},
      {"layout", fmt::format("{}: {}", describe_gpus(job.gpus), deployment_shorthand(outcome))}};
  if (outcome.prefill) rows.push_back({"prefill workers", workers_phrase(*outcome.prefill)});
  rows.push_back({outcome.prefill ? "decode workers" : "workers", workers_phrase(outcome.decode)});

  std::string software = describe_choices(outcome.decode.job);
  if (const int drafts = job.software.batching.draft_tokens; drafts > 0) {
    software += ", " + describe_count(drafts, "drafted token");
    if (const auto kept = job.service->traffic.acceptance)
      software += " with an acceptance of " + format_percent(*kept);
  }
  rows.push_back({"software", software});
  return rows;
}

std::vector<TableRow> serving_rates(const ServingOutcome& outcome, std::optional<double> gpu_hour_price) {
  const QueueResult& queue = *outcome.queue;
  const int gpus = outcome.job.gpus;
  const auto token_rates = [&](double tokens_per_s) {
    return fmt::format("{} tokens/s: {} a GPU", format_token_rate(tokens_per_s),
                       format_token_rate(tokens_per_s / gpus));
  };
  std::vector<TableRow> rows{{"requests", format_token_rate(queue.requests_per_s) + " a second"},
                             {"output", token_rates(queue.output_tokens_per_s)},
                             {"prompts", token_rates(queue.prompt_tokens_per_s)}};
  if (outcome.is_sustained() && queue.most_requests_per_s > 0)
    rows[0][1] += fmt::format(", of at most {}", format_token_rate(queue.most_requests_per_s));
  if (const auto user_rate = tokens_per_s_per_user(queue))
    rows[1][1] += fmt::format(", and {} a user", format_token_rate(*user_rate));
  if (outcome.prefill && queue.prefill) {
    rows.push_back(
        {"busy", fmt::format("prefill workers {}, decode workers {}, and the busiest link between them {}",
                             format_percent(queue.prefill->busy_share), format_percent(queue.decode.busy_share),
                             format_percent(queue.link_busy_share))});
    rows.push_back({"prefill cache", pool_use_phrase(*outcome.prefill, *queue.prefill)});
  } else {
    rows.push_back(
        {"busy", fmt::format("{} of the time, and {} of that is prefill", format_percent(queue.decode.busy_share),
                             format_percent(queue.decode.prefill_share))});
  }
  rows.push_back({outcome.prefill ? "decode cache" : "cache", pool_use_phrase(outcome.decode, queue.decode)});
  if (const auto cost = serving_cost(gpus, queue, gpu_hour_price)) {
    rows.push_back(
        {"cost", fmt::format("{} an hour: {} for a million output tokens, or {} for a million of prompts and outputs",
                             format_token_rate(cost->per_hour), format_estimate(cost->per_million_output_tokens),
                             format_estimate(cost->per_million_tokens))});
  }
  return rows;
}

AlignedTable latency_table(const RequestLatencies& latencies) {
  AlignedTable table{{{"", "mean", "p50", "p90", "p99"}}, "lrrrr"};
  const auto add = [&](const char* label, const LatencySpread& spread) {
    if (spread.mean <= 0) return;
    TableRow& row = table.rows.emplace_back(TableRow{label});
    for (const LatencyFigure figure : enum_values<LatencyFigure>)
      row.push_back(format_seconds(figure_of(spread, figure)));
  };
  const auto add_part = [&](const char* label, double mean_s) {
    if (mean_s > 0) table.rows.push_back({label, format_seconds(mean_s), "", "", ""});
  };
  add("to the first token (TTFT)", latencies.ttft_s);
  add_part("  waiting", latencies.mean_wait_s);
  add_part("  prefill", latencies.mean_prefill_s);
  add_part("  cache transfer", latencies.mean_transfer_s);
  add("a token, over a request (TPOT)", latencies.tpot_s);
  add("between two tokens (ITL)", latencies.itl_s);
  add("whole request", latencies.latency_s);
  return table;
}

AlignedTable deployment_table(const ServingStudy& study) {
  const ServingAnswer& leader = study.leader();
  AlignedTable table{{{"GPUs", "workers"}}, "rl"};
  if (!leader.name.empty()) table = {{{"cluster", "GPUs", "workers"}}, "lrl"};
  add_load_headers(table, leader.plan.targets.figure, leader.gpu_hour_price.has_value());
  table.rows.front().emplace_back("limit");
  if (!study.is_searched && study.answers.size() == 1) return table;
  const auto add_answer = [&](const ServingAnswer& answer) {
    const std::vector<const ServingChoice*> choices = leading_choices(answer.plan);
    if (choices.empty()) add_deployment_row(table, answer, nullptr);
    for (const ServingChoice* choice : choices) add_deployment_row(table, answer, choice);
  };
  add_answer(leader);
  for (const ServingChoice& other : leader.plan.others) add_deployment_row(table, leader, &other);
  for (const ServingAnswer& answer : study.answers) {
    if (&answer != &leader) add_answer(answer);
  }
  return table;
}

AlignedTable curve_table(const ServingChoice& choice, LatencyFigure figure, std::optional<double> gpu_hour_price) {
  AlignedTable table{{TableRow{}}, ""};
  add_load_headers(table, figure, gpu_hour_price.has_value());
  for (const LoadPoint& point : choice.curve)
    add_load_cells(table.rows.emplace_back(), choice.outcome.job.gpus, point, figure, gpu_hour_price);
  return table;
}

std::string serving_text(const Presets& presets, const ServingStudy& study) {
  const ServingAnswer& leader = study.leader();
  const std::vector<const ServingChoice*> choices = leading_choices(leader.plan);
  std::string text;
  for (const std::string& sentence : serving_answer(study)) text += sentence + "\n";
  if (!choices.empty()) {
    const ServingChoice& best = *choices.front();
    if (!best.outcome.remedies.empty()) text += "What would help:\n";
    for (const std::string& remedy : best.outcome.remedies) text += "  - " + remedy + "\n";
    text += titled_table("Deployments, with rates and costs of output tokens", deployment_table(study));
    text += deployment_text(best.outcome, leader.gpu_hour_price);
    const bool is_replay = best.outcome.job.service->traffic.has_arrivals;
    text += titled_table(is_replay ? "At other loads, with these lengths and random arrivals" : "At other loads",
                         curve_table(best, leader.plan.targets.figure, leader.gpu_hour_price));
  }
  const std::vector<std::string> notes = serving_notes(study);
  if (!notes.empty()) text += "\n";
  for (const std::string& note : notes) text += "Note: " + note + "\n";
  return choices.empty() ? text : text + serving_launch_text(presets, choices.front()->outcome);
}

}  // namespace ringsim

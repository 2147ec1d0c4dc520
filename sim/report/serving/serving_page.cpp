#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/core/units.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/launch/serving_launch.hpp"
#include "sim/report/serving/serving_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

struct DrawnDeployment {
  std::string name;
  const ServingChoice* choice = nullptr;
  std::optional<double> gpu_hour_price;

  int gpus() const { return choice->outcome.job.gpus; }
};

struct DrawnPool {
  std::string name;
  const ServingPool* pool = nullptr;
  const PoolUse* use = nullptr;  // null if the deployment does not fit
};

struct DrawnLatency {
  const char* name;
  LatencySpread RequestLatencies::* spread;
  double LatencyTargets::* target_s;
};
constexpr DrawnLatency drawn_ttft{"time to first token", &RequestLatencies::ttft_s, &LatencyTargets::max_ttft_s};
constexpr DrawnLatency drawn_tpot{"time per token", &RequestLatencies::tpot_s, &LatencyTargets::max_tpot_s};

double drawn_seconds(const QueueResult& queue, const DrawnLatency& latency, LatencyFigure figure) {
  return figure_of((*queue.latencies).*latency.spread, figure);
}

std::vector<DrawnDeployment> drawn_deployments(const ServingStudy& study) {
  std::vector<DrawnDeployment> drawn;
  for (const ServingAnswer& answer : study.answers) {
    for (const ServingChoice* choice : leading_choices(answer.plan)) {
      const ServingOutcome& outcome = choice->outcome;
      if (!outcome.fits()) continue;
      drawn.push_back({fmt::format("{}{}{} on {}", answer.name, answer.name.empty() ? "" : ", ",
                                   outcome.prefill ? "separate pools" : "one pool", describe_gpus(outcome.job.gpus)),
                       choice, answer.gpu_hour_price});
    }
  }
  return drawn;
}

std::vector<DrawnPool> drawn_pools(const ServingOutcome& outcome) {
  const PoolUse* decode = outcome.queue ? &outcome.queue->decode : nullptr;
  if (!outcome.prefill) return {{"a worker", &outcome.decode, decode}};
  return {{"a prefill worker", &*outcome.prefill, outcome.queue ? &*outcome.queue->prefill : nullptr},
          {"a decode worker", &outcome.decode, decode}};
}

std::vector<Page::Tile> service_tiles(const ServingAnswer& answer, const ServingOutcome& outcome) {
  const int gpus = outcome.job.gpus;
  std::vector<Page::Tile> tiles{{"GPUs", format_count(gpus), deployment_shorthand(outcome)}};
  constexpr const char* rate_label = "requests a second";
  if (!outcome.is_sustained()) {
    tiles.push_back({rate_label, outcome.fits() ? "not sustained" : "does not fit",
                     outcome.fits() ? "it serves at most " + format_token_rate(capacity_per_s(*outcome.queue)) : ""});
    return tiles;
  }
  const QueueResult& queue = *outcome.queue;
  const int clients = outcome.job.service->traffic.concurrency;
  tiles.push_back(
      {rate_label, format_token_rate(queue.requests_per_s),
       fmt::format("{}{} output tokens/s a GPU", clients > 0 ? fmt::format("from {}; ", describe_load(clients, 0)) : "",
                   format_token_rate(queue.output_tokens_per_s / gpus))});
  const LatencyTargets& targets = answer.plan.targets;
  for (const DrawnLatency& latency : {drawn_ttft, drawn_tpot}) {
    const double seconds = drawn_seconds(queue, latency, targets.figure);
    const double target_s = targets.*latency.target_s;
    const std::string beside =
        std::isfinite(target_s)
            ? fmt::format("{} the target of {}", seconds <= target_s ? "within" : "over", format_seconds(target_s))
            : "the mean is " + format_seconds(drawn_seconds(queue, latency, LatencyFigure::mean));
    if (seconds > 0)
      tiles.push_back({latency.name, format_seconds(seconds), fmt::format("{}; {}", name_of(targets.figure), beside)});
  }
  if (const auto cost = serving_cost(gpus, queue, answer.gpu_hour_price)) {
    tiles.push_back({"cost", format_estimate(cost->per_million_output_tokens),
                     fmt::format("for a million output tokens; {} an hour", format_token_rate(cost->per_hour))});
  }
  return tiles;
}

/// `is_priced`: against the cost of a million output tokens, in place of their rate.
void add_load_curve(Page& page, const std::vector<DrawnDeployment>& deployments, const LatencyTargets& targets,
                    const DrawnLatency& latency, bool is_priced) {
  const char* measure = is_priced ? "cost of a million output tokens" : "output tokens/s a GPU";
  PointChart chart{{measure, Measure::number, is_priced},
                   {fmt::format("{} {}", name_of(targets.figure), latency.name), Measure::seconds, true}};
  if (std::isfinite(targets.*latency.target_s)) chart.y_limit = targets.*latency.target_s;
  bool has_ring = false;
  bool has_bound = false;
  for (const DrawnDeployment& one : deployments) {
    const int colour = static_cast<int>(&one - deployments.data());
    PointChart::Series curve{one.name, colour};
    PointChart::Series chosen{.name = one.name, .colour = colour, .joined = false, .is_ringed = true};
    const auto add = [&](PointChart::Series& series, const QueueResult& queue, int concurrency, double rate_per_s) {
      const double x = is_priced ? serving_cost(one.gpus(), queue, one.gpu_hour_price)->per_million_output_tokens
                                 : queue.output_tokens_per_s / one.gpus();
      const double seconds = queue.latencies ? drawn_seconds(queue, latency, targets.figure) : 0;
      if (seconds > 0)
        series.points.push_back(
            {x, seconds, {describe_load(concurrency, rate_per_s), deployment_shorthand(one.choice->outcome)}});
      // An unsustained load has the rates of a full queue.
      const double room = queue.latencies ? queue.most_requests_per_s / queue.requests_per_s : 1;
      if (room > 0) curve.x_limit = is_priced ? x / room : x * room;
    };
    for (const LoadPoint& point : one.choice->curve) add(curve, point.queue, point.concurrency, point.rate_per_s);
    const ServingOutcome& outcome = one.choice->outcome;
    add(chosen, *outcome.queue, outcome.job.service->traffic.concurrency, outcome.job.service->traffic.rate_per_s);
    has_ring = has_ring || !chosen.points.empty();
    has_bound = has_bound || curve.x_limit;
    chart.series.push_back(std::move(curve));
    chart.series.push_back(std::move(chosen));
  }
  std::string caption = has_ring ? "Each dot is a load, and a ring marks the answer's." : "Each dot is a load.";
  if (chart.y_limit) caption += " The red line is the target.";
  if (has_bound) caption += " A load beyond a dotted line is not sustained, and so has no latency.";
  if (std::ranges::all_of(chart.series, [](const PointChart::Series& series) { return series.points.empty(); })) return;
  page.add_chart(fmt::format("{} against {}", latency.name, is_priced ? "cost" : "throughput"), caption, chart,
                 Page::Width::half);
}

void add_load_curves(Page& page, const ServingStudy& study) {
  const std::vector<DrawnDeployment> deployments = drawn_deployments(study);
  if (deployments.empty()) return;
  const LatencyTargets& targets = study.leader().plan.targets;
  page.start_section("Latency as the load grows");
  for (const DrawnLatency& latency : {drawn_ttft, drawn_tpot})
    add_load_curve(page, deployments, targets, latency, false);
  // Between clusters, a GPU's throughput says little without its price.
  const auto has_price = [](const DrawnDeployment& one) { return one.gpu_hour_price.value_or(0) > 0; };
  if (study.answers.size() > 1 && std::ranges::all_of(deployments, has_price)) {
    for (const DrawnLatency& latency : {drawn_ttft, drawn_tpot})
      add_load_curve(page, deployments, targets, latency, true);
  }
  for (const DrawnDeployment& one : deployments) {
    const AlignedTable table = curve_table(*one.choice, targets.figure, one.gpu_hour_price);
    if (table.rows.size() > 1)
      page.add_folded_table("The figures at each load: " + one.name, table.rows, table.alignment);
  }
}

std::vector<TableRow> service_opening_facts(const ServingOutcome& outcome) {
  std::vector<TableRow> facts = service_facts(outcome);
  if (!outcome.outside_validation.empty())
    facts.push_back({"not validated", fmt::format("{}", fmt::join(outcome.outside_validation, ", "))});
  return facts;
}

void add_service_findings(Page& page, const ServingStudy& study) {
  const std::vector<std::string> findings = serving_findings(study);
  if (findings.empty()) return;
  page.start_section(study.succeeds() ? "What it rests on" : "What would help, and what it rests on");
  page.add_list(findings);
}

void add_first_token_parts(Page& page, const RequestLatencies& latencies) {
  const double rest_s =
      latencies.ttft_s.mean - latencies.mean_wait_s - latencies.mean_prefill_s - latencies.mean_transfer_s;
  const BarChart chart{{"", Measure::seconds},
                       {"the mean request"},
                       {{"waiting", 3, {latencies.mean_wait_s}},
                        {"prefill", 0, {latencies.mean_prefill_s}},
                        {"cache transfer", 4, {latencies.mean_transfer_s}},
                        {"the rest", 2, {rest_s > 1e-6 * latencies.ttft_s.mean ? rest_s : 0}}}};
  page.add_chart(
      "The way to the first token",
      fmt::format("The parts add up to its mean of {}. Prefill lasts from a prompt's first chunk to its last.",
                  format_seconds(latencies.ttft_s.mean)),
      chart, Page::Width::half);
}

void add_worker_time(Page& page, const std::vector<DrawnPool>& pools, Page::Width width) {
  constexpr int idle_colour = static_cast<int>(TimePart::pipeline);  // the last part, which joins the bubble here
  BarChart chart{{"", Measure::share}};
  for (int part = 0; part < idle_colour; ++part) chart.parts.push_back({label_of(static_cast<TimePart>(part)), part});
  chart.parts[static_cast<int>(TimePart::bubble)].name = "pipeline bubble and sends";
  chart.parts.push_back({"idle", idle_colour});
  for (const auto& [name, pool, use] : pools) {
    TimeParts time = use->time;
    const double busy_s = std::accumulate(time.seconds.begin(), time.seconds.end(), 0.0);
    time[TimePart::bubble] += time[TimePart::pipeline];
    chart.bars.push_back(name);
    for (int part = 0; part < idle_colour; ++part)
      chart.parts[part].values.push_back(busy_s > 0 ? use->busy_share * time.seconds[part] / busy_s : 0);
    chart.parts.back().values.push_back(std::max(0.0, 1 - use->busy_share));
  }
  std::string caption = "Traffic counts only where the GPUs wait for it.";
  if (pools.size() == 1)
    caption += fmt::format(" Prompts take {} of the busy time.", format_percent(pools.front().use->prefill_share));
  page.add_chart("Time of a worker", caption, chart, width);
}

void add_cache_use(Page& page, const std::vector<DrawnPool>& pools) {
  BarChart chart{{"", Measure::share}, {}, {{"in use on average", 0}, {"and at its fullest", 1}, {"never used", 11}}};
  std::int64_t preemptions = 0;
  for (const auto& [name, pool, use] : pools) {
    chart.bars.push_back(name);
    chart.parts[0].values.push_back(use->mean_cache_share);
    chart.parts[1].values.push_back(std::max(0.0, use->most_cache_share - use->mean_cache_share));
    chart.parts[2].values.push_back(std::max(0.0, 1 - use->most_cache_share));
    preemptions += use->preemptions;
  }
  page.add_chart("Cache",
                 preemptions == 0
                     ? "No request lost its cache to another."
                     : fmt::format("Requests that lost their cache to another, and were prefilled again: {}.",
                                   format_count(preemptions)),
                 chart, Page::Width::half);
}

void add_service_breakdowns(Page& page, const ServingOutcome& outcome) {
  const std::vector<DrawnPool> pools = drawn_pools(outcome);
  page.start_section(outcome.fits() ? "Where time and memory go" : "Where memory goes");
  if (outcome.is_sustained()) add_first_token_parts(page, *outcome.queue->latencies);
  if (outcome.fits()) {
    add_worker_time(page, pools, outcome.is_sustained() ? Page::Width::half : Page::Width::full);
    add_cache_use(page, pools);
  }
  std::vector<LabelledMemory> memories;
  memories.reserve(pools.size());
  for (const DrawnPool& one : pools) memories.push_back({one.name, &one.pool->memory});
  page.add_chart("Memory", "The fullest GPU, with its cache full. The black mark is what the engine may use.",
                 memory_bars(memories), outcome.fits() ? Page::Width::half : Page::Width::full);
}

/// A block for each command, which `text` gives after an empty line.
void add_engine_settings(Page& page, const std::string& text) {
  if (!text.empty()) page.start_section("Launch settings");
  for (std::size_t start = 1; start < text.size();) {
    const std::size_t end = std::min(text.find("\n\n", start), text.size() - 1);
    page.add_code(text.substr(start, end - start));
    start = end + 2;
  }
}

}  // namespace

std::string serving_page(const Presets& presets, const ServingStudy& study, const std::string& command) {
  const std::vector<std::string> sentences = serving_answer(study);
  const ServingAnswer& leader = study.leader();
  const std::vector<const ServingChoice*> choices = leading_choices(leader.plan);
  const ServingChoice* best = choices.empty() ? nullptr : choices.front();
  Page page("a service under load", sentences.front(), !study.succeeds());
  if (best != nullptr) page.add_tiles(service_tiles(leader, best->outcome));
  for (std::size_t index = 1; index < sentences.size(); ++index) page.add_paragraph(sentences[index]);
  if (best != nullptr) page.add_facts(service_opening_facts(best->outcome));
  if (!study.succeeds()) add_service_findings(page, study);
  add_load_curves(page, study);
  if (const AlignedTable table = deployment_table(study); table.rows.size() > 1 && best != nullptr) {
    page.start_section("Deployments");
    page.add_table(table.rows, table.alignment);
  }
  if (study.succeeds()) add_service_findings(page, study);
  if (best == nullptr) {
    page.add_command(command);
    return page.html();
  }

  const ServingOutcome& outcome = best->outcome;
  if (outcome.fits()) {
    page.start_section(outcome.is_sustained() ? "Latency and throughput" : "Throughput with a full queue");
    if (outcome.is_sustained()) {
      const AlignedTable table = latency_table(*outcome.queue->latencies);
      page.add_table(table.rows, table.alignment);
    }
    page.add_facts(serving_rates(outcome, leader.gpu_hour_price));
  }
  add_service_breakdowns(page, outcome);
  add_engine_settings(page, serving_launch_text(presets, outcome));
  page.start_section("Assumptions");
  page.add_paragraph(
      "These figures are simulated, not measured. The requests are drawn from a seed, so the same command gives the "
      "same figures. Start-up, failures and changes of the load over a day are left out.");
  page.add_facts(hardware_facts(outcome.job.cluster));
  page.add_command(command);
  page.add_folded_code("Every input of this deployment, as a file for ringsim serving",
                       json_document(scenario_json(presets, outcome.job)));
  return page.html();
}

}  // namespace ringsim

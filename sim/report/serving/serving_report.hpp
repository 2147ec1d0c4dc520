#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>
#include <vector>

#include "sim/report/ranking_report.hpp"
#include "sim/serving/plan/serving_plan.hpp"

namespace ringsim {

/// The answer for one cluster.
struct ServingAnswer {
  std::string name;  // empty if it is the only one
  std::optional<double> gpu_hour_price;
  ServingPlan plan;

  bool succeeds() const;
};

/// What the reports of a service are given.
struct ServingStudy {
  /// If not, the scenario gave the deployment and its load. It is then each plan's only choice, which meets its targets
  /// if it sustains that load, and has a curve only if an output needs one.
  bool is_searched = false;
  std::vector<ServingAnswer> answers;

  /// Of those that succeed, the cheapest for its load; without prices, the one with the most load for each GPU.
  /// If none does, the closest.
  const ServingAnswer& leader() const;
  bool succeeds() const { return leader().succeeds(); }
};

/// Of the GPUs' hours alone.
struct ServingCost {
  double per_hour = 0;
  double per_million_output_tokens = 0;  // the whole cost, so with their prompts' prefill
  double per_million_tokens = 0;         // of prompts, cached or not, and outputs
};

/// Nothing without a price.
std::optional<ServingCost> serving_cost(int gpus, const QueueResult& queue, std::optional<double> gpu_hour_price);

/// What one user gets once the first token has come. Nothing without latencies, or where outputs have one token.
std::optional<double> tokens_per_s_per_user(const QueueResult& queue);
/// The pooled and separate choices that a plan has, the better first.
std::vector<const ServingChoice*> leading_choices(const ServingPlan& plan);

/// In sentences, of which the first can stand alone.
std::vector<std::string> serving_answer(const ServingStudy& study);
/// "Serving llama-3.1-70b on dgx-h100 with vllm"
std::string describe_service(const Job& job);
/// "1 request", "2,000 requests"
std::string describe_count(std::int64_t count, const char* noun);
/// "8 GPUs"
std::string describe_gpus(int gpus);
/// "TP8 DCP4", or "EP8 DPA8" where 8 ranks of data-parallel attention share their experts.
std::string worker_shorthand(const ServingPool& pool);
/// "2 x TP8", or "prefill 2 x TP8 PP2 + decode 1 x TP8"
std::string deployment_shorthand(const ServingOutcome& outcome);
/// "64 clients" or "2.00 requests/s"; empty for listed arrivals.
std::string describe_load(int concurrency, double rate_per_s);
/// "a p90 of 2.00 s to the first token and 50.0 ms a token"; empty if there are none.
std::string describe_targets(const LatencyTargets& targets);

// These two give terms and their phrases.

/// The traffic, the workers and the software.
std::vector<TableRow> service_facts(const ServingOutcome& outcome);
/// Throughput, cache use and cost, of an outcome that fits.
std::vector<TableRow> serving_rates(const ServingOutcome& outcome, std::optional<double> gpu_hour_price);

/// A row for each latency, and a column for each figure.
AlignedTable latency_table(const RequestLatencies& latencies);
/// Each answer's pooled and separate deployments, and then the leader's next best. Only a header if none was searched.
AlignedTable deployment_table(const ServingStudy& study);
/// A row for each load.
AlignedTable curve_table(const ServingChoice& choice, LatencyFigure figure, std::optional<double> gpu_hour_price);
/// Of the plan and its leading deployment, each once.
std::vector<std::string> serving_notes(const ServingStudy& study);
/// The remedies and those notes, each with its label.
std::vector<std::string> serving_findings(const ServingStudy& study);

std::string serving_text(const Presets& presets, const ServingStudy& study);
nlohmann::ordered_json serving_json(const Presets& presets, const ServingStudy& study);
/// A row for each point of each curve.
std::string serving_csv(const ServingStudy& study);
/// Every pooled and separate choice that fits has its curve. `command` is the line that reproduces the page.
std::string serving_page(const Presets& presets, const ServingStudy& study, const std::string& command);

}  // namespace ringsim

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/serving/serving_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string load_phrase(const ServingOutcome& outcome) {
  const Traffic& traffic = outcome.job.service->traffic;
  const std::string load = describe_load(traffic.concurrency, traffic.rate_per_s);
  return load.empty() ? "the listed requests" : load;
}

/// "32 GPUs as 4 x TP8"
std::string deployment_phrase(const ServingOutcome& outcome) {
  return fmt::format("{} as {}", describe_gpus(outcome.job.gpus), deployment_shorthand(outcome));
}

/// "412 ms to the first token and 21.3 ms a token"
std::string latencies_phrase(const RequestLatencies& latencies, LatencyFigure figure) {
  const double tpot_s = figure_of(latencies.tpot_s, figure);
  return fmt::format("a {} of {} to the first token{}", name_of(figure),
                     format_seconds(figure_of(latencies.ttft_s, figure)),
                     tpot_s > 0 ? fmt::format(" and {} a token", format_seconds(tpot_s)) : "");
}

std::string capacity_phrase(const ServingOutcome& outcome) {
  return fmt::format("{} can serve at most {}", deployment_phrase(outcome),
                     describe_load(0, capacity_per_s(*outcome.queue)));
}

std::string throughput_phrase(const ServingOutcome& outcome, std::optional<double> price) {
  const auto cost = serving_cost(outcome.job.gpus, *outcome.queue, price);
  return fmt::format(
      "{} output tokens/s{}", format_token_rate(outcome.queue->output_tokens_per_s),
      cost ? fmt::format(", which cost {} a million", format_estimate(cost->per_million_output_tokens)) : "");
}

/// What a deployment does with its load, to follow a colon.
std::string result_phrase(const ServingOutcome& outcome, LatencyFigure figure) {
  if (!outcome.fits()) return "none fits";
  if (!outcome.is_sustained()) return capacity_phrase(outcome);
  return fmt::format("{} can serve {} with {}", deployment_phrase(outcome), load_phrase(outcome),
                     latencies_phrase(*outcome.queue->latencies, figure));
}

std::string failure_sentence(const ServingChoice& choice, const LatencyTargets& targets, bool is_searched) {
  const ServingOutcome& outcome = choice.outcome;
  if (!outcome.fits()) {
    return fmt::format("Does not fit{} {}.", is_searched ? " in any way that was tried. The closest is" : " on",
                       deployment_phrase(outcome));
  }
  if (!outcome.is_sustained()) {
    const QueueResult& queue = *outcome.queue;
    return fmt::format(
        "Cannot sustain {}: {}{}{}.", describe_load(0, queue.offered_requests_per_s), is_searched ? "at best, " : "",
        capacity_phrase(outcome),
        queue.offered_requests_per_s < queue.most_requests_per_s ? ", which leaves too little room" : "");
  }
  return fmt::format("Nothing that was tried meets {}. At best, {}.", describe_targets(targets),
                     result_phrase(outcome, targets.figure));
}

std::string plan_sentence(const ServingPlan& plan, const ServingOutcome& outcome) {
  const std::string within = plan.targets.any() ? ", within " + describe_targets(plan.targets) : "";
  const std::string gpus = describe_gpus(outcome.job.gpus);
  const std::string load = load_phrase(outcome);
  std::string answer = fmt::format("{} can serve {}", gpus, load);
  if (plan.question == ServingQuestion::fewest_gpus) answer = fmt::format("it takes {} to serve {}", gpus, load);
  if (plan.question == ServingQuestion::most_load) answer = fmt::format("{} can serve up to {}", gpus, load);
  return fmt::format("{}: {}{}.", describe_service(outcome.job), answer, within);
}

std::string other_kind_sentence(const ServingChoice& other, LatencyFigure figure) {
  return fmt::format("With {}{}, {}.", other.outcome.prefill ? "separate prefill and decode pools" : "one pool",
                     other.meets_targets ? "" : ", at best", result_phrase(other.outcome, figure));
}

std::string clusters_sentence(const ServingStudy& study) {
  const ServingAnswer& leader = study.leader();
  const std::size_t all = study.answers.size();
  const std::size_t good = std::ranges::count_if(study.answers, &ServingAnswer::succeeds);
  if (good == 0) return fmt::format("None of the {} clusters will do. These figures are for {}.", all, leader.name);
  if (good == 1) return fmt::format("Of the {} clusters, only {} will do.", all, leader.name);
  return fmt::format("Of the {} clusters{}, {} {}.", good, good < all ? " that will do" : "", leader.name,
                     leader.gpu_hour_price ? "is the cheapest for its load"
                                           : "gets the most from a GPU. For the cheapest, give each a price");
}

}  // namespace

std::string describe_service(const Job& job) {
  return fmt::format("Serving {} on {} with {}", job.model.name, job.cluster.name, job.software.name);
}

std::string describe_count(std::int64_t count, const char* noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string describe_gpus(int gpus) { return describe_count(gpus, "GPU"); }

std::string worker_shorthand(const ServingPool& pool) {
  Layout layout = pool.job.layout;
  layout.data = 1;
  std::string text = layout_shorthand(layout);
  if (text == "DP1") return "TP1";
  if (pool.shape.schedulers > 1) text += fmt::format(" DPA{}", pool.shape.schedulers);
  const Software& software = pool.job.software;
  if (software.shard_kv_cache)
    text += software.kv_cache_shards > 0 ? fmt::format(" DCP{}", software.kv_cache_shards) : " DCP";
  return text;
}

std::string deployment_shorthand(const ServingOutcome& outcome) {
  const auto workers = [](const ServingPool& pool) {
    return fmt::format("{} x {}", format_count(pool.workers), worker_shorthand(pool));
  };
  if (!outcome.prefill) return workers(outcome.decode);
  return fmt::format("prefill {} + decode {}", workers(*outcome.prefill), workers(outcome.decode));
}

std::string describe_load(int concurrency, double rate_per_s) {
  if (concurrency > 0) return describe_count(concurrency, "client");
  const std::string rate = format_token_rate(rate_per_s);
  return rate_per_s > 0 ? rate + (rate == "1" ? " request/s" : " requests/s") : "";
}

std::string describe_targets(const LatencyTargets& targets) {
  std::string text;
  if (std::isfinite(targets.max_ttft_s)) text = format_seconds(targets.max_ttft_s) + " to the first token";
  if (std::isfinite(targets.max_tpot_s))
    text += (text.empty() ? "" : " and ") + format_seconds(targets.max_tpot_s) + " a token";
  return text.empty() ? "" : fmt::format("a {} of {}", name_of(targets.figure), text);
}

std::vector<std::string> serving_answer(const ServingStudy& study) {
  const ServingAnswer& leader = study.leader();
  const ServingPlan& plan = leader.plan;
  const std::vector<const ServingChoice*> choices = leading_choices(plan);
  if (choices.empty()) return {"Does not fit: no deployment that was tried holds the weights and the longest request."};
  const ServingOutcome& outcome = choices.front()->outcome;
  const LatencyFigure figure = plan.targets.figure;
  std::vector<std::string> sentences;
  if (!choices.front()->meets_targets) {
    sentences = {failure_sentence(*choices.front(), plan.targets, study.is_searched)};
  } else if (study.is_searched) {
    sentences = {plan_sentence(plan, outcome),
                 fmt::format("The best layout is {}, with {}: {}.", deployment_shorthand(outcome),
                             latencies_phrase(*outcome.queue->latencies, figure),
                             throughput_phrase(outcome, leader.gpu_hour_price))};
  } else {
    sentences = {fmt::format("Sustained. With {}, a request takes {}: {}.", load_phrase(outcome),
                             latencies_phrase(*outcome.queue->latencies, LatencyFigure::mean),
                             throughput_phrase(outcome, leader.gpu_hour_price))};
  }
  if (!outcome.refusals.empty())
    sentences.emplace_back("The engine would not start this deployment; the notes say why.");
  sentences.push_back(outcome.limit_because);
  if (choices.size() > 1) sentences.push_back(other_kind_sentence(*choices.back(), figure));
  if (plan.fewest_gpus && plan.fewest_gpus->meets_targets)
    sentences.push_back(fmt::format("The fewest for this load: {}.", deployment_phrase(plan.fewest_gpus->outcome)));
  if (plan.most_load && plan.most_load->meets_targets) {
    sentences.push_back(fmt::format("The most load within the targets: {} on {}.", load_phrase(plan.most_load->outcome),
                                    deployment_phrase(plan.most_load->outcome)));
  }
  if (study.answers.size() > 1) sentences.push_back(clusters_sentence(study));
  if (outcome.fits() && !outcome.outside_validation.empty())
    sentences.emplace_back(
        "This is outside what was validated, so its error is not known; the notes say what it rests on.");
  return sentences;
}

std::vector<std::string> serving_notes(const ServingStudy& study) {
  const ServingPlan& plan = study.leader().plan;
  const std::vector<const ServingChoice*> choices = leading_choices(plan);
  if (choices.empty()) return plan.notes;
  std::vector<std::string> notes;
  for (const auto* some : {&choices.front()->outcome.refusals, &plan.notes, &choices.front()->outcome.notes}) {
    for (const std::string& note : *some) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  return notes;
}

std::vector<std::string> serving_findings(const ServingStudy& study) {
  std::vector<std::string> findings;
  if (const std::vector<const ServingChoice*> choices = leading_choices(study.leader().plan); !choices.empty()) {
    for (const std::string& remedy : choices.front()->outcome.remedies)
      findings.push_back("What would help: " + remedy);
  }
  for (const std::string& note : serving_notes(study)) findings.push_back("Note: " + note);
  return findings;
}

}  // namespace ringsim

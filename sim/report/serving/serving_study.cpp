#include <algorithm>
#include <tuple>

#include "sim/report/serving/serving_report.hpp"

namespace ringsim {
namespace {

enum class ServiceStanding { does_not_fit, not_sustained, too_slow, succeeds };

/// Larger is better.
std::tuple<ServiceStanding, double, double> merit_of(const ServingAnswer& answer) {
  const std::vector<const ServingChoice*> choices = leading_choices(answer.plan);
  if (choices.empty() || !choices.front()->outcome.fits()) return {ServiceStanding::does_not_fit, 0, 0};
  const ServingOutcome& outcome = choices.front()->outcome;
  const QueueResult& queue = *outcome.queue;
  if (!queue.latencies) return {ServiceStanding::not_sustained, capacity_per_s(queue), 0};
  if (!answer.succeeds()) return {ServiceStanding::too_slow, -answer.plan.targets.excess(*queue.latencies), 0};
  const ServingQuestion question = answer.plan.question;
  const bool serves_the_same_load =
      question == ServingQuestion::fewest_gpus ||
      (question == ServingQuestion::best_layout && outcome.job.service->traffic.concurrency == 0);
  const double cost = outcome.job.gpus * answer.gpu_hour_price.value_or(1);
  return {ServiceStanding::succeeds, serves_the_same_load ? -cost : -cost / queue.requests_per_s,
          capacity_per_s(queue)};
}

}  // namespace

bool ServingAnswer::succeeds() const {
  const std::vector<const ServingChoice*> choices = leading_choices(plan);
  return !choices.empty() && choices.front()->meets_targets;
}

const ServingAnswer& ServingStudy::leader() const { return *std::ranges::max_element(answers, {}, merit_of); }

std::vector<const ServingChoice*> leading_choices(const ServingPlan& plan) {
  std::vector<const ServingChoice*> choices;
  if (plan.pooled) choices.push_back(&*plan.pooled);
  if (plan.separate) choices.push_back(&*plan.separate);
  if (choices.size() == 2 && plan.best() == choices.back()) std::swap(choices.front(), choices.back());
  return choices;
}

std::optional<ServingCost> serving_cost(int gpus, const QueueResult& queue, std::optional<double> gpu_hour_price) {
  if (!gpu_hour_price) return std::nullopt;
  const double per_hour = gpus * *gpu_hour_price;
  const auto per_million = [&](double tokens_per_s) { return 1e6 * per_hour / (3600 * tokens_per_s); };
  return ServingCost{per_hour, per_million(queue.output_tokens_per_s),
                     per_million(queue.prompt_tokens_per_s + queue.output_tokens_per_s)};
}

std::optional<double> tokens_per_s_per_user(const QueueResult& queue) {
  if (!queue.latencies || queue.latencies->tpot_s.mean <= 0) return std::nullopt;
  return 1 / queue.latencies->tpot_s.mean;
}

}  // namespace ringsim

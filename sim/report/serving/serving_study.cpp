#include <algorithm>
#include <tuple>

#include "sim/report/serving/serving_report.hpp"

namespace ringsim {
namespace {

/// Larger is better.
std::tuple<bool, bool, double, double> merit_of(const ServingAnswer& answer) {
  const std::vector<const ServingChoice*> choices = leading_choices(answer.plan);
  if (choices.empty() || !choices.front()->outcome.fits()) return {};
  const ServingChoice& best = *choices.front();
  const QueueResult& queue = *best.outcome.queue;
  const double most_per_s = std::max(queue.most_requests_per_s, queue.requests_per_s);
  const ServingQuestion question = answer.plan.question;
  const bool serves_the_same_load =
      best.meets_targets && question != ServingQuestion::most_load &&
      (question == ServingQuestion::fewest_gpus || best.outcome.job.service->traffic.concurrency == 0);
  const double cost = best.outcome.job.gpus * answer.gpu_hour_price.value_or(1);
  return {best.meets_targets, true, serves_the_same_load ? -cost : -cost / queue.requests_per_s, most_per_s};
}

}  // namespace

const ServingAnswer& ServingStudy::leader() const { return *std::ranges::max_element(answers, {}, merit_of); }

bool ServingStudy::succeeds() const { return std::get<0>(merit_of(leader())); }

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

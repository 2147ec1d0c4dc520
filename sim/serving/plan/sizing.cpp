#include "sim/serving/plan/sizing.hpp"

#include <algorithm>

namespace ringsim {
namespace {

constexpr std::size_t leads_in_full = 3;
constexpr double size_tolerance = 0.01;
constexpr double most_users_in_full = 1500;  // beyond which leads are compared in miniature

/// Finds where a quantity stops meeting a goal: in growing steps, and then by halves.
class SizeBracket {
 public:
  /// `step` is the first factor towards what is harder to meet.
  explicit SizeBracket(double step) : step_(step) {}

  double next(double tried, bool meets) {
    (meets ? met_ : missed_) = tried;
    if (met_ > 0 && missed_ > 0) return std::sqrt(met_ * missed_);
    const double next = meets ? tried * step_ : tried / step_;
    step_ = std::clamp(step_ * step_, 0.25, 4.0);
    return next;
  }
  bool is_tight() const { return met_ > 0 && missed_ > 0 && std::abs(std::log(met_ / missed_)) <= size_tolerance; }
  bool has_tried(double value) const { return value == met_ || value == missed_; }

 private:
  double step_;
  double met_ = 0;
  double missed_ = 0;
};

/// The counts and the load of one choice of workers.
class Sizer {
 public:
  Sizer(const ServingGoal& goal, WorkerSpace& space, ServingTrials& trials)
      : goal_(goal), space_(space), trials_(trials) {}

  bool in_miniature = false;
  double first_step = 1.08;

  /// With a `rival` that meets the goal, it gives up unless it can match that.
  ServingTrial size(const Deployment& deployment, const Load& load, const ServingTrial* rival) {
    if (rival != nullptr && !rival->meets()) rival = nullptr;
    if (goal_.question == ServingQuestion::fewest_gpus) return fewest_gpus(deployment, rival);
    if (goal_.question == ServingQuestion::most_load) return most_load(deployment, load, rival);
    return on_gpus(deployment, goal_.gpus, goal_.load);
  }

 private:
  ServingTrial run(const Deployment& deployment, const Load& load) {
    return trials_.run(deployment, load, goal_, in_miniature);
  }

  bool lacks_prefill(const ServingTrial& trial) const {
    const QueueResult& queue = *trial.queue;
    const RequestLatencies* latencies = trial.latencies();
    const LatencyTargets& targets = goal_.targets;
    if (latencies != nullptr &&
        figure_of(latencies->tpot_s, targets.figure) / targets.max_tpot_s >= std::max(trial.excess, 1e-9))
      return false;
    if (queue.decode.cache_bound_share + queue.decode.sequence_bound_share > 0.1) return false;
    return trial.excess > 0 || queue.prefill->busy_share > 0.7;
  }

  /// The pools start in the proportion of `like`, and GPUs move to the one that is short for as long as that helps.
  ServingTrial on_gpus(Deployment like, int gpus, const Load& load) {
    const int decode_gpus = like.decode.gpus();
    if (!like.is_separate() || space_.prefill_gpus() > 0) {
      like.workers =
          space_.packs(like.decode) ? (gpus - like.prefill_gpus()) / decode_gpus : std::min(1, gpus / decode_gpus);
      return like.workers > 0 ? run(like, load) : ServingTrial{like, load};
    }
    // The count of the larger workers is chosen, and the smaller ones take the rest.
    const bool counts_prefill = like.prefill.gpus() >= decode_gpus;
    const int large = std::max(like.prefill.gpus(), decode_gpus);
    const int small = std::min(like.prefill.gpus(), decode_gpus);
    const int most = (gpus - small) / large;
    if (most < 1) return {like, load};
    int count = static_cast<int>(
        std::lround(1.0 * (counts_prefill ? like.prefill_workers : like.workers) * gpus / like.gpus()));
    count = std::clamp(count, 1, most);
    const auto with_count = [&](int chosen) {
      const int rest = (gpus - chosen * large) / small;
      like.prefill_workers = counts_prefill ? chosen : rest;
      like.workers = counts_prefill ? rest : chosen;
      return run(like, load);
    };
    ServingTrial best = with_count(count);
    ServingGoal at_load = goal_;
    at_load.question = ServingQuestion::best_layout;
    const bool stops_when_met = goal_.question != ServingQuestion::best_layout;
    for (int moves = 0; moves < 6 && best.queue != nullptr && !(stops_when_met && best.meets()); ++moves) {
      const int step = std::max(1, std::min(count, most + 1 - count) / 10);
      count += lacks_prefill(best) == counts_prefill ? step : -step;
      if (count < 1 || count > most) break;
      const ServingTrial moved = with_count(count);
      if (!answers_better(moved, best, at_load, 0.001)) break;
      best = moved;
    }
    return best;
  }

  bool is_hopeless(const Deployment& deployment) {
    const RequestLatencies* alone = trials_.alone(deployment);
    const LatencyTargets& targets = goal_.targets;
    return alone == nullptr ||
           targets.excess(figure_of(alone->ttft_s, targets.figure), figure_of(alone->tpot_s, targets.figure)) > 1;
  }

  ServingTrial fewest_gpus(const Deployment& start, const ServingTrial* rival) {
    const int least =
        start.decode.gpus() + (start.is_separate() ? std::max(start.prefill.gpus(), space_.prefill_gpus()) : 0);
    const int most = rival != nullptr ? rival->deployment.gpus() : space_.packs(start.decode) ? goal_.gpus : least;
    ServingTrial best{start, goal_.load};
    SizeBracket bracket(1 / first_step);
    int gpus = rival != nullptr ? most : std::min(start.gpus(), most);
    int met = most + 1;
    int missed = least - 1;
    while (gpus > missed && gpus < met && !bracket.is_tight()) {
      const ServingTrial trial = on_gpus(best.deployment, gpus, goal_.load);
      const bool gains = trial.excess < 0.98 * best.excess;
      if (answers_better(trial, best, goal_)) best = trial;
      if (trial.meets()) gpus = trial.deployment.gpus();
      (trial.meets() ? met : missed) = gpus;
      if (!best.meets() && (rival != nullptr || is_hopeless(start) || (!gains && is_idle(trial)))) break;
      gpus = std::max(missed + 1, std::min(static_cast<int>(std::lround(bracket.next(gpus, trial.meets()))), met - 1));
    }
    return best;
  }

  /// More workers would not help.
  bool is_idle(const ServingTrial& trial) const {
    const QueueResult* queue = trial.queue;
    if (queue == nullptr) return true;
    const bool may_add_prefill = queue->prefill && space_.prefill_gpus() == 0;
    return queue->decode.busy_share < 0.05 && (!may_add_prefill || queue->prefill->busy_share < 0.05);
  }

  ServingTrial most_load(const Deployment& start, Load load, const ServingTrial* rival) {
    if (rival != nullptr) {
      const double size = goal_.is_per_gpu ? 1.0 * start.gpus() / rival->deployment.gpus() : 1;
      load = load.with_amount(rival->load.amount() * size * (1 + size_tolerance));
    }
    ServingTrial best{start, load};
    SizeBracket bracket(first_step);
    while (!bracket.has_tried(load.amount()) && !bracket.is_tight()) {
      const ServingTrial trial = on_gpus(best.deployment, goal_.gpus, load);
      if (answers_better(trial, best, goal_)) best = trial;
      if (!best.meets() && (rival != nullptr || is_hopeless(start) || is_idle(trial))) break;
      const double next = bracket.next(load.amount(), trial.meets());
      const double amount = load.amount();
      load = load.with_amount(next);
      if (load.is_closed() && load.amount() == amount) load = load.with_amount(amount + (trial.meets() ? 1 : -1));
    }
    return best;
  }

  const ServingGoal& goal_;
  WorkerSpace& space_;
  ServingTrials& trials_;
};

/// With the token budget of the workers that prefill doubled or halved; nothing if the search leaves that out.
std::optional<Deployment> with_other_budget(Deployment deployment, bool doubles, WorkerSpace& space) {
  const WorkerRole role = deployment.is_separate() ? WorkerRole::prefill : WorkerRole::both;
  WorkerChoice& choice = deployment.is_separate() ? deployment.prefill : deployment.decode;
  choice.token_budget = doubles ? 2 * choice.token_budget : choice.token_budget / 2;
  if (space.pins_token_budget(role) || !is_searched_budget(choice.token_budget) ||
      space.worker(choice, role) == nullptr)
    return std::nullopt;
  return deployment;
}

}  // namespace

bool answers_better(const ServingTrial& first, const ServingTrial& second, const ServingGoal& goal, double margin) {
  if (first.meets() != second.meets()) return first.meets();
  const int gpus = first.deployment.gpus();
  const int other_gpus = second.deployment.gpus();
  if (first.meets() && goal.question == ServingQuestion::fewest_gpus && gpus != other_gpus) return gpus < other_gpus;
  if (first.meets() && goal.question == ServingQuestion::most_load)
    return first.load.amount() * (goal.is_per_gpu ? 1.0 * other_gpus / gpus : 1) > second.load.amount() * (1 + margin);
  if (first.meets() && !goal.targets.any())
    return first.latencies()->latency_s.mean * (1 + margin) < second.latencies()->latency_s.mean;
  return first.excess * (1 + margin) < second.excess;
}

std::vector<ServingTrial> size_leads(const std::vector<ServingLead>& leads, const ServingGoal& goal, double work,
                                     WorkerSpace& space, ServingTrials& trials) {
  if (leads.empty()) return {};
  Sizer sizer(goal, space, trials);
  sizer.in_miniature = leads.front().users > most_users_in_full && !goal.load.is_listed();
  const double start = trials.work();
  const auto has_work_left = [&](double share) { return trials.work() - start < share * work; };
  std::vector<ServingTrial> found;
  const auto add = [&](const ServingTrial& trial) {
    if (trial.queue == nullptr) return false;
    const auto place = std::ranges::find_if(
        found, [&](const ServingTrial& other) { return answers_better(trial, other, goal, 0.005); });
    const bool is_best = place == found.begin();
    found.insert(place, trial);
    return is_best;
  };
  for (const ServingLead& lead : leads) {
    if (found.size() > 1 && !has_work_left(0.8)) break;
    const bool is_in_full = found.empty() || (found.size() < leads_in_full && has_work_left(0.4));
    add(sizer.size(lead.deployment, lead.load, is_in_full ? nullptr : &found.front()));
  }
  if (found.empty()) return found;

  // The closed form is least sure of the token budget.
  for (const bool doubles : {false, true}) {
    bool has_gained = false;
    while (has_work_left(1.2)) {
      const ServingTrial best = found.front();
      const std::optional<Deployment> other = with_other_budget(best.deployment, doubles, space);
      if (!other) break;
      const ServingTrial trial = sizer.size(*other, best.load, &best);
      if (!answers_better(trial, best, goal, 0.01)) break;
      found.front() = trial;
      has_gained = true;
    }
    if (has_gained) break;
  }
  if (!sizer.in_miniature) return found;

  sizer.in_miniature = false;
  sizer.first_step = 1.02;
  const std::vector<ServingTrial> miniatures = std::exchange(found, {});
  for (const ServingTrial& trial : miniatures) {
    if (!found.empty() && (!trial.meets() || !has_work_left(1.5) || found.size() == leads_in_full)) break;
    add(sizer.size(trial.deployment, trial.load, nullptr));
  }
  return found;
}

}  // namespace ringsim

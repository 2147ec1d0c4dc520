#include "sim/serving/plan/sizing.hpp"

#include <algorithm>

namespace ringsim {
namespace {

constexpr std::size_t leads_in_full = 5;
constexpr double size_tolerance = 0.01;
constexpr double most_users_in_full = 600;  // beyond which leads are compared in miniature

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
  /// Past `work`, it stops at the first size that meets the goal.
  Sizer(const ServingGoal& goal, TrialScale scale, double work, WorkerSpace& space, ServingTrials& trials)
      : goal_(goal),
        scale_(scale),
        first_step_(scale == TrialScale::full ? 1.02 : 1.1),
        start_(trials.work()),
        work_(work),
        space_(space),
        trials_(trials) {}

  bool has_work_left(double share = 1) const { return trials_.work() - start_ < share * work_; }

  /// With a `rival` that meets the goal, it gives up unless it can match that, or with `must_beat` do better.
  ServingTrial size(const Deployment& deployment, const Load& load, const ServingTrial* rival, bool must_beat = false) {
    if (rival != nullptr && !rival->meets()) rival = nullptr;
    if (goal_.question == ServingQuestion::fewest_gpus)
      return fewest_gpus(deployment, rival ? rival->deployment.gpus() - must_beat : 0);
    if (goal_.question == ServingQuestion::most_load) return most_load(deployment, load, rival);
    if (scale_ == TrialScale::full) return run(deployment, load);
    const ServingTrial trial = on_gpus(deployment, goal_.gpus, goal_.load);
    return must_beat || rival == nullptr || !answers_better(*rival, trial, goal_, 0.15) ? with_best_budget(trial)
                                                                                        : trial;
  }

 private:
  ServingTrial run(const Deployment& deployment, const Load& load) {
    return trials_.run(deployment, load, goal_, scale_);
  }

  bool needs_no_change(const ServingTrial& trial) const {
    return trial.queue() == nullptr || scale_ == TrialScale::full ||
           (trial.meets() && goal_.question != ServingQuestion::best_layout);
  }

  bool gains(const ServingTrial& changed, const ServingTrial& trial) const {
    return answers_better(changed, trial, {ServingQuestion::best_layout, goal_.targets}, 0.01);
  }

  bool is_bound_by_tpot(const ServingTrial& trial) const {
    const LatencyTargets& targets = goal_.targets;
    return trial.latencies() != nullptr &&
           figure_of(trial.latencies()->tpot_s, targets.figure) / targets.max_tpot_s >= std::max(trial.excess, 1e-9);
  }

  /// The closed form is least sure of the token budget. This doubles or halves it for as long as that helps.
  ServingTrial with_best_budget(ServingTrial best) {
    const bool is_separate = best.deployment.is_separate();
    const WorkerRole role = is_separate ? WorkerRole::prefill : WorkerRole::both;
    const bool is_near = best.excess < 2.5 || goal_.question == ServingQuestion::best_layout;
    if (space_.pins_token_budget(role) || !is_near || (is_separate && is_bound_by_tpot(best))) return best;
    const bool halves_first = is_separate || is_bound_by_tpot(best);
    for (const bool halves : {halves_first, !halves_first}) {
      bool has_gained = false;
      while (!needs_no_change(best) && has_work_left()) {
        Deployment other = best.deployment;
        WorkerChoice& choice = is_separate ? other.prefill : other.decode;
        choice.token_budget = halves ? choice.token_budget / 2 : choice.token_budget * 2;
        if (!is_searched_budget(choice.token_budget) || space_.worker(choice, role) == nullptr) break;
        const ServingTrial trial = run(other, best.load);
        if (!gains(trial, best)) break;
        best = trial;
        has_gained = true;
      }
      if (has_gained) break;
    }
    return best;
  }

  bool lacks_prefill(const ServingTrial& trial) const {
    const QueueResult& queue = *trial.queue();
    if (is_bound_by_tpot(trial)) return false;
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
    for (int moves = 0; moves < 6 && !needs_no_change(best) && has_work_left(); ++moves) {
      const int step = std::max(1, std::min(count, most + 1 - count) / 10);
      count += lacks_prefill(best) == counts_prefill ? step : -step;
      if (count < 1 || count > most) break;
      const int prefill_gpus = counts_prefill ? count * large : gpus - count * large;
      if (best.queue()->prefill->busy_share * best.deployment.prefill_gpus() > 1.2 * prefill_gpus) break;
      const ServingTrial moved = with_count(count);
      if (!gains(moved, best)) break;
      best = moved;
    }
    return best;
  }

  bool is_hopeless(const Deployment& deployment) {
    const RequestLatencies* alone = trials_.alone(deployment);
    return alone == nullptr || goal_.targets.excess(*alone) > 1;
  }

  /// Where `must_meet_on` is not 0, it gives up unless those GPUs are enough.
  ServingTrial fewest_gpus(const Deployment& start, int must_meet_on) {
    const int least =
        start.decode.gpus() + (start.is_separate() ? std::max(start.prefill.gpus(), space_.prefill_gpus()) : 0);
    const int most = must_meet_on > 0 ? must_meet_on : space_.packs(start.decode) ? goal_.gpus : least;
    ServingTrial best{start, goal_.load};
    SizeBracket bracket(1 / first_step_);
    int gpus = must_meet_on > 0 ? most : std::min(start.gpus(), most);
    int met = most + 1;
    int missed = least - 1;
    while (gpus > missed && gpus < met && !bracket.is_tight() && (has_work_left() || !best.meets())) {
      ServingTrial trial = on_gpus(best.deployment, gpus, goal_.load);
      if (best.run == nullptr) trial = with_best_budget(trial);
      const bool helps = trial.excess < 0.98 * best.excess;
      if (answers_better(trial, best, goal_)) best = trial;
      if (trial.meets()) gpus = trial.deployment.gpus();
      (trial.meets() ? met : missed) = gpus;
      if (!best.meets() && (must_meet_on > 0 || is_hopeless(best.deployment) || (!helps && is_idle(trial)))) break;
      // Counts up to the next worker are the same deployment.
      const int unit = start.is_separate() ? std::min(start.prefill.gpus(), start.decode.gpus()) : start.decode.gpus();
      if (!trial.meets()) missed = std::max(missed, std::min(trial.deployment.gpus() + unit, met) - 1);
      gpus = std::max(missed + 1, std::min(static_cast<int>(std::lround(bracket.next(gpus, trial.meets()))), met - 1));
    }
    return best;
  }

  /// More workers would not help.
  bool is_idle(const ServingTrial& trial) const {
    const QueueResult* queue = trial.queue();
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
    SizeBracket bracket(first_step_);
    while (!bracket.has_tried(load.amount()) && !bracket.is_tight() && (has_work_left() || !best.meets())) {
      ServingTrial trial = on_gpus(best.deployment, goal_.gpus, load);
      if (best.run == nullptr) trial = with_best_budget(trial);
      if (answers_better(trial, best, goal_)) best = trial;
      if (!best.meets() && (rival != nullptr || is_hopeless(best.deployment) || is_idle(trial))) break;
      double next = bracket.next(load.amount(), trial.meets());
      if (const QueueResult* queue = trial.queue();
          queue != nullptr && queue->offered_requests_per_s > 0.8 * queue->most_requests_per_s &&
          queue->most_requests_per_s > 0 && (scale_ == TrialScale::full || !best.deployment.is_separate()))
        next = std::min(next, 0.995 * most_planned_load * load.rate_per_s * queue->most_requests_per_s /
                                  queue->offered_requests_per_s);
      const double amount = load.amount();
      load = load.with_amount(next);
      if (load.is_closed() && load.amount() == amount) load = load.with_amount(amount + (trial.meets() ? 1 : -1));
    }
    return best;
  }

  const ServingGoal& goal_;
  TrialScale scale_;
  double first_step_;
  double start_;
  double work_;
  WorkerSpace& space_;
  ServingTrials& trials_;
};

/// Returns whether it is now the first.
bool add_in_order(std::vector<ServingTrial>& found, const ServingTrial& trial, const ServingGoal& goal) {
  if (trial.queue() == nullptr) return false;
  const auto place =
      std::ranges::find_if(found, [&](const ServingTrial& other) { return answers_better(trial, other, goal, 0.005); });
  const bool is_best = place == found.begin();
  found.insert(place, trial);
  return is_best;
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

bool is_runner_up(const ServingTrial& trial, const ServingTrial& best, const ServingGoal& goal) {
  constexpr double most_behind = 0.35;
  if (trial.latencies() == nullptr || answers_better(trial, best, goal, 0.005)) return false;
  if (goal.question == ServingQuestion::best_layout) return true;
  if (goal.question == ServingQuestion::most_load)
    return trial.meets() && !answers_better(best, trial, goal, most_behind);
  return trial.meets() && trial.deployment.gpus() <= (1 + most_behind) * best.deployment.gpus();
}

std::vector<ServingTrial> size_leads(const std::vector<ServingLead>& leads, const ServingGoal& goal, double work,
                                     WorkerSpace& space, ServingTrials& trials) {
  if (leads.empty()) return {};
  Sizer sizer(goal, leads.front().users > most_users_in_full ? TrialScale::miniature : TrialScale::rough, work, space,
              trials);
  std::vector<ServingTrial> found;
  for (const ServingLead& lead : leads) {
    if (!found.empty() && !sizer.has_work_left(found.front().meets() ? 0.85 : 1.5)) break;
    const bool is_in_full = found.empty() || (found.size() < leads_in_full && sizer.has_work_left(0.25));
    add_in_order(found, sizer.size(lead.deployment, lead.load, is_in_full ? nullptr : &found.front()), goal);
  }
  // The best tries to beat itself with another budget.
  while (!found.empty() && found.front().meets() && sizer.has_work_left()) {
    ServingTrial& best = found.front();
    if (goal.question == ServingQuestion::fewest_gpus && best.deployment.gpus() == 1) break;
    const ServingTrial trial = sizer.size(best.deployment, best.load, &best, true);
    if (!answers_better(trial, best, goal, 0.005)) break;
    best = trial;
  }
  return found;
}

void confirm_best(std::vector<ServingTrial>& found, const ServingGoal& goal, double work, int others,
                  WorkerSpace& space, ServingTrials& trials) {
  Sizer sizer(goal, TrialScale::full, work, space, trials);
  std::vector<ServingTrial> confirmed;
  for (const ServingTrial& trial : found) {
    const auto has_layouts_of = [&](const ServingTrial& other) {
      return other.deployment.decode.layout == trial.deployment.decode.layout &&
             other.deployment.prefill.layout == trial.deployment.prefill.layout;
    };
    if (confirmed.empty() && !trial.meets()) {
      add_in_order(confirmed, trials.run(trial.deployment, trial.load, goal, TrialScale::full), goal);
    } else if (confirmed.empty() ||
               (trial.meets() && answers_better(trial, confirmed.front(), goal, 0.01) && sizer.has_work_left())) {
      add_in_order(confirmed, sizer.size(trial.deployment, trial.load, nullptr), goal);
    } else if (std::ssize(confirmed) <= others && sizer.has_work_left(1.5) &&
               is_runner_up(trial, confirmed.front(), goal) && std::ranges::none_of(confirmed, has_layouts_of)) {
      const ServingTrial brief = trials.run(trial.deployment, trial.load, goal, TrialScale::brief);
      if (is_runner_up(brief, confirmed.front(), goal)) add_in_order(confirmed, brief, goal);
    }
  }
  found = std::move(confirmed);
}

}  // namespace ringsim

#include "sim/serving/plan/sizing.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace ringsim {
namespace {

constexpr std::size_t leads_in_full = 5;
constexpr double most_tuned_chunks = 256;  // of a prompt; smaller budgets are too dear to try

constexpr int most_coarse_workers = 12;
constexpr double size_tolerance = 0.01;
constexpr double most_users_in_full = 400;  // beyond which leads are compared in miniature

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
      return fewest_gpus(deployment,
                         rival ? rival->deployment.gpus() - (must_beat || !has_work_left(0.3)) : goal_.gpus);
    if (goal_.question == ServingQuestion::most_load) return most_load(deployment, load, rival);
    if (scale_ == TrialScale::full) return run(deployment, load);
    const ServingTrial trial = on_gpus(deployment, goal_.gpus, goal_.load);
    return must_beat || rival == nullptr || !answers_better(*rival, trial, goal_, 0.15) ? with_best_budget(trial)
                                                                                        : trial;
  }

  /// A few large workers come in coarse steps, and pipelines of other depths give the sizes between. This halves the
  /// gap to what the pool that prefills cannot do without.
  ServingTrial with_best_depth(ServingTrial best) {
    const bool of_prefill = best.deployment.is_separate();
    const WorkerRole role = of_prefill ? WorkerRole::prefill : WorkerRole::both;
    const int workers = best.deployment.workers_of(of_prefill);
    if (workers > most_coarse_workers || space_.prefill_gpus() > 0) return best;
    const WorkerChoice own = best.deployment.choice_of(of_prefill);
    const int other_gpus = best.deployment.gpus() - workers * own.gpus();
    double missed_gpus =
        other_gpus + std::max(needed_share(best, of_prefill), 1 - 1.0 / workers) * workers * own.gpus();
    std::vector<Deployment> open;
    for (const WorkerChoice& choice : space_.other_depths(own, role)) {
      Deployment other = best.deployment;
      other.choice_of(of_prefill) = choice;
      for (int& count = other.workers_of(of_prefill) = 1; other.gpus() < best.deployment.gpus(); ++count)
        open.push_back(other);
    }
    while (has_work_left()) {
      std::erase_if(open, [&](const Deployment& other) {
        return other.gpus() <= missed_gpus || other.gpus() >= best.deployment.gpus();
      });
      if (open.empty()) break;
      // A depth near its own is the likeliest to do as well.
      const auto distance = [&](Deployment other) {
        return std::abs(std::log(2 * other.gpus() / (missed_gpus + best.deployment.gpus()))) +
               0.1 * std::abs(std::log(1.0 * other.choice_of(of_prefill).gpus() / own.gpus()));
      };
      const auto nearest = std::ranges::min_element(open, {}, distance);
      Deployment next = *nearest;
      open.erase(nearest);
      if (space_.worker(next.choice_of(of_prefill), role) == nullptr ||
          (of_prefill && !space_.runs(next.prefill, next.decode)))
        continue;
      const ServingTrial trial = run(next, goal_.load);
      if (trial.meets()) best = trial;
      if (!trial.meets()) missed_gpus = next.gpus();
    }
    return best;
  }

 private:
  ServingTrial run(const Deployment& deployment, const Load& load) {
    return trials_.run(deployment, load, goal_, scale_);
  }

  bool needs_no_change(const ServingTrial& trial) const {
    return trial.queue() == nullptr || scale_ == TrialScale::full ||
           (trial.meets() && goal_.question != ServingQuestion::best_layout);
  }

  bool gains(const ServingTrial& changed, const ServingTrial& trial, double margin = 0.01) const {
    return answers_better(changed, trial, {ServingQuestion::best_layout, goal_.targets}, margin);
  }

  bool is_bound_by_tpot(const ServingTrial& trial) const {
    const LatencyTargets& targets = goal_.targets;
    return trial.latencies() != nullptr &&
           figure_of(trial.latencies()->tpot_s, targets.figure) / targets.max_tpot_s >= std::max(trial.excess, 1e-9);
  }

  ServingTrial with_budget(const ServingTrial& trial, int budget) {
    Deployment other = trial.deployment;
    WorkerChoice& choice = other.is_separate() ? other.prefill : other.decode;
    choice.token_budget = budget;
    const bool runs = space_.searches_budget(choice, budget) &&
                      space_.worker(choice, other.is_separate() ? WorkerRole::prefill : WorkerRole::both);
    return runs ? run(other, trial.load) : ServingTrial{other, trial.load};
  }

  /// The closed form is least sure of the token budget. This doubles or halves it for as long as that helps.
  ServingTrial with_best_budget(ServingTrial best) {
    const bool is_separate = best.deployment.is_separate();
    const WorkerRole role = is_separate ? WorkerRole::prefill : WorkerRole::both;
    const bool is_near =
        best.excess < (best.load.is_closed() ? 2.5 : 1.3) || goal_.question == ServingQuestion::best_layout;
    if (space_.pins_token_budget(role) || !is_near || (is_separate && is_bound_by_tpot(best))) return best;
    const bool halves_first = is_separate ? !best.load.is_closed() : is_bound_by_tpot(best);
    for (const bool halves : {halves_first, !halves_first}) {
      bool has_gained = false;
      while (!needs_no_change(best) && has_work_left()) {
        const int budget = (is_separate ? best.deployment.prefill : best.deployment.decode).token_budget;
        const int next = halves ? budget / 2 : 2 * budget;
        if (halves && space_.mean_prompt() > most_tuned_chunks * next) break;
        const ServingTrial trial = with_budget(best, next);
        if (!needs_no_change(trial) && is_bound_by_tpot(trial) != is_bound_by_tpot(best) &&
            std::has_single_bit<unsigned>(budget)) {
          // Each of the two is bound by another target.
          const ServingTrial between = with_budget(best, (budget + next) / 2);
          if (gains(trial, best)) best = trial;
          return gains(between, best) ? between : best;
        }
        // A near tie goes to the engine's default.
        if (!gains(trial, best) && (next != space_.default_budget() || !gains(trial, best, 0))) break;
        best = trial;
        has_gained = true;
      }
      if (has_gained) break;
    }
    return best;
  }

  bool lacks_prefill(const ServingTrial& trial) const {
    const QueueResult& queue = *trial.queue();
    if (!trial.meets() && is_bound_by_tpot(trial)) return false;
    if (queue.decode.cache_bound_share + queue.decode.sequence_bound_share > 0.1) return false;
    const bool is_near_capacity =
        queue.most_requests_per_s > 0 && queue.offered_requests_per_s > most_planned_load * queue.most_requests_per_s;
    if (is_near_capacity) return queue.prefill->busy_share > std::max(0.8, queue.decode.mean_cache_share);
    return !trial.meets() || queue.prefill->busy_share > 0.7;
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
      ServingTrial moved = with_count(count);
      // Fewer prefill workers may keep up with a closed loop if they have another budget.
      if (load.is_closed() && !moved.meets() && !best.meets() && is_bound_by_tpot(best))
        moved = with_best_budget(moved);
      if (!gains(moved, best)) break;
      best = moved;
    }
    return best;
  }

  bool is_hopeless(const Deployment& deployment) {
    const RequestLatencies* alone = trials_.alone(deployment);
    return alone == nullptr || goal_.targets.excess(*alone) > 1;
  }

  /// Adds workers to the pool that is short until the goal is met, or more would not help.
  ServingTrial grown(ServingTrial trial, int most_gpus) {
    ServingTrial best = trial;
    std::array steps{first_step_, first_step_};
    std::optional<ServingTrial> in_vain;  // with more of the pool that seemed short, while the other is tried
    while (!trial.meets() && trial.queue() != nullptr) {
      missed_.push_back(trial.deployment);
      Deployment larger = trial.deployment;
      const bool adds_prefill = larger.is_separate() && lacks_prefill(trial) != in_vain.has_value();
      const bool may_add = adds_prefill ? space_.prefill_gpus() == 0 : space_.packs(larger.decode);
      int& count = larger.workers_of(adds_prefill);
      const int room = (most_gpus - larger.gpus()) / larger.choice_of(adds_prefill).gpus();
      if (!may_add || room < 1 || is_hopeless(larger)) break;
      double& step = steps[adds_prefill];
      const int added = std::clamp(static_cast<int>(count * (step - 1)), 1, room);
      step = std::min(4.0, std::max(step * step, 1 + 1.5 * added / count));
      count += added;
      const ServingTrial before = std::exchange(trial, run(larger, goal_.load));
      const bool helps = trial.excess < 0.98 * best.excess;
      if (helps || trial.meets()) best = trial;
      if (helps) step = std::min(step, std::max(first_step_, trial.excess));
      if (!helps && (is_idle(trial) || !has_work_left(2))) break;
      if (helps || trial.meets() || !larger.is_separate() || space_.prefill_gpus() > 0) {
        in_vain.reset();
      } else if (in_vain) {
        trial = *std::exchange(in_vain, std::nullopt);
      } else {
        in_vain = std::exchange(trial, before);
      }
    }
    return best;
  }

  /// The most workers of one pool that have missed the goal, beside at least as many of the other.
  int most_missed(Deployment deployment, bool of_prefill) const {
    int most = 0;
    for (Deployment missed : missed_) {
      if (missed.decode == deployment.decode && missed.prefill == deployment.prefill &&
          missed.workers_of(!of_prefill) >= deployment.workers_of(!of_prefill) &&
          missed.workers_of(of_prefill) < deployment.workers_of(of_prefill))
        most = std::max(most, missed.workers_of(of_prefill));
    }
    return most;
  }

  /// Of a pool's GPUs. Under a rate, the prompts take as long on fewer of them, and the caches as much room.
  double needed_share(const ServingTrial& trial, bool of_prefill) const {
    const PoolUse& use = of_prefill ? *trial.queue()->prefill : trial.queue()->decode;
    return goal_.load.is_closed() ? 0 : 0.95 * std::max(use.busy_share * use.prefill_share, use.mean_cache_share);
  }

  /// Takes from one pool all the workers that it can spare.
  ServingTrial shrunk(ServingTrial best, bool of_prefill) {
    int met = best.deployment.workers_of(of_prefill);
    const int known = most_missed(best.deployment, of_prefill);
    int missed = std::max(known, static_cast<int>(needed_share(best, of_prefill) * met));
    SizeBracket bracket(1 / first_step_);
    if (known > 0) bracket.next(known, false);
    double next = bracket.next(met, true);
    while (missed + 1 < met && !bracket.is_tight() && has_work_left()) {
      Deployment smaller = best.deployment;
      const int count = std::clamp(static_cast<int>(std::lround(next)), missed + 1, met - 1);
      smaller.workers_of(of_prefill) = count;
      const ServingTrial trial = run(smaller, goal_.load);
      if (trial.meets()) best = trial;
      (trial.meets() ? met : missed) = count;
      next = bracket.next(count, trial.meets());
    }
    return best;
  }

  ServingTrial fewest_gpus(const Deployment& start, int most_gpus) {
    const bool is_too_large = start.gpus() > most_gpus;
    ServingTrial best = is_too_large ? on_gpus(start, most_gpus, goal_.load) : run(start, goal_.load);
    best = grown(with_best_budget(best), most_gpus);
    if (!best.meets() && most_gpus < goal_.gpus && has_work_left(0.7)) {
      const ServingTrial last = with_best_budget(on_gpus(best.deployment, most_gpus, goal_.load));
      if (last.meets()) best = last;
    }
    if (!best.meets()) return best;
    best = shrunk(best, false);
    return start.is_separate() && space_.prefill_gpus() == 0 ? shrunk(best, true) : best;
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
    while ((!best.meets() || load.amount() > best.load.amount()) && !bracket.has_tried(load.amount()) &&
           !bracket.is_tight() && (has_work_left() || !best.meets())) {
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
      // A long queue is dear to simulate, and tells that the answer is far off.
      if (!best.meets() && trial.latencies() != nullptr && trial.excess > 4)
        next = std::min(next, amount * (load.is_closed() ? 2 / trial.excess : 0.75));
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
  std::vector<Deployment> missed_;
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

bool is_dear_in_full(const ServingTrial& trial) {
  return trial.users() > 10 * most_users_in_full ||
         (trial.deployment.is_separate() && trial.deployment.prefill_workers > 200);
}

std::vector<ServingTrial> size_leads(const std::vector<ServingLead>& leads, const ServingGoal& goal, double work,
                                     WorkerSpace& space, ServingTrials& trials) {
  if (leads.empty()) return {};
  const Deployment& first = leads.front().deployment;
  const bool is_large = leads.front().users > most_users_in_full || first.workers + first.prefill_workers > 48;
  const TrialScale scale = is_large ? TrialScale::miniature : TrialScale::rough;
  Sizer sizer(goal, scale, work, space, trials);
  std::vector<ServingTrial> found;
  for (const ServingLead& lead : leads) {
    if (!found.empty() && !sizer.has_work_left(found.front().meets() ? 0.85 : 1.5)) break;
    const bool is_in_full = found.empty() || (found.size() < leads_in_full && sizer.has_work_left(0.25));
    add_in_order(found, sizer.size(lead.deployment, lead.load, is_in_full ? nullptr : &found.front()), goal);
  }
  // The best tries to beat itself with another budget.
  while (!found.empty() && found.front().meets() && sizer.has_work_left()) {
    ServingTrial& best = found.front();
    const ServingTrial trial = sizer.size(best.deployment, best.load, &best, true);
    if (!answers_better(trial, best, goal, 0.005)) break;
    best = trial;
  }
  if (goal.question == ServingQuestion::fewest_gpus && !found.empty() && found.front().meets()) {
    const ServingTrial trial = Sizer(goal, scale, work / 4, space, trials).with_best_depth(found.front());
    if (trial.deployment != found.front().deployment) found.insert(found.begin(), trial);
  }
  return found;
}

void confirm_best(std::vector<ServingTrial>& found, const ServingGoal& goal, double work, int others,
                  WorkerSpace& space, ServingTrials& trials) {
  Sizer sizer(goal, TrialScale::full, work, space, trials);
  trials.afford(std::max(work, 0.2));
  std::vector<ServingTrial> confirmed;
  for (const ServingTrial& trial : found) {
    const auto has_layouts_of = [&](const ServingTrial& other) {
      return other.deployment.decode.layout == trial.deployment.decode.layout &&
             other.deployment.prefill.layout == trial.deployment.prefill.layout;
    };
    if (confirmed.empty() && !trial.meets()) {
      add_in_order(confirmed, trials.run(trial.deployment, trial.load, goal, TrialScale::full), goal);
    } else if (confirmed.empty() ||
               (trial.meets() && answers_better(trial, confirmed.front(), goal, 0.01) && sizer.has_work_left(2))) {
      // A miniature is a little off, and a second run of thousands of GPUs is dear.
      const bool backs_off = goal.question == ServingQuestion::most_load && is_dear_in_full(trial);
      const Load load = backs_off ? trial.load.with_amount(0.975 * trial.load.amount()) : trial.load;
      add_in_order(confirmed, sizer.size(trial.deployment, load, nullptr), goal);
    } else if (std::ssize(confirmed) <= others && sizer.has_work_left(1.25) && !is_dear_in_full(trial) &&
               is_runner_up(trial, confirmed.front(), goal) && std::ranges::none_of(confirmed, has_layouts_of)) {
      const ServingTrial brief = trials.run(trial.deployment, trial.load, goal, TrialScale::brief);
      if (is_runner_up(brief, confirmed.front(), goal)) add_in_order(confirmed, brief, goal);
    }
  }
  found = std::move(confirmed);
}

}  // namespace ringsim

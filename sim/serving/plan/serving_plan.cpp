#include "sim/serving/plan/serving_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/serving/plan/sizing.hpp"

namespace ringsim {
namespace {

// What a search may spend on each kind of deployment: the workers that it rates, and the work of its simulations.
constexpr int rated_workers = 120;
constexpr double sizing_work = 0.45;
constexpr double confirming_work = 0.6;

constexpr int reference_gpus = 64;         // where the scenario has neither GPUs nor a load
constexpr double separate_margin = 0.02;   // by which two pools must beat one
constexpr double closest_slack = 1.25;     // over a lone request's latency, in place of a target that is out of reach
constexpr double oversized_excess = 0.75;  // below which a size has not been narrowed down
constexpr std::size_t most_others = 5;

/// Of each kind, the best first.
struct ServingAnswer {
  ServingGoal goal;
  std::vector<ServingTrial> pooled = {};
  std::vector<ServingTrial> separate = {};

  bool prefers_separate() const {
    if (pooled.empty() || separate.empty()) return !separate.empty();
    const bool has_as_few_gpus = goal.question == ServingQuestion::fewest_gpus && pooled.front().meets() &&
                                 pooled.front().deployment.gpus() <= separate.front().deployment.gpus();
    return !has_as_few_gpus && answers_better(separate.front(), pooled.front(), goal, separate_margin);
  }
  const ServingTrial* best() const {
    return prefers_separate() ? &separate.front() : pooled.empty() ? nullptr : &pooled.front();
  }
  bool meets() const { return best() != nullptr && best()->meets(); }
};

/// With a load and GPUs that `check_service` takes, so that it finds what no deployment could mend.
void check_planned_service(const Job& job) {
  if (!job.service) return check_service(job);
  const std::optional<PrefillPool>& pool = job.service->prefill_pool;
  Job plain = deployed(job, {});
  if (load_of(job.service->traffic).is_listed()) plain = under_load(std::move(plain), {1});
  check_service(plain);
  if (pool && job.gpus > 0 && pool->gpus >= job.gpus)
    throw KeyError("prefill_pool.gpus", fmt::format("must leave some of the {} GPUs to decode", job.gpus));
}

class ServingPlanner {
 public:
  ServingPlanner(const Scenario& scenario, const LatencyTargets& targets, const Runtime& runtime)
      : scenario_(scenario),
        job_(scenario.job),
        runtime_(runtime),
        simulator_(runtime.for_part()),
        space_(scenario, simulator_),
        shortlist_(job_, targets.figure, space_, runtime),
        trials_(job_, simulator_, space_, runtime) {
    plan_.targets = targets;
  }

  ServingPlan plan() {
    const ServingGoal goal = first_goal();
    plan_.question = goal.question;
    const bool asks_more = goal.question == ServingQuestion::best_layout && plan_.targets.any();
    steps_ = asks_more ? 8 : 4;
    ServingAnswer answer = asks_more ? answer_all_questions(goal) : search(goal, 1);
    if (answer.best() == nullptr) {
      if (trials_.first_error()) throw KeyError(*trials_.first_error());
      explain_misfit(goal);
      return std::move(plan_);
    }
    if (!answer.meets() && goal.question != ServingQuestion::best_layout) answer = come_closest(std::move(answer));

    plan_.prefers_separate = answer.prefers_separate();
    if (!answer.pooled.empty()) plan_.pooled = choice_of(answer.pooled.front(), true);
    advance();
    if (!answer.separate.empty()) plan_.separate = choice_of(answer.separate.front(), true);
    add_others(answer);
    add_notes(goal, answer);
    runtime_.report(steps_, steps_);
    return std::move(plan_);
  }

 private:
  void advance() { runtime_.report(std::min(++done_, steps_ - 1), steps_); }

  ServingGoal first_goal() {
    const Traffic& traffic = job_.service->traffic;
    ServingGoal goal{ServingQuestion::best_layout, plan_.targets, job_.gpus, load_of(traffic)};
    if (job_.gpus > space_.most_gpus())
      throw KeyError("gpus", fmt::format("the cluster has only {} GPUs", format_count(space_.most_gpus())));
    if (job_.gpus == 0) {
      goal.question = ServingQuestion::fewest_gpus;
      goal.gpus = space_.most_gpus();
    }
    if (!goal.load.is_listed() || traffic.has_arrivals) return goal;
    goal.question = ServingQuestion::most_load;
    goal.load = {0, 1};
    if (job_.gpus > 0) return goal;
    goal.is_per_gpu = true;
    const std::vector<ServingLead> leads =
        space_.has_pooled() ? shortlist_.pooled(goal, rated_workers / 2) : std::vector<ServingLead>{};
    const int worker_gpus = leads.empty() ? worker_gpus_of(job_.layout) : leads.front().deployment.decode.gpus();
    goal.gpus = std::min(goal.gpus, std::max(reference_gpus, 2 * (worker_gpus + space_.prefill_gpus())));
    return goal;
  }

  /// `known` are answers to other questions, which this one must not fall behind.
  ServingAnswer search(const ServingGoal& goal, double effort, const std::vector<ServingTrial>& known = {}) {
    ServingAnswer answer{goal};
    const int rated = static_cast<int>(rated_workers * effort);
    const auto with_known = [&](std::vector<ServingLead> leads, bool are_separate) {
      for (const ServingTrial& trial : known) {
        const Deployment& deployment = trial.deployment;
        if (deployment.is_separate() != are_separate || deployment.decode.gpus() > goal.gpus) continue;
        Load load = goal.load;
        if (goal.question == ServingQuestion::most_load)
          load = load.with_amount(trial.load.amount() * goal.gpus / deployment.gpus());
        if (goal.question == ServingQuestion::most_load && trial.load.is_listed()) continue;
        leads.insert(leads.begin(), {deployment, load, leads.empty() ? 0 : leads.front().users});
      }
      return leads;
    };
    const double work = sizing_work * effort;
    std::vector<ServingLead> pooled_leads;
    std::vector<ServingLead> separate_leads;
    ServingGoal bounded = goal;
    if (space_.has_pooled()) pooled_leads = with_known(shortlist_.pooled(goal, rated), false);
    answer.pooled = size_leads(pooled_leads, goal, work, space_, trials_);
    advance();
    if (space_.has_separate()) {
      const ServingTrial* pooled = answer.pooled.empty() ? nullptr : &answer.pooled.front();
      // With no targets, the pools that take the most load at one pool's latencies are the likeliest to beat it.
      ServingGoal ranked = goal;
      if (goal.question == ServingQuestion::best_layout && !goal.targets.any() && pooled && pooled->latencies()) {
        ranked.targets.max_ttft_s = 2 * figure_of(pooled->latencies()->ttft_s, goal.targets.figure);
        ranked.targets.max_tpot_s = figure_of(pooled->latencies()->tpot_s, goal.targets.figure);
      }
      int largest_gpus = goal.gpus;
      if (pooled != nullptr && pooled->meets() && goal.question == ServingQuestion::fewest_gpus) {
        // Far beyond one pool's GPUs, two are of no interest.
        largest_gpus = pooled->deployment.gpus();
        ranked.gpus = bounded.gpus = std::min(goal.gpus, 3 * largest_gpus);
      }
      separate_leads = with_known(shortlist_.separate(ranked, rated / 2, largest_gpus), true);
      answer.separate = size_leads(separate_leads, bounded, work, space_, trials_);
    }
    // The kinds that may win, or are still too large, start again. The runs so far cost nothing more, so they get
    // further.
    if (const ServingTrial* best = answer.best()) {
      const auto goes_on = [&](const std::vector<ServingTrial>& kind) {
        return !kind.empty() && (&kind.front() == best || !best->meets() || is_near(kind.front(), *best, goal) ||
                                 kind.front().excess < oversized_excess);
      };
      const bool pooled_goes_on = goes_on(answer.pooled);
      const bool separate_goes_on = goes_on(answer.separate);
      const double further = pooled_goes_on && separate_goes_on ? work : 2 * work;
      const auto keep_better = [&](std::vector<ServingTrial>& kind, std::vector<ServingTrial> again) {
        if (!again.empty() && !answers_better(kind.front(), again.front(), goal)) kind = std::move(again);
      };
      if (pooled_goes_on) keep_better(answer.pooled, size_leads(pooled_leads, goal, further, space_, trials_));
      if (separate_goes_on) keep_better(answer.separate, size_leads(separate_leads, bounded, further, space_, trials_));
    }
    // A side question drops the kind that is behind.
    const int others = goal.question == plan_.question ? 3 : 0;
    const bool prefers_separate = answer.prefers_separate();
    confirm_best(prefers_separate ? answer.separate : answer.pooled, goal, confirming_work * effort, others, space_,
                 trials_);
    std::vector<ServingTrial>& behind = prefers_separate ? answer.pooled : answer.separate;
    if (!behind.empty() && answer.prefers_separate() == prefers_separate) {
      const bool is_dear = answer.meets() && !goal.load.is_closed() && is_dear_in_full(behind.front());
      if (is_dear && goal.question == plan_.question) note_unconfirmed(behind.front());
      if (is_dear || goal.question != plan_.question) behind.clear();
    }
    confirm_best(behind, goal, confirming_work * effort / 6, others, space_, trials_);
    advance();
    return answer;
  }

  /// A scenario with GPUs, a load and targets: how few GPUs would do, how much load would fit, and its best layout.
  ServingAnswer answer_all_questions(const ServingGoal& goal) {
    std::vector<ServingTrial> known;
    const ServingAnswer fewest =
        search({ServingQuestion::fewest_gpus, goal.targets, space_.most_gpus(), goal.load}, 0.6);
    if (fewest.meets()) {
      known.push_back(*fewest.best());
      plan_.fewest_gpus = choice_of(known.back(), false);
    }
    const bool counts_clients = goal.load.is_closed();
    const ServingAnswer most =
        search({ServingQuestion::most_load, goal.targets, goal.gpus, {counts_clients, counts_clients ? 0.0 : 1.0}}, 0.4,
               known);
    if (most.meets()) {
      known.push_back(*most.best());
      plan_.most_load = choice_of(known.back(), false);
    }
    ServingAnswer answer = search(goal, 0.4, known);
    if (!answer.meets() && fewest.meets() && fewest.best()->deployment.gpus() <= goal.gpus) {
      std::vector<ServingTrial>& kind = fewest.prefers_separate() ? answer.separate : answer.pooled;
      kind.insert(kind.begin(), *fewest.best());
    }
    return answer;
  }

  /// Where a target is below what a lone request gets, the same search with that target a little above it.
  ServingAnswer come_closest(ServingAnswer missed) {
    const LatencyTargets& targets = plan_.targets;
    std::vector<ServingTrial> quickest;
    double least = HUGE_VAL;
    ServingGoal goal = missed.goal;
    std::vector<std::string> reasons;
    for (const std::vector<ServingTrial>* kind : {&missed.pooled, &missed.separate}) {
      for (const ServingTrial& trial : *kind) {
        const RequestLatencies* alone = trials_.alone(trial.deployment);
        if (alone == nullptr) continue;
        const double ttft_s = figure_of(alone->ttft_s, targets.figure);
        const double tpot_s = figure_of(alone->tpot_s, targets.figure);
        if (targets.excess(ttft_s, tpot_s) >= 0.99 * least) continue;
        least = targets.excess(ttft_s, tpot_s);
        quickest = {trial};
        reasons.clear();
        const auto explain = [&](const char* name, double seconds, double target_s) {
          if (seconds <= target_s) return;
          reasons.push_back(
              fmt::format("The target for the {0} is out of reach: even a lone request has a {0} of {1} on the "
                          "quickest workers found.",
                          name, format_seconds(seconds)));
        };
        explain("TTFT", ttft_s, targets.max_ttft_s);
        explain("TPOT", tpot_s, targets.max_tpot_s);
        goal.targets.max_ttft_s = std::max(targets.max_ttft_s, closest_slack * ttft_s);
        goal.targets.max_tpot_s = std::max(targets.max_tpot_s, closest_slack * tpot_s);
      }
    }
    plan_.notes.insert(plan_.notes.end(), reasons.begin(), reasons.end());
    if (quickest.empty() || least * closest_slack <= 1) return missed;
    ServingAnswer closest = search(goal, 0.4, quickest);
    return closest.meets() ? closest : missed;
  }

  void note_unconfirmed(const ServingTrial& trial) {
    const char* kind = trial.deployment.is_separate() ? "Separate pools" : "One pool";
    const std::string load =
        trial.load.is_listed() ? "" : fmt::format(" for about {:g} requests a second", trial.load.rate_per_s);
    plan_.notes.push_back(
        fmt::format("{} did no better in runs of a few workers, and so had no run at full size: {} GPUs{}{}.", kind,
                    format_count(trial.deployment.gpus()), load, trial.meets() ? "" : " miss the targets"));
  }

  ServingChoice choice_of(const ServingTrial& trial, bool has_curve) {
    ServingChoice choice{*trial.run->outcome};
    choice.meets_targets = trial.latencies() != nullptr && plan_.targets.excess(*trial.latencies()) <= 1;
    if (has_curve) choice.curve = load_curve(choice.outcome, simulator_, runtime_);
    choice.users = trial.users();
    return choice;
  }

  void add_others(const ServingAnswer& answer) {
    std::vector<ServingTrial> others;
    for (const std::vector<ServingTrial>* kind : {&answer.pooled, &answer.separate}) {
      for (const ServingTrial& trial : *kind) {
        if (&trial == &kind->front() || !is_runner_up(trial, *answer.best(), answer.goal)) continue;
        const auto is_behind = [&](const ServingTrial& other) { return answers_better(trial, other, answer.goal); };
        others.insert(std::ranges::find_if(others, is_behind), trial);
      }
    }
    others.resize(std::min(others.size(), most_others));
    for (const ServingTrial& trial : others) plan_.others.push_back(choice_of(trial, false));
  }

  void explain_misfit(const ServingGoal& goal) {
    const std::string where =
        goal.gpus == job_.gpus ? fmt::format("on {} GPUs", format_count(goal.gpus)) : "in any worker";
    const char* which =
        scenario_.pinned.layout ? "The scenario's layout does not fit" : "No layout that the engine runs fits";
    plan_.notes.push_back(fmt::format("{} {} with a request of {} tokens.", which, where,
                                      format_count(longest_request_tokens(job_.service->traffic))));
    if (space_.roomiest() && space_.has_pooled())
      plan_.pooled = {simulator_.serve(under_load(deployed(job_, {*space_.roomiest()}), goal.load))};
  }

  void add_notes(const ServingGoal& goal, const ServingAnswer& answer) {
    std::vector<std::string>& notes = plan_.notes;
    const ServingTrial& best = *answer.best();
    const int gpus = best.deployment.gpus();

    if (goal.is_per_gpu) {
      notes.push_back(fmt::format(
          "With neither GPUs nor a load given, this is the most load for each GPU in a deployment of up to {}.",
          goal.gpus));
    } else if (job_.gpus > gpus) {
      notes.push_back(
          fmt::format("The best deployment uses {} of the {} GPUs.", format_count(gpus), format_count(job_.gpus)));
    }
    if (goal.load.is_closed() && !std::isfinite(goal.targets.max_ttft_s) &&
        (goal.question == ServingQuestion::fewest_gpus || plan_.fewest_gpus)) {
      notes.emplace_back(
          "A closed loop runs on any GPUs if its clients may wait. With no target for the TTFT, the GPUs are counted "
          "so that waiting takes at most half of the mean latency.");
    }
    const QueueResult& queue = *best.queue();
    if (goal.question != ServingQuestion::best_layout && best.load.rate_per_s > 0 &&
        (!std::isfinite(goal.targets.max_ttft_s) || queue.offered_requests_per_s > 0.85 * queue.most_requests_per_s)) {
      notes.push_back(fmt::format("A plan keeps the rate within {:.0f}% of what the deployment can serve.",
                                  100 * most_planned_load));
    }
    if (scenario_.pinned.layout && plan_.targets.any())
      notes.emplace_back("The scenario's layout was kept. With --search, other layouts are tried too.");
  }

  const Scenario& scenario_;
  const Job& job_;
  const Runtime& runtime_;
  ServingSimulator simulator_;
  WorkerSpace space_;
  Shortlist shortlist_;
  ServingTrials trials_;
  ServingPlan plan_;
  int done_ = 0;
  int steps_ = 1;
};

}  // namespace

const ServingChoice* ServingPlan::best() const {
  const std::optional<ServingChoice>& choice = prefers_separate ? separate : pooled;
  return choice ? &*choice : nullptr;
}

ServingPlan plan_serving(const Scenario& scenario, const LatencyTargets& targets, const Runtime& runtime) {
  return scenario.locating_errors([&] {
    check_planned_service(scenario.job);
    return ServingPlanner(scenario, targets, runtime).plan();
  });
}

}  // namespace ringsim

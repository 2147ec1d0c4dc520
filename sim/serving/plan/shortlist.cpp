#include "sim/serving/plan/shortlist.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ringsim {
namespace {

constexpr double lightest_share = 1e-4;
constexpr double fullest_share = 0.9;
constexpr double missed_score = 1e12;  // times its excess, for what meets the targets at no load
constexpr std::size_t most_leads = 80;

/// A near tie goes to the plainer worker.
double handicap_of(const WorkerChoice& choice) {
  const Layout& layout = choice.layout;
  return 1 + 0.005 * ((layout.pipeline > 1) + (layout.ring > 1) + (schedulers_of(layout) > 1) +
                      (choice.cache_shards > 1) + (choice.dispatcher != Dispatcher::all_to_all));
}

/// The closed form is too rough to say on which side of a whole number a count falls.
double softly_rounded_up(double count) { return (std::ceil(count) + std::max(count, 1.0)) / 2 + count / 100; }

int whole_workers(double count) { return static_cast<int>(std::clamp<double>(std::ceil(count), 1, max_gpus / 1024.0)); }

/// Clients beyond those that a full deployment serves at once wait, for as long as the target lets them.
double users_at(const SteadyPoint& point, bool is_full, const ServingGoal& goal) {
  double wait_s = 0;
  if (is_full && goal.load.is_closed()) {
    const double max_ttft_s = goal.targets.max_ttft_s;
    wait_s = std::isfinite(max_ttft_s) ? std::max(0.0, max_ttft_s - point.ttft_s) : 0.8 * point.mean_latency_s;
  }
  return point.rate_per_s * (point.mean_latency_s + wait_s);
}

double amount_at(const SteadyPoint& point, bool is_full, const ServingGoal& goal) {
  return goal.load.is_closed() ? users_at(point, is_full, goal) : point.rate_per_s;
}

/// A decode worker keeps a place for a request from before its prefill, and needs some to spare for chance.
double decode_rate_of(const SteadyPoint& point, double prefill_s, const ServingGoal& goal, double workers) {
  const double spare = goal.load.is_closed() ? 0 : 1 / std::sqrt(point.places * workers);
  return std::min(point.rate_per_s, point.places / (point.mean_latency_s + prefill_s) / (1 + spare));
}

/// The closed form may be wrong about a layout, so each use counts against it, by the share of the GPUs that it has.
/// It is least sure of pipelines that also decode, so those take turns with plain workers.
std::vector<ServingLead> varied(std::vector<ServingLead> waiting) {
  std::vector<ServingLead> leads;
  while (!waiting.empty() && leads.size() < most_leads) {
    const auto best = std::ranges::min_element(waiting, {}, &ServingLead::score);
    const Deployment taken = leads.emplace_back(*best).deployment;
    waiting.erase(best);
    for (ServingLead& lead : waiting) {
      const Deployment& other = lead.deployment;
      const double prefill_share = 1.0 * other.prefill_gpus() / other.gpus();
      if (other.prefill.layout == taken.prefill.layout) lead.score *= 1 + 0.12 * prefill_share;
      if (other.decode.layout == taken.decode.layout) lead.score *= 1 + 0.12 * (1 - prefill_share);
      if (!other.is_separate() && (other.decode.layout.pipeline > 1) == (taken.decode.layout.pipeline > 1))
        lead.score *= 1.08;
    }
  }
  return leads;
}

}  // namespace

Shortlist::Shortlist(const Job& job, LatencyFigure figure, WorkerSpace& space, const Runtime& runtime)
    : batching_(job.software.batching),
      means_(job.service->traffic, batching_, figure),
      space_(space),
      runtime_(runtime) {
  const std::vector<Request>& listed = job.service->traffic.listed;
  if (!listed.empty())
    listed_rate_per_s_ = listed.size() / std::max(1.0, listed.back().arrival_s - listed.front().arrival_s);
}

double Shortlist::amount_of(const ServingGoal& goal) const {
  return goal.load.is_listed() ? listed_rate_per_s_ : goal.load.amount();
}

Shortlist::Rating Shortlist::rate(SteadyState& state, const WorkerChoice& choice, WorkerRole role,
                                  const ServingGoal& goal) const {
  const LatencyTargets& targets = goal.targets;
  const bool is_pooled = role == WorkerRole::both;
  const bool is_closed = goal.load.is_closed();
  const int gpus = choice.gpus();
  double workers = space_.packs(choice) ? std::max(1, goal.gpus / gpus / (is_pooled ? 1 : 2)) : 1;
  const auto at = [&](double share) { return state.at(share, targets.figure, is_closed, workers); };
  if (goal.question == ServingQuestion::fewest_gpus && space_.packs(choice))
    workers = whole_workers(amount_of(goal) / amount_at(at(0.5), false, goal));

  const bool has_own_load = is_pooled && goal.question == ServingQuestion::best_layout;
  const double own_amount = amount_of(goal) / workers;
  const auto is_within = [&](const SteadyPoint& point) {
    return has_own_load ? amount_at(point, false, goal) <= own_amount : targets.excess(point.ttft_s, point.tpot_s) <= 1;
  };
  Rating rating{choice, at(lightest_share), workers};
  rating.meets = has_own_load || is_within(rating.point);
  if (!rating.meets) {
    rating.score = missed_score * targets.excess(rating.point.ttft_s, rating.point.tpot_s) * std::pow(gpus, 0.03);
    return rating;
  }
  // One front end takes a worker's requests in turn.
  const double front_s =
      role == WorkerRole::decode ? 0 : batching_.request_time_s + batching_.prompt_token_time_s * means_.prompt;
  double low = lightest_share;
  double high = 1;
  for (int step = 0; step < 11; ++step) {
    const double middle = std::sqrt(low * high);
    const SteadyPoint point = at(middle);
    const bool has_room = std::max(middle, point.rate_per_s * front_s) <= fullest_share;
    const bool fits = has_room && is_within(point);
    if (!fits) rating.is_full = !has_room;
    (fits ? low : high) = middle;
    if (fits) rating.point = point;
  }

  SteadyPoint& point = rating.point;
  if (has_own_load) {
    if (rating.is_full && is_closed) {
      const double wait_s = std::max(0.0, own_amount / point.rate_per_s - point.mean_latency_s);
      point.ttft_s += wait_s;
      point.mean_latency_s += wait_s;
    }
    rating.score = point.mean_latency_s * std::pow(std::max(1.0, targets.excess(point.ttft_s, point.tpot_s)), 3);
    if (rating.is_full && !is_closed) rating.score = missed_score * own_amount / point.rate_per_s;
  } else if (!is_pooled) {
    const double rate_per_s =
        role == WorkerRole::decode ? decode_rate_of(point, prefill_s_, goal, workers) : point.rate_per_s;
    rating.score = gpus / rate_per_s;
    // A worker that is larger than the whole load needs gains nothing by its size.
    if (goal.question == ServingQuestion::fewest_gpus && !is_closed)
      rating.score *= softly_rounded_up(amount_of(goal) / rate_per_s) / (amount_of(goal) / rate_per_s);
  } else if (goal.question == ServingQuestion::most_load) {
    rating.score = (goal.is_per_gpu ? gpus : 1 / workers) / amount_at(point, rating.is_full, goal);
  } else {
    const double needed = amount_of(goal) / amount_at(point, rating.is_full, goal);
    rating.score = gpus * softly_rounded_up(needed) * (space_.packs(choice) ? 1 : std::pow(std::max(needed, 1.0), 2));
  }
  rating.score *= handicap_of(choice);
  return rating;
}

std::vector<Shortlist::Rating> Shortlist::ratings(WorkerRole role, const ServingGoal& goal, int effort,
                                                  int largest_gpus) {
  std::vector<Rating> all;
  std::set<WorkerChoice> seen;
  std::map<WorkerChoice, std::size_t> places;
  std::multimap<double, WorkerChoice> open;
  const int most_gpus = role == WorkerRole::both ? goal.gpus : goal.gpus - std::max(1, space_.prefill_gpus());
  const auto visit = [&](const WorkerChoice& choice) {
    const bool has_room = role == WorkerRole::prefill && space_.prefill_gpus() > 0
                              ? space_.prefill_gpus() % choice.gpus() == 0
                              : choice.gpus() <= most_gpus;
    if (!has_room || (role != WorkerRole::both && !space_.packs(choice)) || !seen.insert(choice).second) return;
    runtime_.throw_if_cancelled();
    Worker* worker = space_.worker(choice, role);
    if (worker == nullptr) return;
    --effort;
    std::vector<Rating> budgets;
    for (const int budget : space_.token_budgets(choice, role)) {
      const auto own =
          static_cast<int>(std::int64_t{worker->shape().token_budget} * budget / std::max(1, choice.token_budget));
      if (budget != choice.token_budget && own < 128) break;
      SteadyState state(*worker, role, batching_, means_, std::max(own, 1));
      budgets.push_back(rate(state, choice, role, goal));
      budgets.back().choice.token_budget = budget;
      const double doublings = std::log2(1.0 * std::max(budget, 1) / std::max(1, space_.default_budget()));
      if (role != WorkerRole::decode) budgets.back().score *= 1 + std::max(0.015 * doublings, -0.005 * doublings);
      // Hundreds of chunks a prompt are dear to simulate.
      if (role != WorkerRole::decode) budgets.back().score *= 1 + means_.fresh / std::max(own, 1) / 8192;
      if (budgets.size() > 1 && budgets.back().score > 1.1 * budgets[budgets.size() - 2].score) break;
    }
    // Of the choices that differ only in their budget, the best stays.
    const Rating& best = *std::ranges::min_element(budgets, {}, &Rating::score);
    WorkerChoice unbudgeted = choice;
    unbudgeted.token_budget = 0;
    const auto [place, is_new] = places.try_emplace(unbudgeted, all.size());
    if (!is_new && all[place->second].score <= best.score) return;
    if (is_new) all.emplace_back();
    all[place->second] = best;
    open.emplace(best.score, choice);
  };
  std::vector<WorkerChoice> starts = space_.starts(role);
  std::ranges::stable_sort(starts, {}, &WorkerChoice::gpus);
  for (const WorkerChoice& choice : starts) {
    if (choice.gpus() <= largest_gpus || all.empty() || choice.gpus() == all.front().choice.gpus()) visit(choice);
  }
  effort = std::max(effort, 24);
  while (effort > 0 && !open.empty()) {
    const WorkerChoice best = open.extract(open.begin()).mapped();
    for (const WorkerChoice& choice : space_.neighbours(best, role)) {
      if (choice.gpus() <= std::max(largest_gpus, best.gpus())) visit(choice);
    }
  }
  std::ranges::stable_sort(all, {}, &Rating::score);
  return all;
}

std::vector<ServingLead> Shortlist::pooled(const ServingGoal& goal, int effort) {
  std::vector<ServingLead> leads;
  for (const Rating& rating : ratings(WorkerRole::both, goal, effort, goal.gpus)) {
    const double amount = amount_at(rating.point, rating.is_full, goal);
    int workers = space_.packs(rating.choice) ? goal.gpus / rating.choice.gpus() : 1;
    if (goal.question == ServingQuestion::fewest_gpus)
      workers = rating.meets ? std::min(workers, whole_workers(amount_of(goal) / amount)) : 1;
    const bool finds_load = goal.question == ServingQuestion::most_load;
    leads.push_back({{rating.choice, workers},
                     finds_load ? goal.load.with_amount(workers * amount) : goal.load,
                     workers * users_at(rating.point, rating.is_full, goal),
                     rating.score});
    if (leads.size() == most_leads) break;
  }
  return varied(std::move(leads));
}

std::optional<ServingLead> Shortlist::lead_of(const Rating& prefill, const Rating& decode,
                                              const ServingGoal& goal) const {
  const int prefill_gpus = prefill.choice.gpus();
  const int decode_gpus = decode.choice.gpus();
  const bool dispatches_alike =
      prefill.choice.dispatcher == decode.choice.dispatcher || prefill.choice.layout.expert == 1;
  if (!dispatches_alike || prefill_gpus + decode_gpus > goal.gpus) return std::nullopt;
  double prefill_rate = prefill.point.rate_per_s;
  if (goal.load.is_closed() && goal.targets.figure == LatencyFigure::p90) {
    // The opening burst must be prefilled before its first requests, which decode quickly, come back.
    prefill_rate *= std::min(1.0, 0.7 + goal.targets.max_ttft_s / (decode.point.mean_latency_s + 1e-9));
  }
  const double decode_rate = decode_rate_of(decode.point, prefill.point.mean_latency_s, goal, decode.workers);
  const double stay_s =
      users_at({1, prefill.point.ttft_s, 0, prefill.point.mean_latency_s + decode.point.mean_latency_s},
               prefill.is_full || decode.is_full, goal);
  const double amount_of_rate = goal.load.is_closed() ? stay_s : 1;
  const int pinned = space_.prefill_gpus() / prefill_gpus;
  ServingLead lead{{decode.choice, 1, prefill.choice, std::max(pinned, 1)}, goal.load};
  Deployment& deployment = lead.deployment;
  if (!prefill.meets || !decode.meets) {
    lead.score = (prefill.meets ? 0 : prefill.score) + (decode.meets ? 0 : decode.score);
    lead.score *= std::pow(deployment.gpus(), 0.01);
    return lead;
  }
  double rate = 0;
  if (goal.question == ServingQuestion::fewest_gpus) {
    rate = amount_of(goal) / amount_of_rate;
    deployment.workers = whole_workers(rate / decode_rate);
    if (pinned == 0) deployment.prefill_workers = whole_workers(rate / prefill_rate);
    lead.score =
        decode_gpus * softly_rounded_up(rate / decode_rate) + prefill_gpus * softly_rounded_up(rate / prefill_rate);
  } else {
    const double even = goal.gpus / (prefill_gpus + decode_gpus * prefill_rate / decode_rate);
    const double reach = std::max(1.0, 1.0 * decode_gpus / prefill_gpus);
    for (const double wanted : {even - reach, even, even + reach}) {
      int prefills = std::clamp(static_cast<int>(std::lround(wanted)), 1, (goal.gpus - decode_gpus) / prefill_gpus);
      if (pinned > 0) prefills = pinned;
      const int decodes = (goal.gpus - prefills * prefill_gpus) / decode_gpus;
      if (pinned == 0) prefills = (goal.gpus - decodes * decode_gpus) / prefill_gpus;
      const double served = std::min(prefills * prefill_rate, decodes * decode_rate);
      if (served <= rate) continue;
      rate = served;
      deployment.workers = decodes;
      deployment.prefill_workers = prefills;
    }
    if (rate == 0) return std::nullopt;
    lead.score = (goal.is_per_gpu ? deployment.gpus() : 1) / (rate * amount_of_rate);
    if (goal.question == ServingQuestion::most_load) lead.load = goal.load.with_amount(rate * amount_of_rate);
  }
  // Where one pool sets the pace, the other's efficiency breaks the tie.
  lead.score *= handicap_of(prefill.choice) * handicap_of(decode.choice) * std::pow(prefill.score * decode.score, 0.02);
  lead.users = rate * stay_s;
  return lead;
}

std::vector<ServingLead> Shortlist::separate(const ServingGoal& goal, int effort, int largest_gpus) {
  const std::vector<Rating> prefills = ratings(WorkerRole::prefill, goal, effort, largest_gpus);
  prefill_s_ = prefills.empty() ? 0 : prefills.front().point.mean_latency_s;
  const std::vector<Rating> decodes = ratings(WorkerRole::decode, goal, effort, largest_gpus);
  std::multimap<double, std::pair<const Rating*, const Rating*>> pairs;
  for (const Rating& prefill : prefills) {
    for (const Rating& decode : decodes) {
      if (const std::optional<ServingLead> lead = lead_of(prefill, decode, goal))
        pairs.emplace(lead->score, std::pair(&prefill, &decode));
    }
  }
  std::vector<ServingLead> waiting;
  for (const auto& [score, pair] : pairs) {
    if (space_.runs(pair.first->choice, pair.second->choice))
      waiting.push_back(*lead_of(*pair.first, *pair.second, goal));
    if (waiting.size() == 8 * most_leads) break;
  }
  return varied(std::move(waiting));
}

}  // namespace ringsim

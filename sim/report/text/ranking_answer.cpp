#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sim/core/units.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/ranking_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

/// "takes 9.2 days (8.1 to 14) and costs 140,000 (120,000 to 210,000)"
std::string takes_and_costs(const Quote& quote) {
  const std::string takes = "takes " + format_days(quote.days(), quote.days_range);
  return quote.totals.cost ? takes + " and costs " + format_estimate(*quote.totals.cost, quote.cost_range) : takes;
}

std::string offer_phrase(const Study& study, const Quote& quote) {
  return fmt::format("{}, which {}", quote_name(study, quote), takes_and_costs(quote));
}

std::string days_limit_phrase(const PlanRequest& request) {
  return fmt::format("{:g} {}", request.max_days, request.max_days == 1 ? "day" : "days");
}

std::string cost_limit_phrase(const PlanRequest& request) {
  const bool is_whole = request.max_cost == std::floor(request.max_cost) && request.max_cost <= 1e18;
  return "a cost of " + (is_whole ? format_count(std::llround(request.max_cost)) : fmt::to_string(request.max_cost));
}

std::string step_limit_phrase(const Study& study) {
  return fmt::format("a {} of {}", step_name(study.cases.front().longest().job.workload.kind),
                     format_seconds(study.request.max_step_s));
}

/// ", within 30 days and a cost of 200,000"
std::string within_limits_phrase(const Study& study) {
  const PlanRequest& request = study.request;
  std::vector<std::string> limits;
  if (std::isfinite(request.max_days)) limits.push_back(days_limit_phrase(request));
  if (std::isfinite(request.max_cost)) limits.push_back(cost_limit_phrase(request));
  if (std::isfinite(request.max_step_s)) limits.push_back(step_limit_phrase(study));
  return limits.empty() ? "" : fmt::format(", within {}", fmt::join(limits, " and "));
}

/// "12% over the limit on days and 3.1 times the limit on cost"
std::string excess_phrase(const LimitShares& shares) {
  std::vector<std::string> excesses;
  for (const auto& [share, what] : {std::pair{shares.days, "days"}, {shares.cost, "cost"}, {shares.step, "a step"}}) {
    if (share <= 1) continue;
    const std::string excess = share < 2 ? fmt::format("{:g}% over", std::max(std::round(100 * (share - 1)), 1.0))
                                         : format_estimate(share) + " times";
    excesses.push_back(fmt::format("{} the limit on {}", excess, what));
  }
  return fmt::format("{}", fmt::join(excesses, " and "));
}

std::string verdict_phrase(const Study& study, const Ranking& ranking) {
  if (const Quote* best = ranking.best()) {
    const std::string name = ranking.quotes.size() == 1 ? "the only plan" : best_name(ranking);
    return fmt::format("{} is {}.", name, offer_phrase(study, *best));
  }
  const Quote* closest = ranking.closest();
  if (closest == nullptr) return "no count that was tried will do.";
  return fmt::format("no plan will do. The closest is {}: {}.", offer_phrase(study, *closest),
                     excess_phrase(shares_of(*closest, study.request)));
}

/// What follows the verdict on a ranking that has a best plan.
class FurtherSentences {
 public:
  FurtherSentences(const Study& study, const Ranking& ranking) : study_(study), ranking_(ranking) {}

  std::vector<std::string> all() {
    add_cost_tie();
    add_fastest();
    add_slow_end();
    const Quote& best = *ranking_.best();
    if (const auto doubts = best.outside_validation(); !doubts.empty() && best.days_range) {
      sentences_.push_back(
          fmt::format("The first plan is outside what was validated ({}), so its error may exceed the range.",
                      fmt::join(doubts, ", ")));
    }
    return sentences_;
  }

 private:
  /// With its days and cost only the first time.
  std::string mention(const Quote& quote) {
    return mentioned_.insert(&quote).second ? offer_phrase(study_, quote) : quote_name(study_, quote);
  }

  void add_cost_tie() {
    const Quote* soonest = ranking_.soonest_tie();
    if (soonest == nullptr) return;
    const auto ties = std::ranges::count_if(ranking_.quotes, &Quote::ties_with_best);
    sentences_.push_back(fmt::format("On cost it ties with {}{}.",
                                     ties == 1 ? "" : fmt::format("{} others; the soonest of them is ", ties),
                                     mention(*soonest)));
  }

  void add_fastest() {
    if (ranking_.quotes.size() == 1) return;
    const Quote& fastest = *ranking_.fastest();
    std::vector<std::string> ties;
    for (const Quote& quote : ranking_.quotes) {
      if (quote.ties_with_fastest) ties.push_back(quote_name(study_, quote));
    }
    const std::string tie = ties.empty() ? "" : fmt::format(", in a tie with {}", fmt::join(ties, " and "));
    sentences_.push_back(fmt::format("The fastest is {}{}.",
                                     &fastest == ranking_.best() ? "the first plan too" : mention(fastest), tie));
  }

  void add_slow_end() {
    const std::optional<LimitShares> shares = slow_end_shares_of(*ranking_.best(), study_.request);
    if (!shares) return;
    if (shares->are_met()) {
      sentences_.emplace_back("The first plan keeps every limit at the slow end of its range too.");
      return;
    }
    const auto safe = std::ranges::find_if(ranking_.quotes, [&](const Quote& quote) {
      return slow_end_shares_of(quote, study_.request).value_or(*shares).are_met();
    });
    const std::string instead = safe == ranking_.quotes.end() ? "no plan that was tried keeps every limit there"
                                                              : fmt::format("{} that keeps every limit there is {}",
                                                                            best_name(ranking_), mention(*safe));
    sentences_.push_back(
        fmt::format("At the slow end of its range the first plan is {}; {}.", excess_phrase(*shares), instead));
  }

  const Study& study_;
  const Ranking& ranking_;
  std::set<const Quote*> mentioned_;
  std::vector<std::string> sentences_;
};

std::vector<std::string> further_sentences(const Study& study, const Ranking& ranking) {
  return ranking.best() != nullptr ? FurtherSentences(study, ranking).all() : std::vector<std::string>{};
}

}  // namespace

std::string quote_name(const Study& study, const Quote& quote) {
  const bool is_named = !quote.plan.empty() && study.rankings.size() == 1;
  return fmt::format("{} {} of {}", format_count(quote.gpus), quote.gpus == 1 ? "GPU" : "GPUs",
                     is_named ? quote.plan : quote.cluster());
}

std::string best_name(const Ranking& ranking) { return ranking.is_priced ? "the cheapest plan" : "the smallest plan"; }

std::string rankings_question(const Study& study) {
  const PlanRequest& request = study.request;
  Job job = study.cases.front().longest().job;
  if (study.rankings.size() > 1) job.model.name = "each model";
  std::set<std::string> clusters;
  for (const CasePlans& one : study.cases) clusters.insert(one.longest().job.cluster.name);
  if (clusters.size() > 1) job.cluster.name = fmt::format("one of {} clusters", clusters.size());
  const std::string work = request.stages.size() > 1 ? fmt::format("in {} stages up to", request.stages.size()) : "at";
  return fmt::format("{}, {} tokens {} a context of {}{}", describe_job(job),
                     format_token_budget(*request.budget.tokens), work, format_tokens(*request.context),
                     within_limits_phrase(study));
}

std::string rankings_verdict(const Study& study) {
  const Ranking* ranking = study.only_ranking();
  return ranking != nullptr ? verdict_phrase(study, *ranking) : "each model is ranked apart.";
}

std::vector<std::string> rankings_answer(const Study& study) {
  std::vector<std::string> sentences{rankings_question(study) + ": " + rankings_verdict(study)};
  if (const Ranking* ranking = study.only_ranking()) {
    std::ranges::copy(further_sentences(study, *ranking), std::back_inserter(sentences));
    return sentences;
  }
  for (const Ranking& ranking : study.rankings) {
    std::string& line =
        sentences.emplace_back(fmt::format("For {}, {}", ranking.model, verdict_phrase(study, ranking)));
    for (const std::string& sentence : further_sentences(study, ranking)) line += " " + sentence;
  }
  return sentences;
}

std::string ranked_case_answer(const Study& study, const CasePlans& one) {
  const Quote* best = study.best_quote_of(one);
  const std::string job = describe_job(one.longest().job);
  if (best == nullptr) return job + ": no count that was tried will do.";
  return fmt::format("{}: its best plan is {}.", job, offer_phrase(study, *best));
}

}  // namespace ringsim

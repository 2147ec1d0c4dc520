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

std::string best_name(const Ranking& ranking) { return ranking.is_priced ? "cheapest plan" : "smallest plan"; }

std::string verdict_phrase(const Study& study, const Ranking& ranking) {
  if (const Quote* chosen = ranking.recommended())
    return fmt::format("the {} is {}.", recommended_name(ranking), offer_phrase(study, *chosen));
  const Quote* closest = ranking.closest();
  if (closest == nullptr) return "no count that was tried will do.";
  return fmt::format("no plan will do. The closest is {}: {}.", offer_phrase(study, *closest),
                     excess_phrase(shares_of(*closest, study.request)));
}

/// What follows the verdict on a ranking that has a best plan.
class FurtherSentences {
 public:
  FurtherSentences(const Study& study, const Ranking& ranking)
      : study_(study), ranking_(ranking), chosen_(*ranking.recommended()) {}

  std::vector<std::string> all() {
    add_cost_tie();
    add_fastest();
    add_slow_end();
    if (const auto doubts = chosen_.outside_validation(); !doubts.empty() && chosen_.days_range) {
      sentences_.push_back(fmt::format("The {} is outside what was validated ({}), so its error may exceed the range.",
                                       name_, fmt::join(doubts, ", ")));
    }
    return sentences_;
  }

 private:
  /// With its days and cost only the first time.
  std::string mention(const Quote& quote) {
    return mentioned_.insert(&quote).second ? offer_phrase(study_, quote) : quote_name(study_, quote);
  }

  void add_cost_tie() {
    const Quote& best = *ranking_.best();
    if (&chosen_ != &best) {
      sentences_.push_back(fmt::format("Its cost ties with that of the cheapest, {}.", mention(best)));
      if (chosen_.has_larger_batch_than(best)) {
        sentences_.push_back(fmt::format(
            "It takes a batch of {} in place of {}; if your recipe fixes that, give --batch.",
            format_count(*chosen_.longest().job.workload.batch), format_count(*best.longest().job.workload.batch)));
      }
      return;
    }
    const auto tie = std::ranges::find_if(ranking_.quotes, &Quote::ties_with_best);
    if (tie == ranking_.quotes.end()) return;
    const auto others = std::ranges::count_if(ranking_.quotes, &Quote::ties_with_best) - 1;
    sentences_.push_back(fmt::format("On cost it ties with {}{}.", quote_name(study_, *tie),
                                     others == 0 ? "" : fmt::format(" and {} more", others)));
  }

  void add_fastest() {
    if (ranking_.quotes.size() == 1) return;
    const Quote& fastest = *ranking_.fastest();
    std::vector<std::string> ties;
    for (const Quote& quote : ranking_.quotes) {
      if (quote.ties_with_fastest) ties.push_back(quote_name(study_, quote));
    }
    const std::string tie = ties.empty() ? "" : fmt::format(", in a tie with {}", fmt::join(ties, " and "));
    sentences_.push_back(
        fmt::format("The fastest is {}{}.", &fastest == &chosen_ ? "the " + name_ + " too" : mention(fastest), tie));
  }

  void add_slow_end() {
    const std::optional<LimitShares> shares = slow_end_shares_of(chosen_, study_.request);
    if (!shares) return;
    if (shares->are_met()) {
      sentences_.push_back(fmt::format("The {} keeps every limit at the slow end of its range too.", name_));
      return;
    }
    const auto safe = std::ranges::find_if(ranking_.quotes, [&](const Quote& quote) {
      return slow_end_shares_of(quote, study_.request).value_or(*shares).are_met();
    });
    const std::string instead = safe == ranking_.quotes.end() ? "no plan that was tried keeps every limit there"
                                                              : fmt::format("the {} that keeps every limit there is {}",
                                                                            best_name(ranking_), mention(*safe));
    sentences_.push_back(
        fmt::format("At the slow end of its range the {} is {}; {}.", name_, excess_phrase(*shares), instead));
  }

  const Study& study_;
  const Ranking& ranking_;
  const Quote& chosen_;
  std::string name_ = recommended_name(ranking_);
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

std::string recommended_name(const Ranking& ranking) {
  if (ranking.quotes.size() == 1) return "only plan";
  return ranking.recommended() == ranking.best() ? best_name(ranking) : "recommended plan";
}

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

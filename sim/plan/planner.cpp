#include "sim/plan/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "sim/core/parallel.hpp"
#include "sim/core/units.hpp"
#include "sim/plan/fewest_gpus.hpp"
#include "sim/plan/gpu_counts.hpp"
#include "sim/plan/search/search.hpp"
#include "sim/predict/advice/remedies.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/predict/advice/what_if.hpp"
#include "sim/predict/context_grid.hpp"
#include "sim/workload/layers/vision.hpp"
#include "sim/workload/layout/batch_rounding.hpp"

namespace ringsim {
namespace {

/// The least offloading with which a search finds a layout that fits, and that is no more refused than `leanest`.
std::optional<std::string> offloading_remedy(Job job, const Job& leanest, const Pinned& pinned,
                                             const Runtime& runtime) {
  const std::int64_t context = leanest.workload.context;
  const Refusals refusals = refusals_beyond(leanest);
  for (const Saving& offloading : offloadings_for(job)) {
    offloading.apply(job);
    try {
      Search search(job, pinned, HUGE_VAL, runtime.for_part());
      if (search.anything_fits(context) && refusals.allows(search.leanest(context)))
        return "--set " + offloading.setting;
    } catch (const NoLayoutError&) {
      continue;  // the framework refuses it in every layout
    }
  }
  return std::nullopt;
}

/// Where exchanged heads keep a sequence to too few GPUs.
std::optional<std::string> state_passing_remedy(Job job, std::int64_t context, const Pinned& pinned,
                                                const Runtime& runtime) {
  const SequenceLimitText* limit = degree_limits(job, layer_runs(job.model).kinds).sequence_text;
  if (limit == nullptr || pinned.layout) return std::nullopt;
  job.software.scan_exchange = ScanExchange::pass_state;
  if (!Search(job, pinned, HUGE_VAL, runtime.for_part()).anything_fits(context)) return std::nullopt;
  return fmt::format("--set {}", limit->remedy);
}

/// Fewer GPUs are used only for this gain in tokens a second.
constexpr double idling_gain = 5e-3;

/// An exchange that the user set for the software holds for every layout.
Job job_of(const Scenario& scenario) {
  Job job = scenario.job;
  if (!job.layout.exchange && job.layout.inner_ring == 0 && scenario.origins.contains("software.exchange")) {
    job.layout.exchange = job.software.exchange;
  }
  return job;
}

double sequence_seconds(const Prediction& prediction) { return prediction.step_s / *prediction.job.workload.batch; }

/// Leaving GPUs idle is as doubtful as the prediction that using them does worse.
void inherit_doubts(Prediction& chosen, const Job& on_all) {
  std::vector<std::string> doubts = beyond_validation(on_all);
  std::erase_if(doubts, [&](const std::string& doubt) { return std::ranges::count(chosen.outside_validation, doubt); });
  if (doubts.empty()) return;
  chosen.outside_validation.insert(chosen.outside_validation.end(), doubts.begin(), doubts.end());
  if (on_all.software.ideal) return;
  chosen.notes.push_back(fmt::format(
      "Outside what was validated, in the prediction that the idle GPUs do not help: {}.", fmt::join(doubts, ", ")));
}

struct OwnRow {
  std::optional<PlanRow> row;
  std::exception_ptr error;  // a KeyError
};

/// Makes the rows of a plan. It is asked in rising order of GPUs, and each row is at least as good as those before.
class RowPlanner {
 public:
  RowPlanner(Job job, const Pinned& pinned, const PlanRequest& request)
      : job_(std::move(job)), pinned_(pinned), request_(request) {
    job_.workload.context = request.context.value_or(shortest_context(job_));
  }

  /// On exactly these GPUs; any thread may ask. Throws KeyError if the count is not legal.
  PlanRow own_row(int gpus, const Runtime& runtime) const {
    const Job job = job_on(gpus);
    Search search(job, pinned_, request_.max_step_s, runtime);
    search.share(sketches_);
    PlanRow row = improved_row(search, std::nullopt);
    if (row.prediction) return row;
    const std::int64_t context = request_.context.value_or(grid_context(search.first_index()));
    row.limit = limit_at(search, context);
    if (row.limit == Limit::step_time) return row;
    const Job leanest = search.leanest(context);
    row.verdict = peak_memory(leanest, partition_of(leanest)).fits() ? Verdict::tight : Verdict::does_not_fit;
    if (const auto remedy = state_passing_remedy(job, context, pinned_, runtime)) row.remedies.push_back(*remedy);
    if (const auto remedy = offloading_remedy(job, leanest, pinned_, runtime)) row.remedies.push_back(*remedy);
    return row;
  }

  /// From own_row(), or from fewer GPUs. Throws what that threw, if they do not make up for it.
  PlanRow row(int gpus, const OwnRow& found, const Runtime& runtime) {
    const Job job = job_on(gpus);
    const std::optional<PlanRow>& own = found.row;
    try {
      if (found.error) std::rethrow_exception(found.error);
    } catch (const NoLayoutError&) {  // NOLINT(bugprone-empty-catch): fewer GPUs may have one
    }
    if (own && own->prediction && !is_beaten(*own->prediction)) best_ = *own;
    tried_.insert({gpus, job.gpus});
    try_smaller_counts(job, runtime);
    if (!best_.prediction && !own) std::rethrow_exception(found.error);
    PlanRow row = best_.prediction ? best_ : *own;
    row.gpus = gpus;
    if (row.idle_gpus() > 0 && own) inherit_doubts(*row.prediction, own->prediction ? own->prediction->job : job);
    if (row.prediction) row.prediction->budget = budget_of(*row.prediction, request_.budget);
    return row;
  }

  /// Nothing unless one of them beats the prediction.
  std::optional<Prediction> better_on_fewer(const Prediction& prediction, const Runtime& runtime) {
    best_.prediction = prediction;
    try_smaller_counts(prediction.job, runtime);
    return best_.prediction->job.gpus < prediction.job.gpus ? best_.prediction : std::nullopt;
  }

 private:
  Job job_on(int gpus) const {
    const Job job = on_gpus(job_, gpus);
    if (pinned_.layout && request_.context) check_batch_rounding(job, *request_.context);
    return pinned_.layout ? without_empty_replicas(job) : job;
  }

  bool is_beaten(const Prediction& prediction) const {
    if (!best_.prediction) return false;
    const std::int64_t lead = best_.prediction->job.workload.context - prediction.job.workload.context;
    if (lead != 0) return lead > 0;
    return sequence_seconds(*best_.prediction) * (1 + idling_gain) < sequence_seconds(prediction);
  }

  Limit limit_at(Search& search, std::int64_t context) const {
    if (std::isfinite(request_.max_step_s) && search.anything_fits(context)) return Limit::step_time;
    if (job_.software.offload.empty()) return Limit::memory;
    const Job leanest = search.leanest(context);
    return peak_memory(leanest, partition_of(leanest)).fits_host() ? Limit::memory : Limit::host_memory;
  }

  /// With no prediction unless it is longer than `rival`'s, or at a given context faster.
  PlanRow improved_row(Search& search, const std::optional<Prediction>& rival) const {
    PlanRow row;
    std::optional<Job> fastest;
    if (request_.context) {
      fastest = search.fastest(*request_.context, rival ? sequence_seconds(*rival) / (1 + idling_gain) : HUGE_VAL);
    } else {
      const int first = rival ? grid_index_above(rival->job.workload.context) : search.first_index();
      const std::optional<int> index = search.longest(first);
      if (!index) return row;
      row.limit = index == last_grid_index ? Limit::longest_supported : limit_at(search, grid_context(*index + 1));
      fastest = search.fastest(grid_context(*index));
    }
    if (fastest) row.prediction = predict(*fastest, search.simulator());
    return row;
  }

  /// As if each were tried in turn against the best so far. Those after one that is better start again.
  void try_smaller_counts(const Job& job, const Runtime& runtime) {
    std::vector<std::vector<int>> families;  // each a count and its halves
    for (const int gpus : smaller_counts(job)) {
      if (!tried_.insert(gpus).second) continue;
      const int last = families.empty() ? 0 : families.back().back();
      if (last % gpus != 0 || !std::has_single_bit<unsigned>(last / gpus)) families.emplace_back();
      families.back().push_back(gpus);
    }
    // As one part, whose progress never falls.
    run_in_parallel(runtime, 1, [&](int /*part*/, const Runtime& whole) {
      for (std::size_t first = 0; first < families.size();) {
        std::vector<PlanRow> rows(families.size() - first);
        std::vector<std::atomic<bool>> is_better(rows.size());
        const auto try_family = [&](int turn, const Runtime& part) {
          if (std::any_of(is_better.begin(), is_better.begin() + turn, std::identity())) return;
          rows[turn] = best_of(families[first + turn], part);
          is_better[turn] = rows[turn].prediction.has_value();
        };
        run_in_parallel(whole.for_span(1.0 * first / families.size(), 1), rows.size(), try_family);
        const auto better = std::ranges::find_if(rows, [](const PlanRow& row) { return row.prediction.has_value(); });
        if (better == rows.end()) return;
        best_ = std::move(*better);
        first += better - rows.begin() + 1;
      }
    });
  }

  /// With no prediction unless one of these falling counts beats the best so far.
  PlanRow best_of(const std::vector<int>& family, const Runtime& runtime) const {
    PlanRow better;
    for (std::size_t index = 0; index < family.size(); ++index) {
      const std::optional<Prediction>& rival = (better.prediction ? better : best_).prediction;
      try {
        if (request_.context && rival &&
            least_sequence_seconds(job_on(family[index]), pinned_, *request_.context) >= sequence_seconds(*rival))
          break;
        Search search(job_on(family[index]), pinned_, request_.max_step_s,
                      runtime.for_span(1 - std::exp2(-1.0 * index), 1 - std::exp2(-1.0 * index) / 2));
        search.share(sketches_);
        const std::int64_t context = rival ? rival->job.workload.context : grid_context(search.first_index());
        const double rival_s = request_.context && rival ? sequence_seconds(*rival) : HUGE_VAL;
        if (search.is_out_of_reach(request_.context.value_or(context), rival_s)) break;  // and so are its halves
        if (PlanRow row = improved_row(search, rival); row.prediction) better = std::move(row);
      } catch (const KeyError&) {
        continue;  // a count that the layout or the batch does not allow
      }
    }
    return better;
  }

  Job job_;
  const Pinned& pinned_;
  const PlanRequest& request_;
  PlanRow best_;
  std::set<int> tried_;
  std::shared_ptr<LayerTimes::Sketches> sketches_ = std::make_shared<LayerTimes::Sketches>();
};

/// In inference, where no layout has work for every GPU: the most GPUs for which one has.
Job on_usable_gpus(const Job& job, const Pinned& pinned) {
  if (!is_inference(job.workload.kind)) return job;
  check_workload(job);
  std::vector<int> counts = smaller_counts(job);
  counts.push_back(job.gpus);
  std::ranges::sort(counts, std::greater());
  const auto usable =
      std::ranges::find_if(counts, [&](int gpus) { return !Offer(on_gpus(job, gpus), pinned).plain().empty(); });
  return usable == counts.end() ? job : on_gpus(job, *usable);
}

bool may_drop_overlap(const Job& job, const Pinned& pinned) {
  return job.software.overlap_tensor && job.layout.tensor > 1 && !pinned.overlap_tensor;
}

Job without_overlap(Job job) {
  job.software.overlap_tensor = false;
  return job;
}

/// A preset's overlap of tensor transfers holds only where the framework runs it and its buffers fit.
Prediction predict_given(const Scenario& scenario, const PredictionOptions& options, const Runtime& runtime) {
  const Job job = job_of(scenario);
  check_batch_rounding(job, job.workload.context);
  if (!may_drop_overlap(job, scenario.pinned)) return predict(job, options, runtime);
  const Job used = without_empty_replicas(job);
  const bool overlaps =
      refusals_beyond(without_overlap(used)).allows(used) && fits_with_headroom(used, partition_of(used));
  return predict(overlaps ? job : without_overlap(job), options, runtime);
}

Prediction predict_searched(const Scenario& scenario, const PredictionOptions& options, const Runtime& runtime) {
  const Job job = on_usable_gpus(job_of(scenario), scenario.pinned);
  const std::int64_t context = job.workload.context;
  // An exact simulation takes far longer than the search, so the progress is then its own.
  Search search(job, scenario.pinned, HUGE_VAL, options.exact ? runtime.for_part() : runtime);
  const std::optional<Job> fastest = search.fastest(context);
  const Job chosen = fastest ? *fastest : search.leanest(context);
  Prediction prediction =
      options.exact ? predict(chosen, options, runtime) : predict(chosen, search.simulator(), options);
  if (!fastest) {
    prediction.add_leading_note("No layout fits with headroom; this one needs the least memory.");
    if (prediction.verdict() != Verdict::fits) {
      // Another layout than this one may be the one that offloading lets fit.
      prediction.remedies = memory_remedies(prediction.job, prediction.memory, {});
      if (const auto remedy = state_passing_remedy(job, context, scenario.pinned, runtime))
        prediction.remedies.insert(prediction.remedies.begin(), *remedy);
      if (const auto remedy = offloading_remedy(job, prediction.job, scenario.pinned, runtime))
        prediction.remedies.insert(prediction.remedies.end() - 1, *remedy);
    }
  } else if (options.gains && is_inference(job.workload.kind)) {
    const PlanRequest request{.context = context};
    if (const auto fewer = RowPlanner(job, scenario.pinned, request).better_on_fewer(prediction, runtime.for_part())) {
      prediction.add_leading_note(
          fmt::format("On only {} of the GPUs it is quicker, at {}; `ringsim plan` leaves the others idle.",
                      format_count(fewer->job.gpus), format_seconds(fewer->step_s)));
    }
  }
  note_idle_gpus(prediction, scenario.job.gpus);
  return prediction;
}

}  // namespace

std::optional<int> Plan::fewest_gpus() const {
  std::optional<int> fewest;
  for (const PlanRow& row : rows) {
    if (row.prediction) fewest = std::min(row.gpus, fewest.value_or(row.gpus));
  }
  return fewest;
}

const PlanRow* Plan::answer() const {
  const auto merit = [](const PlanRow& row) { return std::pair(row.prediction->job.workload.context, -row.gpus); };
  const PlanRow* best = nullptr;
  for (const PlanRow& row : rows) {
    if (row.prediction && (best == nullptr || merit(row) > merit(*best))) best = &row;
  }
  return best;
}

Plan make_plan(const Scenario& scenario, const PlanRequest& request, const Runtime& runtime) {
  Plan plan{job_of(scenario), request, scenario.pinned};
  // About when the counts are known, and each has its own row.
  const double counted = request.gpu_counts.empty() ? 0.6 : 0;
  const double searched = std::lerp(counted, 1, is_inference(plan.job.workload.kind) ? 0.2 : 0.8);
  runtime.report(0, 1000);
  const std::vector<int> counts = request.gpu_counts.empty() ? counts_around_fewest(plan.job, scenario.pinned, request,
                                                                                    runtime.for_span(0, counted))
                                                             : request.gpu_counts;
  std::vector<int> rising = counts;
  std::ranges::sort(rising);
  RowPlanner planner(plan.job, scenario.pinned, request);
  std::vector<OwnRow> own(rising.size());
  run_in_parallel(runtime.for_span(counted, searched), rising.size(), [&](int turn, const Runtime& part) {
    const std::size_t index = rising.size() - 1 - turn;  // the slowest first
    try {
      own[index].row = planner.own_row(rising[index], part);
    } catch (const KeyError&) {
      own[index].error = std::current_exception();
    }
  });
  std::map<int, PlanRow> rows;
  std::map<int, KeyError> errors;
  for (std::size_t index = 0; index < rising.size(); ++index) {
    const int gpus = rising[index];
    const Runtime span = runtime.for_span(std::lerp(searched, 1, 1.0 * index / rising.size()),
                                          std::lerp(searched, 1, (index + 1.0) / rising.size()));
    try {
      rows[gpus] = planner.row(gpus, own[index], span);
    } catch (const KeyError& error) {
      errors.emplace(gpus, error);
      rows[gpus] = {gpus, std::nullopt, Limit::layout, error.what()};
    }
    span.report(1, 1);
  }
  if (!errors.empty() && errors.size() == rows.size()) throw KeyError(errors.at(counts.front()));
  for (const int gpus : counts) plan.rows.push_back(rows.at(gpus));
  return plan;
}

Prediction predict_scenario(const Scenario& scenario, const PredictionOptions& options, const Runtime& runtime) {
  return scenario.pinned.layout ? predict_given(scenario, options, runtime)
                                : predict_searched(scenario, options, runtime);
}

}  // namespace ringsim

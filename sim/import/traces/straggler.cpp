#include "sim/import/traces/straggler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/core/quantile.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

/// A trace does not say who the peer of such a kernel is.
bool is_pairwise(const RankCollectives::Series& series) {
  const std::string& name = std::get<1>(series);
  return name == "sendrecv" || name == "send" || name == "recv" || name.find("userbuffers") != std::string::npos;
}

/// One series of collectives, on the ranks that have it.
struct SharedSeries {
  std::vector<std::size_t> files;
  std::vector<const std::vector<TraceInterval>*> calls;
  bool is_pairwise = false;
};

/// Calls are matched by their order, so only among ranks that made equally many.
std::vector<SharedSeries> shared_series(const std::vector<RankCollectives>& ranks) {
  std::map<std::pair<RankCollectives::Series, std::size_t>, SharedSeries> all;
  for (std::size_t file = 0; file < ranks.size(); ++file) {
    for (const auto& [series, calls] : ranks[file].calls) {
      SharedSeries& shared = all[{series, calls.size()}];
      shared.files.push_back(file);
      shared.calls.push_back(&calls);
      shared.is_pairwise = is_pairwise(series);
    }
  }
  std::vector<SharedSeries> shared;
  for (auto& [key, series] : all) {
    if (series.files.size() > 1) shared.push_back(std::move(series));
  }
  return shared;
}

/// For each pair of files, how far the second's clock is ahead: the median over the ends of their collectives.
std::map<std::pair<std::size_t, std::size_t>, double> clock_offsets_ns(const std::vector<SharedSeries>& all) {
  std::map<std::pair<std::size_t, std::size_t>, std::vector<double>> differences;
  for (const SharedSeries& series : all) {
    for (std::size_t member = 0; member < series.files.size(); ++member) {
      std::vector<double>& own = differences[{series.files.front(), series.files[member]}];
      for (std::size_t call = 0; call < series.calls.front()->size(); ++call)
        own.push_back((*series.calls[member])[call].end_ns - (*series.calls.front())[call].end_ns);
    }
  }
  std::map<std::pair<std::size_t, std::size_t>, double> offsets;
  for (auto& [files, values] : differences) offsets[files] = quantile(std::move(values), 0.5);
  return offsets;
}

struct MatchedWaits {
  std::vector<RankWait> ranks;  // those with a matched collective
  std::int64_t matched = 0;
  std::int64_t mismatched = 0;
  double unmatched_sends_s = 0;  // of a rank, on average
};

MatchedWaits match_collectives(const std::vector<RankCollectives>& ranks) {
  const std::vector<SharedSeries> all = shared_series(ranks);
  const auto offsets_ns = clock_offsets_ns(all);
  MatchedWaits result;
  const auto add_sends = [&](double ns) { result.unmatched_sends_s += ns / 1e9 / ranks.size(); };
  for (const RankCollectives& one : ranks) {
    for (const auto& [series, calls] : one.calls) {
      if (!is_pairwise(series)) continue;
      for (const TraceInterval& call : calls) add_sends(call.length_ns());
    }
  }
  std::map<std::size_t, RankWait> waits;
  for (const SharedSeries& series : all) {
    const std::size_t members = series.files.size();
    for (std::size_t call = 0; call < series.calls.front()->size(); ++call) {
      std::vector<double> lengths_ns;
      std::vector<double> ends_ns;
      for (std::size_t member = 0; member < members; ++member) {
        const TraceInterval& time = (*series.calls[member])[call];
        lengths_ns.push_back(time.length_ns());
        ends_ns.push_back(time.end_ns - offsets_ns.at({series.files.front(), series.files[member]}));
      }
      if (std::ranges::min(lengths_ns) == 0) continue;
      // Kernels that end far apart are not one collective, or do not hold their ranks together.
      constexpr double drift_ns = 100e3;
      if (std::ranges::max(ends_ns) - std::ranges::min(ends_ns) > drift_ns + std::ranges::max(lengths_ns) / 2) {
        ++result.mismatched;
        continue;
      }
      ++result.matched;
      const std::size_t last = std::ranges::min_element(lengths_ns) - lengths_ns.begin();
      RankWait& latest = waits[series.files[last]];
      ++latest.times_last;
      for (std::size_t member = 0; member < members; ++member) {
        const double wait_s = (lengths_ns[member] - lengths_ns[last]) / 1e9;
        waits[series.files[member]].waited_s += wait_s;
        latest.caused_wait_s += wait_s / (members - 1);
        if (series.is_pairwise) add_sends(-lengths_ns[member]);
      }
    }
  }
  for (auto& [file, wait] : waits) {
    wait.rank = *ranks[file].rank;
    result.ranks.push_back(wait);
  }
  return result;
}

/// All ranks' steps take equally long, so the one that spends longest outside exposed communication sets the pace.
std::vector<RankWait> waits_by_own_time(const std::vector<RankCollectives>& ranks) {
  const auto of_a_step_s = [](const RankCollectives& one) { return one.own_s / one.steps; };
  const double longest_s = of_a_step_s(*std::ranges::max_element(ranks, {}, of_a_step_s));
  std::vector<RankWait> waits;
  waits.reserve(ranks.size());
  for (const RankCollectives& one : ranks) waits.push_back({*one.rank, one.steps * (longest_s - of_a_step_s(one))});
  return waits;
}

/// Of the time compared.
constexpr double least_wait_share = 0.02;

/// A delay spreads from group to group, so that many ranks come last somewhere. Only its source never waits.
/// Returns those that wait under half as long as all the rest, by a margin that matters; at most half of the ranks.
std::vector<RankWait> late_ranks(std::vector<RankWait> ranks, double span_s, bool must_come_last) {
  std::ranges::stable_sort(ranks, {}, &RankWait::waited_s);
  std::size_t count = 0;
  double widest_s = least_wait_share * span_s;
  double caused_s = 0;
  std::int64_t times_last = 0;
  for (std::size_t late = 1; late <= ranks.size() / 2; ++late) {
    caused_s += ranks[late - 1].caused_wait_s;
    times_last += ranks[late - 1].times_last;
    const double margin_s = ranks[late].waited_s - ranks[late - 1].waited_s;
    if (margin_s <= widest_s || margin_s < ranks[late - 1].waited_s) continue;
    if (must_come_last && (caused_s < margin_s / 2 || times_last < 2)) continue;
    widest_s = margin_s;
    count = late;
  }
  ranks.resize(count);
  std::ranges::sort(ranks, {}, &RankWait::rank);
  return ranks;
}

/// Empty if they can be.
std::string why_not_comparable(const std::vector<RankCollectives>& ranks) {
  std::set<int> seen;
  for (const RankCollectives& one : ranks) {
    if (!one.rank) return "a file does not record its rank";
    if (one.world_size != ranks.front().world_size) return "the files are of jobs of different sizes";
    if (!seen.insert(*one.rank).second)
      return fmt::format("several files are of rank {}; give those of one recording", *one.rank);
  }
  return "";
}

std::string listed_ranks(const std::vector<RankWait>& ranks) {
  constexpr std::size_t most_listed = 16;
  std::string text;
  for (std::size_t i = 0; i < std::min(ranks.size(), most_listed); ++i)
    text += fmt::format("{}{}", i == 0 ? "" : ", ", ranks[i].rank);
  return ranks.size() > most_listed ? text + ", ..." : text;
}

}  // namespace

RankCollectives collectives_to_match(const Trace& trace, const StepsOnGpu& steps) {
  RankCollectives result{trace.rank, trace.world_size};
  const auto add = [&](const TimeSplit& time) {
    ++result.steps;
    result.span_s += time.span_s;
    result.own_s += time.span_s - time.exposed_communication_s;
  };
  for (const TracedStep& step : steps.steps) {
    if (step.is_steady) add(step.time);
  }
  if (!steps.typical) add(split_whole_trace(trace));
  std::set<std::string_view> groups_begun;
  for (std::size_t i = 0; i < trace.kernels.size(); ++i) {
    const KernelIdentity& identity = trace.identity_of(trace.kernels[i]);
    if (!is_communication(identity.kind)) continue;
    const int step = steps.step_of_kernel[i];
    const bool waits_for_profilers = groups_begun.insert(identity.collective.members).second;
    if (steps.typical && (step < 0 || !steps.steps[step].is_steady)) continue;
    const TracedCollective& collective = identity.collective;
    TraceInterval time = trace.kernels[i];
    if (waits_for_profilers) time.start_ns = time.end_ns;  // passed over, but later ones keep their places
    result.calls[{collective.members, collective.name, step < 0 ? -1 : steps.steps[step].number}].push_back(time);
  }
  return result;
}

Straggler find_straggler(const std::vector<RankCollectives>& ranks) {
  using enum Straggler::Verdict;
  const int world_size = ranks.front().world_size.value_or(0);
  if (ranks.size() == 1) {
    return {.verdict = too_few_ranks,
            .finding = world_size == 1
                           ? "The job has one rank, so none waits for another."
                           : "One rank's trace cannot show which rank the others wait for; give those of all."};
  }
  if (const std::string why = why_not_comparable(ranks); !why.empty())
    return {.verdict = no_matched_collectives, .finding = fmt::format("The ranks were not compared, since {}.", why)};
  double span_s = 0;
  for (const RankCollectives& one : ranks) span_s += one.span_s / ranks.size();
  MatchedWaits waits = match_collectives(ranks);
  // The matched waits alone would blame a pipeline's first stage, which comes last to each step's closing collective.
  const bool is_by_own_time = waits.unmatched_sends_s > least_wait_share * span_s;
  if (is_by_own_time) {
    waits.ranks = waits_by_own_time(ranks);
  } else if (waits.matched <= waits.mismatched) {
    return {
        .verdict = no_matched_collectives,
        .finding =
            "The ranks were not compared, since too few of their collectives match; give traces of the same steps."};
  }

  Straggler result{.verdict = none_clear, .matched_collectives = waits.matched, .ranks = waits.ranks};
  const std::vector<RankWait> late = late_ranks(waits.ranks, span_s, !is_by_own_time);
  const bool is_sample = 2 * std::ssize(ranks) < world_size;
  if (late.empty()) {
    result.finding = is_by_own_time
                         ? "No rank is clearly later than the others."
                         : fmt::format("No rank is clearly later than the others, over {} matched collectives.",
                                       format_count(waits.matched));
  } else if (late.size() > 1) {
    result.finding = fmt::format("No single rank is late, but the others wait for ranks {}; look at what those share.",
                                 listed_ranks(late));
  } else {
    std::vector<double> others_s;
    for (const RankWait& wait : waits.ranks) {
      if (wait.rank != late.front().rank) others_s.push_back(wait.waited_s - late.front().waited_s);
    }
    const double wait_s = quantile(others_s, 0.5);
    const std::string evidence =
        is_by_own_time ? fmt::format("it spent {} longer than the others outside communication", format_seconds(wait_s))
                       : fmt::format("it came last to {} collectives, and the others spent {} more in them",
                                     format_count(late.front().times_last), format_seconds(wait_s));
    result.finding = fmt::format("Rank {} is late: {}, {:.0f}% of the time compared.", late.front().rank, evidence,
                                 100 * wait_s / span_s);
    if (!is_sample) {
      result.verdict = found;
      result.rank = late.front().rank;
      result.wait_s = wait_s;
      result.wait_share = wait_s / span_s;
    }
  }
  const auto lacks_group = [](const auto& series) { return std::get<0>(series.first).empty(); };
  if (!late.empty() && is_by_own_time) {
    result.finding += " In a pipeline, that may be the stage with the most work.";
  } else if (!late.empty() && ranks.size() > 2 && std::ranges::all_of(ranks.front().calls, lacks_group)) {
    result.finding += " The traces do not record process groups, so all ranks were taken to be in one.";
  }
  if (is_sample) result.verdict = too_few_ranks;
  if (std::ssize(waits.ranks) < world_size) {
    result.finding += fmt::format(" Only {} of the {} ranks were compared, so all of these may wait for another.",
                                  waits.ranks.size(), format_count(world_size));
  }
  return result;
}

}  // namespace ringsim

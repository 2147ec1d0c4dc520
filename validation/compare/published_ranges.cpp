#include "validation/compare/published_ranges.hpp"

#include <algorithm>
#include <optional>

namespace ringsim {
namespace {

// Of the runs, beyond each end. A few sources understate the spread of the next, so this is less than a tenth.
constexpr double tail_share = 0.08;
constexpr std::size_t fewest_publishers = 3;
constexpr double runs_for_full_weight = 10;  // so that no single run sets an end

using Ratios = std::map<std::string, std::vector<double>>;  // measured over predicted time, by publisher

double ratio_of(const UnseenRun& run) { return run.time.measured / run.time.predicted; }

/// Publishers weigh the same, unless they have few runs. The range always holds the prediction itself.
ErrorRange central_range(const Ratios& ratios) {
  std::vector<std::pair<double, double>> weighted;
  double total = 0;
  for (const auto& [publisher, own] : ratios) {
    for (const double ratio : own)
      total += weighted.emplace_back(ratio, 1 / std::max<double>(own.size(), runs_for_full_weight)).second;
  }
  std::ranges::sort(weighted);
  ErrorRange range;
  double below = 0;
  for (const auto& [ratio, weight] : weighted) {
    if (below <= tail_share) range.low = std::min(ratio, 1.0);
    if (below <= 1 - tail_share) range.high = std::max(ratio, 1.0);
    below += weight / total;
  }
  return range;
}

/// A kind that few have published is no surer than runs in general.
std::optional<ErrorRange> drawn_range(const std::vector<UnseenRun>& runs, JobClass kind,
                                      const std::optional<std::string>& without) {
  Ratios all;
  Ratios of_kind;
  for (const UnseenRun& run : runs) {
    if (run.publisher == without || !run.is_validated) continue;
    all[run.publisher].push_back(ratio_of(run));
    if (run.kind == kind) of_kind[run.publisher].push_back(ratio_of(run));
  }
  if (all.empty()) return std::nullopt;
  const ErrorRange own = central_range(of_kind.empty() ? all : of_kind);
  if (of_kind.size() >= fewest_publishers) return own;
  const ErrorRange general = central_range(all);
  return ErrorRange{std::min(own.low, general.low), std::max(own.high, general.high)};
}

}  // namespace

std::map<JobClass, ClassResult> class_results(const std::vector<UnseenRun>& runs) {
  std::map<JobClass, ClassResult> results;
  std::map<JobClass, std::map<std::string, std::vector<double>>> errors;
  std::map<std::pair<JobClass, std::string>, std::optional<ErrorRange>> others_ranges;
  for (const UnseenRun& run : runs) {
    errors[run.kind][run.source].push_back(run.time.error());
    const auto [entry, is_new] = others_ranges.try_emplace({run.kind, run.publisher});
    std::optional<ErrorRange>& others = entry->second;
    if (is_new) others = drawn_range(runs, run.kind, run.publisher);
    ClassResult& result = results[run.kind];
    result.in_stated_range.count(error_range(run.kind).holds(ratio_of(run)));
    if (others) result.in_others_range.count(others->holds(ratio_of(run)));
  }
  for (auto& [kind, result] : results) {
    result.sources = errors[kind].size();
    result.drawn = drawn_range(runs, kind, std::nullopt).value_or(ErrorRange{});
    for (const auto& [source, own] : errors[kind]) result.mean_median += summary_of(own).median / result.sources;
  }
  return results;
}

}  // namespace ringsim

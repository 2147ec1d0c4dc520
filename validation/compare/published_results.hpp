#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "validation/compare/comparison.hpp"
#include "validation/compare/published_cases.hpp"
#include "validation/compare/published_ranges.hpp"

namespace ringsim {

/// A source's median error may exceed its recorded one by this much.
inline constexpr double recorded_slack = 0.005;
/// The layout that is ranked first counts as right if it was measured within this of the best.
inline constexpr double ranking_tolerance = 0.03;

/// The measures whose errors are summed up together.
enum class Quantity { time, speedup, memory, longest_context };
template <>
inline constexpr auto enum_names<Quantity> = std::array{"time", "speedup", "memory", "longest_context"};

Quantity quantity_of(Reading reading);

/// What became of a job. A longest context is at the very edge of the memory, and a speed-up's jobs either repeat timed
/// ones or are of software that no preset describes, so those are counted apart.
enum class Fate { ran, ran_for_a_ratio_or_limit, out_of_memory };
template <>
inline constexpr auto enum_names<Fate> = std::array{"ran", "ran_for_a_ratio_or_limit", "out_of_memory"};

struct CaseResult {
  PublishedCase published;
  Prediction prediction;  // of its first run
  std::map<Reading, Figure> figures;
  std::optional<Figure> left_out_time;  // with the constants that the fit gives without its source
  double rule_s = 0;                    // its useful FLOPs at 45% of the peak of its precision

  /// Nothing for a lone attention layer, which does not show what fits.
  std::optional<Fate> fate() const;
  /// Whether it is `Fate::ran` and called `does_not_fit`, or ran out of memory and is called `fits`.
  bool has_wrong_verdict() const;
};

struct SourceResult {
  PublishedSource source;  // without its cases
  std::vector<CaseResult> cases;
  std::map<Quantity, ErrorSummary> errors;
  std::optional<ErrorSummary> left_out_time;
  std::optional<double> rule_median;
};

/// The means, over the sources, of their median errors.
struct MeanMedians {
  std::map<Quantity, double> of;
  double of_left_out_time = 0;
  double left_out_bias = 0;  // the mean of their signed medians
  double of_rule = 0;
  int timed_sources = 0;
};

struct PublishedResults {
  std::vector<SourceResult> sources;
  MeanMedians means;
  std::map<Quantity, ErrorSummary> pooled;
  std::map<JobClass, ClassResult> classes;  // like the next three, of the times with each source left out
  Score in_stated_range;
  Score in_others_range;
  Score rankings;
  std::map<Reading, ErrorSummary> peaks;  // by their kind
  std::optional<ErrorSummary> megatron_allocated;
  std::map<Fate, std::array<int, enum_names<Verdict>.size()>> verdicts;
  Score fitted;                          // runs that ran, and are not called `does_not_fit`
  Score out_of_memory;                   // runs that did not, and are not called `fits`
  std::vector<std::string> regressions;  // the figures that are worse than recorded
};

/// `changes` apply to every case, after its own settings.
PublishedResults run_published(const Presets& presets, std::vector<PublishedSource> sources,
                               const std::vector<Setting>& changes, const Runtime& runtime = {});

}  // namespace ringsim

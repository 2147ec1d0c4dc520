#include "sim/explain/gap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_causes = 5;
/// The median errors of a step time and of a published peak (docs/validation.md).
constexpr double usual_time_error = 0.08;
constexpr double usual_memory_error = 0.07;

double log_error(double ratio) { return std::abs(std::log(ratio)); }

class GapSolver {
 public:
  GapSolver(WhatIfs& what_ifs, const Measured& measured)
      : what_ifs_(what_ifs),
        measured_(measured),
        measured_s_(*measured.step_s),
        predicted_s_(what_ifs.prediction().step_s) {}

  void weigh(const SizedSuspect& suspect) {
    const Solution solution = solve_for(measured_s_, {suspect.none, predicted_s_}, suspect.limit,
                                        [&](double size) { return seconds(suspect.at(size)); });
    Variation variation = suspect.at(solution.size);
    if (!solution.reaches || !is_close(solution.step_s))
      return rule_out(suspect, variation, solution.step_s, "even if");
    const auto extent = [&](double size) { return suspect.none == 0 ? size : std::log(size); };
    consider({suspect, std::move(variation), solution.size, solution.step_s,
              suspect.rarity + extent(solution.size) / extent(suspect.usual), suspect.outlasts_changes});
  }

  void weigh(const SettingSuspect& suspect) {
    const Variation* closest = nullptr;
    double closest_s = 0;
    for (const Variation& variation : suspect.variations) {
      const std::optional<double> step_s = seconds(variation);
      if (!step_s || (closest != nullptr && miss(*step_s) >= miss(closest_s))) continue;
      closest = &variation;
      closest_s = *step_s;
    }
    if (closest == nullptr) return;
    if (!is_close(closest_s)) return rule_out(suspect, *closest, closest_s, "if");
    // It has no size to fit, so it is a better explanation than one that has, where it comes close.
    consider({suspect, *closest, std::nullopt, closest_s,
              suspect.rarity + miss(closest_s) / std::min(usual_time_error, miss(predicted_s_) / 4)});
  }

  GapCauses finish() {
    std::vector<GapCause>& causes = found_.causes;
    std::ranges::stable_sort(causes, {}, &GapCause::surprise);
    const auto rest = causes.begin() + std::min(causes.size(), most_causes);
    found_.less_likely.assign(rest, causes.end());
    causes.erase(rest, causes.end());
    if (const auto step = what_ifs_.profile(what_ifs_.job())) found_.parts = step->parts(0);
    for (GapCause& cause : causes) {
      if (const auto step = what_ifs_.profile(cause.variation.job, cause.variation.slowdowns))
        cause.parts = step->parts(0);
    }
    return std::move(found_);
  }

 private:
  std::optional<double> seconds(const Variation& variation) {
    return what_ifs_.seconds(variation.job, variation.slowdowns);
  }

  double miss(double step_s) const { return log_error(step_s / measured_s_); }
  /// It leaves under a third of the gap, and no more than a prediction may well be off by.
  bool is_close(double step_s) const {
    return miss(step_s) <= std::min(miss(predicted_s_) / 3, 1.5 * usual_time_error);
  }

  void rule_out(const Suspect& suspect, const Variation& variation, double step_s, const char* conjunction) {
    found_.ruled_out.push_back(
        {suspect.name, fmt::format("{} {}, a step takes {}", conjunction, variation.finding, format_seconds(step_s))});
  }

  /// Weighs it against the measured memory.
  void consider(GapCause cause) {
    const Memory& predicted = what_ifs_.prediction().memory;
    const Job job = slowed(cause.variation.job, cause.variation.slowdowns);
    Memory memory = peak_memory(job, partition_of(job));
    if (log_error(memory.tensor_bytes() / predicted.tensor_bytes()) > usual_memory_error) {
      memory.cached_bytes = predicted.cached_bytes * memory.tensor_bytes() / predicted.tensor_bytes();
      const bool is_reserved = !measured_.peak_bytes && measured_.reserved_bytes;
      const auto peak = [&](const Memory& of) {
        return format_bytes(is_reserved ? of.reserved_bytes() : of.tensor_bytes());
      };
      const std::string change = fmt::format("the peak memory would be {}, not {}", peak(memory), peak(predicted));
      const std::optional<double> ratio = memory_ratio(memory, measured_);
      const double against =
          ratio ? (log_error(*ratio) - log_error(*memory_ratio(predicted, measured_))) / usual_memory_error : 0;
      const std::string seen = format_bytes(measured_.peak_bytes.value_or(measured_.reserved_bytes.value_or(0)));
      constexpr double decisive = 3;
      const bool outgrows = !memory.fits() && memory.tensor_bytes() > (1 + usual_memory_error) * memory.limit_bytes &&
                            memory.tensor_bytes() > predicted.tensor_bytes();
      if (against > decisive || outgrows) {
        found_.ruled_out.push_back(
            {cause.suspect.name, fmt::format("if {}, {}, and {}", cause.variation.finding, change,
                                             outgrows ? "it would not fit" : seen + " was measured")});
        return;
      }
      cause.surprise += against;
      cause.memory =
          !ratio ? fmt::format("Measure the memory too: {}.", change)
                 : fmt::format("The measured {} speaks {} it: {}.", seen, against < 0 ? "for" : "against", change);
    }
    found_.causes.push_back(std::move(cause));
  }

  WhatIfs& what_ifs_;
  const Measured& measured_;
  double measured_s_;
  double predicted_s_;
  GapCauses found_;
};

}  // namespace

std::optional<double> memory_ratio(const Memory& memory, const Measured& measured) {
  if (measured.peak_bytes) return *measured.peak_bytes / memory.tensor_bytes();
  if (measured.reserved_bytes) return *measured.reserved_bytes / memory.reserved_bytes();
  return std::nullopt;
}

GapCauses causes_of_gap(WhatIfs& what_ifs, const Measured& measured, const Runtime& runtime) {
  const double predicted_s = what_ifs.prediction().step_s;
  const double ratio = *measured.step_s / predicted_s;
  if (std::abs(ratio - 1) < least_gap) return {};
  const std::vector<SizedSuspect> sized = sized_suspects(what_ifs.job(), predicted_s, *measured.step_s);
  const std::vector<SettingSuspect> settings = setting_suspects(what_ifs.job(), ratio);
  GapSolver solver(what_ifs, measured);
  int done = 0;
  const auto weigh = [&](const auto& suspect) {
    solver.weigh(suspect);
    runtime.report(++done, sized.size() + settings.size());
  };
  std::ranges::for_each(sized, weigh);
  std::ranges::for_each(settings, weigh);
  return solver.finish();
}

}  // namespace ringsim

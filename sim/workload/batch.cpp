#include "sim/workload/batch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

std::int64_t new_sequence_tokens(const Workload& workload) {
  return std::max<std::int64_t>(workload.context - workload.cached, 1);
}

double unrounded_batch(const Workload& workload) {
  return 1.0 * *workload.batch_tokens / new_sequence_tokens(workload);
}

std::int64_t nearest_batch(const Workload& workload) {
  return std::clamp<std::int64_t>(std::llround(unrounded_batch(workload)), 1, max_batch);
}

}  // namespace

std::optional<std::int64_t> asked_batch(const Workload& workload) {
  if (workload.batch || !workload.batch_tokens) return workload.batch;
  return nearest_batch(workload);
}

std::optional<std::int64_t> batch_for(const Workload& workload, std::int64_t multiple) {
  const std::optional<std::int64_t> asked = asked_batch(workload);
  if (workload.batch || !asked || *asked < multiple) return asked;
  return multiple *
         std::max<std::int64_t>(std::llround(std::min(unrounded_batch(workload), 1.0 * max_batch) / multiple), 1);
}

bool strays_from_batch_tokens(const Workload& workload, std::int64_t batch) {
  constexpr double most_rounding = 0.05;
  return workload.batch_tokens && batch != nearest_batch(workload) &&
         std::abs(batch / unrounded_batch(workload) - 1) > most_rounding;
}

bool suits_batch(const Workload& workload, std::int64_t multiple, bool starts_short) {
  const std::optional<std::int64_t> batch = batch_for(workload, multiple);
  if (!batch || workload.kind == WorkloadKind::decode) return true;
  if (*batch % multiple != 0) return false;
  if (batch == asked_batch(workload) || starts_short) return true;
  return *workload.batch_tokens % new_sequence_tokens(workload) != 0 && !strays_from_batch_tokens(workload, *batch);
}

std::optional<std::string> batch_note(const Workload& workload, std::int64_t batch) {
  const double tokens = 1.0 * batch * new_sequence_tokens(workload);
  if (workload.batch_tokens) {
    if (tokens == *workload.batch_tokens) return std::nullopt;
    return fmt::format("The batch is {} x {} tokens, {:.1f}% {} than the {} asked for: it must be whole sequences{}.",
                       format_count(batch), format_count(new_sequence_tokens(workload)),
                       std::abs(tokens / *workload.batch_tokens - 1) * 100,
                       tokens > *workload.batch_tokens ? "more" : "fewer", format_tokens(*workload.batch_tokens),
                       batch > 1 ? " that the layout divides" : "");
  }
  constexpr std::int64_t many_sequences = 100'000;
  if (!runs_backward(workload) || batch < many_sequences || tokens < gib) return std::nullopt;
  return fmt::format("The batch is {} sequences. If you meant tokens, set workload.batch_tokens in its place.",
                     format_count(batch));
}

}  // namespace ringsim

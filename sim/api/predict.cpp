#include "sim/api/states.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/predict/step_timeline.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/trace/trace.hpp"
#include "sim/report/wording.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

const Prediction& inner(const PredictionResult& result) { return *result.state()->prediction; }

/// From an array that has a value for each of the enum's names.
template <typename Enum, typename Values>
std::map<std::string, double> by_name(const Values& values) {
  std::map<std::string, double> named;
  for (std::size_t index = 0; index < values.size(); ++index) named[enum_names<Enum>[index]] = values[index];
  return named;
}

}  // namespace

PredictionResult Workspace::predict(const LoadedScenario& scenario, const PredictRequest& request,
                                    const Control& control) const {
  const detail::ScenarioState& loaded = *scenario.state();
  const Runtime runtime = state()->runtime(control);
  check_budget_terms(request.budget);
  return loaded.scenario.locating_errors([&] {
    Prediction prediction =
        predict_scenario(loaded.scenario, {.exact = request.exact, .gains = request.gains}, runtime);
    prediction.budget = budget_of(prediction, request.budget);
    detail::PredictionState result{.presets = loaded.presets, .has_page = request.html};
    if (request.trace) result.trace = trace_timeline(prediction, runtime);
    if (request.html) add_page_timeline(prediction, runtime);
    result.prediction = detail::shared(std::move(prediction));
    runtime.report(100, 100);
    return PredictionResult(detail::shared(std::move(result)));
  });
}

Verdict PredictionResult::verdict() const { return inner(*this).verdict(); }
bool PredictionResult::fits() const { return inner(*this).fits; }

std::optional<double> PredictionResult::step_time_s() const { return detail::only_if(fits(), inner(*this).step_s); }

std::optional<double> PredictionResult::tokens_per_s() const {
  return detail::only_if(fits(), inner(*this).tokens_per_s());
}

std::optional<double> PredictionResult::tokens_per_s_per_gpu() const {
  return detail::only_if(fits(), inner(*this).tokens_per_s() / gpus());
}

std::optional<double> PredictionResult::mfu() const { return detail::only_if(fits(), inner(*this).mfu()); }

std::optional<std::pair<double, double>> PredictionResult::step_time_range_s() const {
  const auto range = likely_seconds(inner(*this).job, inner(*this).step_s);
  if (!range || !fits()) return std::nullopt;
  return std::pair(range->front(), range->back());
}

double PredictionResult::step_time_if_it_fit_s() const { return inner(*this).step_s; }

std::map<std::string, double> PredictionResult::time_parts_s() const {
  return by_name<TimePart>(inner(*this).time.seconds);
}

std::string PredictionResult::bottleneck() const { return bottleneck_of(inner(*this)); }
Method PredictionResult::method() const { return inner(*this).method; }

PredictionResult::Memory PredictionResult::memory() const {
  const ringsim::Memory& memory = inner(*this).memory;
  return {.peak_bytes = memory.tensor_bytes(),
          .reserved_bytes = memory.reserved_bytes(),
          .needed_bytes = memory.needed_bytes(),
          .available_bytes = memory.limit_bytes,
          .host_bytes = memory.host_bytes,
          .item_bytes = by_name<MemoryItem>(memory.item_bytes)};
}

int PredictionResult::gpus() const { return inner(*this).job.gpus; }
std::int64_t PredictionResult::context() const { return inner(*this).job.workload.context; }
std::int64_t PredictionResult::batch() const { return *inner(*this).job.workload.batch; }

PredictionResult::Layout PredictionResult::layout() const {
  const Job& job = inner(*this).job;
  return {.tensor = job.layout.tensor,
          .ulysses = job.layout.ulysses,
          .ring = job.layout.ring,
          .data = *job.layout.data,
          .pipeline = job.layout.pipeline,
          .virtual_stages = job.layout.virtual_stages,
          .expert = job.layout.expert,
          .expert_tensor = job.layout.expert_tensor,
          .description = describe_layout(job),
          .choices = describe_choices(job),
          .schedule = name_of(job.layout.schedule),
          .stage_layers = stage_layers_of(job),
          .dispatcher = name_of(job.software.dispatcher)};
}

std::optional<Totals> PredictionResult::totals() const {
  const std::optional<Budget>& budget = inner(*this).budget;
  return budget ? budget->totals : std::nullopt;
}

const std::vector<std::string>& PredictionResult::remedies() const { return inner(*this).remedies; }
const std::vector<std::string>& PredictionResult::outside_validation() const { return inner(*this).outside_validation; }
const std::vector<std::string>& PredictionResult::notes() const { return inner(*this).notes; }

std::string PredictionResult::text() const { return run_text(*state()->presets, inner(*this)); }
std::string PredictionResult::json() const { return json_document(run_json(*state()->presets, inner(*this))); }

std::string PredictionResult::scenario_json() const {
  return json_document(ringsim::scenario_json(*state()->presets, inner(*this).job));
}

std::string PredictionResult::html(const std::string& command) const {
  detail::require_requested(state()->has_page, "PredictRequest::html");
  return run_page(*state()->presets, inner(*this), command);
}

std::string PredictionResult::trace() const {
  detail::require_requested(state()->trace.has_value(), "PredictRequest::trace");
  return trace_json(predicted_tracks(inner(*this), *state()->trace));
}

}  // namespace ringsim

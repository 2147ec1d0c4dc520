#include "sim/report/compare_report.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/run_report.hpp"

namespace ringsim {
namespace {

Json difference_json(const Difference& difference) {
  Json by_input = Json::array();
  for (const InputEffect& cause : difference.causes) {
    Json inputs = Json::array();
    for (const auto& [key, from, to] : cause.inputs) inputs.push_back({{"key", key}, {"from", from}, {"to", to}});
    by_input.push_back({{"name", cause.name}, {"time_s", cause.seconds}, {"inputs", inputs}});
  }
  return {{"time_s", difference.seconds}, {"by_input", by_input}, {"by_part", time_parts_json(difference.parts)}};
}

}  // namespace

Json compare_json(const Presets& presets, const Comparison& comparison) {
  const ComparedCase& baseline = comparison.baseline();
  Json cases = Json::array();
  for (const ComparedCase& one : comparison.cases) {
    Json json{{"name", one.name},
              {"speedup", value_if(baseline.prediction.fits && one.prediction.fits, comparison.speedup(one))},
              {"difference", value_if(&one != &baseline, difference_json(one.difference))}};
    json.update(run_json(presets, one.prediction));
    json.erase("format_version");
    cases.push_back(std::move(json));
  }
  return {{"format_version", result_format_version},
          {"answer", compare_answer(comparison)},
          {"compared_tokens", baseline.prediction.step_tokens},
          {"cases", cases}};
}

}  // namespace ringsim

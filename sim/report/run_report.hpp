#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "sim/predict/prediction.hpp"
#include "sim/report/text/table.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// The job, its layout, its batch and its software, each as a term and a phrase.
std::vector<TableRow> job_facts(const Prediction& prediction);
/// What limits the step, what it rests on, and the notes: a sentence a line.
std::string findings_text(const Prediction& prediction);

/// A line on where a real run's time is likely to lie; empty where it does not fit, and under ideal software.
std::string likely_text(const Prediction& prediction);

std::string run_text(const Presets& presets, const Prediction& prediction);
nlohmann::ordered_json run_json(const Presets& presets, const Prediction& prediction);
nlohmann::ordered_json time_parts_json(const TimeParts& time);

}  // namespace ringsim

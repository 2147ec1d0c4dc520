#pragma once

#include <string>

#include "validation/compare/comparison.hpp"
#include "validation/compare/runner_job.hpp"

namespace ringsim {

std::string export_text(const Job& job, const ExportedJob& exported, const std::string& file);
std::string export_json(const Presets& presets, const Job& job, const ExportedJob& exported, const std::string& file);

std::string validation_text(const Validation& comparison, double tolerance);
std::string validation_json(const Presets& presets, const Validation& comparison, double tolerance);

}  // namespace ringsim

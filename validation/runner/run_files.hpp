#pragma once

// What the two runners read, write and say alike.

#include <filesystem>
#include <string>

#include "sim/records/measurement.hpp"

namespace ringsim::runner {

/// The job with only its `layer`, "attention" or "moe". Throws InputError if it lacks that, or GPUs cannot run it.
RunnerJob read_layer(const std::filesystem::path& job_file, const std::string& layer, bool on_gpus);

/// So that a long run is not lost at its end, nor its job by it.
void require_writable(const std::filesystem::path& output, const std::filesystem::path& job_file);

/// Lines for the terminal.
std::string summary_of(const Measurement& measurement);

}  // namespace ringsim::runner

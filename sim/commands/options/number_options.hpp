#pragma once

#include <string>
#include <vector>

namespace ringsim {

/// The value of an option that counts GPUs. Its error names the option.
int parse_gpus_option(const std::string& option, const std::string& text, int least);

// For Arguments::parsed.

/// "8,64,512"
std::vector<int> parse_gpu_counts(const std::string& list);
/// "60s"
double parse_duration(const std::string& text);

/// The value of --jobs.
int parse_workers(const std::string& text);
/// One for each core that this process may use.
int default_workers();

}  // namespace ringsim

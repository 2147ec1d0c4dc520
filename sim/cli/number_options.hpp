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

}  // namespace ringsim

#pragma once

namespace ringsim {

// Texts that the build embeds.

extern const char* const ringsim_version;
extern const char* const chartjs_script;
extern const char* const chartjs_license;
extern const char* const page_style;
extern const char* const page_script;

}  // namespace ringsim

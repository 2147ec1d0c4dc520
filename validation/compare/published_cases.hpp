#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/names.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// What a source may have measured. Memory is that of tensors (allocated), with what the allocator holds back
/// (reserved), or all that the device has in use. A speed-up is over the case's baseline.
enum class Reading { time, speedup, allocated, reserved, used, longest_context };
template <>
inline constexpr auto enum_names<Reading> =
    std::array{"time", "speedup", "allocated", "reserved", "used", "longest_context"};

/// One row of a source.
struct PublishedCase {
  std::string table;
  std::string origin;                      // its file and line
  std::string job;                         // shared by the source's layouts of one job; may be empty
  std::vector<std::vector<Setting>> runs;  // the time is their mean
  std::vector<Setting> baseline;           // what turns a run into the one that it is a speed-up over
  std::map<Reading, double> measured;
  bool ran = true;             // false: out of memory
  bool is_first_step = false;  // that the memory was read in
};

struct PublishedSource {
  std::string name;
  std::string citation;
  std::vector<std::string> assumed;
  std::vector<std::string> left_out;
  std::map<std::string, double> recorded;  // median errors, and wrong verdicts; a release may not worsen them
  std::optional<double> first_error;       // its median time error before the model was changed or fitted for it
  std::string publisher;                   // sources that share one are left out of the fit together
  std::map<std::string, std::vector<Setting>> refit;  // the constants that then differ, by software or GPU preset
  std::vector<PublishedCase> cases;
};

/// The constants of the job's presets that differ when the fit leaves its source out.
std::vector<Setting> refit_for(const PublishedSource& source, const Job& job);

PublishedSource read_published_source(const std::filesystem::path& file);

/// Those that ship with ringsim: all of them, or the named ones.
std::vector<PublishedSource> published_sources(const Presets& presets, const std::vector<std::string>& names);

}  // namespace ringsim

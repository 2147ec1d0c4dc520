#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringsim {

enum class RequestPart { prompt, output, cached, arrival, other };

/// What a column of a table of requests holds, going by its name.
RequestPart request_part_named(std::string_view name);

/// The names under which a table has each part; empty where it lacks one.
struct RequestColumns {
  std::string prompt;
  std::string output;
  std::string cached;
  std::string arrival;
  double arrival_unit_s = 0;     // 0: neither the name nor the format says
  bool may_be_duration = false;  // the arrival's name is just "time"
};

/// Throws InputError if there is no prompt or output, or if the names leave a doubt.
RequestColumns request_columns(const std::vector<std::string>& names);

}  // namespace ringsim

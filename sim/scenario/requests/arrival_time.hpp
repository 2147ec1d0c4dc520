#pragma once

#include <string_view>

namespace ringsim {

struct ArrivalTime {
  /// Those of one file must be alike, or they would count from different starts.
  enum class Form { number, number_with_unit, local_date, zoned_date };

  Form form = Form::number;
  double value = 0;  // in seconds, unless it is a bare number
};

/// 12.5, 250ms, or a date and time with the year first, as in 2026-03-01T09:30:00.25+01:00. Throws InputError.
ArrivalTime parse_arrival_time(std::string_view text);

/// The unit in which `value` is a time between 2001 and 2096, counted from 1970; 0 if there is none.
double unix_time_unit_s(double value);

}  // namespace ringsim

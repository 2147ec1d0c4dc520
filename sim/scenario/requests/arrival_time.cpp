#include "sim/scenario/requests/arrival_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <optional>

#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

/// Takes one of `letters` off the front.
bool take_one_of(std::string_view& text, std::string_view letters) {
  const bool is_there = text.find_first_of(letters) == 0;
  if (is_there) text.remove_prefix(1);
  return is_there;
}

/// Takes up to `most` digits off the front; -1 if there are none.
int take_digits(std::string_view& text, int most) {
  int value = -1;
  for (; most > 0 && !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0; --most) {
    value = std::max(value, 0) * 10 + (text.front() - '0');
    text.remove_prefix(1);
  }
  return value;
}

std::optional<ArrivalTime> date_and_time(std::string_view text) {
  const auto next = [&](std::string_view before) { return take_one_of(text, before) ? take_digits(text, 2) : -1; };
  const int year = take_digits(text, 4);
  const int month = next("-/");
  const int day = next("-/");
  const int hour = next("Tt ");
  const int minute = next(":");
  const int second = next(":");
  if (year < 1000 || std::min({month, day, hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 60)
    return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  double seconds = hour * 3600 + minute * 60 + second;
  if (take_one_of(text, ".,")) {
    double place = 0.1;
    for (int digit = take_digits(text, 1); digit >= 0; digit = take_digits(text, 1), place /= 10)
      seconds += digit * place;
  }
  seconds += 86400.0 * std::chrono::sys_days(date).time_since_epoch().count();
  take_one_of(text, " ");
  if (text.empty()) return ArrivalTime{ArrivalTime::Form::local_date, seconds};
  if (text == "Z" || text == "z" || text == "UTC" || text == "GMT")
    return ArrivalTime{ArrivalTime::Form::zoned_date, seconds};
  const int ahead = text.starts_with('-') ? -1 : 1;
  const int zone_hours = next("+-");
  take_one_of(text, ":");
  const int zone_minutes = text.empty() ? 0 : take_digits(text, 2);
  if (zone_hours < 0 || zone_minutes < 0 || !text.empty()) return std::nullopt;
  return ArrivalTime{ArrivalTime::Form::zoned_date, seconds - ahead * (zone_hours * 3600 + zone_minutes * 60)};
}

}  // namespace

ArrivalTime parse_arrival_time(std::string_view text) {
  if (text.find_first_of(":/") == std::string_view::npos && std::ranges::count(text, '-') < 2) {
    if (text.ends_with('s')) return {ArrivalTime::Form::number_with_unit, parse_seconds(text)};
    return {ArrivalTime::Form::number, parse_number(text)};
  }
  if (const std::optional<ArrivalTime> time = date_and_time(text)) return *time;
  throw InputError(
      fmt::format("'{:.60}' is not a time with the year first and with seconds, such as 2026-03-01 09:30:00.25", text));
}

double unix_time_unit_s(double value) {
  for (const double unit_s : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (value * unit_s >= 1e9 && value * unit_s < 4e9) return unit_s;
  }
  return 0;
}

}  // namespace ringsim

#include "sim/scenario/requests/request_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

constexpr double longest_span_s = 366 * 86400.0;

std::int64_t request_tokens(std::string_view cell, const std::string& column) {
  if (cell.empty()) throw InputError(fmt::format("no {} for this request", column));
  try {
    const std::int64_t tokens = parse_count(cell);
    if (tokens > max_context) throw InputError(fmt::format("over the limit of {} tokens", max_context));
    return tokens;
  } catch (const InputError& problem) {
    throw InputError(fmt::format("{}: {}", column, problem.what()));
  }
}

}  // namespace

void RequestTable::name_columns(const std::vector<std::string>& names) {
  RequestColumns columns = request_columns(names);
  if (!columns_.prompt.empty() &&
      (columns.arrival != columns_.arrival || columns.arrival_unit_s != columns_.arrival_unit_s))
    throw InputError("this request does not give its time as those before it do");
  columns_ = std::move(columns);
}

void RequestTable::add(std::string_view prompt, std::string_view output, std::string_view cached,
                       std::string_view arrival) {
  Request request{.prompt = request_tokens(prompt, columns_.prompt), .output = request_tokens(output, columns_.output)};
  if (request.prompt == 0 || request.output == 0) {
    ++failed_;
    return;
  }
  if (!cached.empty()) request.cached = request_tokens(cached, columns_.cached);
  if (request.cached > request.prompt) {
    throw InputError(fmt::format("{} is more than {}, which must include them", columns_.cached, columns_.prompt));
  }
  // The last token's logits are needed, and no cache has them.
  request.cached = std::min(request.cached, request.prompt - 1);
  if (!columns_.arrival.empty()) {
    if (arrival.empty()) throw InputError(fmt::format("no {} for this request", columns_.arrival));
    const ArrivalTime time = parse_arrival_time(arrival);
    if (form_.value_or(time.form) != time.form)
      throw InputError(fmt::format("'{:.60}' is not written as the times before it are", arrival));
    form_ = time.form;
    request.arrival_s = time.value;
  }
  if (std::ssize(requests_) == max_requests)
    throw InputError(fmt::format("over the limit of {} requests", format_count(max_requests)));
  requests_.push_back(request);
}

double RequestTable::arrival_unit_s() const {
  if (form_ != ArrivalTime::Form::number) return 1;
  const double unix_unit_s = unix_time_unit_s(std::ranges::min(requests_, {}, &Request::arrival_s).arrival_s);
  if (columns_.may_be_duration && unix_unit_s == 0 && !std::ranges::is_sorted(requests_, {}, &Request::arrival_s)) {
    throw InputError(
        fmt::format("'{}' does not rise, so it may be how long each request took; rename it, to "
                    "arrival_s or arrival_ms if it is when each arrived",
                    columns_.arrival));
  }
  if (columns_.arrival_unit_s > 0) return columns_.arrival_unit_s;
  if (unix_unit_s > 0) return unix_unit_s;
  throw InputError(fmt::format("'{}' has no unit; name it arrival_s or arrival_ms", columns_.arrival));
}

RequestList RequestTable::finish() {
  if (requests_.empty()) throw InputError("no request with a prompt and an output");
  if (!form_) return {std::move(requests_), false};
  constexpr std::int64_t few_failed = 10;
  constexpr double most_failed_share = 0.05;
  if (const std::int64_t rows = failed_ + std::ssize(requests_);
      failed_ > few_failed && failed_ > most_failed_share * rows) {
    throw InputError(
        fmt::format("{} of {} requests have a prompt or an output of 0, and the load would be too light without them; "
                    "give their lengths, or remove them",
                    format_count(failed_), format_count(rows)));
  }
  const double unit_s = arrival_unit_s();
  std::ranges::stable_sort(requests_, {}, &Request::arrival_s);
  const double first = requests_.front().arrival_s;
  // Finer digits of a date are lost in a double anyway.
  for (Request& request : requests_) request.arrival_s = std::round((request.arrival_s - first) * unit_s * 1e6) / 1e6;
  if (requests_.back().arrival_s > longest_span_s)
    throw InputError(fmt::format("the times in '{}' span over a year; check them and their unit", columns_.arrival));
  return {std::move(requests_), true};
}

void RequestTable::add_columns(const std::vector<NamedCells>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const NamedCells& column : columns) names.push_back(column.name);
  name_columns(names);
  const std::size_t rows = std::ranges::find(columns, columns_.prompt, &NamedCells::name)->cells.size();
  const auto cell = [&](const std::string& name, std::size_t row) -> std::string_view {
    if (name.empty()) return {};
    const std::vector<std::string>& cells = std::ranges::find(columns, name, &NamedCells::name)->cells;
    if (cells.size() != rows)
      throw InputError(fmt::format("{} has {} values, and {} has {}", name, cells.size(), columns_.prompt, rows));
    return cells[row];
  };
  for (std::size_t row = 0; row < rows; ++row) {
    const std::array cells{cell(columns_.prompt, row), cell(columns_.output, row), cell(columns_.cached, row),
                           cell(columns_.arrival, row)};
    try {
      add(cells[0], cells[1], cells[2], cells[3]);
    } catch (const InputError& problem) {
      throw InputError(fmt::format("request {}: {}", row + 1, problem.what()));
    }
  }
}

}  // namespace ringsim

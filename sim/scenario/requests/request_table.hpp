#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/requests/arrival_time.hpp"
#include "sim/scenario/requests/request_columns.hpp"
#include "sim/workload/service.hpp"

namespace ringsim {

struct RequestList {
  std::vector<Request> requests;  // by arrival, the first at 0 s
  bool has_arrivals = false;
};

struct NamedCells {
  std::string name;
  std::vector<std::string> cells;
};

/// Turns the rows of any format into requests. Its InputErrors leave the place to the caller.
class RequestTable {
 public:
  /// For the rows that follow.
  void name_columns(const std::vector<std::string>& names);
  const RequestColumns& columns() const { return columns_; }
  /// A request with no prompt or no output has failed, and is left out. `finish` refuses a trace with many.
  void add(std::string_view prompt, std::string_view output, std::string_view cached, std::string_view arrival);
  /// A whole table, from a list of values for each column.
  void add_columns(const std::vector<NamedCells>& columns);
  RequestList finish();

 private:
  double arrival_unit_s() const;

  RequestColumns columns_;
  std::optional<ArrivalTime::Form> form_;
  std::vector<Request> requests_;
  std::int64_t failed_ = 0;
};

}  // namespace ringsim

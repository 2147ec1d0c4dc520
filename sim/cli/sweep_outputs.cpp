#include "sim/cli/sweep_outputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/cli/outputs.hpp"
#include "sim/core/files.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/sweep_file.hpp"
#include "sim/report/sweep_report.hpp"

namespace ringsim {

std::vector<Option> sweep_output_options() {
  return {{"-o,--output", "write the result as JSON, which `ringsim merge` reads"},
          {"--csv", "write the table as CSV"},
          html_option()};
}

ExitStatus deliver_sweep(const Sweep& sweep, const Arguments& arguments) {
  constexpr std::size_t rows_beside_a_file = 40;
  if (const auto file = arguments.one("--output")) write_file(*file, sweep_json_text(sweep));
  if (const auto file = arguments.one("--csv")) write_file(*file, sweep_csv(sweep));
  if (const auto file = arguments.one("--html")) write_file(*file, sweep_page(sweep, arguments.command_line));
  const bool has_file = arguments.has("--output") || arguments.has("--csv") || arguments.has("--html");
  fmt::print("{}", arguments.wants_json() ? sweep_json_text(sweep)
                                          : sweep_text(sweep, has_file ? rows_beside_a_file : sweep.rows.size()));
  const bool has_failure = std::ranges::count(sweep.rows, PointStatus::failed, &SweepRow::status) > 0;
  return has_failure ? ExitStatus::internal_error : ExitStatus::done;
}

}  // namespace ringsim

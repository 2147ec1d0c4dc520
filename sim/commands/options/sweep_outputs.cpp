#include "sim/commands/options/sweep_outputs.hpp"

#include <fmt/core.h>

#include "sim/commands/options/outputs.hpp"
#include "sim/core/units.hpp"

namespace ringsim {

std::vector<Option> sweep_output_options() {
  return {{"-o,--output", "write the result as JSON, which `ringsim merge` reads"},
          {"--csv", "write the table as CSV"},
          html_option()};
}

std::string describe_resumption(const Progress& resumed, const std::filesystem::path& journal) {
  return fmt::format("Resuming with {} of {} points from {}", format_count(resumed.done), format_count(resumed.total),
                     journal.string());
}

Answer deliver_sweep(const SweepResult& sweep, const Arguments& arguments, const Caller& caller) {
  constexpr std::size_t rows_beside_a_file = 40;
  write_output(arguments, "--output", [&] { return sweep.json(); });
  write_output(arguments, "--csv", [&] { return sweep.csv(); });
  write_output(arguments, "--html", [&] { return sweep.html(arguments.command_line); });
  const bool has_file = arguments.has("--output") || arguments.has("--csv") || arguments.has("--html");
  Answer answer =
      caller.answer([&] { return sweep.text(has_file ? rows_beside_a_file : SIZE_MAX); }, [&] { return sweep.json(); });
  if (sweep.has_failed_points()) answer.status = ExitStatus::internal_error;
  return answer;
}

}  // namespace ringsim

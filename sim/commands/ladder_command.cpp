#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "validation/compare/ladder_report.hpp"

namespace ringsim {
namespace {

Answer judge_ladder(const Arguments& arguments, const Caller& caller) {
  constexpr double usual_tolerance = 0.15;
  checked_outputs(arguments);
  const double tolerance = arguments.parsed("--tolerance", parse_tolerance).value_or(usual_tolerance);
  const Ladder ladder =
      predict_ladder(*presets_of(caller), *arguments.one("LADDER"), settings_of(arguments), runtime_of(caller));
  checked_outputs(arguments, ladder.files);
  write_output(arguments, "--html", [&] { return ladder_page(ladder, tolerance, arguments.command_line); });
  return caller.answer([&] { return ladder_text(ladder, tolerance); }, [&] { return ladder_json(ladder, tolerance); },
                       ladder.is_within(tolerance));
}

}  // namespace

Command ladder_command() {
  return {{"ladder"},
          "compare a list of measured runs with their predictions, and judge those held out",
          "ringsim ladder probe/ladder.json --html report.html",
          {{"LADDER", "a file that lists scenarios and their measurements, as ringsim.probe writes", Arity::one, true},
           {"--cluster", "predict on this preset or file instead"},
           {"--set", "KEY=VALUE for every scenario, such as cluster.nccl.pxn=false; repeatable", Arity::many},
           {"--tolerance", "exit with 1 if a held-out run is beyond this error, such as 5% or 0.05 (default 15%)"},
           html_option()},
          judge_ladder};
}

}  // namespace ringsim

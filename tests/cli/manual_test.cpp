#include <gtest/gtest.h>

#include <sstream>

#include "sim/core/files.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

/// Runs each `sh` block of a page in a folder of its own, with the checkout's scenarios at hand.
void expect_commands_to_succeed(const std::string& page) {
  const Scratch scratch;
  std::filesystem::create_directory_symlink(source_dir() / "scenarios", scratch.path() / "scenarios");
  std::istringstream lines(read_text_file(source_dir() / page));
  int blocks = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line != "```sh") continue;
    std::string script;
    while (std::getline(lines, line) && line != "```") script += line + "\n";
    scratch.write("block.sh", script);
    const Outcome outcome = shell("bash -e block.sh", scratch.path());
    EXPECT_EQ(outcome.status, 0) << script << outcome.out << outcome.err;
    ++blocks;
  }
  EXPECT_GT(blocks, 2);
}

TEST(Manual, TheTutorialsRun) { expect_commands_to_succeed("docs/tutorials.md"); }

TEST(Manual, TheExplanationsRun) { expect_commands_to_succeed("docs/explain.md"); }

TEST(Manual, TheServicesRun) { expect_commands_to_succeed("docs/serving.md"); }

TEST(Manual, TheEnginesRun) { expect_commands_to_succeed("docs/engines.md"); }

TEST(Manual, TheCalibrationRuns) { expect_commands_to_succeed("docs/calibration.md"); }

TEST(Manual, TheComparisonsOfArchitecturesRun) { expect_commands_to_succeed("docs/comparing-models.md"); }

}  // namespace
}  // namespace ringsim::test

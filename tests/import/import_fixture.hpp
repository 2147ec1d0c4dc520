#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "sim/scenario/sections/cluster_section.hpp"
#include "tests/import/fixtures.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {

/// Runs commands in a copy of the fixtures.
class Import : public ::testing::Test {
 protected:
  Import() { std::filesystem::copy(fixture_path(""), scratch.path()); }

  Outcome ringsim(const std::string& words) const { return shell("ringsim " + words, scratch.path()); }

  Cluster imported(const std::string& words) const {
    const Outcome outcome = ringsim("topology import -o out.yaml " + words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_cluster(test::shipped(), Node::string((scratch.path() / "out.yaml").string()));
  }

  std::string written() const { return read_text_file(scratch.path() / "out.yaml"); }

  std::string refusal(const std::string& words) const {
    const Outcome outcome = ringsim("topology import -o refused.yaml " + words);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_FALSE(std::filesystem::exists(scratch.path() / "refused.yaml"));
    return outcome.err;
  }

  double gb_per_s(const std::string& words, const std::string& key) const {
    const Outcome outcome = ringsim(words + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return std::stod(parse_document(outcome.out).at(key).text) / 1e9;
  }

  double all_gather_gb_per_s(const std::string& cluster, int gpus) const {
    return gb_per_s(fmt::format("collective --cluster {} --op all_gather --bytes 8GiB --gpus {}", cluster, gpus),
                    "busbw_bytes_per_s");
  }

  double bisection_gb_per_s(const std::string& words) const {
    return gb_per_s("topology show " + words, "bisection_bytes_per_s");
  }

  double scale_up_bisection_gb_per_s(const std::string& words) const {
    return gb_per_s("topology show " + words, "scale_up_bisection_bytes_per_s");
  }

  Scratch scratch;
};

}  // namespace ringsim::test

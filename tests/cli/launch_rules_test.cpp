#include "sim/report/launch/launch_rules.hpp"

#include <gmock/gmock.h>

namespace ringsim::test {
namespace {

using testing::ElementsAre;

LaunchSettings launch_by(const std::string& rules) {
  const LaunchFacts facts{{"tensor", {"4"}}, {"zero", {"2"}}, {"offload", {"checkpoints", "optimizer"}}};
  const std::map<std::string, Node> files{{"part", parse_document("rules: '--zero {zero}'", "part.yaml")},
                                          {"loop", parse_document("rules: {include: loop}", "loop.yaml")}};
  const auto find_rules = [&](const std::string& name) { return files.contains(name) ? &files.at(name) : nullptr; };
  return apply_launch_rules(parse_document("framework: mine\nrules: " + rules, "rules.yaml"), facts, find_rules);
}

TEST(LaunchRules, FillInFactsAndSortTheirLines) {
  const LaunchSettings launch = launch_by("['--tp {tensor}', {export: 'Z={zero}'}, {unmatched: x}, 'a = {{1}}']");
  EXPECT_EQ(launch.framework, "mine");
  EXPECT_THAT(launch.settings, ElementsAre("--tp 4", "a = {1}"));
  EXPECT_THAT(launch.environment, ElementsAre("Z=2"));
  EXPECT_THAT(launch.unmatched, ElementsAre("x"));
}

TEST(LaunchRules, NeedEveryWhenAndNoUnless) {
  const auto holds = [](const std::string& condition) {
    return launch_by("{" + condition + ", then: t, else: e}").settings == std::vector<std::string>{"t"};
  };
  EXPECT_TRUE(holds("when: {tensor: 4, zero: [2, 3]}"));
  EXPECT_FALSE(holds("when: {tensor: 4, zero: 3}"));
  EXPECT_TRUE(holds("when: {offload: optimizer}, unless: {tensor: 1, offload: parameters}"));
  EXPECT_FALSE(holds("unless: {tensor: 1, zero: 2}"));
}

TEST(LaunchRules, IncludeAnotherFilesInPlace) {
  EXPECT_THAT(launch_by("[a, {include: part}, {when: {zero: 0}, include: part}, b]").settings,
              ElementsAre("a", "--zero 2", "b"));
}

TEST(LaunchRules, AreCheckedWhereTheyDoNotApply) {
  for (const auto& [rule, problem] :
       {std::pair("{when: {tensr: 1}, then: x}", "tensr"), std::pair("'{tensr}'", "braces"),
        std::pair("'a {}'", "braces"), std::pair("{when: {zero: 1}}", "does nothing"),
        std::pair("{thn: x}", "did you mean 'then'"), std::pair("{include: absent}", "names no file"),
        std::pair("{include: loop}", "may not include")}) {
    const std::string rules = std::string("{when: {zero: 0}, then: ") + rule + "}";
    EXPECT_THAT([&] { launch_by(rules); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(problem)));
  }
}

}  // namespace
}  // namespace ringsim::test

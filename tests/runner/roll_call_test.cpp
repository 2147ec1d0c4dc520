#include <gmock/gmock.h>

#include <future>

#include "tests/support/support.hpp"
#include "validation/runner/roll_call.hpp"

namespace ringsim::runner {
namespace {

/// What each of the live ranks, among four, prints.
std::vector<std::string> roll_call_messages(const std::map<int, Failure>& live, std::chrono::milliseconds patience) {
  const test::Scratch scratch;
  std::vector<std::future<std::string>> answers;
  answers.reserve(live.size());
  for (const auto& entry : live) {
    answers.push_back(std::async(std::launch::async, [&, entry] {
      std::string printed;
      RollCall(scratch.path() / "call", entry.first, {"a", "a", "b", "b"}, patience)
          .answer(entry.second, [&](const std::string& message) { printed += message; });
      return printed;
    }));
  }
  std::vector<std::string> messages;
  messages.reserve(live.size());
  for (auto& answer : answers) messages.push_back(answer.get());
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  return messages;
}

TEST(RollCall, EveryRankNamesTheCauseAndNotItsOwnSymptom) {
  const std::string named = "rank 2 on b failed: too little memory";
  EXPECT_THAT(roll_call_messages(
                  {{0, {Failure::symptom, "reset"}}, {1, {}}, {2, {Failure::cause, "too little memory"}}, {3, {}}},
                  std::chrono::minutes(1)),
              testing::ElementsAre(named, named, "too little memory", named));
}

TEST(RollCall, NamesARankThatIsSilent) {
  EXPECT_THAT(roll_call_messages({{0, {Failure::symptom, "reset"}}}, std::chrono::milliseconds(1)),
              testing::ElementsAre("rank 1 on a does not answer (nor do 2 more), so it is dead or frozen; reset"));
}

TEST(RollCall, AFolderThatCannotBeMadeLeavesTheRanksOwnMessage) {
  const test::Scratch scratch;
  const RollCall call(scratch.path() / "missing" / "call", 0, {"a", "b"});
  std::string printed;
  call.answer({Failure::symptom, "reset"}, [&](const std::string& message) { printed += message; });
  EXPECT_EQ(printed, "reset");
  EXPECT_FALSE(call.is_called());
}

}  // namespace
}  // namespace ringsim::runner

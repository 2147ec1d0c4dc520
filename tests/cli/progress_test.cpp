#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <future>

#include "sim/cli/interrupt.hpp"
#include "sim/cli/progress_line.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using testing::HasSubstr;

class PseudoTerminal {
 public:
  PseudoTerminal() : screen_(posix_openpt(O_RDWR | O_NOCTTY)) {
    grantpt(screen_);
    unlockpt(screen_);
    stream_ = fdopen(open(ptsname(screen_), O_WRONLY | O_NOCTTY), "w");
  }
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;
  ~PseudoTerminal() {
    std::fclose(stream_);
    close(screen_);
  }

  std::FILE* stream() const { return stream_; }

  /// What is written from now until `end` is among it, or until nothing more comes.
  std::string read_until(const std::string& end) const {
    std::string text;
    for (pollfd ready{screen_, POLLIN, 0}; text.find(end) == std::string::npos && poll(&ready, 1, 10'000) > 0;) {
      std::array<char, 256> buffer{};
      text.append(buffer.data(), read(screen_, buffer.data(), buffer.size()));
    }
    return text;
  }

 private:
  int screen_;
  std::FILE* stream_ = nullptr;
};

TEST(ProgressLine, SaysTheTimeSpentTheCountAndTheTimeLeft) {
  EXPECT_EQ(progress_text(1.9, {}, {}, 0), "0:01");
  EXPECT_EQ(progress_text(61, {0, 1}, {0, 1}, 0), "1:01");
  EXPECT_EQ(progress_text(7, {0, 8}, {1, 8}, 6), "0:07, 1 of 8 done");
  // A resumed sweep's pace is that of its 100 new points.
  EXPECT_EQ(progress_text(3601, {500, 900}, {600, 900}, 3600), "1:00:01, 600 of 900 done, about 3:00:00 left");
}

TEST(ProgressLine, IsDrawnOnATerminalWithNoCountAndThenWiped) {
  const PseudoTerminal terminal;
  {
    ProgressLine line(terminal.stream(), "ringsim plan", {});
    EXPECT_THAT(terminal.read_until(": 0:"), HasSubstr("ringsim plan: 0:"));
    line.count({1, 4});
    EXPECT_THAT(terminal.read_until("done"), HasSubstr("1 of 4 done"));
  }
  std::fputs("answer\n", terminal.stream());
  EXPECT_THAT(terminal.read_until("answer"), HasSubstr("\r\033[Kanswer"));
}

TEST(ProgressLine, StaysAwayFromAQuickCommandAndFromAFile) {
  const PseudoTerminal terminal;
  std::FILE* file = std::tmpfile();
  {
    ProgressLine quick(terminal.stream(), "ringsim run", std::chrono::hours(1));
    ProgressLine piped(file, "ringsim run", {});
    quick.count({1, 4});
    piped.count({1, 4});
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  std::fputs("answer\n", terminal.stream());
  EXPECT_THAT(terminal.read_until("answer"), testing::StartsWith("answer"));
  EXPECT_EQ(std::ftell(file), 0);
  std::fclose(file);
}

TEST(Interrupt, TurnsCtrlCIntoAStop) {
  const Interrupt interrupt;
  std::promise<void> stopped;
  const std::stop_callback on_stop(interrupt.token(), [&] { stopped.set_value(); });
  EXPECT_FALSE(interrupt.token().stop_requested());
  std::raise(SIGINT);
  EXPECT_EQ(stopped.get_future().wait_for(std::chrono::seconds(10)), std::future_status::ready);
}

TEST(Program, PrintsItsHelpWhenGivenNothing) {
  const test::Outcome bare = test::shell("ringsim");
  EXPECT_EQ(bare.status, 0);
  EXPECT_EQ(bare.out, test::shell("ringsim --help").out);
  EXPECT_THAT(bare.out, HasSubstr("predict one step"));
}

}  // namespace
}  // namespace ringsim

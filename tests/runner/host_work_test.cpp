#include "validation/runner/host_work.hpp"

#include <gmock/gmock.h>

#include <barrier>
#include <future>

#include "validation/runner/cpu_device.hpp"

namespace ringsim::runner {
namespace {

/// Threads that stand for processes.
class ThreadExchange {
 public:
  explicit ThreadExchange(int processes) : given_(processes), barrier_(processes) {}

  std::vector<double> exchange(int process, const std::vector<double>& own) {
    given_[process] = own;
    barrier_.arrive_and_wait();
    std::vector<double> all;
    for (const std::vector<double>& values : given_) {
      EXPECT_EQ(values.size(), own.size());
      all.insert(all.end(), values.begin(), values.end());
    }
    barrier_.arrive_and_wait();
    return all;
  }

 private:
  std::vector<std::vector<double>> given_;
  std::barrier<> barrier_;
};

TEST(HostWork, ThoseThatAreDoneKeepMeetingOneThatWorksAndThenGetUnequalShares) {
  ThreadExchange threads(3);
  const auto run = [&](int process) {
    Watchdog watchdog;
    int meetings = 0;
    HostWork work(watchdog, [&](const std::vector<double>& own) {
      ++meetings;
      return threads.exchange(process, own);
    });
    while (process == 1 && meetings < 2) work.progress("working");
    return work.from_all_processes(std::vector<double>(process, 10.0 + process));
  };
  std::array results{std::async(std::launch::async, run, 0), std::async(std::launch::async, run, 1),
                     std::async(std::launch::async, run, 2)};
  for (auto& result : results) EXPECT_THAT(result.get(), testing::ElementsAre(11, 12, 12));
}

TEST(HostWork, RowsOfATensorOfSeveralPiecesComeBackAsTheyWereFilled) {
  Watchdog watchdog;
  HostWork work(watchdog, std::identity());
  const std::unique_ptr<Device> device = cpu_device();
  Memory memory(*device);
  const Slab slab = memory.allocate(DataType::fp32, 401, 3, 2000);
  upload_rows(*device, slab, work, [](std::span<float> values, std::int64_t row) { values[row] = row; });
  RowReader rows(*device, slab);
  for (const int row : {0, 523, 524, 525, 1202, 7, 1048}) {
    EXPECT_EQ(rows[row][row], row);
    EXPECT_EQ(std::count(rows[row], rows[row] + slab.width, 0), slab.width - (row > 0 ? 1 : 0));
  }
}

}  // namespace
}  // namespace ringsim::runner

#include "validation/runner/mpi/mpi_backend.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "validation/runner/cpu_device.hpp"

namespace ringsim::runner {
namespace {

using Clock = std::chrono::steady_clock;

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw PeerError(fmt::format("MPI failed, as it does when a peer has died: {}", text.data()));
}

class MpiBackend : public Backend {
 public:
  explicit MpiBackend(Watchdog& watchdog) : watchdog_(watchdog) {
    watchdog.expect("waiting for the other ranks to start");
    int provided = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    if (provided < MPI_THREAD_SERIALIZED) throw RunError("this MPI library cannot be called from threads");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    MPI_Comm host = MPI_COMM_NULL;
    int ranks_on_host = 1;
    check_mpi(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
    MPI_Comm_size(host, &ranks_on_host);
    MPI_Comm_free(&host);
    device_ = cpu_device(ranks_on_host);
  }

  ~MpiBackend() override {
    // After a failure the peers may never join in. Leaving without them makes the launcher end them.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  Device& device() override { return *device_; }
  int ranks() const override { return ranks_; }
  std::vector<int> own_ranks() const override { return {rank_}; }
  void restart_clock() override { origin_ = Clock::now(); }

  PassTimes run(const std::vector<const TaskList*>& lists, Timing /*timing*/) override {
    const TaskList& tasks = *lists[0];
    std::vector<Interval> intervals(tasks.size());
    std::vector<std::atomic<bool>> ended(tasks.size());
    const auto run_stream = [&](RingStream stream) {
      try {
        for (std::size_t index = 0; index < tasks.size(); ++index) {
          if (tasks[index].stream != stream) continue;
          for (const int earlier : tasks[index].after) ended[earlier].wait(false);
          if (failed_) return;
          intervals[index] = run_task(tasks[index]);
          ended[index] = true;
          ended[index].notify_all();
        }
      } catch (...) {
        failed_ = true;
        for (std::atomic<bool>& flag : ended) {
          flag = true;
          flag.notify_all();
        }
        throw;
      }
    };
    auto transfers = std::async(std::launch::async, run_stream, RingStream::transfer);
    auto outer_transfers = std::async(std::launch::async, run_stream, RingStream::outer_transfer);
    run_stream(RingStream::compute);
    transfers.get();
    outer_transfers.get();
    return pass_times_of({intervals});
  }

 private:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }

  Interval run_task(const Task& task) {
    const double start_s = seconds();
    if (task.work) {
      watchdog_.expect(fmt::format("running {}", task.name));
      task.work(device_->kernels(task.stream));
    } else {
      exchange(task);
    }
    watchdog_.expect("waiting for a transfer with the other ranks");
    return {start_s, seconds()};
  }

  std::vector<MPI_Request> post(const Task& task) {
    const std::scoped_lock lock(mpi_mutex_);
    std::vector<MPI_Request> requests;
    const auto post_all = [&](const std::vector<Message>& messages, auto call) {
      constexpr std::int64_t most_bytes = 1 << 30;  // MPI counts in int
      for (const auto& [peer, slab] : messages) {
        for (std::int64_t done = 0; done < slab.bytes(); done += most_bytes) {
          check_mpi(call(slab.data + done, std::min(most_bytes, slab.bytes() - done), MPI_BYTE,
                         task.transfer.members[peer], static_cast<int>(task.stream), MPI_COMM_WORLD,
                         &requests.emplace_back()));
        }
      }
    };
    post_all(task.transfer.receives, MPI_Irecv);
    post_all(task.transfer.sends, MPI_Isend);
    return requests;
  }

  /// MPI moves data only inside its calls, and its own wait spins, which would take the kernels' core. So this polls,
  /// with pauses that stay small beside the time that the transfer has taken.
  void exchange(const Task& task) {
    const Clock::time_point start = Clock::now();
    std::vector<MPI_Request> requests = post(task);
    for (int done = 0; !failed_;) {
      {
        const std::scoped_lock lock(mpi_mutex_);
        // Open MPI looks at its sockets only now and then among such calls.
        for (int poll = 0; poll < 8 && done == 0; ++poll) {
          check_mpi(MPI_Testall(requests.size(), requests.data(), &done, MPI_STATUSES_IGNORE));
        }
      }
      if (done != 0) return;
      using std::chrono::microseconds;
      std::this_thread::sleep_for(
          std::clamp<Clock::duration>((Clock::now() - start) / 32, microseconds(20), microseconds(1000)));
    }
  }

  Watchdog& watchdog_;
  int rank_ = 0;
  int ranks_ = 1;
  std::unique_ptr<Device> device_;
  Clock::time_point origin_ = Clock::now();
  std::mutex mpi_mutex_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

std::unique_ptr<Backend> mpi_backend(Watchdog& watchdog) { return std::make_unique<MpiBackend>(watchdog); }

}  // namespace ringsim::runner

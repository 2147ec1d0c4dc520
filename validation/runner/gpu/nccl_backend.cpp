#include "validation/runner/gpu/nccl_backend.hpp"

#include <fmt/core.h>
#include <nccl.h>

#include <map>

#include "validation/runner/gpu/gpu_device.hpp"
#include "validation/runner/streams.hpp"

namespace ringsim::runner {
namespace {

void check_nccl(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  const std::string message = fmt::format("NCCL failed in {}: {}. {} Set NCCL_DEBUG=WARN to see more", action,
                                          ncclGetErrorString(status), ncclGetLastError(nullptr));
  if (status == ncclRemoteError || status == ncclSystemError) throw PeerError(message);
  throw RunError(message);
}

int device_index(const Launch& launch) {
  const int count = cuda::device_count();
  if (count == 1) return 0;  // the launcher may show each rank only its own GPU
  if (launch.local_rank < count) return launch.local_rank;
  throw InputError(fmt::format("this host has more ranks than its {} GPUs; start one rank a GPU", count));
}

ncclUniqueId shared_id(const Launch& launch, const std::filesystem::path& rendezvous, Watchdog& watchdog) {
  ncclUniqueId id{};
  if (launch.rank == 0) check_nccl(ncclGetUniqueId(&id), "making an id");
  std::string hex;
  for (const char byte : id.internal) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  hex = share_from_rank_0(hex, launch, rendezvous, [&](int rank) {
    watchdog.expect(fmt::format("waiting for rank {} to start (all must see the folder {})", rank,
                                std::filesystem::absolute(rendezvous).string()));
  });
  for (std::size_t i = 0; i < sizeof id.internal; ++i) id.internal[i] = std::stoi(hex.substr(2 * i, 2), nullptr, 16);
  return id;
}

class NcclBackend : public Backend {
 public:
  NcclBackend(const Launch& launch, const std::filesystem::path& rendezvous, Watchdog& watchdog)
      : launch_(launch), watchdog_(watchdog), device_(device_index(launch)) {
    const ncclUniqueId id = shared_id(launch, rendezvous, watchdog);
    watchdog.expect("connecting to the other ranks (rank 0 names one that has not started)");
    check_nccl(ncclCommInitRank(&world_, launch.ranks, id, launch.rank), "connecting to the other ranks");
    device_.mark_time(origin_timer, RingStream::compute);
  }

  ~NcclBackend() override {
    // Aborting also ends the kernels that wait for a dead peer. Closing one communicator can wait for the kernels of
    // another, so all aborts are one group.
    const bool failed = std::uncaught_exceptions() > 0;
    const auto close = failed ? ncclCommAbort : ncclCommDestroy;
    if (failed) ncclGroupStart();
    for (const auto& entry : communicators_) close(entry.second);
    close(world_);
    if (failed) ncclGroupEnd();
  }

  Device& device() override { return device_; }
  int ranks() const override { return launch_.ranks; }
  std::vector<int> own_ranks() const override { return {launch_.rank}; }
  bool has_collectives() const override { return true; }
  bool overlaps_kernels() const override { return true; }

  void restart_clock() override {
    device_.mark_time(origin_timer, RingStream::compute);
    device_.drain();
  }

  void prepare(const TaskList& tasks) override { rehearse(tasks, device_, watchdog_); }

  PassTimes run(const std::vector<const TaskList*>& lists, Timing timing) override {
    const TaskList& tasks = *lists[0];
    const int count = tasks.size();
    // Before anything is queued, since making a communicator waits for the peers.
    for (const Task& task : tasks) {
      if (!task.work) communicator(task);
    }
    launch_all(tasks, timing == Timing::spans);
    mark_time_of_end(device_, end_timer, count);
    for (int index = 0; index < count; ++index) {
      watchdog_.expect(fmt::format("waiting for {}", tasks[index].name));
      while (!device_.has_reached(index)) require_healthy_peers();
    }
    device_.drain();

    PassTimes times{device_.seconds_between(origin_timer, end_timer)};
    if (timing == Timing::end) return times;
    std::vector<Interval>& spans = times.spans.emplace_back();
    for (int index = 0; index < count; ++index) {
      spans.push_back({device_.seconds_between(origin_timer, start_timer(index)),
                       device_.seconds_between(origin_timer, start_timer(index) + 1)});
    }
    return times;
  }

 private:
  static constexpr int origin_timer = 0;
  static constexpr int end_timer = 1;
  /// The next timer is the task's end.
  static int start_timer(int task) { return 2 * task + 2; }

  /// In the list's order, which is the same on all ranks and has each transfer before the kernel that hides it. A
  /// task's end is the mark of its index.
  void launch_all(const TaskList& tasks, bool with_spans) {
    for (int first = 0, end = 0; first < std::ssize(tasks); first = end) {
      const Task& task = tasks[first];
      end = with_spans ? first + 1 : end_of_transfer_group(tasks, first);
      watchdog_.expect(task.work ? "launching kernels" : "launching a transfer with the other ranks");
      for (const int earlier : task.after) device_.await(earlier, task.stream);
      if (with_spans) device_.mark_time(start_timer(first), task.stream);
      if (task.work) {
        task.work(device_.kernels(task.stream));
      } else {
        check_nccl(ncclGroupStart(), task.name);
        for (int index = first; index < end; ++index) add_transfer(tasks[index]);
        check_nccl(ncclGroupEnd(), task.name);
      }
      if (with_spans) device_.mark_time(start_timer(first) + 1, task.stream);
      for (int index = first; index < end; ++index) device_.mark(index, task.stream);
    }
  }

  /// One for each group and stream, since a communicator runs its operations in turn. All ranks come to a new one at
  /// the same task.
  ncclComm_t communicator(const Task& task) {
    const Transfer& transfer = task.transfer;
    const auto key = std::pair(transfer.members, task.stream);
    if (!communicators_.contains(key)) {
      watchdog_.expect("connecting to the other ranks");
      ncclComm_t made = nullptr;
      check_nccl(ncclCommSplit(world_, transfer.members[0], transfer.self, &made, nullptr), "making a communicator");
      communicators_[key] = made;
    }
    return communicators_[key];
  }

  void add_transfer(const Task& task) {
    const Transfer& transfer = task.transfer;
    ncclComm_t group = communicator(task);
    cudaStream_t stream = device_.cuda_stream(task.stream);
    if (transfer.collective) {
      const Slab& from = transfer.sends[0].slab;
      const Slab& to = transfer.receives[0].slab;
      const ncclDataType_t type = from.type == DataType::fp32 ? ncclFloat32 : ncclBfloat16;
      check_nccl(transfer.collective == Collective::all_gather
                     ? ncclAllGather(from.data, to.data, from.elements(), type, group, stream)
                     : ncclReduceScatter(from.data, to.data, to.elements(), type, ncclSum, group, stream),
                 task.name);
      return;
    }
    for (const auto& [peer, slab] : transfer.sends) {
      check_nccl(ncclSend(slab.data, slab.bytes(), ncclUint8, peer, group, stream), task.name);
    }
    for (const auto& [peer, slab] : transfer.receives) {
      check_nccl(ncclRecv(slab.data, slab.bytes(), ncclUint8, peer, group, stream), task.name);
    }
  }

  void require_healthy_peers() const {
    for (const auto& entry : communicators_) {
      ncclResult_t status = ncclSuccess;
      check_nccl(ncclCommGetAsyncError(entry.second, &status), "polling");
      check_nccl(status, "a transfer, as it does when a peer has died");
    }
  }

  Launch launch_;
  Watchdog& watchdog_;
  GpuDevice device_;
  ncclComm_t world_ = nullptr;
  std::map<std::pair<std::vector<int>, RingStream>, ncclComm_t> communicators_;
};

}  // namespace

std::unique_ptr<Backend> nccl_backend(const Launch& launch, const std::filesystem::path& rendezvous,
                                      Watchdog& watchdog) {
  return std::make_unique<NcclBackend>(launch, rendezvous, watchdog);
}

}  // namespace ringsim::runner

#include "validation/runner/gpu/nccl_backend.hpp"

#include <fmt/core.h>
#include <nccl.h>

#include <map>

#include "validation/runner/gpu/gpu_device.hpp"

namespace ringsim::runner {
namespace {

void check_nccl(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  throw RunError(fmt::format("NCCL failed in {}: {}. {} Set NCCL_DEBUG=WARN to see more", action,
                             ncclGetErrorString(status), ncclGetLastError(nullptr)));
}

int device_index(const Launch& launch) {
  const int count = cuda::device_count();
  if (count == 1) return 0;  // the launcher may show each rank only its own GPU
  if (launch.local_rank < count) return launch.local_rank;
  throw InputError(fmt::format("this host has more ranks than its {} GPUs; start one rank a GPU", count));
}

ncclUniqueId shared_id(const Launch& launch, const std::filesystem::path& rendezvous) {
  ncclUniqueId id{};
  if (launch.rank == 0) check_nccl(ncclGetUniqueId(&id), "making an id");
  std::string hex;
  for (const char byte : id.internal) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  hex = share_from_rank_0(hex, launch, rendezvous);
  for (std::size_t i = 0; i < sizeof id.internal; ++i) id.internal[i] = std::stoi(hex.substr(2 * i, 2), nullptr, 16);
  return id;
}

class NcclBackend : public Backend {
 public:
  NcclBackend(const Launch& launch, const std::filesystem::path& rendezvous, Watchdog& watchdog)
      : launch_(launch), watchdog_(watchdog), device_(device_index(launch)) {
    watchdog.expect(fmt::format("waiting for the other ranks to start (all must see the folder {})",
                                std::filesystem::absolute(rendezvous).string()));
    const ncclUniqueId id = shared_id(launch, rendezvous);
    watchdog.expect("connecting to the other ranks");
    check_nccl(ncclCommInitRank(&world_, launch.ranks, id, launch.rank), "connecting to the other ranks");
    device_.mark(origin_mark, RingStream::compute);
  }

  ~NcclBackend() override {
    // Aborting also ends the kernels that wait for a dead peer.
    const auto close = std::uncaught_exceptions() == 0 ? ncclCommDestroy : ncclCommAbort;
    for (const auto& entry : communicators_) close(entry.second);
    close(world_);
  }

  Device& device() override { return device_; }
  int ranks() const override { return launch_.ranks; }
  std::vector<int> own_ranks() const override { return {launch_.rank}; }
  bool has_collectives() const override { return true; }

  void restart_clock() override {
    device_.mark(origin_mark, RingStream::compute);
    device_.drain();
  }

  PassTimes run(const std::vector<const TaskList*>& lists, Timing /*timing*/) override {
    const TaskList& tasks = *lists[0];
    const int count = tasks.size();
    // Before anything is queued, since making a communicator waits for the peers.
    for (const Task& task : tasks) {
      if (!task.work) communicator(task);
    }
    for (int index = 0; index < count; ++index) {
      const Task& task = tasks[index];
      watchdog_.expect(task.work ? "launching kernels" : "launching a transfer with the other ranks");
      for (const int earlier : task.after) device_.await(end_mark(earlier), task.stream);
      device_.mark(end_mark(index) - 1, task.stream);
      if (task.work) {
        task.work(device_.kernels(task.stream));
      } else {
        launch_transfer(task);
      }
      device_.mark(end_mark(index), task.stream);
    }
    std::vector<Interval> intervals;
    for (int index = 0; index < count; ++index) {
      watchdog_.expect(fmt::format("waiting for {}", tasks[index].name));
      while (!device_.has_reached(end_mark(index))) require_healthy_peers();
      intervals.push_back({device_.seconds_between(origin_mark, end_mark(index) - 1),
                           device_.seconds_between(origin_mark, end_mark(index))});
    }
    return pass_times_of({intervals});
  }

 private:
  static constexpr int origin_mark = 0;
  /// The mark before it is the task's start.
  static int end_mark(int task) { return 2 * task + 2; }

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

  void launch_transfer(const Task& task) {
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
    check_nccl(ncclGroupStart(), task.name);
    for (const auto& [peer, slab] : transfer.sends) {
      check_nccl(ncclSend(slab.data, slab.bytes(), ncclUint8, peer, group, stream), task.name);
    }
    for (const auto& [peer, slab] : transfer.receives) {
      check_nccl(ncclRecv(slab.data, slab.bytes(), ncclUint8, peer, group, stream), task.name);
    }
    check_nccl(ncclGroupEnd(), task.name);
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

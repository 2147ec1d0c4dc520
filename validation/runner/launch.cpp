#include "validation/runner/launch.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <random>
#include <set>
#include <thread>

#include "sim/core/errors.hpp"
#include "sim/core/files.hpp"

namespace ringsim::runner {
namespace {

struct LauncherVariables {
  const char* rank;
  const char* ranks;
  const char* local_rank;
  const char* local_ranks;
  std::array<const char*, 3> name;
};

// In this order, since torchrun may run under mpirun, and both under Slurm. An sbatch script's own shell has a
// SLURM_PROCID but no step.
constexpr std::array<LauncherVariables, 4> launchers{{
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "SLURM_JOB_ID", "PBS_JOBID"}},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", {"I_MPI_HYDRA_UUID", "SLURM_JOB_ID", "PBS_JOBID"}},
    {"SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     "SLURM_LOCALID",
     "SLURM_STEP_TASKS_PER_NODE",
     {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
}};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int whole_variable(const char* name) {
  const std::string text = variable(name);
  int value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 0) {
    throw InputError(fmt::format("the launcher's variable {} is '{}', not a whole number", name, text));
  }
  return value;
}

void pause_between_polls() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

void answer_all(const std::string& text, int ranks, const std::filesystem::path& folder, const std::string& prefix,
                const std::function<void(int)>& on_waiting_for) {
  // A live rank takes its question away once it has the answer; a question of an earlier launch stays.
  std::set<std::filesystem::path> answered;
  const auto has_come = [&](int rank) {
    const std::string start = (folder / fmt::format("{}{}.", prefix, rank)).string();
    auto question = answered.lower_bound(start);
    for (; question != answered.end() && question->string().starts_with(start); ++question) {
      if (!std::filesystem::exists(*question)) return true;
    }
    return false;
  };
  for (int rank = 1; rank < ranks; ++rank) {
    on_waiting_for(rank);
    while (!has_come(rank)) {
      for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
        if (path.filename().string().starts_with(prefix) && path.extension() == ".ask" &&
            answered.insert(path).second) {
          write_file(path.string() + ".answer", text);
        }
      }
      pause_between_polls();
    }
  }
  for (const std::filesystem::path& question : answered) {
    std::filesystem::remove(question);
    std::filesystem::remove(question.string() + ".answer");
  }
}

std::string ask(const std::filesystem::path& folder, const std::string& prefix) {
  std::random_device random;
  const std::filesystem::path question = folder / fmt::format("{}{:08x}{:08x}.ask", prefix, random(), random());
  const std::filesystem::path answer = question.string() + ".answer";
  write_file(question, "");
  // Listed rather than looked up by name, because NFS remembers for a while that a name was missing.
  const auto has_answer = [&] {
    return std::ranges::any_of(std::filesystem::directory_iterator(folder),
                               [&](const std::filesystem::path& path) { return path == answer; });
  };
  while (!has_answer()) pause_between_polls();
  std::string text = read_text_file(answer);
  std::filesystem::remove(question);
  return text;
}

}  // namespace

Launch read_launch() {
  for (const LauncherVariables& names : launchers) {
    if (variable(names.rank).empty() || variable(names.ranks).empty() || variable(names.local_rank).empty()) continue;
    Launch launch{whole_variable(names.rank), whole_variable(names.ranks), whole_variable(names.local_rank)};
    for (const char* part : names.name) launch.name += variable(part) + "-";
    // A launch on one host may call it 127.0.0.1, as may that of another host.
    if (variable(names.local_ranks) == variable(names.ranks)) launch.name += host_name();
    if (launch.rank >= launch.ranks) throw InputError(fmt::format("{} must be below {}", names.rank, names.ranks));
    std::ranges::replace_if(launch.name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
    return launch;
  }
  return {};
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void set_launch_order_defaults() {
  // With one work queue, kernels start in the order of their launch. Otherwise attention can take every SM first, and
  // the transfer that it should hide waits for its end.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  // Kernels of two communicators, as in a double ring, can deadlock unless they start in one order on all ranks.
  setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", 0);
}

std::map<std::string, std::string> nccl_environment() {
  std::map<std::string, std::string> chosen;
  for (const char* name : {"CUDA_DEVICE_MAX_CONNECTIONS",
                           "CUDA_LAUNCH_BLOCKING",
                           "TORCH_NCCL_ENABLE_TIMING",
                           "TORCH_NCCL_HIGH_PRIORITY",
                           "NCCL_LAUNCH_ORDER_IMPLICIT",
                           "NCCL_ALGO",
                           "NCCL_PROTO",
                           "NCCL_NET",
                           "NCCL_BUFFSIZE",
                           "NCCL_MIN_NCHANNELS",
                           "NCCL_MAX_NCHANNELS",
                           "NCCL_MIN_CTAS",
                           "NCCL_MAX_CTAS",
                           "NCCL_NCHANNELS_PER_NET_PEER",
                           "NCCL_P2P_DISABLE",
                           "NCCL_P2P_LEVEL",
                           "NCCL_P2P_NET_CHUNKSIZE",
                           "NCCL_SHM_DISABLE",
                           "NCCL_NVLS_ENABLE",
                           "NCCL_PXN_DISABLE",
                           "NCCL_CROSS_NIC",
                           "NCCL_NET_GDR_LEVEL",
                           "NCCL_IB_DISABLE",
                           "NCCL_IB_HCA",
                           "NCCL_IB_QPS_PER_CONNECTION",
                           "NCCL_SOCKET_IFNAME"}) {
    if (!variable(name).empty()) chosen[name] = variable(name);
  }
  return chosen;
}

std::string share_from_rank_0(const std::string& text, const Launch& launch, const std::filesystem::path& folder,
                              const std::function<void(int)>& on_waiting_for) {
  const std::string prefix = fmt::format(".ringsim-{}.", launch.name);
  if (launch.rank > 0) {
    on_waiting_for(0);
    return ask(folder, fmt::format("{}{}.", prefix, launch.rank));
  }
  answer_all(text, launch.ranks, folder, prefix, on_waiting_for);
  return text;
}

}  // namespace ringsim::runner

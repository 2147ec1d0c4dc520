#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace ringsim::runner {

/// This process's place, as its launcher tells it.
struct Launch {
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;
  std::string name;  // the same for all ranks, and safe in a file name
};

/// From torchrun's variables, else Open MPI's, else MPICH's or Intel MPI's, else those of Slurm's srun. Without any, a
/// launch of one.
Launch read_launch();

std::string host_name();

/// Sets the variables that order a GPU's launches as in a real job, unless the user has. Call it before CUDA starts.
void set_launch_order_defaults();

/// The variables of NCCL and CUDA that are set and that bear on speed. Others may hold secrets, and results get shared.
std::map<std::string, std::string> nccl_environment();

/// Returns rank 0's `text` on every rank, through files in a folder that all can write to. Each rank asks under a
/// random name, so it cannot read what an earlier launch left behind. Waits for as long as a rank is missing.
std::string share_from_rank_0(const std::string& text, const Launch& launch, const std::filesystem::path& folder,
                              const std::function<void(int rank)>& on_waiting_for);

}  // namespace ringsim::runner

#pragma once

#include <nlohmann/json_fwd.hpp>

#include <compare>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "sim/core/kernel_shapes.hpp"

namespace ringsim {

struct AttentionRequest {
  AttentionShape shape;
  Pass pass = Pass::forward;

  auto operator<=>(const AttentionRequest&) const = default;
};

/// The log-sum-exp merge of one block's output into the running one.
struct MergeShape {
  std::int64_t batch = 1;
  std::int64_t tokens = 0;
  int heads = 0;
  int dim = 0;

  auto operator<=>(const MergeShape&) const = default;
};

/// The distinct kernels of a job, for ringsim-bench to time: the value of the key "kernels" in job.json.
struct KernelRequests {
  std::set<AttentionRequest> attention;
  std::set<MergeShape> merges;
  std::set<GemmShape> gemms;  // a gradient's product is listed as the GEMM that it is
  std::set<DecodeShape> decodes;
  std::set<ExpertsShape> experts;
  std::set<ScanShape> scans;  // only ringsim.bench times these

  void merge(KernelRequests other) {
    attention.merge(other.attention);
    merges.merge(other.merges);
    gemms.merge(other.gemms);
    decodes.merge(other.decodes);
    experts.merge(other.experts);
    scans.merge(other.scans);
  }

  bool operator==(const KernelRequests&) const = default;
};

void to_json(nlohmann::json& json, const KernelRequests& requests);

/// Throws InputError with the key. Lists that are left out are empty.
void from_json(const nlohmann::json& json, KernelRequests& requests);

/// A job that holds only kernels.
std::string format_kernel_requests(const KernelRequests& requests);

/// Reads only the version and the kernels of a job file. Throws InputError with the file and key.
KernelRequests read_kernel_requests(const std::filesystem::path& job_file);

}  // namespace ringsim

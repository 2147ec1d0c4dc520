#include <algorithm>

#include "sim/import/jobs/log_readers.hpp"

namespace ringsim {
namespace {

/// The device's name as the driver gives it, if the line has one. "NVIDIA Corporation" is none.
std::string_view device_name_in(std::string_view line) {
  for (const std::string_view maker : {"NVIDIA ", "AMD Instinct ", "AMD Radeon ", "Tesla "}) {
    const std::size_t start = line.find(maker);
    if (start == line.npos) continue;
    std::string_view name = line.substr(start, 60);
    for (const char* end : {",", "'", "\"", "|", "(", ")", "  ", " with ", ". "}) name = name.substr(0, name.find(end));
    const std::string_view part = name.substr(std::min(name.size(), maker.size()));
    const std::size_t letters = part.find_first_not_of("ABGHILMTV");
    const bool has_number = letters > 0 && letters <= 2 && holds_text("0123456789", part.substr(letters, 1));
    if (has_number || part.starts_with("RTX") || part.starts_with("GeForce")) return name;
  }
  return {};
}

void read_nccl_line(std::string_view line, const ValueOrigin& origin, JobSurroundings& found, double& most_ranks) {
  if (holds_text(line, "NVLS multicast support is not available")) found.lacks_multicast = {true, origin};
  if (holds_text(line, "via NET/Socket") && !*found.uses_sockets) found.uses_sockets = {true, origin};
  // The largest communicator is the whole job's. One NVLink domain counts as a node there.
  const double ranks = number_after(line, " nRanks").value_or(0);
  if (ranks <= most_ranks || holds_text(line, "MNNVL 1")) return;
  most_ranks = ranks;
  const double nodes = number_after(line, " nNodes").value_or(0);
  const double local_ranks = number_after(line, " localRanks").value_or(0);
  found.gpus_per_node = {};
  if (nodes > 1 && local_ranks <= 64 && nodes * local_ranks == ranks)
    found.gpus_per_node = {static_cast<int>(local_ranks), origin};
}

void read_variables(std::string_view line, const ValueOrigin& origin, SettingSource& variables) {
  // PyTorch recommends the setting whenever it runs out of memory.
  if (holds_text(line, "expandable_segments:True") && !holds_text(line, "try setting"))
    variables.set("PYTORCH_CUDA_ALLOC_CONF", {"expandable_segments:True", origin});
  for (const char* name :
       {"NCCL_BUFFSIZE", "NCCL_P2P_NET_CHUNKSIZE", "TORCH_NCCL_HIGH_PRIORITY", "NVTE_BATCH_MHA_P2P_COMM"}) {
    const std::optional<std::string_view> rest = text_after(line, name);
    if (!rest) continue;
    for (const std::string_view sign : {"=", ":", " set by environment to", "\"] = \""}) {
      if (rest->starts_with(sign)) variables.set_number(name, number_after(*rest, sign), origin);
    }
  }
}

}  // namespace

void read_log_surroundings(const JobText& file, JobSurroundings& surroundings) {
  double most_ranks = 0;
  ValueOrigin origin{file.name};
  for (const std::string& line : file.lines) {
    ++origin.line;
    if (without_spaces(line).starts_with('#')) continue;
    if (!surroundings.gpu_name.is_given()) {
      if (const std::string_view name = device_name_in(line); !name.empty())
        surroundings.gpu_name = {std::string(name), origin};
    }
    if (holds_text(line, "NCCL INFO")) read_nccl_line(line, origin, surroundings, most_ranks);
    read_variables(line, origin, surroundings.variables);
    if (*surroundings.amd == "mi355x") continue;
    if (holds_text(line, "/gfx950/")) surroundings.amd = {"mi355x", origin};
    const auto shows = [&](const char* mark) { return holds_text(line, mark); };
    if (!surroundings.amd.is_given() &&
        std::ranges::any_of(std::array{"/gfx942/", "[aiter]", "RCCL version", " RCCL_", "hip mem usage"}, shows)) {
      surroundings.amd = {"mi300x", origin};
    }
  }
}

}  // namespace ringsim

#include "sim/engine/flow_network.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>

#include "sim/core/errors.hpp"
#include "sim/core/installation.hpp"

namespace ringsim {
namespace {

auto* load_simgrid(const std::filesystem::path& file) {
  void* module = dlopen((file.empty() ? installed_simgrid_module() : file).c_str(), RTLD_LAZY);
  void* entry = module == nullptr ? nullptr : dlsym(module, "ringsim_new_flow_network");
  if (entry == nullptr) throw InternalError(std::string("SimGrid cannot be loaded: ") + dlerror());
  return reinterpret_cast<decltype(&ringsim_new_flow_network)>(entry);
}

}  // namespace

std::unique_ptr<FlowNetwork> make_flow_network(const std::vector<double>& link_bytes_per_s, double expected_s,
                                               const Runtime& runtime) {
  // SimGrid aborts on these.
  const auto is_usable = [](double value) { return value > 0 && std::isfinite(value); };
  if (!std::ranges::all_of(link_bytes_per_s, is_usable) || !std::isfinite(expected_s)) {
    throw InternalError("a link's bandwidth or a run's length is not a usable number");
  }
  // Debian's SimGrid brings in 25 libraries, which take longer to load than most predictions take to make.
  // A process can hold it only once, so the first module to load serves every later call.
  static auto* const create = load_simgrid(runtime.simgrid_module);
  return std::unique_ptr<FlowNetwork>(create(link_bytes_per_s, std::max(expected_s, 1e-12), runtime));
}

}  // namespace ringsim

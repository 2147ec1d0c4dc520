#include "sim/core/installation.hpp"

#include <cstdint>
#include <fstream>
#include <string>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

/// The folder above the bin/ or lib/ that this code was loaded from. dladdr would name the file only as the caller
/// spelt it, which a link, the PATH or a change of folder leads astray.
std::filesystem::path installation_prefix() {
  const auto here = reinterpret_cast<std::uintptr_t>(&installation_prefix);
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {  // "START-END ... PATH", in rising order
    if (here >= std::stoull(line.substr(line.find('-') + 1), nullptr, 16)) continue;
    return std::filesystem::path(line.substr(line.find('/'))).parent_path().parent_path();
  }
  throw InternalError("cannot tell where ringsim is installed: /proc/self/maps is not readable");
}

}  // namespace

std::filesystem::path installed_data_dir() { return installation_prefix() / "share/ringsim"; }

std::filesystem::path installed_simgrid_module() { return installation_prefix() / "lib/ringsim/libringsim_simgrid.so"; }

}  // namespace ringsim

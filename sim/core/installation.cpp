#include "sim/core/installation.hpp"

#include "sim/core/system.hpp"

namespace ringsim {
namespace {

/// The folder above the bin/ or lib/ that this code was loaded from.
std::filesystem::path installation_prefix() { return own_binary().parent_path().parent_path(); }

}  // namespace

std::filesystem::path installed_data_dir() { return installation_prefix() / "share/ringsim"; }

std::filesystem::path installed_simgrid_module() { return installation_prefix() / "lib/ringsim/libringsim_simgrid.so"; }

}  // namespace ringsim

#include "sim/import/cluster/node_dump.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "sim/core/dump_text.hpp"

namespace ringsim {
namespace {

/// Moves the NICs that `is_unused` picks into a note.
void drop_nics(NodeDump& dump, const char* reason, const std::function<bool(const DumpedNic&)>& is_unused) {
  constexpr int max_named = 8;
  std::vector<DumpedNic> kept;
  std::string names;
  int dropped = 0;
  for (const DumpedNic& nic : dump.nics) {
    if (!is_unused(nic)) {
      kept.push_back(nic);
    } else if (++dropped <= max_named) {
      names.append(names.empty() ? "" : ", ").append(nic.name);
    }
  }
  dump.nics = kept;
  if (dropped > max_named) names += fmt::format(" and {} more", dropped - max_named);
  if (dropped > 0) dump.notes.push_back(fmt::format("NICs left out ({}): {}.", reason, names));
}

/// 0: on a GPU's PCIe switch; 1: on a GPU's socket; 2: elsewhere.
int distance_to_gpus(const NodeDump& dump, const DumpedNic& nic) {
  if (nic.place.pcie_switch >= 0 && std::ranges::count(dump.gpu_places, nic.place) > 0) return 0;
  return std::ranges::count(dump.gpu_places, nic.place.socket, &PciePlace::socket) > 0 ? 1 : 2;
}

void keep_nearest_fast_nics(NodeDump& dump) {
  constexpr double management_speed_share = 0.2;
  const double fastest = std::ranges::max(dump.nics, {}, &DumpedNic::bytes_per_s).bytes_per_s;
  drop_nics(dump, "far slower",
            [&](const DumpedNic& nic) { return nic.bytes_per_s < management_speed_share * fastest; });

  int nearest = 2;
  for (const DumpedNic& nic : dump.nics) nearest = std::min(nearest, distance_to_gpus(dump, nic));
  drop_nics(dump, "farther from the GPUs", [&](const DumpedNic& nic) { return distance_to_gpus(dump, nic) > nearest; });

  std::map<double, double> total_by_speed;
  for (const DumpedNic& nic : dump.nics) total_by_speed[nic.bytes_per_s] += nic.bytes_per_s;
  const auto total = [](const auto& entry) { return entry.second; };
  const double speed = std::ranges::max_element(total_by_speed, {}, total)->first;
  drop_nics(dump, "another speed", [&](const DumpedNic& nic) { return nic.bytes_per_s != speed; });
}

/// A ring goes no faster for one GPU having more NICs than the rest, so the most crowded places give theirs up.
void even_out_nics(NodeDump& dump) {
  const auto gpus = std::ssize(dump.gpu_places);
  const auto crowding = [&](const PciePlace& place, const std::vector<DumpedNic>& nics) {
    const auto gpus_there = std::ranges::count(dump.gpu_places, place);
    return static_cast<double>(std::ranges::count(nics, place, &DumpedNic::place)) / std::max(0.5, 1.0 * gpus_there);
  };
  std::vector<DumpedNic> kept = dump.nics;
  while (std::ssize(kept) > gpus && std::ssize(kept) % gpus != 0) {
    std::vector<double> crowdings;
    crowdings.reserve(kept.size());
    for (const DumpedNic& nic : kept) crowdings.push_back(crowding(nic.place, kept));
    kept.erase(kept.end() - 1 - (std::max_element(crowdings.rbegin(), crowdings.rend()) - crowdings.rbegin()));
  }
  std::size_t next = 0;
  drop_nics(dump, "more than the other GPUs have", [&](const DumpedNic& nic) {
    const bool is_kept = next < kept.size() && kept[next].name == nic.name && kept[next].place == nic.place;
    next += is_kept ? 1 : 0;
    return !is_kept;
  });
}

void renumber_places(NodeDump& dump) {
  std::vector<PciePlace*> places;
  places.reserve(dump.gpu_places.size() + dump.nics.size());
  for (PciePlace& place : dump.gpu_places) places.push_back(&place);
  for (DumpedNic& nic : dump.nics) places.push_back(&nic.place);
  std::map<int, int> devices_on_switch;
  for (const PciePlace* place : places) ++devices_on_switch[place->pcie_switch];
  std::map<int, int> sockets;
  std::map<int, int> switches;
  const auto renumbered = [](std::map<int, int>& known, int old) {
    return known.emplace(old, static_cast<int>(known.size())).first->second;
  };
  for (PciePlace* place : places) {
    const bool shares_switch = place->pcie_switch >= 0 && devices_on_switch[place->pcie_switch] > 1;
    *place = {renumbered(sockets, place->socket), shares_switch ? renumbered(switches, place->pcie_switch) : -1};
  }
}

}  // namespace

void set_nvlinks(NodeDump& dump, const std::vector<NvlinkBond>& bonds) {
  constexpr int fewest_switch_links = 8;  // an A800's; no mesh of three or more GPUs has as many between two
  dump.kind = NodeKind::pcie;
  if (bonds.empty()) return;
  const auto gpus = dump.gpu_places.size();
  std::vector<int> links_of_gpu(gpus);
  for (const NvlinkBond& bond : bonds) {
    links_of_gpu[bond.first] += bond.links;
    links_of_gpu[bond.second] += bond.links;
  }
  const int most = std::ranges::max(links_of_gpu);
  const auto [thinnest, thickest] = std::ranges::minmax(bonds, {}, &NvlinkBond::links);
  const bool joins_all = bonds.size() == gpus * (gpus - 1) / 2;
  const int most_for_mesh = gpus > 2 ? fewest_switch_links - 1 : max_nvlinks_per_gpu - 1;
  if (joins_all && (most > max_nvlinks_per_gpu || thinnest.links > most_for_mesh)) {
    dump.kind = NodeKind::nvswitch;
    dump.nvlinks_per_gpu = thinnest.links;
    if (thinnest.links == thickest.links) return;
    dump.nvlink_notes.push_back(fmt::format("GPUs {} and {} have {} NVLinks where others have {}; all are given {}.",
                                            thinnest.first, thinnest.second, thinnest.links, thickest.links,
                                            thinnest.links));
    return;
  }
  if (most > max_nvlinks_per_gpu) {
    throw dump_error(dump.file, 0,
                     fmt::format("a GPU shows {} NVLinks, which takes an NVSwitch, yet some pairs of GPUs have none; "
                                 "take the dump from a healthy node",
                                 most));
  }
  dump.kind = NodeKind::nvlink_mesh;
  dump.nvlinks_per_gpu = most;
  dump.nvlinks = bonds;
}

void keep_gpu_nics(NodeDump& dump) {
  if (!dump.nics.empty()) {
    keep_nearest_fast_nics(dump);
    even_out_nics(dump);
  }
  renumber_places(dump);
  // The NICs of one GPU must be neighbours in the list, to count as its port.
  const auto first_gpu_at = [&](const DumpedNic& nic) {
    const auto gpu = std::ranges::find(dump.gpu_places, nic.place) - dump.gpu_places.begin();
    return std::tuple{gpu, nic.place.socket, nic.place.pcie_switch, nic.name};
  };
  std::ranges::sort(dump.nics, {}, first_gpu_at);
}

}  // namespace ringsim

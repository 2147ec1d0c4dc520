#pragma once

#include <string>
#include <vector>

namespace ringsim {

/// dump_words of a line of `nvidia-smi topo -m`, with the names and cells parted that a terminal ran together where it
/// dropped a tab: "NIC11NIC12", "NIC10NODE", "NV18SYS", "SYS0-47".
std::vector<std::string> smi_words(const std::string& line);

}  // namespace ringsim

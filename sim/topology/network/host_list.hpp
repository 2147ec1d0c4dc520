#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringsim {

inline constexpr int max_hosts = 1'000'000;

/// Slurm's notation: "a[01-03,7],b" is a01, a02, a03, a7 and b. A bare "0-3" is 0, 1, 2 and 3.
/// Throws InputError if it is malformed or, before expanding it, if it has more than max_hosts names.
std::vector<std::string> expand_hosts(std::string_view list);

/// Text that expand_hosts reads back to the same names in the same order.
std::string compress_hosts(const std::vector<std::string>& hosts);

}  // namespace ringsim

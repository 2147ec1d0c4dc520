#include "sim/core/dispatch.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ringsim {
namespace {

/// That `picks` distinct ones of `all` miss a given `some`.
double miss_chance(double some, double all, int picks) {
  double chance = 1;
  for (int pick = 0; pick < picks && chance > 0; ++pick) chance *= std::max(0.0, 1 - some / (all - pick));
  return chance;
}

/// For each number of groups, the chance that a token uses so many. The limit keeps the groups with the best experts,
/// so that is the number which its free choice would use, or else the limit.
std::vector<double> used_group_chances(const ExpertChoice& choice) {
  const int limit = std::min(choice.top_groups, choice.top_k);
  const double group_size = 1.0 * choice.experts / choice.groups;
  std::vector<double> chances(limit + 1);
  chances[0] = 1;
  for (int pick = 0; pick < choice.top_k; ++pick) {
    for (int used = std::min(pick, limit - 1); used >= 0; --used) {
      const double opened =
          chances[used] * std::min(1.0, (choice.groups - used) * group_size / (choice.experts - pick));
      chances[used] -= opened;
      chances[used + 1] += opened;
    }
  }
  return chances;
}

double limited_miss_chance(const ExpertChoice& choice, double share) {
  const std::vector<double> chances = used_group_chances(choice);
  const double groups = share * choice.groups;
  double missed = 0;
  for (int used = 1; used < std::ssize(chances); ++used) {
    if (chances[used] == 0) continue;
    if (groups >= 1) {
      missed += chances[used] * miss_chance(groups, choice.groups, used);
      continue;
    }
    // Each group in use has one pick, and the others fall anywhere in those groups.
    const double in_use = 1.0 * used / choice.groups;
    const double others = miss_chance(share * choice.experts, in_use * choice.experts - used, choice.top_k - used);
    missed += chances[used] * (1 - in_use + in_use * (1 - groups) * others);
  }
  return missed;
}

}  // namespace

double ExpertChoice::visit_chance(double share, double load) const {
  const bool is_limited = top_groups > 0 && top_groups < std::min(groups, top_k);
  const double missed = is_limited ? limited_miss_chance(*this, share) : miss_chance(share * experts, experts, top_k);
  // No token visits without a pick.
  return std::min(1 - std::pow(missed, load), load * top_k * share);
}

double Dispatch::visit_chance(double some, int ranks) const {
  const double owners = 1.0 * ranks / splits;
  const double sets = ranks / std::max<double>(some, splits);
  if (sets <= 1) return choice.visit_chance(1, load);
  // A set's share of the picks deviates by sqrt(sets - 1), and the largest of them by sqrt(log(sets)) deviations.
  const double excess = (skew - 1) * std::sqrt((sets - 1) * std::log(sets) / ((owners - 1) * std::log(owners)));
  return choice.visit_chance(1 / sets, load * (1 + excess));
}

}  // namespace ringsim

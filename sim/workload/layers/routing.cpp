#include "sim/workload/layers/routing.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <tuple>

namespace ringsim {
namespace {

/// Each layer has its own hot experts, so a step sees the mean over many draws.
constexpr int routing_draws = 64;

struct Extremes {
  double load = 0;   // the busiest rank's over the mean
  double noise = 0;  // the largest of one standard normal variate for each rank
};

Extremes drawn_extremes(int experts, int ranks, double skew, std::uint32_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Extremes extremes;
  for (int draw = 0; draw < routing_draws; ++draw) {
    double total = 0;
    double most = 0;
    double noisiest = -HUGE_VAL;
    for (int rank = 0; rank < ranks; ++rank) {
      double load = 0;
      for (int expert = 0; expert < experts / ranks; ++expert) load += std::exp(skew * normal(random));
      total += load;
      most = std::max(most, load);
      noisiest = std::max(noisiest, normal(random));
    }
    extremes.load += most / total * ranks / routing_draws;
    extremes.noise += noisiest / routing_draws;
  }
  return extremes;
}

/// A search asks for the same few thousands of times.
Extremes extremes_of(const Workload& workload, int experts, int ranks, double skew) {
  using Known = std::map<std::tuple<int, int, double, std::uint32_t>, Extremes>;
  return workload.draws.with<Known>([&](Known& known) {
    const auto [entry, is_new] = known.try_emplace({experts, ranks, skew, workload.seed});
    if (is_new) entry->second = drawn_extremes(experts, ranks, skew, workload.seed);
    return entry->second;
  });
}

/// Of the experts, where each token picks one with that mean chance. With a correlation the chances follow a beta
/// distribution, whose gamma functions are here taken as powers at their midpoints.
double unpicked_share(double chance, double tokens, double correlation) {
  if (correlation == 0 || chance >= 1) return std::pow(std::max(0.0, 1 - chance), tokens);
  const double weight = 1 / correlation - 1;
  const double midpoint = std::max(0.0, weight * (1 - chance / 2) - 0.5);
  return std::pow(midpoint / (midpoint + tokens), weight * chance);
}

}  // namespace

Routing routing_of(const Workload& workload, const Moe& moe, int ranks, double mean_rows, double correlation) {
  const int experts = moe.experts / ranks;
  const double skew = workload.routing_skew.value_or(natural_routing_skew);
  if (workload.capacity_factor > 0 || skew == 0) {
    const double rows = mean_rows * (workload.capacity_factor > 0 ? workload.capacity_factor : 1);
    const ExpertLoad even{rows, static_cast<int>(std::min<double>(experts, std::ceil(rows)))};
    return {even, even};
  }
  // A token picks an expert at most once.
  const double tokens = mean_rows * ranks / moe.top_k;
  const auto load_of = [&](double rows) {
    const double pickers = std::max(tokens, 1.0);
    const double idle_share = unpicked_share(rows / experts / pickers, pickers, correlation);
    return ExpertLoad{rows, static_cast<int>(std::max(1.0, std::round(experts * (1 - idle_share))))};
  };
  if (ranks == 1) return {load_of(mean_rows), load_of(mean_rows)};
  // With few tokens, chance adds to the router's preference.
  const Extremes extremes = extremes_of(workload, moe.experts, ranks, skew);
  const double chance_rows = extremes.noise * std::sqrt(mean_rows * (1 - 1.0 / ranks));
  const double rows = mean_rows + std::hypot(mean_rows * (extremes.load - 1), chance_rows);
  const double most_rows = std::max(mean_rows, tokens * std::min(experts, moe.top_k));
  return {load_of(mean_rows), load_of(std::min(rows, most_rows))};
}

}  // namespace ringsim

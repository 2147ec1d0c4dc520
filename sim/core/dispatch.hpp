#pragma once

#include <compare>

namespace ringsim {

/// How a token picks its experts: `top_k` of them, from at most `top_groups` of `groups` equal runs of experts.
struct ExpertChoice {
  int experts = 0;
  int top_k = 0;
  int groups = 0;  // 0: no limit
  int top_groups = 0;

  /// The chance that a token picks any of an aligned run with this share of the experts, where each of them is picked
  /// `load` times as often as under even routing.
  double visit_chance(double share, double load = 1) const;

  auto operator<=>(const ExpertChoice&) const = default;
};

enum class DispatchKernel { none, deepep, deepep_low_latency, hybridep };

/// An all-to-all of tokens that a library's own kernels make, in NCCL's place. Its size is what the busiest rank
/// receives.
struct Dispatch {
  DispatchKernel kernel = DispatchKernel::none;
  bool combines = false;  // the experts' outputs go back, and are summed on the way
  int sms = 0;
  int token_bytes = 0;
  ExpertChoice choice;
  int splits = 1;   // neighbouring ranks that share each expert, and all get its tokens
  double load = 1;  // the share of the picks that travel
  double skew = 1;  // the busiest rank's picks over the mean

  bool is_used() const { return kernel != DispatchKernel::none; }
  /// A token crosses the network once for each domain that it visits, and one rank there hands it on.
  bool is_relayed() const { return kernel == DispatchKernel::deepep || kernel == DispatchKernel::hybridep; }
  /// What backward runs in its place.
  Dispatch reversed() const {
    Dispatch other = *this;
    other.combines = is_used() && !combines;
    return other;
  }
  /// The chance that a token visits the busiest set of `some` neighbours among `ranks`.
  double visit_chance(double some, int ranks) const;

  auto operator<=>(const Dispatch&) const = default;
};

}  // namespace ringsim

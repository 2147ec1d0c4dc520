#pragma once

// What Workspace::serve takes and returns. docs/serving.md describes the figures.

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/export.hpp"
#include "ringsim/results.hpp"

namespace ringsim {

struct ServingRequest {
  double max_ttft_s = HUGE_VAL;  // to a request's first token
  double max_tpot_s = HUGE_VAL;  // for each of its further tokens
  std::string figure = "p90";    // of the requests' times, which those two bound: "mean", "p50", "p90" or "p99"
  std::optional<double> gpu_hour_price = {};
  bool curve = false;  // also run a given deployment at other loads, as csv() and html() need; a search always does
};

namespace detail {
struct ServingState;
}  // namespace detail

/// A service under load. The figures are those of the deployment that was given, or the best, or else the closest.
class RINGSIM_API ServingResult : public detail::Shared<detail::ServingState> {
 public:
  struct Latency {
    double mean = 0;
    double p50 = 0;
    double p90 = 0;
    double p99 = 0;
  };

  struct Deployment {
    std::string cluster;
    int gpus = 0;
    int prefill_gpus = 0;  // of those, in a pool of their own
    std::string layout;    // "2 x TP8"
    std::string limit;     // "decode"
    // Of a full queue, where the load is not sustained.
    double requests_per_s = 0;
    double output_tokens_per_s = 0;
    std::optional<double> cost_per_million_output_tokens;
    // Empty where it is not.
    std::optional<Latency> ttft_s;
    std::optional<Latency> tpot_s;
  };

  using Shared::Shared;

  /// It fits, sustains the load and meets the targets.
  bool succeeds() const;
  std::string answer() const;
  /// Nothing if none fits.
  std::optional<Deployment> deployment() const;
  /// A scenario of that deployment and its load, which gives the same figures.
  std::optional<std::string> scenario_yaml() const;

  std::string text() const;
  std::string json() const;
  std::string csv() const;
  std::string html(const std::string& command = "") const;
};

}  // namespace ringsim

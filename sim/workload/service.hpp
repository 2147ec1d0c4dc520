#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

inline constexpr std::int64_t max_requests = 10'000'000;
inline constexpr int max_concurrency = 1'000'000;

struct Request {
  double arrival_s = 0;
  std::int64_t prompt = 1;  // tokens
  std::int64_t output = 1;
  std::int64_t cached = 0;  // of the prompt's, which need no prefill

  bool operator==(const Request&) const = default;
};

/// One length, or a file's to draw from.
struct TokenLengths {
  std::vector<std::int64_t> tokens;
  std::vector<std::int64_t> counts;  // how often each occurs; empty: once

  bool operator==(const TokenLengths&) const = default;
};

/// The load is a closed loop if it has a concurrency, else Poisson arrivals if it has a rate, else the listed arrivals.
/// A plan may be given none of them.
struct Traffic {
  TokenLengths prompt;
  TokenLengths output;
  double shortest = 1;          // each length is scaled by a uniform draw from this to 1
  std::vector<Request> listed;  // in place of those three, in order
  std::string file;  // that they came from, as an absolute path, where they are too many for a scenario to list
  bool has_arrivals = false;  // the listed requests have times

  int concurrency = 0;
  double rate_per_s = 0;
  std::optional<std::int64_t> requests;  // default: all that are listed, ten for each client, or enough to settle

  double cached_share = 0;           // of each prompt, where the list does not say
  std::optional<double> acceptance;  // the chance that a drafted token is kept, if those before it were
  std::uint32_t seed = 1;

  bool operator==(const Traffic&) const = default;
};

/// Workers that only prefill, and send each cache to one of the others. They take the job's first GPUs.
struct PrefillPool {
  int gpus = 0;
  std::optional<Layout> layout;     // default: the job's
  std::optional<int> token_budget;  // default: the software's

  bool operator==(const PrefillPool&) const = default;
};

/// What a job needs besides to be a service under load.
struct Service {
  Traffic traffic;
  std::optional<PrefillPool> prefill_pool;
};

}  // namespace ringsim

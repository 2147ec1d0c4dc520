#include "sim/import/jobs/vllm_traffic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace ringsim {
namespace {

/// The random dataset's ratio r once meant lengths from r L to L, and now means from (1 - r) L to (1 + r) L. The mean
/// prompt tells which.
double shortest_share_of(const JobSettings& settings, double mean_prompt) {
  const double ratio = std::min(1.0, *settings.number("bench.random_range_ratio"));
  const double mean_share = (mean_prompt - *settings.number("bench.random_prefix_len")) /
                            std::max(1.0, *settings.number("bench.random_input_len"));
  const bool is_below = std::abs(mean_share - (1 + ratio) / 2) <= std::abs(mean_share - 1);
  return is_below ? ratio : std::round((1 - ratio) / (1 + ratio) * 1000) / 1000;
}

void draft_vllm_lengths(const JobSettings& settings, JobDraft& draft) {
  const double requests = *settings.number("result.requests");
  const double mean_prompt = *settings.number("result.input_tokens") / requests;
  double shortest = 1;
  if (draft.is_given("traffic.prompt") || draft.is_given("traffic.output")) {
    draft.imply("traffic.shortest", 1, "the lengths are as given");
  } else if (*settings.word("bench.dataset_name", {"random"}) == "random" && settings.has("bench.random_input_len") &&
             settings.has("bench.random_range_ratio")) {
    shortest = shortest_share_of(settings, mean_prompt);
    draft.set("traffic.shortest", shortest, settings.raw("bench.random_range_ratio")->origin);
  } else {
    draft.assume("traffic.shortest", 1, "the files give only the mean lengths");
  }
  for (const auto& [logged, asked, key] :
       {std::tuple{"result.input_tokens", "bench.random_input_len", "traffic.prompt"},
        {"result.output_tokens", "bench.random_output_len", "traffic.output"}}) {
    const Sourced<double> total = settings.number(logged);
    const double longest = std::max(1.0, std::round(*total / requests * 2 / (1 + shortest)));
    // The logged mean has the noise of the benchmark's own draws.
    if (const Sourced<std::int64_t> stated = settings.count(asked); std::abs(*stated - longest) < 0.01 * longest) {
      draft.set(key, stated);
    } else {
      draft.set(key, longest, total.origin, shortest == 1 ? "the mean" : "the longest that gives the logged mean");
    }
  }
  const Sourced<double> hits = settings.number("log.prefix_hit_percent");
  const Sourced<double> prefix = settings.number("bench.random_prefix_len");
  if (*hits >= 1) {
    draft.assume("traffic.cached", std::min(1.0, std::round(*hits) / 100), "the server's last hit rate", hits.origin);
  } else if (!hits.is_given() && *prefix > 0 && *prefix < mean_prompt &&
             *settings.flag("enable_prefix_caching", true)) {
    draft.assume("traffic.cached", std::round(*prefix / mean_prompt * 1000) / 1000, "the prefix that all prompts share",
                 prefix.origin);
  }
}

void draft_vllm_arrivals(const JobSettings& settings, JobDraft& draft) {
  const Sourced<std::int64_t> limit = settings.count("result.max_concurrency|bench.max_concurrency");
  const Sourced<std::int64_t> requests = settings.count("result.requests");
  const Sourced<std::int64_t>& clients = *requests < *limit ? requests : limit;
  const Sourced<double> served = settings.number("result.requests_per_s");
  const Sourced<double> rate = settings.number("result.rate_per_s|bench.rate_per_s");  // 0: all at once
  const auto per_second = [](double count) { return fmt::format("{}/s", count); };
  // A benchmark may have both limits. The rate is the one that held if the server kept up with it.
  constexpr double kept_up = 0.8;
  if (*rate > 0 && (*clients == 0 || *served >= kept_up * *rate)) {
    draft.set("traffic.rate", per_second(*rate), rate.origin);
    if (const Sourced<double> burstiness = settings.number("bench.burstiness_factor", 1); *burstiness != 1)
      draft.lacks("arrivals that are not Poisson", burstiness.origin);
  } else if (*clients > 0 && *rate > 0) {
    draft.assume("traffic.concurrency", *clients, "it held the benchmark below its rate", clients.origin);
  } else if (*clients > 0) {
    draft.set("traffic.concurrency", clients);
  } else if (rate.is_given()) {
    draft.set("traffic.concurrency", *requests, rate.origin, "all were sent at once");
  } else if (*served > 0) {
    draft.assume("traffic.rate", per_second(*served), "the rate that was served, since the files lack the load",
                 served.origin);
  }
}

}  // namespace

void draft_vllm_traffic(const JobReading& reading) {
  JobDraft& draft = reading.draft;
  if (draft.is_given("traffic.file") || draft.is_given("traffic.listed")) return;
  draft_vllm_lengths(reading.settings, draft);
  if (draft.is_given("traffic.concurrency") || draft.is_given("traffic.rate")) return;
  draft_vllm_arrivals(reading.settings, draft);
  draft.set("traffic.requests", reading.settings.count("result.requests"));
}

}  // namespace ringsim

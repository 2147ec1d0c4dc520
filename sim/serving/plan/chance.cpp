#include "sim/serving/plan/chance.hpp"

#include "sim/serving/plan/short_run.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/saturation.hpp"

namespace ringsim {

ChanceMargins chance_margins(const QueueResult& run, LatencyFigure figure, double requests) {
  constexpr double standard_errors = 2;
  // The standard errors of an exponential distribution's figures, from one draw, over its p90 - p50.
  const double error = std::array{0.62, 0.62, 1.86, 6.2}[static_cast<int>(figure)];
  const RequestLatencies& latencies = *run.latencies;
  const double rate = run.offered_requests_per_s;
  const double slack =
      std::max(1 - most_settling_load, run.most_requests_per_s > 0 ? 1 - rate / run.most_requests_per_s : 1);
  // Requests fare alike while the queue remembers its past, and while they are under way together.
  const double memory = 2 / (slack * slack);
  const auto margin = [&](double spread_s, double alike) {
    return standard_errors * error * spread_s * std::sqrt(std::min(1.0, alike / requests));
  };
  const auto spread_s = [](const LatencySpread& spread) { return spread.p90 - spread.p50; };
  // A batch's size bounds the TPOT, so between seeds it moves about half as much.
  return {margin(spread_s(latencies.ttft_s), memory),
          margin(spread_s(latencies.tpot_s) / 2, memory + rate * latencies.latency_s.mean / 2)};
}

std::vector<QueueResult> other_runs(const QueueSystem& system, const Traffic& traffic, int seeds,
                                    const Runtime& runtime) {
  const std::int64_t clients = traffic.concurrency;
  if (clients > 1 && !system.prefill && keeps_its_rhythm(system.decode.costs->shape(), traffic))
    return {run_load(system, traffic, {.clients = clients, .requests = 3 * clients, .warm_up = 2 * clients}, runtime)};
  const bool draws_lengths = traffic.listed.empty() &&
                             (traffic.shortest < 1 || traffic.prompt.tokens.size() + traffic.output.tokens.size() > 2);
  if (clients > 0 && !draws_lengths) return {};
  std::vector<QueueResult> runs;
  for (int seed = 1; seed <= seeds; ++seed) {
    Traffic other = traffic;
    other.seed += seed;
    runs.push_back(clients > 0 ? run_queue(system, other, runtime)
                               : short_run(system, other, load_of(other), least_steady_requests, runtime));
  }
  return runs;
}

}  // namespace ringsim

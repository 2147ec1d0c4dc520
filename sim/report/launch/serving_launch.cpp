#include "sim/report/launch/serving_launch.hpp"

#include <fmt/core.h>

namespace ringsim {
namespace {

EngineServers servers_of(const ServingOutcome& outcome, const ServingPool& pool) {
  int running = 0;
  if (const std::optional<QueueResult>& queue = outcome.queue)
    running = (queue->prefill && &pool != &outcome.decode ? *queue->prefill : queue->decode).most_running;
  return {.job = &pool.job,
          .memory = &pool.memory,
          .copies = pool.workers,
          .has_router = outcome.prefill || pool.workers > 1,
          .token_budget = pool.shape.token_budget,
          .sequences = pool.shape.max_sequences,
          .running = running,
          .draft_tokens = pool.job.software.batching.draft_tokens,
          .longest_tokens = longest_request_tokens(outcome.job.service->traffic)};
}

}  // namespace

std::optional<LaunchSettings> serving_launch_settings(const Presets& presets, const ServingOutcome& outcome,
                                                      WorkerRole role) {
  if (outcome.prefill.has_value() == (role == WorkerRole::both)) return std::nullopt;
  const bool prefills = outcome.prefill && role == WorkerRole::prefill;
  return engine_settings(presets, servers_of(outcome, prefills ? *outcome.prefill : outcome.decode));
}

std::optional<LaunchSettings> serving_router_settings(const Presets& presets, const ServingOutcome& outcome) {
  const EngineServers servers = servers_of(outcome, outcome.decode);
  if (!servers.has_router) return std::nullopt;
  LaunchFacts facts = engine_facts(servers);
  set_fact(facts, "command", "router");
  std::optional<LaunchSettings> launch = preset_settings(presets, outcome.job, facts);
  if (launch)
    launch->usage =
        outcome.prefill ? "give --prefill or --decode once for each server" : "give it every server's address";
  return launch;
}

std::string serving_launch_text(const Presets& presets, const ServingOutcome& outcome) {
  if (!outcome.fits()) return "";
  std::string text;
  for (const auto& [role, pool] : {std::pair{WorkerRole::both, ""},
                                   {WorkerRole::prefill, " in the prefill pool"},
                                   {WorkerRole::decode, " in the decode pool"}}) {
    if (const std::optional<LaunchSettings> launch = serving_launch_settings(presets, outcome, role))
      text += settings_text(fmt::format("Settings for {}{}: {}", launch->framework, pool, launch->usage), *launch);
  }
  if (const std::optional<LaunchSettings> router = serving_router_settings(presets, outcome))
    text += settings_text("Settings for the router: " + router->usage, *router);
  return text;
}

}  // namespace ringsim

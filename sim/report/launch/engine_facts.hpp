#pragma once

#include <cstdint>

#include "sim/report/launch/launch_facts.hpp"
#include "sim/workload/memory/memory.hpp"

namespace ringsim {

/// Servers of an inference engine that are alike.
struct EngineServers {
  const Job* job = nullptr;  // with a server's layout, and its largest step
  const Memory* memory = nullptr;
  int copies = 1;
  bool has_router = false;
  // Of each scheduler.
  std::int64_t token_budget = 0;
  std::int64_t sequences = 0;
  std::int64_t running = 0;  // the most requests that the prediction had at once
  int draft_tokens = 0;
  std::int64_t longest_tokens = 0;  // of a prompt and its output

  int gpus() const;  // of one
  int nodes() const;
};

/// The servers that would run a single prefill or decode.
EngineServers servers_of(const Job& job, const Memory& memory);

/// Those of a training job, and what an engine is told besides.
LaunchFacts engine_facts(const EngineServers& servers);

}  // namespace ringsim

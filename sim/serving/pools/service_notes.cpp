#include "sim/serving/pools/service_notes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/predict/advice/conventions.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/predict/advice/validated_fabric.hpp"
#include "sim/serving/queue/saturation.hpp"
#include "sim/topology/network/sites.hpp"
#include "sim/workload/import_marks.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {
namespace {

// What the measured services cover. docs/validation.md describes them.
constexpr std::int64_t longest_measured_prompt = 8192;
constexpr std::array<std::string_view, 6> measured_serving_gpus{"h100", "h200", "b200", "b300", "gb200", "gb300"};
constexpr int most_measured_worker_gpus = 48;
/// As beyond_validation() words them. The cost of the first ones does not depend on the context.
constexpr std::array<std::string_view, 4> measured_at_any_context{"experts", "fp4 products", "4-bit weights",
                                                                  "over 16 GPUs"};
constexpr std::array<std::string_view, 4> measured_at_short_contexts{"MLA", "sliding windows", "sparse attention",
                                                                     "fp8 attention"};

void add_unless_listed(std::vector<std::string>& list, const std::vector<std::string>& more) {
  for (const std::string& entry : more) {
    if (std::ranges::count(list, entry) == 0) list.push_back(entry);
  }
}

/// One request of the pool's, as `ringsim run` would take it.
Job lone_step_of(const ServingPool& pool, WorkloadKind kind, std::int64_t context) {
  Job job = pool.job;
  job.workload = {.kind = kind, .context = context, .precision = job.workload.precision};
  return job;
}

/// What neither the measured services nor the published prefills and decodes have.
std::vector<std::string> beyond_all_measurements(const Job& service, const Job& step, bool is_short) {
  const Gpu& gpu = step.cluster.gpu;
  std::vector<std::string> beyond = beyond_validation(step);
  std::erase_if(beyond, [&](const std::string& what) {
    if (what.ends_with(" GPUs") && step.gpus > most_measured_worker_gpus) return false;
    if (std::ranges::count(measured_at_any_context, what) > 0) return true;
    return is_short && (std::ranges::count(measured_at_short_contexts, what) > 0 ||
                        (what == "the GPU " + gpu.name && std::ranges::count(measured_serving_gpus, gpu.preset) > 0));
  });
  for (std::string& what : beyond) {
    if (what.starts_with("over ") && what.ends_with(" tokens"))
      what = fmt::format("{} of {}", name_of(step.workload.kind), what);
    if (what.starts_with("a ring of")) what = fmt::format("{} on {}", name_of(step.workload.kind), what);
  }
  if (service.service->prefill_pool) add_unless_listed(beyond, unvalidated_links(service));
  return beyond;
}

/// What the service has that none of those measured under load had.
std::vector<std::string> beyond_measured_services(const ServingOutcome& outcome, const TrafficLengths& lengths) {
  const Job& job = outcome.job;
  const Layout& decode = outcome.decode.job.layout;
  const Layout& prefill = outcome.prefill ? outcome.prefill->job.layout : decode;
  const std::string gpu = "the " + job.cluster.gpu.name;
  const std::string prompts = fmt::format("prompts of over {} tokens", format_tokens(longest_measured_prompt));
  std::vector<std::string> beyond;
  for (const auto& [what, applies] :
       {std::pair{prompts.c_str(), lengths.longest_prompt > longest_measured_prompt},
        {"context parallelism", std::max(prefill.ring * prefill.ulysses, decode.ring * decode.ulysses) > 1},
        {"a pipeline", std::max(prefill.pipeline, decode.pipeline) > 1},
        {"a sharded cache", job.software.shard_kv_cache},
        {"speculation with a known acceptance", job.software.batching.draft_tokens > 0},
        {gpu.c_str(), std::ranges::count(measured_serving_gpus, job.cluster.gpu.preset) == 0}}) {
    if (applies) beyond.emplace_back(what);
  }
  return beyond;
}

std::string joined_with_or(std::vector<std::string> items) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : fmt::format("{} or {}", fmt::join(items, ", "), last);
}

void note_what_it_rests_on(ServingOutcome& outcome, const TrafficLengths& lengths, const Job& prefill,
                           const Job& decode) {
  const bool is_short =
      lengths.longest_prompt <= longest_measured_prompt && lengths.longest_request <= 2 * longest_measured_prompt;
  for (const Job* step : {&prefill, &decode})
    add_unless_listed(outcome.outside_validation, beyond_all_measurements(outcome.job, *step, is_short));
  const std::string even_alone = fmt::to_string(fmt::join(outcome.outside_validation, ", "));
  std::vector<std::string> unmeasured = beyond_measured_services(outcome, lengths);
  for (const std::string& what : unmeasured) outcome.outside_validation.push_back("a service with " + what);
  if (outcome.job.software.ideal) return;
  // The closed forms cover these, so they get only the note.
  if (outcome.job.service->traffic.concurrency == 0) unmeasured.emplace_back("arrivals other than a closed loop");
  if (!unmeasured.empty()) {
    std::string note = fmt::format(
        "No service that ringsim was checked against had {}. This result rests on kernel timings and on a queue "
        "that is tested against closed forms.",
        joined_with_or(unmeasured));
    if (!is_short) {
      const ErrorRange first = error_range(JobClass::prefill);
      const ErrorRange later = error_range(JobClass::decode);
      note += fmt::format(
          " Published long prefills (to 1M tokens) mostly took {:g} to {:g} times ringsim's time, and decodes (to "
          "128K) {:g} to {:g} times.",
          first.low, first.high, later.low, later.high);
    }
    outcome.notes.push_back(std::move(note));
  }
  if (outcome.prefill) {
    outcome.notes.emplace_back(
        "Measured services with separate pools are matched far less well than those with one; docs/validation.md "
        "gives the errors.");
  }
  if (!even_alone.empty()) {
    outcome.notes.push_back(
        fmt::format("Outside what was validated at these lengths, even for one request: {}.", even_alone));
  }
}

/// Every worker is timed as one that starts an NVLink domain.
bool has_straddling_worker(const ServingPool& pool, int first_gpu, const Fabric& fabric) {
  const int domain = fabric.gpus_per_node * fabric.nodes_per_nvlink_domain;
  const int gpus = pool.shape.gpus;
  for (int worker = 0; worker < std::min(pool.workers, domain); ++worker) {
    if (ceil_div((first_gpu + worker * gpus) % domain + gpus, domain) > ceil_div(gpus, domain)) return true;
  }
  return false;
}

void note_hardware(ServingOutcome& outcome) {
  const Fabric& fabric = outcome.job.cluster.fabric;
  if (!fabric.faults.empty() && !outcome.prefill)
    outcome.notes.emplace_back("No worker uses the network, so cluster.faults has no effect.");
  const int taken = outcome.prefill ? outcome.prefill->gpus() : 0;
  int first_of_site = 0;
  for (const int gpus : gpus_by_site(fabric, outcome.job.gpus)) {
    first_of_site += gpus;
    const bool is_in_prefill = first_of_site < taken;
    const int worker = (is_in_prefill ? *outcome.prefill : outcome.decode).shape.gpus;
    if (worker > gpus || (first_of_site - (is_in_prefill ? 0 : taken)) % worker == 0) continue;
    outcome.notes.emplace_back("Workers are timed within one site, but the sites' GPUs do not divide into workers.");
    break;
  }
  if (fabric.nodes_per_nvlink_domain > 1) return;  // racks are dealt out in segments, which the topology notes
  if ((outcome.prefill && has_straddling_worker(*outcome.prefill, 0, fabric)) ||
      has_straddling_worker(outcome.decode, taken, fabric)) {
    outcome.notes.emplace_back(
        "Every worker is timed on as few nodes as hold it. Place them so: in the order of the GPUs, some would "
        "straddle two.");
  }
}

void note_memory_fraction(ServingOutcome& outcome, const ServingPool& pool, const char* workers) {
  const auto& fraction = pool.job.software.memory_fraction;
  if (fraction == outcome.job.software.memory_fraction) return;
  outcome.notes.push_back(
      fmt::format("The engine's default share of the memory leaves {} next to no cache, so they are given {:g}.",
                  workers, *fraction));
}

void note_requests(ServingOutcome& outcome, const TrafficLengths& lengths) {
  const Job& job = outcome.job;
  if (job.model.positions > 0 && lengths.longest_request > job.model.positions) {
    outcome.notes.push_back(fmt::format("The longest request has {} tokens, but the model has only {} positions.",
                                        format_count(lengths.longest_request), format_count(job.model.positions)));
  }
  if (outcome.is_sustained() && outcome.queue->requests < outcome.queue->settling_requests) {
    outcome.notes.push_back(fmt::format(
        "At this load the latencies of {} requests depend much on traffic.seed; about {} would settle them.",
        format_count(outcome.queue->requests), format_count(outcome.queue->settling_requests)));
  }
  if (outcome.fits() && !outcome.prefill && job.service->traffic.concurrency > 1 &&
      keeps_its_rhythm(outcome.decode.shape, job.service->traffic)) {
    outcome.notes.emplace_back(
        "Clients that start together and get answers of one length stay in step, as in some benchmarks. With data "
        "ranks or a pipeline that can serve several times what real traffic would; traffic.shortest=0.8 or a rate "
        "shows that.");
  }
  if (job.service->traffic.acceptance && job.software.batching.draft_tokens == 0)
    outcome.notes.emplace_back("traffic.acceptance has no effect, since the engine drafts no tokens.");
  if (has_images(job.workload)) outcome.notes.emplace_back("Requests are text only; workload.images has no effect.");
  if (job.software.ideal)
    outcome.notes.emplace_back("ideal software charges nothing for reading memory, which bounds a real decode.");
}

}  // namespace

void add_service_notes(ServingOutcome& outcome, const TrafficLengths& lengths, const Topology& topology) {
  const Job& job = outcome.job;
  const Job prefill =
      lone_step_of(outcome.prefill ? *outcome.prefill : outcome.decode, WorkloadKind::prefill, lengths.longest_prompt);
  const Job decode = lone_step_of(outcome.decode, WorkloadKind::decode, lengths.longest_request);
  std::vector<std::string>& notes = outcome.notes;
  if (job.import_marks) add_unless_listed(notes, import_notes(*job.import_marks));
  for (const Job* step : {&prefill, &decode}) {
    add_unless_listed(notes, caveats_of(*step));
    add_unless_listed(notes, calibration_notes(*step));
  }
  if (outcome.fits()) note_what_it_rests_on(outcome, lengths, prefill, decode);
  const bool has_transfers = outcome.prefill || outcome.decode.shape.gpus > 1;
  if (has_transfers && !job.software.ideal && !job.cluster.nccl.source.starts_with("fitted"))
    notes.push_back(fmt::format("Transfer times on {} rest on {}.", job.cluster.name, job.cluster.nccl.source));
  add_unless_listed(notes, convention_notes(job.cluster));
  if (const auto note = weight_storage_note(decode)) notes.push_back(*note);
  if (outcome.prefill) note_memory_fraction(outcome, *outcome.prefill, "the prefill workers");
  note_memory_fraction(outcome, outcome.decode, outcome.prefill ? "the decode workers" : "the workers");
  note_requests(outcome, lengths);
  note_hardware(outcome);
  add_unless_listed(notes, topology.notes());
  for (std::string& note : notes) note = one_line(note);  // hosts have users' names
}

}  // namespace ringsim

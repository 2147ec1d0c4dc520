#include <fmt/core.h>

#include <cmath>

#include "sim/core/units.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/launch/launch_settings.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string verdict_text(const Prediction& prediction) {
  const WorkloadKind kind = prediction.job.workload.kind;
  std::string text = "Fits. ";
  if (prediction.verdict() == Verdict::tight) text = fmt::format("Tight: {}.\n", describe_tightness(prediction));
  if (prediction.fits) {
    text += fmt::format("The {} is {}: {} tokens/s, MFU {}. Limited by {}.\n{}", step_name(kind),
                        format_seconds(prediction.step_s), format_token_rate(prediction.tokens_per_s()),
                        format_percent(prediction.mfu()), describe_bottleneck(prediction), likely_text(prediction));
  } else {
    text = fmt::format("Does not fit: {}.\n", describe_shortfall(prediction.memory));
  }
  if (!prediction.remedies.empty()) text += "What would help:\n";
  for (const std::string& remedy : prediction.remedies) text += "  - " + remedy + "\n";
  return text;
}

std::string time_text(const Prediction& prediction) {
  std::vector<TableRow> rows;
  for (std::size_t part = 0; part < prediction.time.seconds.size(); ++part) {
    const double seconds = prediction.time.seconds[part];
    if (seconds > 0)
      rows.push_back({label_of(static_cast<TimePart>(part)), format_seconds(seconds),
                      format_percent(seconds / prediction.step_s)});
  }
  rows.push_back({step_name(prediction.job.workload.kind), format_seconds(prediction.step_s), ""});
  return (prediction.fits ? "Time\n" : "Time, if it did fit\n") + format_table(rows, "lrr", 2);
}

std::string memory_text(const Prediction& prediction) {
  const Memory& memory = prediction.memory;
  std::vector<TableRow> rows;
  const auto add = [&](const std::string& label, double bytes) {
    if (bytes > 0) rows.push_back({label, format_bytes(bytes), format_percent(bytes / memory.limit_bytes)});
  };
  for (std::size_t item = 0; item < memory.item_bytes.size(); ++item)
    add("  " + label_of(static_cast<MemoryItem>(item)), memory.item_bytes[item]);
  add("allocated to tensors", memory.tensor_bytes());
  add("fragmentation", memory.fragmentation_bytes);
  add("buffers for tensor overlap", memory.overlap_buffer_bytes);
  add("dispatcher's buffers", memory.dispatch_buffer_bytes);
  add("runtime's reserve", memory.reserve_bytes);
  add("needed", memory.needed_bytes());
  add("available", memory.limit_bytes);
  add("reserved: tensors and the allocator's cache", memory.reserved_bytes());
  if (memory.host_bytes > 0) {
    rows.push_back({"host memory of a node", format_bytes(memory.host_bytes),
                    format_percent(memory.host_bytes / memory.host_limit_bytes)});
  }
  const std::string stage = prediction.job.layout.pipeline > 1 ? fmt::format(" (stage {})", memory.stage) : "";
  return fmt::format("Memory of the fullest GPU at its peak{}\n{}", stage, format_table(rows, "lrr", 2));
}

}  // namespace

std::string likely_text(const Prediction& prediction) {
  const auto range = likely_seconds(prediction.job, prediction.step_s);
  if (!range || !prediction.fits) return "";
  if (!prediction.outside_validation.empty()) {
    return fmt::format(
        "This job is outside what was validated, so its error is not known. A validated job's would "
        "give {} to {}.\n",
        format_seconds(range->front()), format_seconds(range->back()));
  }
  if (is_calibrated(prediction.job)) {
    return fmt::format("Expect {} to {}, calibrated on measured runs that are {} this job.\n",
                       format_seconds(range->front()), format_seconds(range->back()),
                       is_near_a_run(prediction.job) ? "near" : "far from");
  }
  return fmt::format("Expect {} to {}: four in five published runs of this kind are that close to their prediction.\n",
                     format_seconds(range->front()), format_seconds(range->back()));
}

std::string findings_text(const Prediction& prediction) {
  const Job& job = prediction.job;
  std::string text;
  if (prediction.fits && prediction.memory.sequence_bytes > 0) {
    text += fmt::format("The cache holds {} tokens: {} such sequences at once.\n",
                        format_count(prediction.memory.cache_tokens), format_count(prediction.memory.most_sequences));
  }
  constexpr std::int64_t fewest_tokens = 2;  // of a zigzag
  if (prediction.ring_hidden_from_tokens == fewest_tokens) {
    text += "The ring's transfer is hidden at any length.\n";
  } else if (prediction.ring_hidden_from_tokens) {
    const std::int64_t own = (job.workload.context - job.workload.cached) / job.layout.ring / job.layout.ulysses;
    text += fmt::format(
        "The ring's transfer is hidden from {} tokens a GPU; this job has {}.\n",
        format_count(*prediction.ring_hidden_from_tokens),
        format_count(job.workload.chunk > 0 ? std::min(own, job.workload.chunk / job.layout.ring / job.layout.ulysses)
                                            : own));
  }
  if (const auto& link = prediction.busiest_link) {
    text += fmt::format("The busiest link is {}, full for {} of the step.\n", link->name,
                        format_percent(link->utilization));
  }
  if (const auto& gains = prediction.gains) {
    text += fmt::format(
        "Speed-up from doubling: compute {:.2f}x, memory bandwidth {:.2f}x, {} {:.2f}x, NICs {:.2f}x, memory "
        "{:.2f}x.\n",
        gains->compute, gains->memory_bandwidth, scale_up_name(prediction.job.cluster), gains->nvlink, gains->nics,
        gains->memory);
    if (gains->longest_context_with_twice_the_memory.value_or(0) > 0) {
      text += fmt::format("This layout holds up to {} tokens, or {} with twice the memory.\n",
                          format_count(*gains->longest_context),
                          format_count(*gains->longest_context_with_twice_the_memory));
    }
  }
  std::string bases;
  for (int category = 0; category < kernel_category_count; ++category) {
    if (!prediction.kernel_bases[category]) continue;
    bases += fmt::format("{}{} {}", bases.empty() ? "" : ", ", name_of(static_cast<KernelCategory>(category)),
                         name_of(*prediction.kernel_bases[category]));
  }
  text += fmt::format("Kernel times: {}.\n", bases);
  for (const std::string& note : prediction.notes) text += "Note: " + note + "\n";
  return text;
}

std::vector<TableRow> job_facts(const Prediction& prediction) {
  const Job& job = prediction.job;
  const Workload& workload = job.workload;
  std::string batch = fmt::format("{} {} of {} tokens", format_count(*workload.batch),
                                  *workload.batch == 1 ? "sequence" : "sequences", format_count(workload.context));
  if (workload.cached > 0) batch += fmt::format(" ({} cached)", format_count(workload.cached));
  if (*workload.batch > 1 && workload.kind == WorkloadKind::train && !is_padded(workload))
    batch += fmt::format(" ({} in all)", format_tokens(std::llround(prediction.step_tokens)));
  if (prediction.micro_batches > 1)
    batch += fmt::format(", in {} micro-batches on each replica", prediction.micro_batches);
  std::vector<TableRow> rows{{"job", fmt::format("{}, in {}", describe_job(job), name_of(workload.precision))},
                             {"layout", fmt::format("{} {}: {}", format_count(job.gpus), job.gpus == 1 ? "GPU" : "GPUs",
                                                    describe_layout(job))},
                             {"in short", layout_shorthand(job.layout)},
                             {"batch", batch}};
  if (prediction.fits) rows.push_back({"rate", describe_gpu_rates(prediction)});
  if (const std::string choices = describe_choices(job); !choices.empty()) rows.push_back({"software", choices});
  return rows;
}

std::string run_text(const Presets& presets, const Prediction& prediction) {
  const std::string time = time_text(prediction);
  const std::string memory = memory_text(prediction);
  return fmt::format("{}\n{}\n{}\n{}\n{}", verdict_text(prediction), format_table(job_facts(prediction), "", 2),
                     prediction.fits ? time : memory, prediction.fits ? memory : time, findings_text(prediction)) +
         budget_text({&prediction}) + launch_text(presets, prediction);
}

}  // namespace ringsim

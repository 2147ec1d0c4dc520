#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/explain/job_settings.hpp"
#include "sim/explain/suspects.hpp"
#include "sim/workload/layers/routing.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/step/host_calls.hpp"

namespace ringsim {
namespace {

using SizedSuspects = std::vector<SizedSuspect>;

std::string rate_share(double slowdown) { return fmt::format("{:.0f}%", 100 / slowdown); }

std::string clock_query(const Job& job) {
  return is_amd(job.cluster)
             ? "amd-smi metric --clock --power"
             : "nvidia-smi --query-gpu=clocks.sm,power.draw,clocks_throttle_reasons.active --format=csv";
}

auto all_kernels(const Job& job) {
  return [&job](double size) {
    return Variation{job,
                     {.attention = size, .products = size, .other_kernels = size},
                     fmt::format("all kernels run at {} of the predicted rate", rate_share(size))};
  };
}

auto attention_kernels(const Job& job) {
  return [&job](double size) {
    return Variation{
        job, {.attention = size}, fmt::format("attention runs at {} of the predicted rate", rate_share(size))};
  };
}

auto host_speed(const Job& job) {
  return [&job](double size) {
    return Variation{
        job, {.host = size}, fmt::format("the host takes {:.2g} times as long to launch each kernel", size)};
  };
}

auto network_speed(const Job& job) {
  return [&job](double size) {
    const Fabric& fabric = job.cluster.fabric;
    Variation variation{job, {.network = size}, fmt::format("the network runs at {} of its rate", rate_share(size))};
    if (fabric.network == NetworkKind::graph) return variation;
    const double rate = fabric.nic_bytes_per_s / size;
    variation.finding = fmt::format("the NICs run as if rated at {}, not {}", format_bandwidth(rate),
                                    format_bandwidth(fabric.nic_bytes_per_s));
    variation.settings = {fmt::format("cluster.nic_bandwidth={:.4g}GB/s", rate / 1e9)};
    return variation;
  };
}

auto node_links_speed(const Job& job) {
  return [&job](double size) {
    const Fabric& fabric = job.cluster.fabric;
    const std::string name = node_links_name(job.cluster);
    Variation variation{job, {.scale_up = size}, fmt::format("{} runs at {} of its rate", name, rate_share(size))};
    if (fabric.node != NodeKind::nvswitch) return variation;
    const double rate = fabric.nvlink_bytes_per_s / size;
    variation.finding = fmt::format("{} runs as if rated at {}, not {}", name, format_bandwidth(rate),
                                    format_bandwidth(fabric.nvlink_bytes_per_s));
    variation.settings = {fmt::format("cluster.nvlink_bandwidth={:.4g}GB/s", rate / 1e9)};
    return variation;
  };
}

auto one_slow_gpu(const Job& job) {
  return [&job](double size) {
    const int gpu = job.gpus - 1;
    return Variation{job,
                     {.one_gpu = size, .slow_gpu = gpu},
                     fmt::format("one GPU runs at {} of the others' rate", rate_share(size)),
                     {fmt::format("cluster.faults=[{{gpu: {}, slowdown: {:.3g}}}]", gpu, size)}};
  };
}

auto uneven_experts(const Job& job) {
  return [&job](double size) {
    const double usual = job.workload.routing_skew.value_or(natural_routing_skew);
    return Variation{job,
                     {.routing = size},
                     fmt::format("the experts' loads have a spread of {:.2f}, not {:.2f}", size * usual, usual),
                     {fmt::format("workload.routing_skew={:.3g}", size * usual)}};
  };
}

auto step_stall(const Job& job) {
  return [&job](double seconds) {
    Variation variation{job,
                        {.stall_s = seconds},
                        fmt::format("the GPUs stand still for {} {} in each step", format_seconds(std::abs(seconds)),
                                    seconds > 0 ? "more" : "less")};
    if (job.workload.kind == WorkloadKind::train && !job.software.cuda_graphs)
      variation.settings = {fmt::format("software.step_stall={:.4g}s", job.software.step_stall_s + seconds)};
    return variation;
  };
}

/// Documents of that share of the context.
auto packed_documents_of(const Job& job) {
  return [&job](double share) {
    const std::int64_t length = std::max<std::int64_t>(std::llround(share * job.workload.context), 1);
    Variation variation{job};
    for (std::int64_t left = job.workload.context; left > 0; left -= length)
      variation.job.workload.documents.push_back(std::min(left, length));
    variation.finding = fmt::format("sequences are packed from documents of about {} tokens", format_count(length));
    variation.settings = {fmt::format("workload.documents={{sample: [{}]}}", length)};
    return variation;
  };
}

/// That share of the context is not in the cache.
auto cached_prefix(const Job& job) {
  return [&job](double share) {
    Variation variation{job};
    variation.job.workload.cached = (1 - share) * job.workload.context;
    variation.finding =
        fmt::format("{} tokens of each prompt come from the prefix cache", format_count(variation.job.workload.cached));
    variation.settings = settings_between(job, variation.job);
    return variation;
  };
}

auto shorter_context(const Job& job) {
  return [&job](double share) {
    Variation variation{job};
    variation.job.workload.context = std::max<std::int64_t>(share * job.workload.context, 1);
    variation.finding =
        fmt::format("the sequences hold {} tokens on average", format_count(variation.job.workload.context));
    variation.settings = settings_between(job, variation.job);
    return variation;
  };
}

SizedSuspects slower_by_any_size(const Job& job, double predicted_s) {
  const bool trains = job.workload.kind == WorkloadKind::train;
  SizedSuspects all{
      {{"kernels", 0,
        fmt::format("Under load, `{}` would show low clocks or a power cap on every GPU. `python -m ringsim.bench` "
                    "times the job's own kernels.",
                    clock_query(job))},
       1,
       1.15,
       1.7,
       all_kernels(job)},
      {{"attention", 0.5, "Look in the log for the attention back end that was chosen: a fallback is often silent."},
       1,
       1.4,
       3,
       attention_kernels(job)},
      {{"other_kernels", 1, "See whether norms, rotary embeddings, activations and the loss run as fused kernels."},
       1,
       2,
       5,
       [&job](double size) {
         return Variation{
             job, {.other_kernels = size}, fmt::format("the elementwise kernels take {:.2g} times as long", size)};
       }},
      {{"host", 0.5,
        "`top -H` would show each rank's main thread at 100% of a core, and a larger micro-batch would add little "
        "time."},
       1,
       2,
       8,
       host_speed(job)},
      {{"stall", 0,
        trains ? "Time the data loader, logging and garbage collection. With synthetic data, a loader's stall would go."
               : "The time may include the queue, the scheduler and tokenizing. Time the engine's forward pass alone."},
       0,
       0.15 * predicted_s,
       std::max(3 * predicted_s, trains ? 2.0 : 0.05),
       step_stall(job)}};
  if (job.gpus == 1) return all;
  all.push_back({{"slow_gpu", job.gpus >= 64 ? 0.5 : 1,
                  fmt::format("Trace all ranks, and ringsim explain names the one that the others wait for. `{}` on "
                              "each node would show one GPU that differs.",
                              clock_query(job))},
                 1,
                 1.3,
                 3,
                 one_slow_gpu(job)});
  all.push_back({{"node_links", 1.5,
                  "Run nccl-tests' all_reduce_perf inside one node, and give its log to `ringsim calibrate nccl`."},
                 1,
                 1.5,
                 10,
                 node_links_speed(job)});
  if (spans_nodes(job)) {
    all.push_back({{"network", 0,
                    "Run nccl-tests' all_gather_perf on the job's nodes, and give its log to `ringsim calibrate nccl`. "
                    "One slow NIC does much the same. NCCL_DEBUG=INFO shows whether RDMA is used."},
                   1,
                   2,
                   64,  // NCCL over TCP sockets
                   network_speed(job)});
  }
  if (job.layout.expert > 1 && job.workload.capacity_factor == 0 && job.workload.routing_skew != 0) {
    all.push_back({{"routing", 0, "Log each expert's token count. With balanced routing forced, the gap would go."},
                   1,
                   2,
                   6,
                   uneven_experts(job)});
  }
  return all;
}

SizedSuspects faster_by_any_size(const Job& job) {
  const Workload& workload = job.workload;
  SizedSuspects all{
      {{"kernels", 0, "`python -m ringsim.bench` times the job's own kernels, for `ringsim calibrate kernels`."},
       1,
       0.92,
       0.7,
       all_kernels(job)},
      {{"attention", 0.5, "Look in the log for the attention back end and its precision."},
       1,
       0.85,
       0.5,
       attention_kernels(job)},
      {{"host", 0.5, "See whether the job runs compiled, or under CUDA graphs."}, 1, 0.5, 0.05, host_speed(job)}};
  if (workload.kind == WorkloadKind::train) {
    const double stall_s = step_stall_seconds(job);
    all.push_back({{"stall", 0.5, "See whether the job's own timer leaves out loading data and logging."},
                   0,
                   -stall_s,
                   -stall_s,
                   step_stall(job)});
  }
  if (spans_nodes(job)) {
    all.push_back({{"network", 1.5, "Count the NICs of a node with `ibstat`, and read their rates."},
                   1,
                   0.5,
                   0.25,
                   network_speed(job)});
  }
  const bool is_one_document = workload.documents.empty() && workload.document_samples.empty();
  if (is_one_document && workload.kind == WorkloadKind::train) {
    all.push_back({{"packed_documents", 0,
                    "See whether the attention mask or the position ids restart at each document. The step time would "
                    "then vary from batch to batch."},
                   1,
                   0.125,
                   std::clamp(512.0 / workload.context, 1.0 / 64, 0.5),
                   packed_documents_of(job),
                   false});
  }
  if (is_one_document && workload.kind == WorkloadKind::prefill && workload.cached == 0) {
    all.push_back({{"cached_prefix", 0, "Read the engine's prefix cache hit rate, or send prompts that all differ."},
                   1,
                   0.5,
                   0.02,
                   cached_prefix(job),
                   false});
  }
  if (is_one_document && workload.kind != WorkloadKind::attention) {
    all.push_back({{"shorter_context", workload.kind == WorkloadKind::train ? 1.0 : 0.0,
                    "The context that was set may be only a limit. Count the tokens of a real batch."},
                   1,
                   0.5,
                   0.05,
                   shorter_context(job),
                   false});
  }
  return all;
}

}  // namespace

std::string node_links_name(const Cluster& cluster) {
  if (cluster.fabric.node == NodeKind::pcie) return "PCIe";
  return is_amd(cluster) ? "Infinity Fabric" : "NVLink";
}

bool spans_nodes(const Job& job) {
  const Fabric& fabric = job.cluster.fabric;
  return job.gpus > fabric.gpus_per_node * fabric.nodes_per_nvlink_domain;
}

std::vector<SizedSuspect> sized_suspects(const Job& job, double predicted_s, double measured_s) {
  return measured_s > predicted_s ? slower_by_any_size(job, predicted_s) : faster_by_any_size(job);
}

}  // namespace ringsim

#include "sim/predict/advice/site_link.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sim/core/units.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/topology/network/sites.hpp"

namespace ringsim {
namespace {

constexpr double worth_saying = 0.02;  // of the step

/// What buffers that cover the round trip would gain, for one channel at its own rate.
void note_site_buffers(Prediction& prediction, const Runtime& runtime) {
  constexpr double most_bytes = 256 * mib;
  constexpr int chunks_in_flight = 8;
  Job roomy = prediction.job;
  NcclModel& nccl = roomy.cluster.nccl;
  const double round_trip_bytes = 2 * roomy.cluster.fabric.sites.latency_s * nccl.network_channel_bytes_per_s;
  const double covering_bytes = std::bit_ceil(static_cast<std::uint64_t>(std::min(round_trip_bytes, most_bytes)));
  nccl.buffer_bytes = std::max(nccl.buffer_bytes, covering_bytes);
  nccl.send_chunk_bytes = std::max(nccl.send_chunk_bytes, covering_bytes / chunks_in_flight);
  if (nccl.buffer_bytes == prediction.job.cluster.nccl.buffer_bytes &&
      nccl.send_chunk_bytes == prediction.job.cluster.nccl.send_chunk_bytes)
    return;
  // The prediction may be an exact one, so only the ratio of two quick ones is used.
  const auto quick_seconds = [&](const Job& job) {
    return Simulator(job, runtime).step_seconds(job, partition_of(job));
  };
  const double step_s = prediction.step_s * quick_seconds(roomy) / quick_seconds(prediction.job);
  if (step_s > (1 - worth_saying) * prediction.step_s) return;
  prediction.notes.push_back(
      fmt::format("NCCL's buffers are too small for the round trip between the sites. With --set "
                  "cluster.nccl.buffer_size={} --set cluster.nccl.send_chunk_size={}, the step would take about {}.",
                  exact_bytes(nccl.buffer_bytes), exact_bytes(nccl.send_chunk_bytes), format_seconds(step_s)));
}

/// An exact step keeps the shares of the fast path's parts. But where those two differ by the link, the kernels are
/// not what the fast path got wrong.
void restore_kernel_parts(Prediction& prediction, const TimeParts& within_one) {
  const double kernels_s = within_one[TimePart::attention] + within_one[TimePart::compute];
  TimeParts& time = prediction.time;
  const double others_s = prediction.step_s - time[TimePart::attention] - time[TimePart::compute];
  if (others_s <= 0 || kernels_s >= prediction.step_s) return;
  for (double& seconds : time.seconds) seconds *= (prediction.step_s - kernels_s) / others_s;
  for (const TimePart part : {TimePart::attention, TimePart::compute}) time[part] = within_one[part];
}

}  // namespace

void add_site_findings(Prediction& prediction, const Runtime& runtime) {
  const Job& job = prediction.job;
  if (job.cluster.fabric.sites.count == 1) return;
  const std::vector<int> shares = gpus_by_site(job.cluster.fabric, job.gpus);
  if (shares.size() == 1) {
    prediction.notes.emplace_back("The job lies within one site, and does not use the link between them.");
    return;
  }
  Job joined = job;
  joined.cluster.fabric.sites = {};
  Simulator simulator(joined, runtime);
  const Prediction within_one = predict(joined, simulator);
  if (prediction.method == Method::exact || prediction.method == Method::estimate)
    restore_kernel_parts(prediction, within_one.time);
  TimeParts& added = prediction.site_link_time.emplace();
  for (std::size_t part = 0; part < added.seconds.size(); ++part)
    added.seconds[part] = prediction.time.seconds[part] - within_one.time.seconds[part];
  prediction.notes.push_back(
      fmt::format("The job has {} GPUs in {} sites. The link between them takes {:.0f}% of the step, which would be {} "
                  "within one site.",
                  fmt::join(shares, " + "), shares.size(), 100 * site_link_seconds(prediction) / prediction.step_s,
                  format_seconds(within_one.step_s)));
  if (!job.software.ideal) note_site_buffers(prediction, runtime);
  if (job.cluster.nccl.buffer_bytes > NcclModel().buffer_bytes)
    prediction.notes.emplace_back(
        "NCCL's larger buffers take GPU memory for each channel and peer, which is not counted.");
}

double site_link_seconds(const Prediction& prediction) {
  if (!prediction.site_link_time) return 0;
  const auto& added = prediction.site_link_time->seconds;
  return std::max(0.0, std::reduce(added.begin(), added.end()));
}

bool is_limited_by_site_link(const Prediction& prediction) {
  if (!prediction.site_link_time) return false;
  double largest_s = 0;
  for (std::size_t part = 0; part < prediction.time.seconds.size(); ++part)
    largest_s = std::max(largest_s, prediction.time.seconds[part] - prediction.site_link_time->seconds[part]);
  return site_link_seconds(prediction) > largest_s;
}

}  // namespace ringsim

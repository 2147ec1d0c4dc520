#include "sim/predict/advice/ring_hiding.hpp"

#include <algorithm>

#include "sim/engine/flow_times.hpp"
#include "sim/predict/context_grid.hpp"
#include "sim/workload/layers/attention.hpp"
#include "sim/workload/step/attention_lowering.hpp"

namespace ringsim {
namespace {

double slowest_hop_seconds(const FoldedJob& folded, const Machine& machine, int pattern, double bytes) {
  const Block hop{"", {{.stream = Stream::transfer, .pattern = pattern, .bytes = bytes}}};
  double seconds = 0;
  for (const StageGraph& graph : folded.graphs) {
    const BlockTransfers transfers(hop, graph, machine.transfers());
    seconds = std::max(seconds, std::ranges::max(transfers.flow_seconds(Sharing::own_pattern).front()));
  }
  return seconds;
}

std::optional<std::int64_t> layer_hides_from_tokens(const Job& job, const Attention& attention, const Step& step,
                                                    const FoldedJob& folded, const Machine& machine) {
  const auto shift =
      std::ranges::find_if(step.patterns, [](const Pattern& pattern) { return pattern.offset == RingOffset{0, 1}; });
  if (shift == step.patterns.end() || job.workload.kind == WorkloadKind::decode || !job.software.overlap_ring)
    return std::nullopt;
  const auto outer = std::ranges::find(step.patterns, RingOffset{1, 0}, &Pattern::offset);
  AttentionScheme scheme = attention_scheme(job, partition_of(job), attention);
  const int ranks = scheme.sequence.ranks;
  const Instruction hop{Action::shift, {{scheme.exchange == Exchange::pass_q ? Tensor::q : Tensor::kv}}};
  KernelTimer timer(machine.kernels(), false);

  const auto is_exposed = [&](int half_tokens) {
    scheme.sequence.documents = {std::int64_t{2} * half_tokens * ranks * scheme.ulysses};
    const AttentionWork work({scheme}, Pass::forward, computed_head_share(attention), job.software,
                             machine.cluster().gpu, timer);
    // The busiest rank sets the pace: the last, or under pass-Q the first.
    const std::array<RankPosition, 2> positions{RankPosition{0}, RankPosition{ranks - 1}};
    std::array<double, 2> kernel_s{};
    const int beside = hops_start_late(job.software) ? AttentionWork::last_wave : AttentionWork::attend;
    work.add_seconds({.offset = {0, 1}, .parts = beside | AttentionWork::combine}, positions, kernel_s);
    const double bytes = transfer_bytes(scheme, hop) * travelling_kv_share(job.software, attention, scheme);
    double hop_s = slowest_hop_seconds(folded, machine, shift - step.patterns.begin(), bytes);
    if (outer != step.patterns.end()) {
      hop_s = std::max(hop_s,
                       slowest_hop_seconds(folded, machine, outer - step.patterns.begin(), bytes) / scheme.inner_ring);
    }
    return std::ranges::max(kernel_s) < hop_s;
  };
  // From the top down, since a tiny kernel's launch can outlast a tiny transfer.
  constexpr int most_half_tokens = 1 << 23;
  if (is_exposed(most_half_tokens)) return std::nullopt;
  int hidden = most_half_tokens;
  while (hidden > 1 && !is_exposed(hidden / 2)) hidden /= 2;
  return 2 * (std::int64_t{last_passing(hidden / 2 + 1, hidden - 1, is_exposed)} + 1);
}

}  // namespace

std::optional<std::int64_t> ring_hidden_from_tokens(const Job& job, const Step& step, const FoldedJob& folded,
                                                    const Machine& machine) {
  std::optional<std::int64_t> most;
  for (const Layer* layer : layer_runs(job.model).kinds) {
    const auto* attention = find_part<Attention>(*layer);
    if (attention == nullptr || attention->is_sparse()) continue;
    const Attention& widest = widest_attention(job.model);
    if (attention->window != widest.window) continue;
    // An attention workload runs one layer.
    if (job.workload.kind == WorkloadKind::attention && *attention != widest) continue;
    const std::optional<std::int64_t> tokens = layer_hides_from_tokens(job, *attention, step, folded, machine);
    if (!tokens) return std::nullopt;
    most = std::max(most, tokens);
  }
  return most;
}

}  // namespace ringsim

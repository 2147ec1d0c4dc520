#include "sim/workload/layers/recurrent_mixer.hpp"

namespace ringsim {
namespace {

bool takes_exchange(const LayerContext& context, ScanExchange exchange) {
  return context.workload.kind != WorkloadKind::decode && context.software.scan_exchange == exchange;
}

}  // namespace

RecurrenceShare::RecurrenceShare(const LayerBuilder& builder)
    : ranks(builder.placement.sequence_group()),
      exchanges_heads(ranks.size > 1 && takes_exchange(builder.context, ScanExchange::all_to_all)),
      passes_state(ranks.size > 1 && takes_exchange(builder.context, ScanExchange::pass_state)),
      head_parts(builder.tensor * (exchanges_heads ? ranks.size : 1)),
      batch(builder.context.workload.kind == WorkloadKind::decode ? builder.partition.tokens
                                                                  : builder.partition.micro_batch),
      length(builder.partition.queries / (passes_state ? ranks.size : 1)) {}

void exchange_recurrent_heads(LayerBuilder& builder, const RecurrenceShare& share, double width) {
  if (!share.exchanges_heads) return;
  const double elements = share.tokens() * width;
  builder.elementwise(OpRole::scan_exchange, elements, 4, 4, 2);  // undoes or restores the ring's order
  builder.collective(OpRole::scan_exchange, Collective::all_to_all, share.ranks, element_bytes * elements,
                     Cause::ulysses);
}

double rank_state_bytes(const LayerContext& context, double state_bytes) {
  const Layout& layout = context.layout;
  return state_bytes / layout.tensor /
         (takes_exchange(context, ScanExchange::pass_state) ? 1 : layout.ring * layout.ulysses);
}

DegreeLimits recurrence_limits(const LayerContext& context, int heads, const RecurrenceText& text) {
  DegreeLimits limits{.tensor = heads};
  if (takes_exchange(context, ScanExchange::all_to_all)) {
    limits.sequence_ranks = heads;
    limits.sequence_text = &text.exchanged_heads;
  }
  if (context.software.scan_exchange == ScanExchange::pass_state) limits.refuses_stripes = text.needs_runs;
  return limits;
}

}  // namespace ringsim

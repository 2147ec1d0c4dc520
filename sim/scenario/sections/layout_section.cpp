#include "sim/scenario/sections/layout_section.hpp"

#include <algorithm>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

using AxisOrder = decltype(Layout::order);

/// Axes that are left out go outside the others, in their default order.
Format<AxisOrder> order_format() {
  const Format<std::vector<Axis>> axes = as::list(as::choice<Axis>());
  return {[axes](const Node& node) {
            AxisOrder order = Layout{}.order;
            auto unplaced = order.begin();
            for (const Axis axis : axes.read(node)) {
              const auto found = std::find(unplaced, order.end(), axis);
              if (found == order.end()) throw node.error("'" + name_of(axis) + "' is listed twice");
              std::rotate(unplaced++, found, found + 1);
            }
            return order;
          },
          [axes](const AxisOrder& order) { return axes.write({order.begin(), order.end()}); }, axes.schema};
}

}  // namespace

const Fields<Layout>& layout_fields() {
  using L = Layout;
  static const Format<int> degree = as::integer(1, max_gpus);
  static const Fields<Layout> fields{
      {"tensor", "ranks that split each matrix", &L::tensor, degree},
      {"ulysses", "ranks that trade tokens for heads", &L::ulysses, degree},
      {"ring", "ranks that split the context", &L::ring, degree},
      {"data", "replicas; default: the GPUs that are left", &L::data, as::optional(degree)},
      {"pipeline", "pipeline stages", &L::pipeline, degree},
      {"virtual_stages", "chunks of layers on each stage; default: 1 under 1f1b, else 2", &L::virtual_stages,
       as::integer(1, 1024)},
      {"schedule", "the order of a training pipeline's tasks", &L::schedule, as::choice<ScheduleKind>()},
      {"stage_layers", "layers in each of pipeline x virtual_stages chunks; default: as even as possible",
       &L::stage_layers, as::list(as::integer(0, 100'000))},
      {"expert", "ranks that the routed experts are spread over", &L::expert, degree},
      {"expert_tensor", "ranks that split each routed expert; default: tensor / expert in inference, else 1",
       &L::expert_tensor, degree},
      {"inner_ring", "ranks of a double ring's inner rings; 0: a flat ring", &L::inner_ring, as::integer(0, max_gpus)},
      {"tokens", "which tokens each rank of the ring owns", &L::tokens, as::choice<TokenLayout>()},
      {"exchange", "what the ring sends; default: the software's", &L::exchange, as::optional(as::choice<Exchange>())},
      {"order", "placement of the axes on GPUs, innermost first", &L::order, order_format()},
  };
  return fields;
}

void fill_layout_defaults(const Node* section, const Job& job, Layout& layout) {
  const auto lacks = [&](const char* key) { return section == nullptr || section->find(key) == nullptr; };
  if (lacks("virtual_stages")) layout.virtual_stages = PipelineSchedule::default_virtual_stages(layout.schedule);
  if (lacks("expert_tensor")) layout.expert_tensor = default_expert_tensor(job, layout);
}

}  // namespace ringsim

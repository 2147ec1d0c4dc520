#include "sim/report/collective_report.hpp"

#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/report/text/table.hpp"
#include "sim/scenario/sections/cluster_section.hpp"

namespace ringsim {
namespace {

double algbw_of(const CollectiveResult& result) { return result.size_bytes / result.choice.cost.unshared_seconds(); }

double busbw_of(const CollectiveResult& result) {
  return algbw_of(result) * sent_per_byte(result.placed.shape.collective, result.placed.shape.ranks);
}

/// "latency", "links" or "channels".
std::string collective_limit(const CollectiveResult& result) {
  const TransferCost& cost = result.choice.cost;
  if (2 * cost.latency_s > cost.unshared_seconds()) return "latency";
  return result.choice.is_channel_bound ? "channels" : "links";
}

}  // namespace

std::string collective_text(const CollectiveResult& result) {
  const TransferShape& shape = result.placed.shape;
  const NcclChoice& choice = result.choice;
  std::string text = fmt::format("{} of {} on {} GPUs in {} node{} of {}\n", name_of(shape.collective),
                                 format_bytes(result.size_bytes), format_count(shape.ranks), format_count(result.nodes),
                                 result.nodes > 1 ? "s" : "", result.cluster.name);
  text +=
      format_table({{"time", fmt::format("{}, of which {} is latency", format_seconds(choice.cost.unshared_seconds()),
                                         format_seconds(choice.cost.latency_s))},
                    {"algbw", format_bandwidth(algbw_of(result))},
                    {"busbw", format_bandwidth(busbw_of(result))},
                    {"runs as", fmt::format("{}, {} protocol, {} channel{}", choice.algorithm, choice.protocol,
                                            choice.channels, choice.channels > 1 ? "s" : "")},
                    {"limited by", collective_limit(result)},
                    {"narrowest link", result.placed.narrowest_link},
                    {fmt::format("{} figures", title_of(result.cluster.nccl.library)), result.cluster.nccl.source}},
                   "", 2);
  const bool by_sends = shape.collective == Collective::sendrecv || shape.collective == Collective::all_to_all;
  if (by_sends && shape.domains > 1 && collective_limit(result) == "channels") {
    text += "A higher NCCL_NCHANNELS_PER_NET_PEER (the cluster's nccl.channels_per_net_peer) may speed it up.\n";
  }
  for (const std::string& note : result.placed.notes) text += note + "\n";
  return text;
}

std::string collective_json(const Presets& presets, const CollectiveResult& result) {
  const NcclChoice& choice = result.choice;
  Node notes = Node::list();
  for (const std::string& note : result.placed.notes) notes.children.push_back(Node::string(note));
  return json_text(Node::mapping({{"format_version", Node::number(1)},
                                  {"op", Node::string(name_of(result.placed.shape.collective))},
                                  {"gpus", Node::number(result.placed.shape.ranks)},
                                  {"nodes", Node::number(result.nodes)},
                                  {"size_bytes", Node::number(result.size_bytes)},
                                  {"time_s", Node::number(choice.cost.unshared_seconds())},
                                  {"latency_s", Node::number(choice.cost.latency_s)},
                                  {"algbw_bytes_per_s", Node::number(algbw_of(result))},
                                  {"busbw_bytes_per_s", Node::number(busbw_of(result))},
                                  {"algorithm", Node::string(choice.algorithm)},
                                  {"protocol", Node::string(choice.protocol)},
                                  {"channels", Node::number(choice.channels)},
                                  {"sms", Node::number(choice.cost.sms)},
                                  {"limit", Node::string(collective_limit(result))},
                                  {"narrowest_link", Node::string(result.placed.narrowest_link)},
                                  {"library", Node::string(name_of(result.cluster.nccl.library))},
                                  {"source", Node::string(result.cluster.nccl.source)},
                                  {"notes", notes},
                                  {"cluster", write_cluster(presets, result.cluster)}}));
}

}  // namespace ringsim

#include "sim/scenario/open_choices.hpp"

#include <algorithm>
#include <array>

namespace ringsim {
namespace {

constexpr std::array searched_keys{"workload.micro_batch",
                                   "workload.chunk",
                                   "software.zero",
                                   "software.shard_group",
                                   "software.recompute",
                                   "software.recompute_layers",
                                   "software.recompute_modules",
                                   "software.chunked_loss",
                                   "software.blockwise_ffn",
                                   "software.overlap_tensor",
                                   "software.dispatcher",
                                   "software.overlap_dispatch",
                                   "software.cuda_graphs",
                                   "software.context_by_sample"};

bool is_searched(const std::string& key) {
  return key.starts_with("layout.") || key.starts_with("prefill_pool.") || std::ranges::count(searched_keys, key) > 0;
}

}  // namespace

Field<Job> search_field() {
  return {"search",
          "choose the layout, micro-batch, sharding, recomputation and speed-ups anew, whatever the file says",
          as::flag().schema, [](const Node&, Job&) {}};
}

void reopen_choices(Node& scenario) {
  const Node* search = scenario.find("search");
  if (search == nullptr || !as::flag().read(*search)) return;
  for (Node& section : scenario.children) {
    std::erase_if(section.children, [&](const Node& entry) {
      if (section.name == "assumed") return is_searched(entry.text);
      return entry.source && entry.source->has_lines && is_searched(section.name + "." + entry.name);
    });
  }
  for (const char* key : {"layout", "prefill_pool"}) {
    const Node* section = scenario.find(key);
    if (section != nullptr && section->is_mapping() && section->children.empty()) scenario.erase(key);
  }
  scenario.erase("measured");
}

}  // namespace ringsim

#include "sim/scenario/sections/length_sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/workload/job.hpp"

namespace ringsim {
namespace {

Format<std::vector<std::int64_t>> length_list_format() { return as::list(as::count(1, max_context)); }

Format<std::vector<std::int64_t>> document_counts_format() { return as::list(as::count(1, max_counted_documents)); }

LengthHistogram listed_sample(const Node& node) {
  check_keys(node, {"sample", "counts", "column", "count_column"});
  LengthHistogram sample{listed_lengths(node.at("sample"))};
  if (sample.lengths.empty()) throw node.at("sample").error("needs at least one length");
  if (const Node* counts = node.find("counts")) {
    sample.counts = document_counts_format().read(*counts);
    if (sample.counts.size() != sample.lengths.size()) {
      throw counts->error(fmt::format("needs one count for each of the {} lengths", sample.lengths.size()));
    }
    if (std::accumulate(sample.counts.begin(), sample.counts.end(), 0.0) > max_counted_documents) {
      throw counts->error("the counts add up to over 10^15");
    }
  }
  if (const Node* column = node.find("column")) sample.column = as::text().read(*column);
  if (const Node* column = node.find("count_column")) sample.count_column = as::text().read(*column);
  return sample;
}

}  // namespace

bool looks_like_count(const std::string& text) {
  const std::size_t dot = text.rfind('.');
  const bool has_extension = dot != std::string::npos && text[dot + 1] > '9';
  return text.empty() ||
         (text.find_first_of("0123456789+-") == 0 && !has_extension && text.find('/') == std::string::npos);
}

std::vector<std::int64_t> listed_lengths(const Node& node) {
  if (node.children.size() > max_lengths) {
    throw node.error(fmt::format("a list holds at most {} lengths; name a file of lengths to sample", max_lengths));
  }
  return length_list_format().read(node);
}

LengthHistogram read_length_sample(const Node& node, std::size_t most_of_file) {
  LengthHistogram sample = node.is_mapping() ? listed_sample(node) : node.parse([&](const std::string& /*name*/) {
    return read_lengths(node.path(), most_of_file);
  });
  if (std::ranges::all_of(sample.counts, [](std::int64_t count) { return count == 1; })) sample.counts.clear();
  return sample;
}

Node write_length_sample(const LengthHistogram& sample) {
  Node node = Node::mapping({{"sample", length_list_format().write(sample.lengths)}});
  if (!sample.counts.empty()) node.set("counts", document_counts_format().write(sample.counts));
  if (!sample.column.empty()) node.set("column", Node::string(sample.column));
  if (!sample.count_column.empty()) node.set("count_column", Node::string(sample.count_column));
  return node;
}

Node length_sample_schema() {
  const Node lengths = length_list_format().schema;
  return any_of_schema({lengths, as::text().schema,
                        mapping_schema(Node::mapping({{"sample", lengths},
                                                      {"counts", document_counts_format().schema},
                                                      {"column", as::text().schema},
                                                      {"count_column", as::text().schema}}))});
}

}  // namespace ringsim

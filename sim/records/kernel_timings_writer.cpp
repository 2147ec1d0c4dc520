#include <fmt/core.h>

#include "sim/records/delimited_text.hpp"
#include "sim/records/kernel_timings.hpp"

namespace ringsim {
namespace {

constexpr std::array timing_columns{"format_version",
                                    "device",
                                    "implementation",
                                    "kind",
                                    "op",
                                    "dtype",
                                    "batch",
                                    "q_len",
                                    "kv_len",
                                    "heads_q",
                                    "heads_kv",
                                    "dim_qk",
                                    "dim_v",
                                    "mask",
                                    "window",
                                    "m",
                                    "m_per_group",
                                    "n",
                                    "k",
                                    "bytes",
                                    "tokens",
                                    "hidden",
                                    "inter",
                                    "experts",
                                    "gated",
                                    "seq_len",
                                    "heads",
                                    "head_dim",
                                    "d_state",
                                    "groups",
                                    "chunk",
                                    "pass",
                                    "time_us",
                                    "lower_quartile_us",
                                    "upper_quartile_us",
                                    "host_us",
                                    "clock_mhz",
                                    "power_w",
                                    "power_limit_w",
                                    "sustained",
                                    "source"};

std::string microseconds_cell(double seconds) { return seconds == 0 ? "" : fmt::format("{:.7g}", seconds * 1e6); }

std::string reading_cell(double value) { return value == 0 ? "" : fmt::format("{:.0f}", value); }

std::string product_dtype(const auto& shape) {
  return shape.weight_bits == 0 ? name_of(shape.type)
                                : fmt::format("int{}_a{}", shape.weight_bits, bits_of(shape.type));
}

struct TimingCellWriter {
  std::map<std::string, std::string> cells;

  void name(const char* kind, const std::string& dtype) {
    cells["kind"] = kind;
    cells["dtype"] = dtype;
  }
  void counts(std::initializer_list<std::pair<const char*, std::int64_t>> values) {
    for (const auto& [column, value] : values) cells[column] = std::to_string(value);
  }

  void operator()(const AttentionShape& shape) {
    name("attention", name_of(shape.type));
    counts({{"batch", shape.batch}, {"q_len", shape.q_len}, {"kv_len", shape.kv_len}, {"window", shape.window}});
    counts({{"heads_q", shape.heads}, {"heads_kv", shape.kv_heads}, {"dim_qk", shape.dim_qk}, {"dim_v", shape.dim_v}});
    cells["mask"] = name_of(shape.mask);
  }
  void operator()(const GemmShape& shape) {
    name("gemm", product_dtype(shape));
    counts({{"batch", shape.batch}, {"m", shape.m}, {"n", shape.n}, {"k", shape.k}});
  }
  void operator()(const GroupedGemmShape& shape) {
    name("grouped_gemm", product_dtype(shape.each));
    counts({{"groups", shape.each.batch}, {"m_per_group", shape.each.m}, {"n", shape.each.n}, {"k", shape.each.k}});
  }
  void operator()(const MemoryShape& shape) {
    name("memory", "");
    counts({{"bytes", static_cast<std::int64_t>(shape.bytes)}});
  }
  void operator()(const DecodeShape& shape) {
    name(shape.values_in_keys ? "mla_decode" : "decode", name_of(shape.cache_type));
    counts({{"batch", shape.batch}, {"kv_len", shape.kv_len}});
    counts({{"heads_q", shape.heads}, {"heads_kv", shape.kv_heads}, {"dim_qk", shape.dim_qk}, {"dim_v", shape.dim_v}});
  }
  void operator()(const ExpertsShape& shape) {
    name("experts", product_dtype(shape));
    counts({{"tokens", shape.rows}, {"hidden", shape.hidden}, {"inter", shape.width}, {"experts", shape.experts}});
    cells["gated"] = shape.gated ? "yes" : "no";
    if (shape.is_fused) cells["op"] = "fused";
  }
  void operator()(const ScanShape& shape) {
    name("scan", "bf16");
    counts({{"batch", shape.batch}, {"seq_len", shape.length}, {"heads", shape.inner}, {"head_dim", 1}});
    counts({{"d_state", shape.state}, {"groups", shape.groups}, {"chunk", shape.chunk}});
    cells["op"] = fmt::format("mamba{}{}", shape.version, cells["op"].ends_with("_scan") ? "_scan" : "");
  }
  void operator()(const DeltaRuleShape& shape) {
    name("scan", "bf16");
    counts({{"batch", shape.batch}, {"seq_len", shape.length}, {"heads", shape.heads}});
    counts({{"head_dim", shape.value_dim}, {"d_state", shape.key_dim}});
    cells["op"] = fmt::format("{}{}", shape.channel_decay ? "kda" : "gated_delta", shape.fused ? "_fused" : "");
  }
  void operator()(const IndexShape& shape) {
    name("index_scores", name_of(shape.type));
    counts({{"batch", shape.batch}, {"q_len", shape.q_len}, {"k", shape.keys}});
    counts({{"heads_q", shape.heads}, {"head_dim", shape.dim}});
  }
  void operator()(const TopKShape& shape) {
    name("index_topk", "fp32");
    counts({{"q_len", shape.rows}, {"k", shape.keys}});
  }
  void operator()(const SparseAttentionShape& shape) {
    name("sparse_attn", "bf16");
    counts({{"q_len", shape.queries}, {"k", shape.keys}, {"chunk", shape.block}});
    counts({{"heads_q", shape.heads}, {"heads_kv", shape.kv_heads}, {"dim_qk", shape.dim_qk}, {"dim_v", shape.dim_v}});
  }
};

}  // namespace

std::string kernel_timings_header() {
  std::string line;
  for (const char* column : timing_columns) line.append(column).append(",");
  line.back() = '\n';
  return line;
}

std::string kernel_timing_line(const KernelTiming& row, const TimingDetails& details) {
  TimingCellWriter writer{{{"format_version", "1"},
                           {"device", row.device},
                           {"implementation", row.implementation},
                           {"op", row.op},
                           {"pass", name_of(row.pass)},
                           {"time_us", microseconds_cell(row.seconds)},
                           {"lower_quartile_us", microseconds_cell(details.lower_quartile_s)},
                           {"upper_quartile_us", microseconds_cell(details.upper_quartile_s)},
                           {"host_us", microseconds_cell(details.host_s)},
                           {"clock_mhz", reading_cell(details.clock_mhz)},
                           {"power_w", reading_cell(details.power_w)},
                           {"power_limit_w", reading_cell(details.power_limit_w)},
                           {"sustained", row.sustained ? "yes" : "no"},
                           {"source", row.source}}};
  std::visit(writer, row.shape);
  if (!row.scaling.empty()) writer.cells["dtype"] = row.scaling;
  std::string line;
  for (const char* column : timing_columns) line.append(delimited_cell(writer.cells[column])).append(",");
  line.back() = '\n';
  return line;
}

std::string format_kernel_timings(std::span<const KernelTiming> rows) {
  std::string text = kernel_timings_header();
  for (const KernelTiming& row : rows) text += kernel_timing_line(row);
  return text;
}

}  // namespace ringsim

#include "sim/records/kernel_timings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/records/delimited_text.hpp"

namespace ringsim {

enum class TimingKind {
  attention,
  gemm,
  grouped_gemm,
  memory,
  decode,
  mla_decode,
  experts,
  scan,
  index_scores,
  index_topk,
  sparse_attn
};
template <>
inline constexpr auto enum_names<TimingKind> =
    std::array{"attention", "gemm", "grouped_gemm", "memory",     "decode",     "mla_decode",
               "experts",   "scan", "index_scores", "index_topk", "sparse_attn"};

namespace {

constexpr std::int64_t max_timed_length = std::int64_t{1} << 40;
constexpr std::int64_t max_timed_width = std::int64_t{1} << 24;
constexpr double max_timed_seconds = 1e6;

struct SparseModel {
  std::string_view name;
  int top_k;
  int pooled;  // tokens in each key that its indexer scores
  int dim_qk;
};
constexpr std::array<SparseModel, 4> sparse_models{
    {{"dsv3.2", 2048, 1, 576}, {"glm5", 2048, 1, 576}, {"dsv4-flash", 512, 4, 512}, {"dsv4-pro", 1024, 4, 512}}};

/// Reads the cells of one row. `unmodelled` says why a well-formed row is of no use, where it is not.
class TimingRowReader {
 public:
  explicit TimingRowReader(const DelimitedRow& row) : row_(&row) {}

  std::string unmodelled;

  KernelTiming timing() {
    if (length("format_version", 1) != 1) throw InputError("format_version: written by a later release of ringsim");
    return {.device = std::string(row_->cell("device")),
            .implementation = word("implementation"),
            .shape = shape(),
            .pass = pass(),
            .seconds = seconds(),
            .sustained = flag("sustained", false),
            .source = std::string(row_->cell("source")),
            .op = word("op"),
            .scaling = scaling()};
  }

 private:
  bool has(std::string_view column) const { return !row_->cell(column).empty(); }
  std::string word(std::string_view column) const { return lower_case(row_->cell(column)); }

  template <typename Parser>
  auto parsed(std::string_view column, Parser parser) const {
    if (!has(column)) throw InputError(fmt::format("{}: this row needs a value in a column of that name", column));
    try {
      return parser(std::string(row_->cell(column)));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", column, error.what()));
    }
  }

  /// Positive, unless what stands for an empty cell is 0.
  std::int64_t length(std::string_view column, std::optional<std::int64_t> if_empty = {},
                      std::int64_t most = max_timed_length) const {
    if (if_empty && !has(column)) return *if_empty;
    return parsed(column, [&](const std::string& text) {
      const std::int64_t value = parse_count(text);
      const int least = if_empty == 0 ? 0 : 1;
      if (value < least || value > most) throw InputError(fmt::format("{} is not from {} to {}", text, least, most));
      return value;
    });
  }

  int width(std::string_view column, std::optional<std::int64_t> if_empty = {}) const {
    return static_cast<int>(length(column, if_empty, max_timed_width));
  }

  bool flag(std::string_view column, bool if_empty) const {
    const std::string text = word(column);
    if (text == "yes" || text == "true" || text == "1") return true;
    if (text == "no" || text == "false" || text == "0") return false;
    if (!text.empty()) throw InputError(fmt::format("{}: '{:.60}' is not yes or no", column, text));
    return if_empty;
  }

  double seconds() const {
    return parsed("time_us", [&](std::string text) {
      // Semicolons separate the cells just where commas are decimal.
      const auto comma = text.find(',');
      if (comma != text.npos && row_->separator != ';' && text.size() - comma == 4) {
        throw InputError(fmt::format("the comma in '{:.60}' may be decimal or mark thousands; leave it out", text));
      }
      if (comma != text.npos && text.find('.') == text.npos) text[comma] = '.';
      const double value = parse_number(text) / 1e6;
      if (value < 1e-9 || value > max_timed_seconds) throw InputError(text + " is not a time in microseconds");
      return value;
    });
  }

  TimedPass pass() const {
    const std::string text = word("pass");
    if (text == "forward" || text == "decode") return TimedPass::forward;
    if (text == "backward") return TimedPass::backward;
    const bool has_two_passes = kind() == TimingKind::attention || has("d_state");
    return text.empty() && !has_two_passes ? TimedPass::forward : parsed("pass", parse_enum<TimedPass>);
  }

  DataType type() {
    const std::string text = word("dtype");
    if (text == "16bit" || text == "bfloat16") return DataType::bf16;
    if (text == "float16") return DataType::fp16;
    if (text == "float32") return DataType::fp32;
    if (text == "fp8_block" || text == "kv-fp8") return DataType::fp8;
    if (text == "nvfp4" || text == "mxfp4") return DataType::fp4;
    return parsed("dtype", parse_enum<DataType>);
  }

  std::string scaling() const {
    const std::string text = word("dtype");
    return text == "fp8_block" || text == "mxfp8" || text == "nvfp4" || text == "mxfp4" ? text : "";
  }

  /// A product's dtype may be its weights', with the bits of the activations that they are widened to: mxfp4_a16.
  template <typename Shape>
  Shape with_format(Shape shape) {
    const std::string text = word("dtype");
    if (!text.ends_with("_a16") && !text.ends_with("_a8")) {
      shape.type = type();
      return shape;
    }
    const std::string weights = text.substr(0, text.rfind('_'));
    const bool has_4_bits = weights.ends_with("fp4") || weights == "int4";
    if (!has_4_bits && !weights.ends_with("fp8") && weights != "fp8_block" && weights != "int8")
      throw InputError(
          fmt::format("dtype: '{:.60}' is not a type of 4 or 8 bits, such as mxfp4, int4 or fp8", weights));
    shape.type = text.ends_with("_a8") ? DataType::fp8 : DataType::bf16;
    shape.weight_bits = has_4_bits ? 4 : 8;
    return shape;
  }

  TimingKind kind() const {
    if (has("kind")) return parsed("kind", parse_enum<TimingKind>);
    if (word("op").ends_with("_layer")) return TimingKind::sparse_attn;
    if (word("op").starts_with("index_") || word("op") == "sparse_attn") return parsed("op", parse_enum<TimingKind>);
    if (has("kv_len") && word("pass") != "decode") return TimingKind::attention;
    if (has("kv_len")) {
      return width("heads_kv") == 1 && width("dim_qk", 0) > width("dim_v", 0) ? TimingKind::mla_decode
                                                                              : TimingKind::decode;
    }
    if (has("m")) return TimingKind::gemm;
    if (has("m_per_group")) return TimingKind::grouped_gemm;
    if (has("bytes")) return TimingKind::memory;
    if (has("inter")) return TimingKind::experts;
    if (has("d_state")) return TimingKind::scan;
    throw InputError("the row has no kv_len, m, m_per_group, bytes, inter or d_state to tell which kernel it times");
  }

  int head_size(std::string_view column) const { return width(!has(column) && has("head_dim") ? "head_dim" : column); }

  AttentionShape attention() {
    AttentionShape shape{
        length("batch", 1),  length("q_len"),    length("kv_len"), width("heads_q"),    width("heads_kv"),
        head_size("dim_qk"), head_size("dim_v"), Mask::causal,     length("window", 0), type()};
    const bool is_mla_prefill = shape.dim_qk != shape.dim_v && !row_->columns->contains("mask");
    if (word("mask") == "unclear") {
      unmodelled = "attention whose mask is unclear";
    } else if (!is_mla_prefill) {
      shape.mask = parsed("mask", parse_enum<Mask>);
    }
    return shape;
  }

  /// One rank's share of a layer that is split `tp` ways by width and `ep` ways by expert.
  ExpertsShape experts() {
    const bool is_random = word("routing") == "random";
    if (has("routing") && word("routing") != "balanced" && !is_random)
      unmodelled = "experts under a skew whose loads are not given";
    const double ranks = width("ep", 1);
    const double rows = std::min<double>(1.0 * length("tokens") * width("topk", 1) / ranks, max_timed_length);
    const double passed_over = std::max(0.0, 1 - 1.0 * width("topk", 1) / width("experts"));
    const double busy_share = is_random ? 1 - std::pow(passed_over, length("tokens")) : 1;
    const double busy_experts = std::min(rows, busy_share * width("experts") / ranks);
    return with_format(ExpertsShape{std::llround(std::ceil(rows)), static_cast<int>(std::ceil(busy_experts)),
                                    width("hidden"), std::max(1, width("inter") / width("tp", 1)), flag("gated", true),
                                    DataType::bf16, 0, false, word("op") == "fused"});
  }

  KernelShape scan() {
    const std::string op = parsed("op", [](const std::string& text) { return lower_case(text); });
    const double inner = 1.0 * width("heads") * width("head_dim");
    if (inner > max_timed_width) throw InputError(fmt::format("heads x head_dim is over {}", max_timed_width));
    if (op == "gated_delta" || op == "kda" || op == "gated_delta_fused" || op == "kda_fused") {
      // FlashInfer's and FlashKDA's kernels are fused; the engines' own are FLA's.
      const bool fused = op.ends_with("_fused") || word("implementation").starts_with("flash");
      return DeltaRuleShape{length("batch", 1), length("seq_len"),     width("heads"), width("d_state"),
                            width("head_dim"),  op.starts_with("kda"), fused};
    }
    if (op != "mamba1" && op != "mamba2" && op != "mamba1_scan" && op != "mamba2_scan") {
      unmodelled = fmt::format("the sequence mixer {:.60}", op);
    }
    const int chunk = width("chunk", 0);
    return ScanShape{op.starts_with("mamba1") ? 1 : 2,
                     length("batch", 1),
                     length("seq_len"),
                     static_cast<int>(inner),
                     width("d_state"),
                     width("groups", 1),
                     chunk > 0 ? chunk : ScanShape().chunk};
  }

  /// A row gives the keys of each query as `k`, or names a model and gives the context.
  const SparseModel& sparse_model() const {
    const std::string name = parsed("model", [](const std::string& text) { return lower_case(text); });
    const auto* found = std::ranges::find(sparse_models, name, &SparseModel::name);
    if (found != sparse_models.end()) return *found;
    throw InputError(fmt::format("model: the sizes of '{:.60}' are not known; give the keys of each query as k", name));
  }

  std::int64_t scored_keys() const {
    if (has("k")) return length("k");
    return std::max<std::int64_t>(1, (length("kv_len") - length("q_len") / 2) / sparse_model().pooled);
  }

  SparseAttentionShape sparse_attention() {
    const std::int64_t queries = std::min<double>(1.0 * length("batch", 1) * length("q_len"), max_timed_length);
    if (word("op").ends_with("_layer")) unmodelled = "whole layers of sparse attention";
    if (word("pass") == "decode" && unmodelled.empty())
      unmodelled = "sparse decode, which is costed as MLA's over the picks";
    if (has("k")) {
      return {queries,
              length("k"),
              width("heads_q"),
              width("heads_kv", 1),
              head_size("dim_qk"),
              head_size("dim_v"),
              width("chunk", 1)};
    }
    return {queries, sparse_model().top_k, width("heads_q"), 1, sparse_model().dim_qk, 512};
  }

  KernelShape shape() {
    switch (const TimingKind timed = kind()) {
      case TimingKind::attention:
        return attention();
      case TimingKind::gemm:
        return with_format(GemmShape{length("m"), length("n"), length("k"), length("batch", 1)});
      case TimingKind::grouped_gemm:
        return GroupedGemmShape{
            with_format(GemmShape{length("m_per_group"), length("n"), length("k"), length("groups")})};
      case TimingKind::memory:
        if (word("op") == "moe_route") unmodelled = "the MoE router, whose product is costed as a GEMM";
        return MemoryShape{static_cast<double>(length("bytes"))};
      case TimingKind::decode:
      case TimingKind::mla_decode:
        return DecodeShape{length("batch", 1),
                           length("kv_len"),
                           width("heads_q"),
                           width("heads_kv"),
                           head_size("dim_qk"),
                           head_size("dim_v"),
                           timed == TimingKind::mla_decode,
                           type()};
      case TimingKind::experts:
        return experts();
      case TimingKind::index_scores:
        if (word("pass") == "decode" && length("q_len") > 1) unmodelled = "speculative decode";
        return IndexShape{length("batch", 1), length("q_len"),        scored_keys(),
                          width("heads_q"),   width("head_dim", 128), type()};
      case TimingKind::index_topk:
        return TopKShape{
            static_cast<std::int64_t>(std::min<double>(1.0 * length("batch", 1) * length("q_len"), max_timed_length)),
            scored_keys()};
      case TimingKind::sparse_attn:
        return sparse_attention();
      case TimingKind::scan:
        break;
    }
    return scan();
  }

  const DelimitedRow* row_;
};

}  // namespace

KernelTimings parse_kernel_timings(std::string_view text, const std::string& file) {
  KernelTimings timings;
  for_each_delimited_row(text, file, "time_us", [&](const DelimitedRow& row) {
    TimingRowReader reader(row);
    KernelTiming timing = reader.timing();
    if (reader.unmodelled.empty()) {
      timings.rows.push_back(std::move(timing));
    } else {
      ++timings.unmodelled[reader.unmodelled];
    }
  });
  return timings;
}

KernelTimings read_kernel_timings(const std::filesystem::path& path) {
  return parse_kernel_timings(read_text_file(path), path.string());
}

}  // namespace ringsim

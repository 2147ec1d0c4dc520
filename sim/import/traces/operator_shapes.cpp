#include "sim/import/traces/operator_shapes.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "sim/import/traces/trace_json.hpp"

namespace ringsim {
namespace {

using ShapeOrReason = std::variant<KernelTiming, std::string>;

/// The places of an operator's inputs, from its schema. -1: it has none.
struct ProductOperator {
  std::string_view name;
  const char* implementation;
  int left;                  // m x k
  int right;                 // k x n
  bool is_right_transposed;  // n x k
  int scales = -1;           // of the left, and then of the right
  int bias = -1;
  int out_dtype = -1;  // a scalar is here only in the overload that has it
};

constexpr std::array product_operators{ProductOperator{"aten::mm", "torch", 0, 1, false, -1, -1, 2},
                                       ProductOperator{"aten::bmm", "torch", 0, 1, false, -1, -1, 2},
                                       ProductOperator{"aten::addmm", "torch", 1, 2, false, -1, 0, 5},
                                       ProductOperator{"aten::_scaled_mm", "torch", 0, 1, false, 2},
                                       ProductOperator{"_C::cutlass_scaled_mm", "vllm", 1, 2, false, 3},
                                       ProductOperator{"_rocm_C::wvSplitK", "vllm", 1, 0, true},
                                       ProductOperator{"sgl_kernel::fp8_scaled_mm", "sglang", 0, 1, false, 2},
                                       ProductOperator{"sgl_kernel::fp8_blockwise_scaled_mm", "sglang", 0, 1, false, 2},
                                       ProductOperator{"aiter::gemm_a8w8_ck", "aiter", 0, 1, true, 2},
                                       ProductOperator{"aiter::gemm_a8w8_bpreshuffle_ck", "aiter", 0, 1, true, 2},
                                       ProductOperator{"aiter::gemm_a8w8_blockscale_ck", "aiter", 0, 1, true, 2}};

struct AttentionOperator {
  std::string_view name;
  const char* implementation;
  TimedPass pass;
  int query;  // keys and values follow
  int causal;
  int window;               // its left size, and then its right; -1 for PyTorch's own, which has heads before tokens
  std::vector<int> extras;  // each must be None, 0 or False: dropout, a bias, a soft cap, lengths, a cache, ...
};

const std::vector<AttentionOperator>& attention_operators() {
  using enum TimedPass;
  static const std::vector<AttentionOperator> operators{
      {"aten::_scaled_dot_product_flash_attention", "torch", forward, 0, 4, -1, {3, 5}},
      {"aten::_scaled_dot_product_flash_attention_backward", "torch", backward, 1, 11, -1, {6, 7, 10}},
      {"aten::_scaled_dot_product_cudnn_attention", "cudnn", forward, 0, 6, -1, {3, 5, 7}},
      {"aten::_scaled_dot_product_cudnn_attention_backward", "cudnn", backward, 1, 14, -1, {8, 9, 10, 13}},
      {"flash_attn::_flash_attn_forward", "fa2", forward, 0, 5, 6, {3, 8, 9, 10}},
      {"flash_attn::_flash_attn_backward", "fa2", backward, 1, 11, 12, {9, 14, 15, 16}},
      {"flash_attn_3::fwd", "fa3", forward, 0, 24, 25, {3, 4, 5, 7, 8, 9, 10, 11, 14, 15, 16, 17, 27, 28}},
      {"flash_attn_3::bwd", "fa3", backward, 1, 16, 17, {9, 10, 11, 12, 19, 20}}};
  return operators;
}

/// An input that the trace lacks is None.
const OperatorInput& input_at(const TracedOperator& traced, int place) {
  static const OperatorInput none;
  return place >= 0 && place < std::ssize(traced.inputs) ? traced.inputs[place] : none;
}

std::optional<DataType> data_type_of(const OperatorInput& input) {
  if (input.type == "c10::BFloat16") return DataType::bf16;
  if (input.type == "c10::Half") return DataType::fp16;
  if (input.type.starts_with("c10::Float8_e4m3") || input.type.starts_with("c10::Float8_e5m2")) return DataType::fp8;
  return std::nullopt;
}

bool has_usable_dims(const OperatorInput& input, std::size_t count) {
  return input.dims.size() == count &&
         std::ranges::all_of(input.dims, [](std::int64_t size) { return size > 0 && size <= (1 << 28); });
}

double elements_of(const OperatorInput& input) {
  double count = 1;
  for (const std::int64_t size : input.dims) count *= size;
  return count;
}

/// As KernelTiming::scaling; nothing if the scales are of no known kind.
std::optional<std::string> scaling_of(const OperatorInput& left, const OperatorInput& right, const GemmShape& shape) {
  if (left.type == "c10::Float8_e8m0fnu") return "mxfp8";
  if (left.type != "float" || right.type != "float") return std::nullopt;
  const double scales = elements_of(left);
  if ((scales == 1 || scales == shape.m) && (elements_of(right) == 1 || elements_of(right) == shape.n)) return "";
  const std::int64_t blocks_of_a_row = (shape.k + 127) / 128;
  if (scales == shape.m * blocks_of_a_row) return "fp8_block";
  return std::nullopt;
}

ShapeOrReason shape_of_product(const TracedOperator& traced, const ProductOperator& schema) {
  const OperatorInput& left = input_at(traced, schema.left);
  const OperatorInput& right = input_at(traced, schema.right);
  const std::size_t batched = schema.name == "aten::bmm" ? 1 : 0;
  if (!has_usable_dims(left, 2 + batched) || !has_usable_dims(right, 2 + batched) ||
      left.dims.back() != right.dims[batched + (schema.is_right_transposed ? 1 : 0)])
    return "products whose sizes are not recorded as expected";
  if (left.type == "float") return "fp32 products, which may have run as TF32";
  const std::optional<DataType> type = data_type_of(left);
  if (!type || type != data_type_of(right) || (type == DataType::fp8) != (schema.scales >= 0))
    return "products of types other than bf16, fp16 and fp8";
  if (input_at(traced, schema.bias).dims.size() > 1) return "products that also add a matrix";
  if (input_at(traced, schema.out_dtype).type == "Scalar") return "products with an output of another type";

  GemmShape shape{.m = left.dims[batched],
                  .n = right.dims[batched + (schema.is_right_transposed ? 0 : 1)],
                  .k = left.dims.back(),
                  .batch = batched == 1 ? left.dims.front() : 1,
                  .type = *type};
  KernelTiming row{.implementation = schema.implementation};
  if (schema.scales >= 0) {
    const auto scaling = scaling_of(input_at(traced, schema.scales), input_at(traced, schema.scales + 1), shape);
    if (!scaling) return "fp8 products with an unknown kind of scales";
    if (*scaling == "mxfp8") shape.type = DataType::mxfp8;
    row.scaling = *scaling;
    row.op = "product";
  }
  row.shape = shape;
  return row;
}

bool is_switched_off(const OperatorInput& input) {
  if (input.type != "Scalar") return input.type.empty() || elements_of(input) == 0;
  return input.value == "False" || (!input.value.empty() && input.value.find_first_not_of("0.") == std::string::npos);
}

/// False if the mask is not recorded, or is none that AttentionShape has.
bool set_mask(AttentionShape& shape, const TracedOperator& traced, const AttentionOperator& schema) {
  const std::string& causal = input_at(traced, schema.causal).value;
  if (causal != "True" && causal != "False") return false;
  if (causal == "True") shape.mask = Mask::causal;
  if (schema.window < 0) return shape.mask == Mask::none || shape.q_len == shape.kv_len;  // it aligns to the top left
  const auto left = whole_number_of(input_at(traced, schema.window).value);
  const auto right = whole_number_of(input_at(traced, schema.window + 1).value);
  if (!left || !right) return false;
  if (*right == 0) shape.mask = Mask::causal;
  if (*left >= 0 && *left < shape.kv_len - 1) shape.window = *left + 1;
  return shape.mask == Mask::causal || *right < 0;
}

ShapeOrReason shape_of_attention(const TracedOperator& traced, const AttentionOperator& schema) {
  const OperatorInput& query = input_at(traced, schema.query);
  const OperatorInput& keys = input_at(traced, schema.query + 1);
  const OperatorInput& values = input_at(traced, schema.query + 2);
  if (!has_usable_dims(query, 4) || !has_usable_dims(keys, 4) || !has_usable_dims(values, 4))
    return "attention over sequences whose lengths are not recorded";
  const std::optional<DataType> type = data_type_of(query);
  if (!type || type != data_type_of(keys)) return "attention of types other than bf16, fp16 and fp8";
  const std::size_t heads = schema.window < 0 ? 1 : 2;
  const std::size_t tokens = 3 - heads;
  AttentionShape shape{.batch = query.dims[0],
                       .q_len = query.dims[tokens],
                       .kv_len = keys.dims[tokens],
                       .heads = static_cast<int>(query.dims[heads]),
                       .kv_heads = static_cast<int>(keys.dims[heads]),
                       .dim_qk = static_cast<int>(query.dims[3]),
                       .dim_v = static_cast<int>(values.dims[3]),
                       .type = *type};
  if (!set_mask(shape, traced, schema)) return "attention whose mask is not recorded, or not modelled";
  const auto is_off = [&](int place) { return is_switched_off(input_at(traced, place)); };
  if (!std::ranges::all_of(schema.extras, is_off) || keys.dims[0] != shape.batch || keys.dims[3] != shape.dim_qk ||
      shape.heads % shape.kv_heads != 0)
    return "attention with dropout, a bias, a cache or another extra";
  return KernelTiming{.implementation = schema.implementation, .shape = shape, .pass = schema.pass};
}

}  // namespace

bool is_operator_with_shape(std::string_view name) {
  const auto has_name = [&](const auto& schema) { return schema.name == name; };
  return std::ranges::any_of(product_operators, has_name) || std::ranges::any_of(attention_operators(), has_name);
}

std::variant<KernelTiming, std::string> shape_of_operator(const TracedOperator& traced) {
  for (const ProductOperator& schema : product_operators) {
    if (schema.name == traced.name && !traced.inputs.empty()) return shape_of_product(traced, schema);
  }
  for (const AttentionOperator& schema : attention_operators()) {
    if (schema.name == traced.name && !traced.inputs.empty()) return shape_of_attention(traced, schema);
  }
  return "operators whose inputs are not recorded";
}

}  // namespace ringsim

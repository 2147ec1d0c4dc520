#include "kernels/gemm/gemm.hpp"

#include <cublasLt.h>
#include <fmt/core.h>

#include <bit>
#include <map>

namespace ringsim::cuda {
namespace {

/// What the cuBLAS manual recommends for Hopper and Blackwell.
constexpr std::size_t gemm_workspace_bytes = std::size_t{32} << 20;

void check_cublas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = fmt::format("cuBLASLt failed in {}: {}", action, cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) throw Unsupported(message);
  throw DeviceError(message);
}

cudaDataType_t cublas_type(DataType type) {
  constexpr std::array types{CUDA_R_16BF, CUDA_R_16F, CUDA_R_8F_E4M3, CUDA_R_32F};
  return types.at(static_cast<std::size_t>(type));
}

/// Of every matrix of a batch, up to the 256 bytes that cuBLASLt assumes unless told.
std::uint32_t alignment_bytes(const void* data, std::int64_t batch, std::int64_t matrix_bytes) {
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | (batch > 1 ? matrix_bytes : 0) | 256);
}

/// cuBLASLt's matrices are column-major, so ours appear transposed: `inner` is the length of our rows.
cublasLtMatrixLayoutOpaque_t matrix_layout(DataType type, std::int64_t inner, std::int64_t outer, std::int32_t batch) {
  cublasLtMatrixLayoutOpaque_t layout{};
  check_cublas(cublasLtMatrixLayoutInit(&layout, cublas_type(type), inner, outer, inner), "describing a matrix");
  if (batch == 1) return layout;
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check_cublas(cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof value), "describing a batch");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, inner * outer);
  return layout;
}

}  // namespace

struct GemmKey {
  GemmShape shape;
  DataType y_type;
  std::uint32_t weights_alignment, x_alignment, y_alignment;

  auto operator<=>(const GemmKey&) const = default;
};

/// y^T = weights x^T, where only the first factor is transposed: the one form that fp8 has on Hopper.
struct GemmPlan {
  cublasLtMatmulDescOpaque_t product{};
  cublasLtMatrixLayoutOpaque_t weights, x, y;
  cublasLtMatmulHeuristicResult_t choice{};

  GemmPlan(cublasLtHandle_t handle, const GemmKey& key)
      : weights(matrix_layout(key.shape.type, key.shape.k, key.shape.n, key.shape.batch)),
        x(matrix_layout(key.shape.type, key.shape.k, key.shape.m, key.shape.batch)),
        y(matrix_layout(key.y_type, key.shape.n, key.shape.m, key.shape.batch)) {
    check_cublas(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describing a product");
    const std::int32_t transposed = CUBLAS_OP_T;
    check_cublas(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed),
                 "describing a product");
    if (key.shape.type == DataType::fp8) {
      // As Transformer Engine's forward products do: Hopper's tensor cores keep the whole sum, with fewer bits.
      const std::int8_t fast = 1;
      check_cublas(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast),
                   "describing a product");
    }

    cublasLtMatmulPreferenceOpaque_t preference{};
    check_cublas(cublasLtMatmulPreferenceInit(&preference), "setting preferences");
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check_cublas(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value),
                   "setting preferences");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{gemm_workspace_bytes});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, key.weights_alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, key.x_alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, key.y_alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, key.y_alignment);

    int found = 0;
    check_cublas(
        cublasLtMatmulAlgoGetHeuristic(handle, &product, &weights, &x, &y, &y, &preference, 1, &choice, &found),
        "choosing a kernel");
    if (found == 0) throw Unsupported("cuBLASLt has no kernel for this shape and type on this GPU");
  }
};

struct Gemm::State {
  std::unique_ptr<cublasLtContext, decltype(&cublasLtDestroy)> handle{nullptr, cublasLtDestroy};
  Buffer<std::byte> workspace{gemm_workspace_bytes};
  std::map<GemmKey, GemmPlan> plans;
};

Gemm::Gemm() : state_(std::make_unique<State>()) {
  cublasLtHandle_t handle = nullptr;
  check_cublas(cublasLtCreate(&handle), "starting");
  state_->handle.reset(handle);
}

Gemm::~Gemm() = default;

void Gemm::run(const GemmShape& shape, const GemmOperands& operands, Stream stream) {
  if (shape.batch * shape.m * shape.n == 0) return;
  const GemmKey key{shape, operands.y_type,
                    alignment_bytes(operands.weights, shape.batch, shape.n * shape.k * bytes_of(shape.type)),
                    alignment_bytes(operands.x, shape.batch, shape.m * shape.k * bytes_of(shape.type)),
                    alignment_bytes(operands.y, shape.batch, shape.m * shape.n * bytes_of(operands.y_type))};
  GemmPlan& plan = state_->plans.try_emplace(key, state_->handle.get(), key).first->second;
  const float one = 1;
  const float zero = 0;
  check_cublas(cublasLtMatmul(state_->handle.get(), &plan.product, &one, operands.weights, &plan.weights, operands.x,
                              &plan.x, &zero, operands.y, &plan.y, operands.y, &plan.y, &plan.choice.algo,
                              state_->workspace.data(), gemm_workspace_bytes, stream),
               "multiplying");
}

}  // namespace ringsim::cuda

// The only file that includes cudnn-frontend, which is slow to compile.
#include "kernels/attention/sdpa.hpp"

#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "kernels/device/device.hpp"

namespace ringsim::cuda {
namespace {

namespace fe = cudnn_frontend;
using Graph = fe::graph::Graph;
using Table = SdpaProblem::Table;
using Tensor = SdpaProblem::Tensor;

std::int64_t uid_of(int operand) { return operand + 1; }

void check_cudnn(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw DeviceError(std::string("cuDNN failed: ") + cudnnGetErrorString(status));
}

void check_frontend(fe::error_t error) {
  if (error.is_bad()) throw DeviceError("cuDNN failed: " + error.get_message());
}

/// Planning runs nothing, so the device stays usable whatever the cause.
void check_planned(fe::error_t error, const SdpaProblem& problem, int compute_capability) {
  if (error.is_good()) return;
  const AttentionShape& shape = problem.shape;
  const std::size_t version = cudnnGetVersion();
  throw Unsupported(fmt::format(
      "cuDNN {}.{} has no {} attention on sm_{} for heads of size {} (values {}) and {} of {} x {} tokens, "
      "mask {}, window {}. Its reason: {}",
      version / 10000, version / 100 % 100, problem.kind == SdpaProblem::backward ? "backward" : "forward",
      compute_capability, shape.dim_qk, shape.dim_v, problem.layout == SdpaLayout::dense ? "a block" : "documents",
      shape.q_len, shape.kv_len, name_of(shape.mask), shape.window, error.get_message()));
}

class GraphWriter {
 public:
  GraphWriter(const SdpaProblem& problem, int compute_capability) : problem_(&problem) {
    graph_->set_sm_version(compute_capability);  // before any node, which copies it
    graph_->set_io_data_type(fe::DataType_t::BFLOAT16)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
  }

  std::unique_ptr<Graph> write() {
    if (problem_->kind == SdpaProblem::backward) {
      write_backward();
    } else {
      write_forward();
    }
    return std::move(graph_);
  }

 private:
  using Attributes = fe::graph::Tensor_attributes;

  void write_forward() {
    const bool with_statistics = problem_->kind == SdpaProblem::forward;
    const auto [out, statistics] =
        graph_->sdpa(input(Tensor::q), input(Tensor::k), input(Tensor::v),
                     scale_and_mask<fe::graph::SDPA_attributes>().set_generate_stats(with_statistics));
    describe(out->set_output(true), Tensor::out);
    if (with_statistics) describe(statistics->set_output(true), Tensor::statistics);
  }

  void write_backward() {
    auto options = scale_and_mask<fe::graph::SDPA_backward_attributes>();
    if (problem_->layout == SdpaLayout::ragged) {
      // Or the workspace would have that many tokens for each sequence.
      options.set_max_total_seq_len_q(problem_->shape.q_len).set_max_total_seq_len_kv(problem_->shape.kv_len);
    }
    const auto [dq, dk, dv] =
        graph_->sdpa_backward(input(Tensor::q), input(Tensor::k), input(Tensor::v), input(Tensor::out),
                              input(Tensor::d_out), input(Tensor::statistics), options);
    describe(dq->set_output(true), Tensor::dq);
    describe(dk->set_output(true), Tensor::dk);
    describe(dv->set_output(true), Tensor::dv);
  }

  template <typename Options>
  Options scale_and_mask() {
    const AttentionShape& shape = problem_->shape;
    Options options;
    options.set_attn_scale(1 / std::sqrt(static_cast<float>(shape.dim_qk)));
    if (problem_->bottom_right) options.set_diagonal_alignment(fe::DiagonalAlignment_t::BOTTOM_RIGHT);
    if (shape.mask == Mask::causal) options.set_diagonal_band_right_bound(0);
    if (shape.window > 0) options.set_diagonal_band_left_bound(static_cast<int>(shape.window));  // counts the diagonal
    if (problem_->layout != SdpaLayout::dense) {
      options.set_padding_mask(true).set_seq_len_q(table(Table::q_lengths)).set_seq_len_kv(table(Table::kv_lengths));
    }
    return options;
  }

  std::shared_ptr<Attributes> input(Tensor tensor) {
    Attributes attributes;
    describe(attributes, tensor);
    return graph_->tensor(attributes);
  }

  /// cuDNN orders the dimensions as [batch][head][token][dim], whatever the layout in memory.
  void describe(Attributes& attributes, Tensor tensor) {
    const AttentionShape& shape = problem_->shape;
    attributes.set_uid(uid_of(tensor));
    if (tensor == Tensor::statistics) {
      const bool ragged = problem_->layout == SdpaLayout::ragged;
      attributes.set_dim({shape.batch, shape.heads, shape.q_len, 1})
          .set_stride({shape.heads * shape.q_len, ragged ? 1 : shape.q_len, ragged ? shape.heads : 1, 1})
          .set_data_type(fe::DataType_t::FLOAT);
      if (ragged) attributes.set_ragged_offset(table(Table::statistics_offsets));
      return;
    }
    const bool of_keys = tensor == Tensor::k || tensor == Tensor::v || tensor == Tensor::dk || tensor == Tensor::dv;
    const bool scored = tensor == Tensor::q || tensor == Tensor::k || tensor == Tensor::dq || tensor == Tensor::dk;
    const std::int64_t dim = scored ? shape.dim_qk : shape.dim_v;
    attributes.set_dim({shape.batch, of_keys ? shape.kv_heads : shape.heads, of_keys ? shape.kv_len : shape.q_len, dim})
        .set_stride({problem_->strides[tensor].batch, dim, problem_->strides[tensor].token, 1});
    if (problem_->layout == SdpaLayout::dense) return;
    const Table of_scored = of_keys ? Table::k_offsets : Table::q_offsets;
    const Table of_values = of_keys ? Table::v_offsets : Table::out_offsets;
    attributes.set_ragged_offset(table(scored ? of_scored : of_values));
  }

  std::shared_ptr<Attributes> table(Table name) {
    std::shared_ptr<Attributes>& made = tables_[name];
    if (made) return made;
    const bool of_lengths = name == Table::q_lengths || name == Table::kv_lengths;
    return made = graph_->tensor(Attributes()
                                     .set_uid(uid_of(name))
                                     .set_dim({problem_->shape.batch + (of_lengths ? 0 : 1), 1, 1, 1})
                                     .set_stride({1, 1, 1, 1})
                                     .set_data_type(of_lengths ? fe::DataType_t::INT32 : fe::DataType_t::INT64));
  }

  const SdpaProblem* problem_;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  std::map<Table, std::shared_ptr<Attributes>> tables_;
};

std::int64_t workspace_bytes_of(const Graph& plan) {
  std::int64_t bytes = 0;
  check_frontend(plan.get_workspace_size(bytes));
  return bytes;
}

}  // namespace

struct Sdpa::State {
  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle{nullptr, cudnnDestroy};
  std::map<SdpaProblem, std::unique_ptr<Graph>> plans;
  Buffer<std::byte> workspace;
};

Sdpa::Sdpa() : state_(std::make_unique<State>()) {
  cudnnHandle_t handle = nullptr;
  check_cudnn(cudnnCreate(&handle));
  state_->handle.reset(handle);
}

Sdpa::~Sdpa() = default;

void Sdpa::run(const SdpaProblem& problem, const SdpaPointers& pointers, Stream stream) {
  cudnnHandle_t handle = state_->handle.get();
  check_cudnn(cudnnSetStream(handle, stream));
  std::unique_ptr<Graph>& plan = state_->plans[problem];
  if (!plan) {
    const int capability = compute_capability();
    std::unique_ptr<Graph> graph = GraphWriter(problem, capability).write();
    check_planned(graph->build(handle, {fe::HeurMode_t::A}), problem, capability);
    plan = std::move(graph);
  }
  std::unordered_map<std::int64_t, void*> operands;
  for (int operand = 0; operand < SdpaProblem::operands; ++operand) {
    if (pointers[operand] != nullptr) operands[uid_of(operand)] = const_cast<void*>(pointers[operand]);
  }
  std::byte* workspace = state_->workspace.reserve(std::max<std::int64_t>(workspace_bytes_of(*plan), 1));
  check_frontend(plan->execute(handle, operands, workspace));
}

std::int64_t build_sdpa_plan(const SdpaProblem& problem, int compute_capability, const std::string& device_json) {
  const auto device = std::make_shared<fe::DeviceProperties>();
  check_frontend(device->deserialize({device_json.begin(), device_json.end()}));
  const std::unique_ptr<Graph> graph = GraphWriter(problem, compute_capability).write();
  graph->set_device_properties(device);
  check_planned(graph->build({fe::HeurMode_t::A}), problem, compute_capability);
  return workspace_bytes_of(*graph);
}

}  // namespace ringsim::cuda

#include "validation/runner/attention_program.hpp"

#include "validation/runner/attention_check.hpp"
#include "validation/runner/attention_kernels.hpp"
#include "validation/runner/attention_transfers.hpp"
#include "validation/runner/inputs.hpp"

namespace ringsim::runner {
namespace {

std::vector<std::int64_t> positions_in(const std::vector<Segment>& segments) {
  std::vector<std::int64_t> positions;
  for (const Segment& segment : segments) {
    for (std::int64_t i = 0; i < segment.count; ++i) positions.push_back(segment.start + i * segment.stride);
  }
  return positions;
}

/// Calls fill(row, key) for each token and sequence of the slab.
template <typename Fill>
void load_rows(Device& device, const Slab& slab, const std::vector<std::int64_t>& positions, const Fill& fill) {
  std::vector<float> values(slab.elements());
  for (std::int64_t row = 0; row < slab.tokens * slab.batch; ++row) {
    fill(std::span(values).subspan(row * slab.width, slab.width),
         RowKey{positions[row / slab.batch], row % slab.batch});
  }
  upload(device, slab, values);
}

}  // namespace

AttentionProgram::AttentionProgram(const AttentionJob& job, int rank, Backend& backend)
    : device_(&backend.device()), buffers_(job, rank, backend.device()) {
  passes_.push_back(tasks_of(Pass::forward, backend.has_collectives()));
  if (job.backward) passes_.push_back(tasks_of(Pass::backward, backend.has_collectives()));
  for (const TaskList& tasks : passes_) backend.prepare(tasks);
}

std::vector<const char*> AttentionProgram::phases() const {
  std::vector<const char*> names{"forward", "backward"};
  names.resize(passes_.size());
  return names;
}

TaskList AttentionProgram::tasks_of(Pass pass, bool native_collectives) {
  const std::vector<Instruction> schedule = attention_schedule(buffers_.scheme(), pass);
  reserve_partial_gradients(schedule, buffers_);
  TaskList tasks;
  std::vector<int> last_task_of;
  for (std::size_t index = 0; index < schedule.size(); ++index) {
    const std::size_t first = tasks.size();
    if (collective_of(schedule[index].action)) {
      append_transfer_tasks(tasks, schedule[index], buffers_, native_collectives);
    } else {
      tasks.push_back(kernel_task(schedule, index, buffers_));
    }
    for (const int earlier : schedule[index].after) tasks[first].after.push_back(last_task_of[earlier]);
    last_task_of.push_back(tasks.size() - 1);
  }
  return tasks;
}

Slab AttentionProgram::outermost(Tensor tensor) {
  static const std::map<Tensor, Tensor> local{{Tensor::q, Tensor::local_q},     {Tensor::kv, Tensor::local_kv},
                                              {Tensor::out, Tensor::local_out}, {Tensor::d_out, Tensor::local_d_out},
                                              {Tensor::dq, Tensor::local_dq},   {Tensor::dkv, Tensor::local_dkv}};
  return buffers_.at({buffers_.scheme().ulysses > 1 ? local.at(tensor) : tensor});
}

std::vector<std::int64_t> AttentionProgram::positions_of(Tensor tensor) const {
  const AttentionScheme& scheme = buffers_.scheme();
  if (scheme.ulysses == 1 && (tensor == Tensor::kv || tensor == Tensor::dkv)) {
    return positions_in(key_segments(scheme.sequence, buffers_.ring_rank()));
  }
  const std::vector<std::int64_t> all = positions_in(query_segments(scheme.sequence, buffers_.ring_rank()));
  const std::int64_t share = buffers_.queries() / scheme.ulysses;
  const auto first = all.begin() + buffers_.ulysses_rank() * share;
  return {first, first + share};
}

void AttentionProgram::load_inputs(bool for_check) {
  buffers_.poison();
  const AttentionScheme& scheme = buffers_.scheme();
  const std::int64_t dim_qk = scheme.heads.dim_qk;
  const std::int64_t dim_v = scheme.heads.dim_v;
  const auto load = [&](Tensor tensor, const auto& fill) {
    load_rows(*device_, outermost(tensor), positions_of(tensor), fill);
  };
  const auto keys_and_values = [&](int heads, auto source_head) {
    return [=](std::span<float> row, RowKey key) {
      for (int head = 0; head < heads; ++head) {
        key.head = source_head(head);
        fill_row(row.subspan(head * dim_qk, dim_qk), Input::k, key);
        fill_row(row.subspan(heads * dim_qk + head * dim_v, dim_v), Input::v, key);
      }
    };
  };

  load(Tensor::q, [&](std::span<float> row, RowKey key) {
    for (; key.head < scheme.heads.heads; ++key.head) fill_row(row.subspan(key.head * dim_qk, dim_qk), Input::q, key);
  });
  load(Tensor::kv, keys_and_values(scheme.heads.kv_heads, std::identity()));
  if (scheme.ulysses > 1) {
    const auto source_head = [&](int head) { return buffers_.source_kv_head(buffers_.ulysses_rank(), head); };
    load_rows(*device_, buffers_.at({Tensor::kv}).rows(0, buffers_.cached()),
              positions_in(key_segments(scheme.sequence, buffers_.ring_rank())),
              keys_and_values(buffers_.kv_heads(), source_head));
  }
  if (passes_.size() == 1) return;
  const CheckedRows checked(scheme);
  load(Tensor::d_out, [&](std::span<float> row, RowKey key) {
    for (; key.head < scheme.heads.heads; ++key.head) {
      if (!for_check || checked.contains(key)) fill_row(row.subspan(key.head * dim_v, dim_v), Input::d_out, key);
    }
  });
}

HeldTensor AttentionProgram::result(Tensor tensor) {
  return {positions_of(tensor), download(*device_, outermost(tensor))};
}

}  // namespace ringsim::runner

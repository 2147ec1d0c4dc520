#include "validation/runner/attention_program.hpp"

#include "validation/runner/attention_check.hpp"
#include "validation/runner/attention_kernels.hpp"
#include "validation/runner/attention_transfers.hpp"

namespace ringsim::runner {
namespace {

std::vector<std::int64_t> positions_in(const std::vector<Segment>& segments) {
  std::vector<std::int64_t> positions;
  for (const Segment& segment : segments) {
    for (std::int64_t i = 0; i < segment.count; ++i) positions.push_back(segment.start + i * segment.stride);
  }
  return positions;
}

HeldTensor at_positions(const Slab& slab, std::vector<std::int64_t> positions) {
  return {slab, [batch = slab.batch, positions = std::move(positions)](std::int64_t row) {
            return RowKey{positions[row / batch], row % batch};
          }};
}

}  // namespace

AttentionProgram::AttentionProgram(const AttentionJob& job, int rank, Backend& backend)
    : device_(&backend.device()), buffers_(job, rank, backend.device()) {
  passes_.push_back(tasks_of(Pass::forward, job.compute_streams, backend.has_collectives()));
  if (job.backward) passes_.push_back(tasks_of(Pass::backward, job.compute_streams, backend.has_collectives()));
  for (const TaskList& tasks : passes_) backend.prepare(tasks);
}

std::vector<const char*> AttentionProgram::phases() const {
  std::vector<const char*> names{"forward", "backward"};
  names.resize(passes_.size());
  return names;
}

TaskList AttentionProgram::tasks_of(Pass pass, int compute_streams, bool native_collectives) {
  const std::vector<Instruction> schedule = attention_schedule(buffers_.scheme(), pass, compute_streams);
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

HeldTensor AttentionProgram::held(Tensor tensor) {
  static const std::map<Tensor, Tensor> local{{Tensor::q, Tensor::local_q},     {Tensor::kv, Tensor::local_kv},
                                              {Tensor::out, Tensor::local_out}, {Tensor::d_out, Tensor::local_d_out},
                                              {Tensor::dq, Tensor::local_dq},   {Tensor::dkv, Tensor::local_dkv}};
  static const std::map<Tensor, Tensor> of_shard{{Tensor::q, Tensor::shard_q}, {Tensor::out, Tensor::shard_out}};
  const AttentionScheme& scheme = buffers_.scheme();
  const Tensor inner = scheme.cache_shards > 1 ? of_shard.at(tensor) : tensor;
  const Slab slab = buffers_.at({scheme.ulysses > 1 ? local.at(tensor) : inner});
  const std::int64_t first = buffers_.ulysses_rank() * slab.tokens;
  if (scheme.decodes) {
    const SequenceRange own = decoded_sequences(scheme, buffers_.ring_rank());
    const RowKey newest{scheme.sequence.cached - 1, 0,
                        std::int64_t{buffers_.shard()} * (scheme.heads.heads / scheme.cache_shards)};
    return {slab, [=](std::int64_t row) -> std::optional<RowKey> {
              if (first + row >= own.count) return std::nullopt;
              return RowKey{newest.position, own.first + first + row, newest.head};
            }};
  }
  const bool has_cache = scheme.ulysses == 1 && (tensor == Tensor::kv || tensor == Tensor::dkv);
  const std::vector<std::int64_t> all =
      positions_in((has_cache ? key_segments : query_segments)(scheme.sequence, buffers_.ring_rank()));
  return at_positions(slab, {all.begin() + first, all.begin() + first + slab.tokens});
}

HeldTensor AttentionProgram::held_cache() {
  const AttentionScheme& scheme = buffers_.scheme();
  const Slab slab = buffers_.at({Tensor::kv}).rows(0, buffers_.cached());
  if (!scheme.decodes) return at_positions(slab, positions_in(key_segments(scheme.sequence, buffers_.ring_rank())));
  const std::int64_t keys = decoded_keys(scheme);
  const std::int64_t first = keys * (buffers_.ring_rank() * scheme.cache_shards + buffers_.shard());
  return {slab, [=](std::int64_t row) { return RowKey{first + row % keys, row / keys}; }};
}

void AttentionProgram::load_inputs(bool for_check, HostWork& work) {
  buffers_.poison();
  const AttentionScheme& scheme = buffers_.scheme();
  const std::int64_t dim_qk = scheme.heads.dim_qk;
  const std::int64_t dim_v = scheme.heads.dim_v;
  const auto load = [&](const HeldTensor& tensor, const auto& fill) {
    upload_rows(*device_, tensor.slab, work, [&](std::span<float> values, std::int64_t row) {
      if (const std::optional<RowKey> key = tensor.key_of(row)) fill(values, *key);
    });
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

  load(held(Tensor::q), [&](std::span<float> row, RowKey key) {
    for (; !row.empty(); row = row.subspan(dim_qk), ++key.head) fill_row(row.first(dim_qk), Input::q, key);
  });
  if (!scheme.decodes) load(held(Tensor::kv), keys_and_values(scheme.heads.kv_heads, std::identity()));
  if (scheme.decodes || scheme.ulysses > 1) {
    const auto source_head = [&](int head) { return buffers_.source_kv_head(buffers_.ulysses_rank(), head); };
    load(held_cache(), keys_and_values(buffers_.kv_heads(), source_head));
  }
  if (passes_.size() == 1) return;
  const CheckedRows checked(scheme);
  load(held(Tensor::d_out), [&](std::span<float> row, RowKey key) {
    for (; !row.empty(); row = row.subspan(dim_v), ++key.head) {
      if (!for_check || checked.contains(key)) fill_row(row.first(dim_v), Input::d_out, key);
    }
  });
}

}  // namespace ringsim::runner

#include "validation/runner/device.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"

namespace ringsim::runner {

void for_each_block(const AttentionShape& heads, std::span<const AttentionBlock> blocks, const AttentionSlabs& slabs,
                    const std::function<void(const AttentionShape&, const AttentionSlabs&)>& visit) {
  std::int64_t gradient_row = 0;
  for (const AttentionBlock& block : blocks) {
    const auto queries = [&](const Slab& slab) { return slab.rows(block.q_begin, block.q_len); };
    const auto keys = [&](const Slab& slab) { return slab.rows(block.kv_begin, block.kv_len); };
    const auto key_gradients = [&](const Slab& slab) { return slab.rows(gradient_row, block.kv_len); };
    visit(shape_of(block, heads),
          {queries(slabs.q), keys(slabs.k), keys(slabs.v), queries(slabs.out), queries(slabs.lse), queries(slabs.d_out),
           queries(slabs.dq), key_gradients(slabs.dk), key_gradients(slabs.dv)});
    gradient_row += block.kv_len;
  }
}

void append_run(std::vector<RowRun>& runs, const RowRun& run) {
  RowRun* last = runs.empty() ? nullptr : &runs.back();
  if (last != nullptr && last->to + last->count == run.to && last->from + last->count == run.from) {
    last->count += run.count;
  } else {
    runs.push_back(run);
  }
}

void Kernels::copy_rows(const Slab& to, const Slab& from, std::span<const RowRun> runs) {
  for (const RowRun& run : runs) copy(to.rows(run.to, run.count), from.rows(run.from, run.count));
}

void Kernels::accumulate_rows(const Slab& to, const Slab& from, std::span<const RowRun> runs) {
  for (const RowRun& run : runs) accumulate(to.rows(run.to, run.count), from.rows(run.from, run.count));
}

void Kernels::merge_rows(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse,
                         std::span<const RowRun> runs) {
  for (const auto& [to, from, count] : runs)
    merge(out.rows(to, count), lse.rows(to, count), block_out.rows(from, count), block_lse.rows(from, count));
}

Slab Memory::allocate(DataType type, std::int64_t tokens, std::int64_t batch, std::int64_t width) {
  const double bytes = 1.0 * tokens * batch * width * bytes_of(type);
  // Refused here, before the count can overflow.
  if (bytes > 1e15) throw RunError("too little memory: one tensor needs " + format_bytes(bytes));
  std::shared_ptr<std::byte> data = device_->allocate(std::max(bytes, 1.0));
  const Slab slab{data.get(), type == DataType::fp32 ? type : DataType::bf16, tokens, batch, width, width};
  tensors_.emplace_back(std::move(data), slab);
  return slab;
}

void Memory::poison() {
  for (const auto& tensor : tensors_) device_->kernels(RingStream::compute).fill(tensor.second, NAN);
  device_->drain();
}

void upload(Device& device, const Slab& to, const std::vector<float>& values) {
  if (to.type == DataType::fp32) {
    device.copy_and_wait(to.data, values.data(), to.bytes());
    return;
  }
  std::vector<Bf16> rounded(values.size());
  std::ranges::transform(values, rounded.begin(), to_bf16);
  device.copy_and_wait(to.data, rounded.data(), to.bytes());
}

std::vector<float> download(Device& device, const Slab& from) {
  std::vector<float> values(from.elements());
  if (from.type == DataType::fp32) {
    device.copy_and_wait(values.data(), from.data, from.bytes());
    return values;
  }
  std::vector<Bf16> rounded(values.size());
  device.copy_and_wait(rounded.data(), from.data, from.bytes());
  std::ranges::transform(rounded, values.begin(), [](Bf16 value) { return to_float(value); });
  return values;
}

}  // namespace ringsim::runner

#include "validation/runner/moe_program.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace ringsim::runner {

MoeShape moe_shape(const MoeJob& job) {
  return {job.hidden, job.width, job.top_k, job.ffn_experts, job.zero_experts, job.copy_experts, job.constant_experts};
}

void fill_moe_row(std::span<float> values, Input input, std::int64_t row) {
  fill_row(values, input, {row},
           input == Input::x || input == Input::constant_vectors ? 1 : 1 / std::sqrt(values.size()));
}

MoeProgram::MoeProgram(const MoeJob& job, int rank, Backend& backend)
    : job_(job),
      rank_(rank),
      backend_(&backend),
      device_(&backend.device()),
      members_(job.ranks),
      memory_(*device_),
      visiting_memory_(*device_) {
  if (1.0 * job.ranks * job.tokens * job.top_k > std::numeric_limits<std::int32_t>::max()) {
    throw InputError("moe.tokens: the layer has over 2^31 routed rows; export a shorter context");
  }
  std::iota(members_.begin(), members_.end(), 0);
  const MoeShape shape = moe_shape(job);
  const std::int64_t own_experts = job.ffn_experts / job.ranks;
  const auto matrix = [&](std::int64_t rows, std::int64_t width) { return memory_.allocate(job.type, rows, 1, width); };
  const auto words = [&](std::int64_t rows, std::int64_t width) {
    return memory_.allocate(DataType::fp32, rows, 1, width);
  };
  slabs_ = {.x = matrix(job.tokens, job.hidden),
            .router = matrix(shape.experts(), job.hidden),
            .constant_mix = matrix(std::int64_t{2} * job.constant_experts, job.hidden),
            .constant_vectors = matrix(job.constant_experts, job.hidden),
            .up = matrix(own_experts * 2 * job.width, job.hidden),
            .down = matrix(own_experts * job.hidden, job.width),
            .logits = words(job.tokens, shape.experts()),
            .chosen = words(job.tokens, job.top_k),
            .gates = words(job.tokens, job.top_k),
            .offsets = words(1, job.ffn_experts + 1),
            .row_of_slot = words(job.tokens, job.top_k),
            .rows = matrix(job.tokens * job.top_k, job.hidden),
            .expert_out = matrix(job.tokens * job.top_k, job.hidden),
            .y = matrix(job.tokens, job.hidden)};
  all_offsets_ = words(job.ranks, job.ffn_experts + 1);
  routing_tasks_ = {{"route", RingStream::compute,
                     [shape, slabs = slabs_](Kernels& kernels) { kernels.route_and_permute(shape, slabs); }},
                    {"gather_counts",
                     RingStream::transfer,
                     nullptr,
                     all_gather(members_, rank, slabs_.offsets, all_offsets_, backend.has_collectives()),
                     {0}}};
  backend.prepare(routing_tasks_);
}

void MoeProgram::load_inputs(bool /*for_check*/, HostWork& work) {
  memory_.poison();
  const auto load = [&](const Slab& slab, Input input, int share) {
    upload_rows(*device_, slab, work, [&](std::span<float> values, std::int64_t row) {
      fill_moe_row(values, input, share * slab.tokens + row);
    });
  };
  load(slabs_.x, Input::x, rank_);
  load(slabs_.up, Input::up, rank_);
  load(slabs_.down, Input::down, rank_);
  load(slabs_.router, Input::router, 0);
  load(slabs_.constant_mix, Input::constant_mix, 0);
  load(slabs_.constant_vectors, Input::constant_vectors, 0);
}

const TaskList& MoeProgram::tasks(int phase) {
  if (phase == 0) return routing_tasks_;
  std::vector<std::int32_t> offsets(all_offsets_.elements());
  device_->copy_and_wait(offsets.data(), all_offsets_.data, all_offsets_.bytes());
  if (offsets != known_offsets_) {
    known_offsets_ = std::move(offsets);
    write_expert_tasks();
    backend_->prepare(expert_tasks_);
  }
  return expert_tasks_;
}

void MoeProgram::write_expert_tasks() {
  const auto first_row = [&](int rank, int expert) { return known_offsets_[rank * all_offsets_.width + expert]; };
  const auto row_count = [&](int rank, int expert) { return first_row(rank, expert + 1) - first_row(rank, expert); };
  const int own_experts = job_.ffn_experts / job_.ranks;
  const int first_own = rank_ * own_experts;

  std::vector<std::int32_t> visiting_offsets{0};
  for (int expert = first_own; expert < first_own + own_experts; ++expert) {
    visiting_offsets.push_back(visiting_offsets.back());
    for (const int peer : members_) visiting_offsets.back() += row_count(peer, expert);
  }
  visiting_memory_ = Memory(*device_);
  slabs_.visiting_rows = visiting_memory_.allocate(job_.type, visiting_offsets.back(), 1, job_.hidden);
  slabs_.visiting_out = visiting_memory_.allocate(job_.type, visiting_offsets.back(), 1, job_.hidden);
  visiting_memory_.poison();

  // One message for each rank and expert, so that rows arrive sorted by expert.
  Transfer dispatch{members_, rank_};
  Transfer collect = dispatch;
  for (int expert = 0; expert < job_.ffn_experts; ++expert) {
    const int count = row_count(rank_, expert);
    if (count == 0) continue;
    dispatch.sends.push_back({expert / own_experts, slabs_.rows.rows(first_row(rank_, expert), count)});
    collect.receives.push_back({expert / own_experts, slabs_.expert_out.rows(first_row(rank_, expert), count)});
  }
  std::int64_t row = 0;
  for (int expert = first_own; expert < first_own + own_experts; ++expert) {
    for (const int peer : members_) {
      const int count = row_count(peer, expert);
      if (count == 0) continue;
      dispatch.receives.push_back({peer, slabs_.visiting_rows.rows(row, count)});
      collect.sends.push_back({peer, slabs_.visiting_out.rows(row, count)});
      row += count;
    }
  }
  const MoeShape shape = moe_shape(job_);
  const auto experts = [shape, visiting_offsets, slabs = slabs_](Kernels& kernels) {
    kernels.experts(shape, visiting_offsets, slabs);
  };
  const auto combine = [shape, slabs = slabs_](Kernels& kernels) { kernels.combine(shape, slabs); };
  expert_tasks_ = {{"dispatch", RingStream::transfer, nullptr, dispatch},
                   {"experts", RingStream::compute, experts, {}, {0}},
                   {"return_rows", RingStream::transfer, nullptr, collect, {1}},
                   {"combine", RingStream::compute, combine, {}, {2}}};
}

}  // namespace ringsim::runner

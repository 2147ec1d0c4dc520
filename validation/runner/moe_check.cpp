#include <algorithm>
#include <iterator>

#include "kernels/reference/moe.hpp"
#include "validation/runner/moe_program.hpp"

namespace ringsim::runner {
namespace {

constexpr const char* moe_activity = "checking against the one-rank layer";

/// Rows [first, first + count) of an input, into `values`.
void make_rows(std::vector<float>& values, const MoeJob& job, Input input, std::int64_t first, std::int64_t count,
               HostWork& work) {
  const std::int64_t width = input == Input::down ? job.width : job.hidden;
  values.resize(count * width);
  for (std::int64_t row = 0; row < count; ++row) {
    work.progress(moe_activity);
    fill_moe_row(std::span(values).subspan(row * width, width), input, first + row);
  }
}

/// The layer's output for the tokens `x`. It makes one expert's weights at a time, since all may not fit.
std::vector<float> one_rank_layer(const MoeJob& job, const std::vector<float>& x, HostWork& work) {
  const MoeShape shape = moe_shape(job);
  const std::int64_t hidden = job.hidden;
  const std::int64_t width = job.width;
  const std::int64_t tokens = std::ssize(x) / hidden;
  const std::int64_t slots = tokens * job.top_k;
  std::vector<std::int32_t> chosen(slots), row_of_slot(slots), offsets(job.ffn_experts + 1);
  std::vector<float> logits(tokens * shape.experts()), gates(slots), rows(slots * hidden), out(slots * hidden);
  std::vector<float> router, up, down, mix, vectors;
  make_rows(router, job, Input::router, 0, shape.experts(), work);
  reference::route(shape, tokens,
                   {x.data(), router.data(), nullptr, nullptr, logits.data(), chosen.data(), gates.data()});
  reference::permute(shape, tokens, {x.data(), chosen.data(), offsets.data(), row_of_slot.data(), rows.data()});
  for (std::int64_t expert = 0; expert < job.ffn_experts; ++expert) {
    if (offsets[expert] == offsets[expert + 1]) continue;
    make_rows(up, job, Input::up, expert * 2 * width, 2 * width, work);
    make_rows(down, job, Input::down, expert * hidden, hidden, work);
    for (std::int32_t row = offsets[expert]; row < offsets[expert + 1]; ++row) {
      work.progress(moe_activity);
      reference::experts(shape, {row, row + 1}, {rows.data(), up.data(), down.data(), out.data()});
    }
  }
  make_rows(mix, job, Input::constant_mix, 0, std::int64_t{2} * job.constant_experts, work);
  make_rows(vectors, job, Input::constant_vectors, 0, job.constant_experts, work);
  std::vector<float> y(x.size());
  reference::combine(
      shape, tokens,
      {x.data(), chosen.data(), gates.data(), row_of_slot.data(), out.data(), mix.data(), vectors.data(), y.data()});
  return y;
}

}  // namespace

std::vector<NamedDifference> check_results(const MoeJob& job, std::span<MoeProgram> programs, HostWork& work) {
  constexpr double affordable_products = 1e10;
  const double products = 3.0 * job.tokens * job.top_k * job.hidden * job.width * programs.size();
  const std::int64_t one_in = std::max(1.0, std::min(products / affordable_products, job.tokens / 4.0));
  std::vector<float> x, found;
  for (const MoeProgram& program : programs) {
    RowReader y = program.result();
    for (std::int64_t token = 0; token < job.tokens; token += one_in) {
      work.progress(moe_activity);
      x.resize(x.size() + job.hidden);
      fill_moe_row(std::span(x).last(job.hidden), Input::x, program.rank() * job.tokens + token);
      std::copy_n(y[token], job.hidden, std::back_inserter(found));
    }
  }
  Difference difference;
  difference.add(found.data(), one_rank_layer(job, x, work).data(), std::ssize(found));
  return {{"y", difference}};
}

}  // namespace ringsim::runner

#include "validation/runner/cpu_device.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>

#include "kernels/reference/attention.hpp"
#include "kernels/reference/moe.hpp"
#include "sim/core/units.hpp"

namespace ringsim::runner {
namespace {

void store_element(float& to, float value) { to = value; }
void store_element(Bf16& to, float value) { to = to_bf16(value); }

/// Sets each element of `to` to combine(its value, that of `from`).
template <typename Combine>
void combine_elements(const Slab& to, const Slab& from, const Combine& combine) {
  with_view(to, [&](auto to_view) {
    with_view(from, [&](auto from_view) {
      const std::int64_t width = to.width;
      for (std::int64_t row = 0; row < to.tokens * to.batch; ++row) {
        auto* target = to_view.at(row % to.batch, row / to.batch);
        const auto* source = from_view.at(row % to.batch, row / to.batch);
#pragma omp simd
        for (std::int64_t i = 0; i < width; ++i)
          store_element(target[i], combine(to_float(target[i]), to_float(source[i])));
      }
    });
  });
}

void copy_elements(const Slab& to, const Slab& from) {
  combine_elements(to, from, [](float, float value) { return value; });
}

/// fp32 copies of a kernel's bf16 operands. Outputs are written back when the object goes.
class Widened {
 public:
  Widened() = default;
  Widened(const Widened&) = delete;
  Widened& operator=(const Widened&) = delete;
  ~Widened() {
    for (const auto& [narrow, wide] : outputs_) copy_elements(narrow, wide);
  }

  View<const float> input(const Slab& slab) {
    if (slab.type == DataType::fp32) return slab.view<float>();
    const Slab wide = twin(slab);
    copy_elements(wide, slab);
    return wide.view<float>();
  }

  View<float> output(const Slab& slab) {
    if (slab.type == DataType::fp32) return slab.view<float>();
    return outputs_.emplace_back(slab, twin(slab)).second.view<float>();
  }

 private:
  Slab twin(const Slab& slab) {
    float* data = storage_.emplace_back(slab.elements()).data();
    return {reinterpret_cast<std::byte*>(data), DataType::fp32, slab.tokens, slab.batch, slab.width, slab.width};
  }

  std::list<std::vector<float>> storage_;
  std::vector<std::pair<Slab, Slab>> outputs_;
};

void attend_on_cpu(const AttentionShape& shape, const AttentionSlabs& slabs) {
  Widened wide;
  reference::attention(shape, {wide.input(slabs.q), wide.input(slabs.k), wide.input(slabs.v), wide.output(slabs.out),
                               slabs.lse.view<float>()});
}

void attend_backward_on_cpu(const AttentionShape& shape, const AttentionSlabs& slabs) {
  Widened wide;
  reference::attention_backward(shape, {wide.input(slabs.q), wide.input(slabs.k), wide.input(slabs.v),
                                        wide.input(slabs.out), wide.input(slabs.d_out), slabs.lse.view<float>(),
                                        wide.output(slabs.dq), wide.output(slabs.dk), wide.output(slabs.dv)});
}

class CpuKernels : public Kernels {
 public:
  void fill(const Slab& to, float value) override {
    combine_elements(to, to, [value](float, float) { return value; });
  }
  void copy(const Slab& to, const Slab& from) override { copy_elements(to, from); }
  void accumulate(const Slab& to, const Slab& from) override { combine_elements(to, from, std::plus<>()); }
  void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) override { std::memcpy(to, from, bytes); }

  void attention(const AttentionShape& heads, std::span<const AttentionBlock> blocks, const AttentionSlabs& slabs,
                 Pass pass) override {
    for_each_block(heads, blocks, slabs, pass == Pass::forward ? attend_on_cpu : attend_backward_on_cpu);
  }

  void merge(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse) override {
    // A few tokens at a time, so that their fp32 copy stays in the cache.
    constexpr std::int64_t piece = 16;
    for (std::int64_t first = 0; first < out.tokens; first += piece) {
      const auto part = [&](const Slab& slab) { return slab.rows(first, std::min(piece, out.tokens - first)); };
      Widened wide;
      reference::merge(part(out).extent(lse.width), {part(out).view<float>(), part(lse).view<float>(),
                                                     wide.input(part(block_out)), part(block_lse).view<float>()});
    }
  }

  void route_and_permute(const MoeShape& shape, const MoeSlabs& slabs) override {
    Widened wide;
    const float* x = wide.input(slabs.x).data;
    reference::route(shape, slabs.x.tokens,
                     {.x = x,
                      .router = wide.input(slabs.router).data,
                      .logits = slabs.logits.as<float>(),
                      .chosen = slabs.chosen.as<std::int32_t>(),
                      .gates = slabs.gates.as<float>()});
    reference::permute(shape, slabs.x.tokens,
                       {x, slabs.chosen.as<std::int32_t>(), slabs.offsets.as<std::int32_t>(),
                        slabs.row_of_slot.as<std::int32_t>(), wide.output(slabs.rows).data});
  }

  void experts(const MoeShape& shape, const std::vector<std::int32_t>& offsets, const MoeSlabs& slabs) override {
    Widened wide;
    reference::experts(shape, offsets,
                       {wide.input(slabs.visiting_rows).data, wide.input(slabs.up).data, wide.input(slabs.down).data,
                        wide.output(slabs.visiting_out).data});
  }

  void combine(const MoeShape& shape, const MoeSlabs& slabs) override {
    Widened wide;
    reference::combine(
        shape, slabs.x.tokens,
        {wide.input(slabs.x).data, slabs.chosen.as<std::int32_t>(), slabs.gates.as<float>(),
         slabs.row_of_slot.as<std::int32_t>(), wide.input(slabs.expert_out).data, wide.input(slabs.constant_mix).data,
         wide.input(slabs.constant_vectors).data, wide.output(slabs.y).data});
  }
};

class CpuDevice : public Device {
 public:
  explicit CpuDevice(int sharers) : limit_bytes_(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / sharers) {}

  std::string name() const override { return "cpu"; }
  std::string versions() const override { return "reference kernels, compiler " __VERSION__; }

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) override {
    // Linux grants more than it has, and kills the process when the pages are touched.
    void* data = used_bytes_ + bytes <= limit_bytes_ ? std::calloc(bytes, 1) : nullptr;
    if (data == nullptr) {
      throw RunError(fmt::format("too little memory: {} more is needed, with {} of this process's {} in use",
                                 format_bytes(bytes), format_bytes(used_bytes_), format_bytes(limit_bytes_)));
    }
    used_bytes_ += bytes;
    return {static_cast<std::byte*>(data), [this, bytes](std::byte* held) {
              used_bytes_ -= bytes;
              std::free(held);
            }};
  }

  void copy_and_wait(void* to, const void* from, std::int64_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  Kernels& kernels(RingStream /*stream*/) override { return kernels_; }

  void mark(int number, RingStream /*stream*/) override { marks_[number] = std::chrono::steady_clock::now(); }
  // Kernels end before their call returns, so there is never anything to wait for.
  void await(int /*number*/, RingStream /*stream*/) override {}
  void drain() override {}
  double seconds_between(int first_mark, int second_mark) override {
    return std::chrono::duration<double>(marks_.at(second_mark) - marks_.at(first_mark)).count();
  }

 private:
  CpuKernels kernels_;
  std::map<int, std::chrono::steady_clock::time_point> marks_;
  std::int64_t limit_bytes_;
  std::int64_t used_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> cpu_device(int sharers) { return std::make_unique<CpuDevice>(sharers); }

}  // namespace ringsim::runner

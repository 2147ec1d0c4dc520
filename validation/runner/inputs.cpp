#include "validation/runner/inputs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numbers>

namespace ringsim::runner {
namespace {

/// SplitMix64's step.
std::uint64_t scrambled(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

/// The nearest bf16. Ties go away from zero, which unlike to_bf16 needs no branch.
float without_low_bits(float value) {
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x8000) & 0xffff0000);
}

}  // namespace

std::uint64_t row_hash(Input input, const RowKey& key) {
  std::uint64_t hash = scrambled(static_cast<std::uint64_t>(input));
  for (const std::int64_t part : {key.position, key.sequence, key.head}) hash = scrambled(hash + part);
  return hash;
}

void fill_row(std::span<float> row, Input input, const RowKey& key, float deviation) {
  const std::uint64_t seed = row_hash(input, key);
  const float scale = deviation * std::numbers::sqrt3_v<float> / 0x1p15F;
  // A hash gives four values, each of more bits than bf16 keeps.
  std::array<std::uint64_t, 32> hashes;
  std::array<std::int16_t, 4 * hashes.size()> draws;
  for (std::size_t first = 0; first < row.size(); first += draws.size()) {
    const std::size_t count = std::min(draws.size(), row.size() - first);
    for (std::size_t i = 0; 4 * i < count; ++i) hashes[i] = scrambled(seed + first + i);
    std::memcpy(draws.data(), hashes.data(), count * sizeof(draws[0]));
    float* values = &row[first];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) values[i] = without_low_bits(scale * draws[i]);
  }
}

void Difference::add(const float* found, const float* expected, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const double error = double{found[i]} - expected[i];
    squared_error += error * error;
    squared_expected += double{expected[i]} * expected[i];
  }
}

}  // namespace ringsim::runner

#include "sim/import/jobs/arithmetic_text.hpp"

#include <algorithm>
#include <cstdlib>

#include "sim/core/dump_text.hpp"

namespace ringsim {
namespace {

/// A value that is absent, or too large to multiply safely, spoils the whole.
class WholeArithmetic {
 public:
  explicit WholeArithmetic(std::string_view text) : rest_(text) {}

  std::optional<std::int64_t> all() {
    const std::int64_t value = sum();
    return is_sound_ && !take("") ? std::optional(value) : std::nullopt;
  }

 private:
  /// With no sign: whether anything is left.
  bool take(std::string_view sign) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\n")));
    if (rest_.empty() || !rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  std::int64_t checked(std::int64_t value, bool is_sound = true) {
    is_sound_ = is_sound_ && is_sound && std::abs(value) < std::int64_t{1} << 31;
    return is_sound_ ? value : 1;
  }

  std::int64_t factor() {
    if (take("(")) {
      const std::int64_t value = sum();
      return checked(value, take(")"));
    }
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(digits.size());
    const std::optional<int> value = whole_number(digits);
    return checked(value.value_or(1), value.has_value());
  }

  std::int64_t product() {
    std::int64_t value = factor();
    while (is_sound_) {
      const bool multiplies = take("*");
      const bool divides = !multiplies && (take("//") || take("/"));
      if (!multiplies && !divides && !take("%")) break;
      const std::int64_t other = factor();
      if (!multiplies && other == 0) return checked(1, false);
      value = checked(multiplies ? value * other : (divides ? value / other : value % other));
    }
    return value;
  }

  std::int64_t sum() {
    std::int64_t value = product();
    for (bool adds = false; is_sound_ && ((adds = take("+")) || take("-"));) {
      value = checked(value + (adds ? 1 : -1) * product());
    }
    return value;
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

}  // namespace

std::optional<std::int64_t> whole_arithmetic(std::string_view text) {
  constexpr std::size_t max_length = 200;  // which also bounds the depth of brackets
  return text.size() > max_length ? std::nullopt : WholeArithmetic(text).all();
}

}  // namespace ringsim

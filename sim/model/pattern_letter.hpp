#pragma once

namespace ringsim {

/// How a model's `pattern` spells a kind of part.
struct PatternLetter {
  char symbol;
  const char* meaning;
};

}  // namespace ringsim

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace ringsim {

inline constexpr std::size_t max_module_pattern_bytes = 4000;

/// Patterns for the dotted names of a checkpoint's modules, as quantization configs list them. A plain name or a glob
/// matches any run of whole parts, so "mlp.gate" is "model.layers.3.mlp.gate" but not its neighbour "gate_proj". After
/// "re:" comes a regular expression for the start of the name.
class ModulePatterns {
 public:
  ModulePatterns();
  ~ModulePatterns();
  ModulePatterns(const ModulePatterns&) = delete;
  ModulePatterns& operator=(const ModulePatterns&) = delete;

  /// Throws InputError if the pattern is not valid.
  void add(std::string_view pattern, int rank);
  bool empty() const;

  /// The highest rank of a pattern that matches one of the names, or -1. Throws InputError once the patterns have
  /// taken too much work.
  int highest_match(std::span<const std::string> names);

 private:
  struct Index;
  std::unique_ptr<Index> index_;
};

}  // namespace ringsim

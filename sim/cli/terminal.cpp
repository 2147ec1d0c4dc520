#include "sim/cli/terminal.hpp"

#include <cstdio>
#include <string>
#include <string_view>

#include "sim/core/errors.hpp"
#include "sim/core/printable.hpp"

namespace ringsim {
namespace {

std::FILE* const real_stdout = stdout;

ssize_t write_printable(void* cookie, const char* data, std::size_t size) {
  auto* const stream = static_cast<std::FILE*>(cookie);
  // Only the progress line starts by wiping itself; a message starts with words of ours.
  constexpr std::string_view wipe = "\r\033[K";
  const std::string_view text(data, size);
  const std::size_t own = stream != real_stdout && text.starts_with(wipe) ? wipe.size() : 0;
  const std::string shown = std::string(text.substr(0, own)) + printable(text.substr(own), "\n\t");
  std::fwrite(shown.data(), 1, shown.size(), stream);
  std::fflush(stream);
  return static_cast<ssize_t>(size);
}

/// With no buffer, whose end could part the bytes of a character.
std::FILE* guarded(std::FILE* stream) {
  std::FILE* const guard = fopencookie(stream, "w", {.write = write_printable});
  if (guard == nullptr) throw InternalError("cannot open a standard stream");
  std::setvbuf(guard, nullptr, _IONBF, 0);
  return guard;
}

}  // namespace

void guard_standard_streams() {
  stdout = guarded(stdout);
  stderr = guarded(stderr);
}

bool standard_output_failed() { return std::fflush(real_stdout) != 0 || std::ferror(real_stdout) != 0; }

}  // namespace ringsim

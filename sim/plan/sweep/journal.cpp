#include "sim/plan/sweep/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

InputError cannot_write(const std::filesystem::path& file) {
  return InputError{fmt::format("{}: cannot write: {}", file.string(), std::strerror(errno))};
}

}  // namespace

Journal::Journal(std::filesystem::path file, const std::string& header)
    : file_(std::move(file)), descriptor_(open(file_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW, 0666)) {
  if (descriptor_ < 0) throw cannot_write(file_);
  try {
    open_at_end(header);
  } catch (const InputError&) {
    close(descriptor_);
    throw;
  }
}

Journal::~Journal() { close(descriptor_); }

void Journal::open_at_end(const std::string& header) {
  // Some cluster file systems have no locks, which is no reason to stop.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(fmt::format("{}: the same sweep is already running", file_.string()));
  }
  std::ifstream input(file_, std::ios::binary);
  off_t whole_bytes = 0;
  for (std::string line; std::getline(input, line) && !input.eof();) {
    if (whole_bytes == 0 && line != header) {
      throw InputError(fmt::format("{}: holds something other than this sweep; move or delete it", file_.string()));
    }
    if (whole_bytes > 0) earlier_lines_.push_back(line);
    whole_bytes += std::ssize(line) + 1;
  }
  if (ftruncate(descriptor_, whole_bytes) != 0) throw cannot_write(file_);
  if (whole_bytes == 0) append(header);
}

void Journal::append(const std::string& line) {
  const std::string text = line + "\n";
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written < 0) throw cannot_write(file_);
    rest.remove_prefix(written);
  }
}

void Journal::remove() { unlink(file_.c_str()); }

}  // namespace ringsim

#include "sim/core/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "sim/core/errors.hpp"
#include "sim/core/file_bytes.hpp"
#include "sim/core/file_seal.hpp"
#include "sim/core/read_log.hpp"

namespace ringsim {
namespace {

InputError unreadable(const std::filesystem::path& path, const std::string& why) {
  return InputError{fmt::format("{}: {}", path.string(), why)};
}

void check_file_size(const std::filesystem::path& path, std::uintmax_t bytes, std::int64_t max_bytes) {
  if (std::cmp_greater(bytes, max_bytes))
    throw unreadable(path, fmt::format("larger than the limit of {:g} MB", max_bytes / 1e6));
}

std::string as_text(const std::filesystem::path& path, std::string text) {
  if (text.find('\0') != std::string::npos) throw unreadable(path, "binary or UTF-16 data; save it as UTF-8 text");
  return text;
}

std::string without_byte_order_mark(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::string bytes_on_disk(const std::filesystem::path& path, std::int64_t max_bytes) {
  std::error_code no_size;  // a pipe has none
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size) check_file_size(path, size, max_bytes);
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 4096> buffer{};
  while (file.read(buffer.data(), buffer.size()) || file.gcount() > 0) {
    text.append(buffer.data(), file.gcount());
    check_file_size(path, text.size(), max_bytes);
  }
  if (!file.eof()) throw unreadable(path, fmt::format("cannot read: {}", std::strerror(errno)));
  return without_byte_order_mark(std::move(text));
}

}  // namespace

std::string read_installed_file(const std::filesystem::path& path, std::int64_t max_bytes) {
  return as_text(path, bytes_on_disk(path, max_bytes));
}

std::string read_file_bytes(const std::filesystem::path& path, std::int64_t max_bytes) {
  ReadLog::add(path);
  const FileSeal* seal = FileSeal::current();
  if (seal == nullptr) return bytes_on_disk(path, max_bytes);
  const auto held = seal->files.find(path);
  if (held == seal->files.end()) throw unreadable(path, "the page reads no files; use the command for this");
  check_file_size(path, held->second.size(), max_bytes);
  return without_byte_order_mark(held->second);
}

std::string read_text_file(const std::filesystem::path& path, std::int64_t max_bytes) {
  return as_text(path, read_file_bytes(path, max_bytes));
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  if (FileSeal* seal = FileSeal::current()) {
    seal->files[path] = content;
    return;
  }
  // Renaming over a link or a device such as /dev/stdout would replace it instead of writing to it.
  std::error_code error;
  const bool is_device = std::filesystem::is_other(std::filesystem::status(path, error));
  const std::filesystem::path target = is_device ? path : std::filesystem::weakly_canonical(path, error);
  const std::filesystem::path draft = is_device ? path.string() : fmt::format("{}.{}.tmp", target.string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  error = file ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error && !is_device) std::filesystem::rename(draft, target, error);
  if (!error) return;
  const std::string reason = error.message();
  if (!is_device) std::filesystem::remove(draft, error);
  throw InputError(fmt::format("{}: cannot write: {}", path.string(), reason));
}

}  // namespace ringsim
